#include "hotspots/reuse_profile.h"

#include "base/file.h"
#include "base/json.h"
#include "cli/filter.h"
#include "cli/recording.h"
#include "cli/reuse_live.h"
#include "record/usf_collector.h"
#include "report/reuse.h"
#include "trace/perf/perf_directory.h"

#define DEFAULT_ROWS 10
#define WHICH_FILES "name a file from 'hwsamp record --reuse', or a USF file"
#define NOTABLE_UNFINISHED_SHARE 0.01

enum {
	KEY_JSON = 0x100,
	KEY_ROWS,
	KEY_LINE_SIZE,
	KEY_USF
};

struct reuse_options {
	struct hs_live_options live;
	struct hs_reuse_config config;
	struct hs_filter filter;
	const char *path, *usf_path, *symfs;
	bool json;
	u32 rows, line_bytes;
};

static u32 parse_line_size(struct argp_state *state, const char *text)
{
	u32 size = hs_parse_count(state, "--line-size", text, HWSAMP_WORD_BYTES,
				  HS_REUSE_MAX_LINE_BYTES);

	if (size & (size - 1))
		hs_usage_error(state, "--line-size takes a power of two, such as 64, not '%s'",
			       text);
	return size;
}

static void check_options(struct argp_state *state, const struct reuse_options *options)
{
	if (!options->path == !options->live.config.target.kind)
		hs_usage_error(
			state,
			"give either a FILE or a target: -a, -p PID, -t TID, --cgroup PATH or -- COMMAND");
	if (options->path && (options->config.period || options->config.watchpoints))
		hs_usage_error(state,
			       "--reuse-period and --watchpoints are for a target, not a FILE");
	if (options->path)
		hs_live_refuse_sampling(state, &options->live);
	else if (hs_filter_is_set(&options->filter))
		hs_usage_error(state, "filters choose part of a recording, and none is named");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct reuse_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->live;
		state->child_inputs[1] = &options->config;
		state->child_inputs[2] = &options->filter;
		state->child_inputs[3] = &options->symfs;
		return 0;
	case KEY_JSON:
		options->json = true;
		options->live.config.target.setup = &hs_output_to_stderr;
		return 0;
	case KEY_ROWS:
		options->rows = hs_parse_count(state, "--rows", text, 1, UINT32_MAX);
		return 0;
	case KEY_LINE_SIZE:
		options->line_bytes = parse_line_size(state, text);
		return 0;
	case KEY_USF:
		options->usf_path = text;
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_file_or_program(state, text, &options->path);
		return 0;
	case ARGP_KEY_END:
		if (options->path)
			hs_filter_take_cgroup(state, &options->live.config.target,
					      &options->filter);
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp reuse_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", KEY_JSON, NULL, 0,
			  "Print JSON, with the curve of every task and phase", 0 },
			{ "rows", KEY_ROWS, "COUNT", 0, "Tasks and pairs in the text (default: 10)",
			  0 },
			{ "line-size", KEY_LINE_SIZE, "BYTES", 0,
			  "Of the cache (default: 64). Each watched word is charged a line, so 8 suits dense arrays. In a USF file with several sizes, the one to take",
			  0 },
			{ "usf", KEY_USF, "OUT", 0,
			  "Also write the samples in Uppsala's format, for StatStack", 0 },
			{},
		},
	.parser = parse_option,
	.args_doc = "TARGET\nFILE",
	.doc = "Show reuse distances and the miss-ratio curve, per task and phase.\n"
	       "FILE comes from 'hwsamp record --reuse', or is in Uppsala's format, USF. A target needs root, the module, and precise load and store events.\v"
	       "Examples:\n"
	       "  sudo hwsamp reuse -- ./solver input.dat\n"
	       "  sudo hwsamp reuse -p 4242 --duration 10 --usf solver.usf\n"
	       "  hwsamp reuse gcc.usf --json | jq '.curve[] | select(.bytes == 32768)'",
	.children = (const struct argp_child[]){ { .argp = &hs_live_argp },
						 { .argp = &hs_reuse_argp },
						 { .argp = &hs_part_filter_argp },
						 { .argp = &hs_symfs_argp },
						 {} },
};

static int save_usf(const char *path, const struct hs_usf *usf, struct hs_err *err)
{
	FILE *out = fopen(path, "we");

	if (!out)
		return hs_fail_errno(err, "check the path", "cannot write %s", path);
	hs_usf_write(out, usf);
	bool failed = ferror(out);

	if (fclose(out) || failed)
		return hs_fail_errno(err, NULL, "cannot write %s", path);
	return 0;
}

static int save_collected(const char *path, struct hs_usf_collector *collector, struct hs_err *err)
{
	double unfinished = hs_usf_collector_unfinished_share(collector);
	hs_auto(hs_usf) struct hs_usf *usf = NULL;

	if (unfinished >= NOTABLE_UNFINISHED_SHARE) {
		hs_err_set(
			err, "measure until the program ends",
			"USF cannot hold unfinished samples, so %s lacks %.0f%% of the accesses, and those have the longest reuses",
			path, 100 * unfinished);
		hs_report_warning(err);
	}
	return hs_usf_collector_finish(collector, &usf, err) ?: save_usf(path, usf, err);
}

static int show(const struct reuse_options *options, const struct hs_reuse_result *result,
		struct hs_err *err)
{
	const u64 *counts = result->whole.counts;

	if (!hs_reuse_summary_samples(&result->whole))
		return hs_fail(err, ENODATA, "'hwsamp doctor' checks the events",
			       "no reuse sample is usable: %" PRIu64
			       " had equal or reversed times, %" PRIu64
			       " had no data address or no counter, and %" PRIu64
			       " threads had no debug register",
			       counts[HWSAMP_REUSE_DISORDERED], counts[HWSAMP_REUSE_MISSED],
			       counts[HWSAMP_REUSE_UNWATCHED]);
	if (options->json) {
		json_auto_t *json = hs_reuse_json(result);

		hs_json_print(stdout, json, false);
	} else {
		hs_reuse_print(stdout, result, options->rows);
	}
	return 0;
}

static int show_usf(const struct reuse_options *options, struct hs_cursor contents,
		    struct hs_err *err)
{
	hs_auto(hs_reuse_result) struct hs_reuse_result *result = NULL;
	hs_auto(hs_usf) struct hs_usf *usf = NULL;

	if (hs_filter_is_set(&options->filter))
		return hs_fail(err, EINVAL, "leave out the filters",
			       "%s is a USF file, which is read whole", options->path);
	int ret = hs_usf_read(options->path, contents, options->line_bytes, &usf, err);

	ret = ret ?: hs_usf_analyse(options->path, usf, options->line_bytes, &result, err);
	ret = ret ?: show(options, result, err);
	return ret || !options->usf_path ? ret : save_usf(options->usf_path, usf, err);
}

static int take_events(const struct reuse_options *options, struct hs_aggregator *aggregator,
		       struct hs_err *err)
{
	if (options->path)
		return hs_read_to_end(aggregator, err);
	return hs_live_measure(aggregator, &options->live, "measuring reuse", err);
}

static int show_events(const struct reuse_options *options, struct hs_aggregator *aggregator,
		       struct hs_err *err)
{
	struct hs_usf_collector *collector =
		options->usf_path ? hs_usf_collector_new(aggregator) : NULL;
	int ret = take_events(options, aggregator, err);

	if (ret)
		return ret;
	hs_auto(hs_reuse_result) struct hs_reuse_result *result =
		hs_reuse_of_profile(aggregator->profile, options->line_bytes);

	if (!result && options->path)
		return hs_fail(err, ENODATA, "record with 'hwsamp record --reuse'",
			       "%s holds no reuse samples", options->path);
	if (!result)
		return hs_fail(err, ENODATA, "run for longer, or give a shorter --reuse-period",
			       "no load or store of the target was sampled");
	ret = show(options, result, err);
	return ret || !collector ? ret : save_collected(options->usf_path, collector, err);
}

static int run_with(const struct reuse_options *options, struct hs_err *err)
{
	const struct hs_aggregator_options analysis = { .finds_phases = true,
							.symfs = options->symfs,
							.filter = options->filter };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	g_autoptr(GBytes) contents = NULL;
	struct hs_input *input;

	if (!options->path)
		return hs_reuse_live_open(&options->live, &options->config, &analysis, &aggregator,
					  err)
			       ?: show_events(options, aggregator, err);
	if (options->usf_path && hs_is_same_file(options->usf_path, options->path))
		return hs_fail(err, EINVAL, "give --usf another name", "%s is the file being read",
			       options->usf_path);
	if (hs_is_perf_directory(options->path))
		return hs_aggregator_open_file(options->path, &analysis, &aggregator, err)
			       ?: show_events(options, aggregator, err);
	int ret = hs_file_load(options->path, WHICH_FILES, &contents, err);

	if (ret)
		return ret;
	struct hs_cursor bytes =
		hs_cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));

	if (hs_usf_recognises(bytes))
		return show_usf(options, bytes, err);
	ret = hs_input_open_bytes(options->path, contents, &input, err);
	if (ret) {
		err->remedy = WHICH_FILES;
		return ret;
	}
	aggregator = hs_aggregator_of_input(input, &analysis);
	return show_events(options, aggregator, err);
}

static int run(const struct hs_invocation *invocation)
{
	struct reuse_options options = { .live.config.target.program = invocation->program,
					 .rows = DEFAULT_ROWS };
	struct hs_err err;

	hs_parse_arguments(&reuse_argp, invocation, &options);
	return run_with(&options, &err) ? hs_report_failure(&err) : HS_EXIT_DONE;
}

const struct hs_command hs_reuse_command = {
	.name = "reuse",
	.summary = "Show reuse distances and the miss-ratio curve",
	.takes_program = true,
	.run = run,
};
