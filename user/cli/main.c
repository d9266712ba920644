#include <locale.h>
#include <signal.h>

#include "cli/command.h"

static const struct hs_command *const commands[] = {
#define HS_COMMAND(name) &hs_##name##_command,
#include "cli/commands.def"
#undef HS_COMMAND
	NULL,
};

static void print_usage(FILE *out)
{
	fputs("Usage: hwsamp COMMAND [OPTION...]\n"
	      "Samples programs at native speed: their phases, what limits each phase, and\n"
	      "the short regions that stand for a whole run in a simulator.\n\n",
	      out);
	for (const struct hs_command *const *command = commands; *command; command++)
		fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
	fputs("\n'hwsamp COMMAND --help' gives options and examples.\n", out);
}

static const struct hs_command *find_command(const char *name)
{
	for (const struct hs_command *const *command = commands; *command; command++)
		if (!strcmp((*command)->name, name))
			return *command;
	return NULL;
}

static char help_option[] = "--help";

static int run_command(const struct hs_command *command, int argc, char **argv)
{
	g_autofree char *name = g_strconcat("hwsamp ", command->name, NULL);
	struct hs_invocation invocation = { .argc = argc,
					    .argv = argv,
					    .takes_program = command->takes_program };

	argv[0] = name;
	if (argc > 1 && !strcmp(argv[1], "-h")) /* argp knows only -? */
		argv[1] = help_option;
	for (int i = 1; command->takes_program && !invocation.program && i < argc; i++) {
		if (strcmp(argv[i], "--") != 0)
			continue;
		if (i + 1 == argc) {
			hs_say("nothing follows '--': name the program to run");
			return HS_EXIT_USAGE;
		}
		invocation.argc = i;
		invocation.program = argv + i + 1;
	}
	return command->run(&invocation);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return HS_EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("hwsamp " HS_VERSION);
		return HS_EXIT_DONE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		if (argc == 2) {
			print_usage(stdout);
			return HS_EXIT_DONE;
		}
		argv[1] = argv[2];
		argv[2] = help_option;
	}
	const struct hs_command *command = find_command(argv[1]);

	if (!command) {
		hs_say("there is no command '%s'", argv[1]);
		fputs("  try: hwsamp --help\n", stderr);
		return HS_EXIT_USAGE;
	}
	return run_command(command, argc - 1, argv + 1);
}

static void do_nothing(G_GNUC_UNUSED int number)
{
}

/* Past `ulimit -f` a write should fail, not kill. Unlike SIG_IGN, no child inherits a handler. */
static void survive_file_size_limit(void)
{
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	/* Only the character set follows the locale: numbers must read the same everywhere. */
	setlocale(LC_CTYPE, "");
	survive_file_size_limit();
	argp_err_exit_status = HS_EXIT_USAGE;
	int status = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout)) {
		hs_say("cannot write the output: %s", g_strerror(errno));
		return HS_EXIT_FAILED;
	}
	return status;
}
