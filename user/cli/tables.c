#include "base/text.h"
#include "cli/command.h"
#include "tma/install.h"
#include "tma/table.h"

#define GET_THE_SOURCE \
	"apt-get install linux-source-6.12 (or newer), or name a kernel source directory or archive"

enum {
	OPTION_SYSTEM = 256
};

struct options {
	bool install, system_wide;
	const char *source;
};

static const struct argp_option tables_options[] = {
	{ "system", OPTION_SYSTEM, NULL, 0,
	  "Install for all users, under /usr/local/share (default: under ~/.local/share)", 0 },
	{},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case OPTION_SYSTEM:
		options->system_wide = true;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num == 1 && options->install)
			options->source = text;
		else if (!state->arg_num && !strcmp(text, "install"))
			options->install = true;
		else if (state->arg_num || strcmp(text, "status") != 0)
			hs_usage_error(state,
				       "'%s' is not expected: say 'install [SOURCE]' or 'status'",
				       text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void warn_if_old(const char *destination)
{
	hs_auto(hs_table) struct hs_table *table = NULL;
	struct hs_err ignored;

	if (!hs_table_load(destination, "GenuineIntel-6-5E-3", &table, &ignored) && table->too_old)
		hs_report_warning(&(struct hs_err){
			"these tables have no thresholds, so built-in models take their place where there are any",
			GET_THE_SOURCE });
}

static int install(const struct options *options, struct hs_err *err)
{
	g_autofree char *source = g_strdup(options->source) ?: hs_tables_packaged_source();
	g_autofree char *destination = hs_table_install_directory(options->system_wide);

	if (!source)
		return hs_fail(err, ENOENT, GET_THE_SOURCE,
			       "there is no kernel source in /usr/src");
	hs_say("taking the tables from %s", source);
	int cpus = hs_tables_install(source, destination, err);

	if (cpus < 0)
		return cpus;
	hs_print_line(stdout, "Installed the tables of %d CPU model%s in %s", cpus,
		      cpus == 1 ? "" : "s", destination);
	warn_if_old(destination);
	return 0;
}

static void print_status(void)
{
	g_autofree char *installed = hs_table_installed();

	if (installed)
		hs_print_line(stdout, "Tables are installed in %s", installed);
	else
		puts("No tables are installed, so the built-in models are used. 'hwsamp tables install' adds them.");
}

static const struct argp tables_argp = {
	.options = tables_options,
	.parser = parse_option,
	.args_doc = "install [SOURCE]\nstatus",
	.doc = "Installs Linux's event and metric tables, which take Top-down analysis to its full depth and to more CPUs.\v"
	       "SOURCE is a kernel source directory, its pmu-events directory, a tar archive of either, or a linux-source .deb. "
	       "The default is the newest that Debian's linux-source packages left in /usr/src.\n\n"
	       "Examples:\n"
	       "  sudo apt-get install linux-source-6.12 && hwsamp tables install\n"
	       "  sudo hwsamp tables install --system ~/src/linux",
};

static int run(const struct hs_invocation *invocation)
{
	struct options options = {};
	struct hs_err err;

	hs_parse_arguments(&tables_argp, invocation, &options);
	if (!options.install)
		print_status();
	else if (install(&options, &err))
		return hs_report_failure(&err);
	return HS_EXIT_DONE;
}

const struct hs_command hs_tables_command = {
	.name = "tables",
	.summary = "Install Linux's tables for full-depth Top-down analysis",
	.run = run,
};
