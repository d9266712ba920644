#include "cli/regions.h"

#include <math.h>
#include <signal.h>

#include "base/text.h"
#include "cli/page.h"
#include "cli/recording.h"
#include "cli/units.h"
#include "regions/model/regions_table.h"
#include "regions/programs/warming.h"
#include "regions/counted/image_names.h"
#include "simulators/consumer.h"
#include "tracee/isolation/scratch.h"

#define MOST_REGIONS 1000

enum {
	OPTION_BUDGET = 256,
	OPTION_MAX_K,
	OPTION_INTERVAL,
	OPTION_WARMUP,
	OPTION_SEED,
	OPTION_FOR,
	OPTION_PID,
	OPTION_COMM,
	OPTION_THREADS,
	OPTION_CONFIG,
	OPTION_CHECK,
	OPTION_NO_CHECK,
	OPTION_REPEATABLE,
	OPTION_PROGRAMS,
	OPTION_NO_PROGRAMS,
	OPTION_REACH,
	OPTION_LOOKBACK,
	OPTION_SAME_CPU,
	OPTION_EXPECT_STATUS,
};

static const struct argp_option option_table[] = {
	{ "output", 'o', "DIR", 0, "Write the result into this directory (required)", 0 },
	{ "budget", OPTION_BUDGET, "PERCENT", 0,
	  "Share of the run to simulate, without warm-up (default: 5, in at most 80 regions)", 0 },
	{ "max-k", OPTION_MAX_K, "K", 0,
	  "Instead of a budget: at most K regions, as few as SimPoint's rule accepts", 0 },
	{ "interval", OPTION_INTERVAL, "N", 0,
	  "Length of a region: a time (5ms, 2s), or a count (10M) of the instructions, cycles or "
	  "nanoseconds that were sampled (default: to suit the run). For a .bb file, the length "
	  "that it was made with (default: the sum of an interval's counts)",
	  0 },
	{ "warmup", OPTION_WARMUP, "N", 0,
	  "Length of the warm-up before each region, in the same form", 0 },
	{ "seed", OPTION_SEED, "N", 0, "Seed of the clustering (default 1)", 0 },
	{ "for", OPTION_FOR, "CONSUMER", 0,
	  "Choose boundaries that this can use: gem5, looppoint, simpoint, champsim or "
	  "dynamorio. The last three need an instruction counter",
	  0 },
	{ "pid", OPTION_PID, "PID", 0, "Take this process (default: the busiest)", 0 },
	{ "comm", OPTION_COMM, "NAME", 0, "Take the busiest process of this name", 0 },
	{ "threads", OPTION_THREADS, "N", 0,
	  "Threads for the analysis (default: one per CPU); the result is the same", 0 },
	{ NULL, 0, NULL, 0, "With a command:", 1 },
	{ "config", OPTION_CONFIG, "FILE", 0,
	  "Take the command from a LoopPoint .cfg file, and run it in that file's directory", 0 },
	{ "check", OPTION_CHECK, NULL, 0,
	  "Count twice, and use no marker whose count differs between the runs (the default)", 0 },
	{ "no-check", OPTION_NO_CHECK, NULL, 0, "Save that run", 0 },
	{ "repeatable", OPTION_REPEATABLE, NULL, 0,
	  "Running the command several times does no harm, so every run may reach the real files, "
	  "servers and processes",
	  0 },
	{ "programs", OPTION_PROGRAMS, NULL, 0,
	  "Write each region as an executable that starts just before it (the default with --for gem5)",
	  0 },
	{ "no-programs", OPTION_NO_PROGRAMS, NULL, 0, "Give markers only", 0 },
	{ "reach", OPTION_REACH, "BYTES", 0,
	  "Programs warm caches of up to this size (default: 32Mi)", 0 },
	{ "lookback", OPTION_LOOKBACK, "TIME", 0,
	  "For that, watch memory for this long before each warm-up (default: 80ms)", 0 },
	{ "same-cpu", OPTION_SAME_CPU, NULL, 0,
	  "The simulator presents this machine's CPU, so markers may lie in code that needs "
	  "AVX-512 or the like, and programs may use up to AVX2",
	  0 },
	{ "expect-status", OPTION_EXPECT_STATUS, "N", 0,
	  "The exit status that means success (default 0)", 0 },
	{},
};

static u64 parse_length(struct argp_state *state, const char *option, const char *text,
			bool *is_time)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;
	double amount = g_ascii_strtod(text, &unit);

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (g_ascii_strcasecmp(unit, units[i].name) != 0)
			continue;
		amount = round(amount * units[i].ns);
		if (!(amount >= 1 && amount <= 1e15))
			hs_usage_error(state, "%s takes a time from 1ns to 1000000s, not '%s'",
				       option, text);
		*is_time = true;
		return amount;
	}
	*is_time = false;
	return hs_parse_count(state, option, text, 1, UINT64_C(1000000000000000));
}

static void parse_consumer(struct argp_state *state, const char *text)
{
	static const struct {
		const char *name;
		bool needs_instructions;
	} consumers[] = {
		{ "gem5", false },    { "looppoint", false }, { "simpoint", true },
		{ "champsim", true }, { "dynamorio", true },
	};
	struct hs_regions_options *options = state->input;

	for (size_t i = 0; i < G_N_ELEMENTS(consumers); i++) {
		if (g_ascii_strcasecmp(text, consumers[i].name) != 0)
			continue;
		options->consumer = consumers[i].name;
		options->needs_instructions = consumers[i].needs_instructions;
		return;
	}
	hs_usage_error(state,
		       "--for takes gem5, looppoint, simpoint, champsim or dynamorio, "
		       "not '%s'",
		       text);
}

static void check_options(struct argp_state *state, const struct hs_regions_options *options)
{
	if (!options->directory || !*options->directory)
		hs_usage_error(state, "name a directory for the result with -o");
	if (!!options->file + !!options->program + !!options->config != 1)
		hs_usage_error(state, "give either a FILE or '-- COMMAND', or else --config");
	if (options->pid && !options->file)
		hs_usage_error(state, "a command's pids are not known beforehand: use --comm");
	if ((options->check_given || options->makes_programs || options->is_repeatable ||
	     options->same_cpu || options->expected_status) &&
	    (options->file || options->needs_instructions))
		hs_usage_error(
			state,
			"--check, --programs, --repeatable, --same-cpu and --expect-status are for markers, "
			"which are counted in a command");
	if (options->budget_given && options->selection.max_k)
		hs_usage_error(state,
			       "--budget and --max-k both set the number of regions: give one");
	if (options->program && (hs_filter_is_set(&options->filter) || options->filter.event))
		hs_usage_error(state, "filters choose part of a FILE, not of a COMMAND");
	if (options->pid && options->comm)
		hs_usage_error(state, "--pid and --comm both choose the process: give one");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_regions_options *options = state->input;
	struct hs_selection *selection = &options->selection;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->symfs;
		state->child_inputs[1] = state->child_inputs[2] = &options->filter;
		return 0;
	case 'o':
		options->directory = text;
		return 0;
	case OPTION_BUDGET:
		if (g_str_has_suffix(text, "%"))
			text[strlen(text) - 1] = 0;
		selection->budget_percent = hs_parse_real(state, "--budget", text, 0.0001, 100);
		selection->most_regions = MOST_REGIONS;
		options->budget_given = true;
		return 0;
	case OPTION_MAX_K:
		selection->max_k = hs_parse_count(state, "--max-k", text, 1, MOST_REGIONS);
		return 0;
	case OPTION_INTERVAL:
		selection->interval =
			parse_length(state, "--interval", text, &selection->interval_is_time);
		return 0;
	case OPTION_WARMUP:
		selection->warmup =
			parse_length(state, "--warmup", text, &selection->warmup_is_time);
		return 0;
	case OPTION_SEED:
		selection->seed = hs_parse_count(state, "--seed", text, 0, INT64_MAX);
		return 0;
	case OPTION_FOR:
		parse_consumer(state, text);
		return 0;
	case OPTION_PID:
		options->pid = hs_parse_count(state, "--pid", text, 1, INT32_MAX);
		return 0;
	case OPTION_COMM:
		options->comm = text;
		return 0;
	case OPTION_THREADS:
		selection->threads = hs_parse_count(state, "--threads", text, 1, 4096);
		return 0;
	case OPTION_CONFIG:
		options->config = text;
		return 0;
	case OPTION_CHECK:
	case OPTION_NO_CHECK:
		options->checks = key == OPTION_CHECK;
		options->check_given = true;
		return 0;
	case OPTION_REPEATABLE:
		options->is_repeatable = true;
		return 0;
	case OPTION_PROGRAMS:
	case OPTION_NO_PROGRAMS:
		options->makes_programs = key == OPTION_PROGRAMS;
		options->programs_given = true;
		return 0;
	case OPTION_REACH:
		options->programs.reach_bytes =
			hs_parse_bytes(state, "--reach", text, 0, HS_MOST_REACH_BYTES);
		return 0;
	case OPTION_LOOKBACK:
		options->programs.lookback_ns =
			strcmp(text, "0") ? parse_length(state, "--lookback", text, &(bool){ 0 })
					  : 0;
		return 0;
	case OPTION_SAME_CPU:
		options->same_cpu = true;
		return 0;
	case OPTION_EXPECT_STATUS:
		options->expected_status = hs_parse_count(state, "--expect-status", text, 0, 255);
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_file_or_program(state, text, &options->file);
		return 0;
	case ARGP_KEY_END:
		if (!options->programs_given)
			options->makes_programs =
				!options->file && !g_strcmp0(options->consumer, "gem5");
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = option_table,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_symfs_argp },
						 { .argp = &hs_filter_argp },
						 { .argp = &hs_event_filter_argp },
						 {} },
	.args_doc = "-o DIR -- COMMAND...\n-o DIR FILE",
	.doc = "Choose the short regions that stand for a whole run in a simulator.\n"
	       "COMMAND runs three times: once sampled, and twice with counters in its memory, which make "
	       "each boundary the nth execution of an address. Only the last run has any effect. Stdout is then the command's alone, "
	       "and the table of regions goes to stderr. "
	       "FILE is a recording, a perf.data, or another tool's basic block vectors (.bb or "
	       ".bb.gz). One process is taken, and only its user-mode code."
	       "\vExamples:\n"
	       "  hwsamp regions -o out --for gem5 -- ./solver input.dat\n"
	       "  hwsamp regions -o out --comm solver -- ./run.sh\n"
	       "  OMP_NUM_THREADS=8 hwsamp regions -o out --config demo.1.cfg\n"
	       "  hwsamp regions -o out --comm postgres system.hws\n"
	       "  hwsamp regions -o out --max-k 30 valgrind.bb.gz\n"
	       "  hwsamp export out --format gem5",
};

int hs_regions_deliver(struct hs_regions *regions, const struct hs_regions_options *options)
{
	struct hs_err err;

	regions->provenance.seed = options->selection.seed;
	regions->provenance.consumer = options->consumer;
	hs_regions_name_libraries(regions);
	if (hs_regions_save(regions, options->draft, &err))
		return hs_report_failure(&err);
	for (size_t i = 0; i < options->draft->remarks->len; i++)
		hs_say("%s", (const char *)options->draft->remarks->pdata[i]);
	/* A command's stdout may be data on its way to a file or a pipe. */
	hs_regions_print(options->program ? stderr : stdout, regions);
	for (size_t i = 0; i < regions->notes->len; i++)
		hs_say("note: %s", (const char *)regions->notes->pdata[i]);
	hs_page_of_regions(regions, options);
	g_autofree char *directory = hs_shell_word(options->directory);

	hs_say("next: hwsamp export %s --format %s", directory,
	       options->consumer ?: hs_consumer_suggest(regions)->name);
	return HS_EXIT_DONE;
}

/* The draft is opened only now, so that no run sees files of ours that another did not. */
static int deliver_of_command(struct hs_regions_options *options, struct hs_regions *regions,
			      const char *workspace, const struct hs_err *failure)
{
	struct hs_err err;
	int ret = hs_regions_open_draft(options->directory, "", &options->draft, &err)
			  ?: hs_regions_take_files(regions, workspace, options->draft, &err);

	if (failure || ret)
		return hs_report_failure(failure ?: &err);
	return hs_regions_deliver(regions, options);
}

static int of_markers(struct hs_regions_options *options, int *interruption)
{
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	g_autofree char *workspace = g_dir_make_tmp("hwsamp-XXXXXX", NULL);
	struct hs_err err;

	if (!workspace) {
		hs_err_set(&err, HS_SCRATCH_REMEDY, "cannot write in %s: %m", g_get_tmp_dir());
		return hs_report_failure(&err);
	}
	g_clear_pointer(&options->draft, hs_draft_free);
	int ret = hs_regions_of_markers(options, workspace, regions, interruption, &err);
	int status = deliver_of_command(options, regions, workspace, ret ? &err : NULL);

	hs_scratch_remove(workspace);
	return status;
}

static int of_program(struct hs_regions_options *options)
{
	int interruption = 0;
	int status = options->needs_instructions ? hs_regions_by_instructions(options)
						 : of_markers(options, &interruption);
	g_autofree char *remains =
		status && options->draft ? hs_regions_save_failure(options->draft) : NULL;

	if (remains)
		hs_say("%s", remains);
	g_clear_pointer(&options->draft, hs_draft_free);
	if (interruption) /* so that a shell's loop ends too */
		raise(interruption);
	return status;
}

static int run(const struct hs_invocation *invocation)
{
	struct hs_regions_options options = {
		.program = invocation->program,
		.selection = HS_USUAL_SELECTION,
		.checks = true,
		.programs = { HS_USUAL_REACH_BYTES, UINT64_MAX },
	};
	struct hs_err err;
	int status;

	hs_parse_arguments(&parser, invocation, &options);
	if (hs_regions_open_draft(options.directory, "", &options.draft, &err) ||
	    hs_regions_check_room(options.draft, !options.file, &err) ||
	    (options.makes_programs && hs_draft_check(options.draft, HS_PROGRAM_FILES, &err)))
		status = hs_report_failure(&err);
	else if (options.file)
		status = hs_regions_of_file(&options);
	else
		status = options.config ? hs_regions_of_config(&options, of_program)
					: of_program(&options);
	hs_draft_free(options.draft);
	return status;
}

const struct hs_command hs_regions_command = {
	.name = "regions",
	.summary = "Choose the regions that stand for a run in a simulator",
	.argp = &parser,
	.takes_program = true,
	.run = run,
};
