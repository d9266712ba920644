#include <fcntl.h>
#include <math.h>
#include <signal.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/filter.h"
#include "cli/messages.h"
#include "cli/page.h"
#include "cli/recording.h"
#include "cli/units.h"
#include "regions/model/regions_table.h"
#include "regions/pipeline.h"
#include "regions/programs/warming.h"
#include "simulators/consumer.h"
#include "simulators/looppoint_config.h"

#define MOST_REGIONS 1000

struct options {
	struct hs_regions_request request;
	const char *config; /* gives the program */
	bool budget_given, check_given, programs_given;
};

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
	  "dynamorio. With a command, simpoint and dynamorio need an instruction counter",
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
	  "Write each region as an executable that starts just before it (the default with --for gem5 "
	  "and --for champsim)",
	  0 },
	{ "no-programs", OPTION_NO_PROGRAMS, NULL, 0,
	  "Give markers only; with --for champsim, instruction counts for Pin", 0 },
	{ "reach", OPTION_REACH, "BYTES", 0,
	  "Programs warm caches of up to this size (default: 32Mi)", 0 },
	{ "lookback", OPTION_LOOKBACK, "TIME", 0,
	  "For that, watch memory for this long before each warm-up (default: 80ms)", 0 },
	{ "same-cpu", OPTION_SAME_CPU, NULL, 0,
	  "The simulator presents this machine's CPU, so markers may lie in code that needs "
	  "AVX-512 or the like, and programs may use up to AVX2 (the default with --for champsim)",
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
	struct options *options = state->input;

	for (size_t i = 0; i < G_N_ELEMENTS(consumers); i++) {
		if (g_ascii_strcasecmp(text, consumers[i].name) != 0)
			continue;
		options->request.consumer = consumers[i].name;
		options->request.needs_instructions = consumers[i].needs_instructions;
		return;
	}
	hs_usage_error(state,
		       "--for takes gem5, looppoint, simpoint, champsim or dynamorio, "
		       "not '%s'",
		       text);
}

/* ChampSim knows no instruction set, so its programs need no simpler CPU. */
static void imply_options(struct options *options)
{
	struct hs_regions_request *request = &options->request;
	bool is_for_champsim = !g_strcmp0(request->consumer, "champsim");

	if (!options->programs_given)
		request->makes_programs = !request->file && (is_for_champsim ||
							     !g_strcmp0(request->consumer, "gem5"));
	if (is_for_champsim && request->makes_programs) {
		request->needs_instructions = false;
		request->same_cpu = true;
	}
}

static void check_options(struct argp_state *state, const struct options *options)
{
	if (!options->request.directory || !*options->request.directory)
		hs_usage_error(state, "name a directory for the result with -o");
	if (!!options->request.file + !!options->request.program + !!options->config != 1)
		hs_usage_error(state, "give either a FILE or '-- COMMAND', or else --config");
	if (options->request.pid && !options->request.file)
		hs_usage_error(state, "a command's pids are not known beforehand: use --comm");
	if ((options->check_given || options->request.makes_programs ||
	     options->request.is_repeatable || options->request.same_cpu ||
	     options->request.expected_status) &&
	    (options->request.file || options->request.needs_instructions))
		hs_usage_error(
			state,
			"--check, --programs, --repeatable, --same-cpu and --expect-status are for markers, "
			"which are counted in a command");
	if (options->budget_given && options->request.selection.max_k)
		hs_usage_error(state,
			       "--budget and --max-k both set the number of regions: give one");
	if (options->request.program &&
	    (hs_filter_is_set(&options->request.filter) || options->request.filter.event))
		hs_usage_error(state, "filters choose part of a FILE, not of a COMMAND");
	if (options->request.pid && options->request.comm)
		hs_usage_error(state, "--pid and --comm both choose the process: give one");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;
	struct hs_selection *selection = &options->request.selection;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->request.symfs;
		state->child_inputs[1] = state->child_inputs[2] = &options->request.filter;
		return 0;
	case 'o':
		options->request.directory = text;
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
		options->request.pid = hs_parse_count(state, "--pid", text, 1, INT32_MAX);
		return 0;
	case OPTION_COMM:
		options->request.comm = text;
		return 0;
	case OPTION_THREADS:
		selection->threads = hs_parse_count(state, "--threads", text, 1, 4096);
		return 0;
	case OPTION_CONFIG:
		options->config = text;
		return 0;
	case OPTION_CHECK:
	case OPTION_NO_CHECK:
		options->request.checks = key == OPTION_CHECK;
		options->check_given = true;
		return 0;
	case OPTION_REPEATABLE:
		options->request.is_repeatable = true;
		return 0;
	case OPTION_PROGRAMS:
	case OPTION_NO_PROGRAMS:
		options->request.makes_programs = key == OPTION_PROGRAMS;
		options->programs_given = true;
		return 0;
	case OPTION_REACH:
		options->request.programs.reach_bytes =
			hs_parse_bytes(state, "--reach", text, 0, HS_MOST_REACH_BYTES);
		return 0;
	case OPTION_LOOKBACK:
		options->request.programs.lookback_ns =
			strcmp(text, "0") ? parse_length(state, "--lookback", text, &(bool){ 0 })
					  : 0;
		return 0;
	case OPTION_SAME_CPU:
		options->request.same_cpu = true;
		return 0;
	case OPTION_EXPECT_STATUS:
		options->request.expected_status =
			hs_parse_count(state, "--expect-status", text, 0, 255);
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_file_or_program(state, text, &options->request.file);
		return 0;
	case ARGP_KEY_END:
		imply_options(options);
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

static void show(const struct hs_regions_result *result, const struct hs_regions_request *request)
{
	const struct hs_regions *regions = result->regions;
	g_autofree char *directory = hs_shell_word(request->directory);

	for (size_t i = 0; i < result->draft->remarks->len; i++)
		hs_say("%s", (const char *)result->draft->remarks->pdata[i]);
	/* A command's stdout may be data on its way to a file or a pipe. */
	hs_regions_print(request->program ? stderr : stdout, regions);
	for (size_t i = 0; i < regions->notes->len; i++)
		hs_say("note: %s", (const char *)regions->notes->pdata[i]);
	hs_page_of_regions(regions, request, result->draft);
	hs_say("next: hwsamp export %s --format %s", directory,
	       request->consumer ?: hs_consumer_suggest(regions)->name);
}

/* Takes the command from LoopPoint's file, and goes to where that lies. */
static int enter_config(const char *path, struct hs_looppoint_config *config, struct hs_err *err)
{
	g_autofree char *directory = g_path_get_dirname(path), *text = NULL;
	int ret = hs_file_read(path, HS_LOOPPOINT_CONFIG_LIMIT, &text, NULL, err)
			  ?: hs_looppoint_config_parse(text, path, config, err);

	if (!ret && chdir(directory))
		return hs_fail_errno(err, NULL, "cannot enter %s", directory);
	if (ret || !config->input)
		return ret;
	hs_auto_fd int input = open(config->input, O_RDONLY | O_CLOEXEC);

	if (input < 0 || dup2(input, STDIN_FILENO) < 0)
		return hs_fail_errno(err, "its path starts from that file's directory",
				     "cannot read %s, which %s names", config->input, path);
	return 0;
}

static int run(const struct hs_invocation *invocation)
{
	struct options options = { .request = {
					   .program = invocation->program,
					   .selection = HS_USUAL_SELECTION,
					   .check_for_consumer = hs_require_counted,
					   .checks = true,
					   .programs = { HS_USUAL_REACH_BYTES, UINT64_MAX },
					   .messages = &hs_terminal_messages,
				   } };
	struct hs_regions_request *request = &options.request;
	__attribute__((
		cleanup(hs_looppoint_config_release))) struct hs_looppoint_config config = {};
	struct hs_regions_result result = {};
	struct hs_err err;

	hs_parse_arguments(&parser, invocation, &options);
	g_autofree char *absolute = g_canonicalize_filename(request->directory, NULL);
	int ret = options.config ? enter_config(options.config, &config, &err) : 0;

	if (options.config) {
		request->directory = absolute;
		request->program = config.program;
	}
	ret = ret ?: hs_regions_make(request, &result, &err);
	if (ret)
		hs_report_failure(&err);
	else
		show(&result, request);
	if (result.remains)
		hs_say("%s", result.remains);
	hs_regions_result_release(&result);
	if (result.interruption) /* so that a shell's loop ends too */
		raise(result.interruption);
	return ret ? HS_EXIT_FAILED : HS_EXIT_DONE;
}

const struct hs_command hs_regions_command = {
	.name = "regions",
	.summary = "Choose the regions that stand for a run in a simulator",
	.takes_program = true,
	.run = run,
};
