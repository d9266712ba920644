#include "cli/tma.h"

#include <math.h>

#include "base/file.h"
#include "cli/recording.h"
#include "tma/import.h"

#define MAX_INTERVAL_MS 86400000

enum {
	OPTION_JSON = 256,
	OPTION_CSV,
	OPTION_IMPORT,
	OPTION_PLAN,
	OPTION_PER_TASK,
};

static const struct argp_option tma_options[] = {
	{ "level", 'l', "LEVEL", 0, "Go no deeper than LEVEL (default: full depth)", 0 },
	{ "verbose", 'v', NULL, 0, "Show every node, also those under threshold or not counted",
	  0 },
	{ "per-task", OPTION_PER_TASK, NULL, 0,
	  "Show a tree for each task and phase, as JSON always does", 0 },
	{ "interval", 'I', "MS", 0, "Also give a result for every MS milliseconds", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Write JSON; with -I, one object a line", 0 },
	{ "csv", OPTION_CSV, NULL, 0, "Write CSV", 0 },
	{ "separator", 'x', "TEXT", 0, "Write CSV with this separator", 0 },
	{ "import", OPTION_IMPORT, "CSV", 0,
	  "Take the counts from the output of 'perf stat -x' or 'perf stat -j' ('-' is standard input); needs --cpuid",
	  0 },
	{ "plan", OPTION_PLAN, NULL, 0,
	  "Print a 'perf stat' command that counts what --import needs; needs --cpuid", 0 },
	{},
};

static void check_options(struct argp_state *state, const struct hs_tma_options *options)
{
	if (options->json && options->csv_separator)
		hs_usage_error(state, "choose one of --json and --csv");
	if (!!options->live.config.target.kind + !!options->file + !!options->import +
		    options->plan !=
	    1)
		hs_usage_error(
			state,
			"name one of: -a, -p PID, -t TID, --cgroup PATH, -- COMMAND, a recording, --import CSV or --plan");
	if (!options->live.config.target.kind)
		hs_live_refuse_sampling(state, &options->live);
	if (!options->file && hs_filter_is_set(&options->filter))
		hs_usage_error(state, "filters choose part of a recording, and none is named");
	if ((options->import || options->plan) && !options->live.top_down.choice.cpuid)
		hs_usage_error(
			state,
			"name the CPU that counts with --cpuid; on that machine, 'perf stat -v true' prints its id");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_tma_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->live;
		state->child_inputs[1] = &options->filter;
		state->child_inputs[2] = &options->symfs;
		return 0;
	case 'l':
		options->level = hs_parse_count(state, "-l", text, 1, HS_TMA_MAX_LEVEL);
		return 0;
	case 'v':
		options->verbose = true;
		return 0;
	case 'I':
		options->interval_ms = hs_parse_count(state, "-I", text, 1, MAX_INTERVAL_MS);
		return 0;
	case OPTION_JSON:
		options->json = true;
		return 0;
	case OPTION_CSV:
	case 'x':
		if (text && (!*text || strpbrk(text, "\"\r\n._0123456789")))
			hs_usage_error(state, "-x takes a separator such as ',' or ';', not '%s'",
				       text);
		options->csv_separator = text ?: ",";
		return 0;
	case OPTION_IMPORT:
		options->import = strcmp(text, "-") != 0 ? text : "/dev/stdin";
		return 0;
	case OPTION_PLAN:
		options->plan = true;
		return 0;
	case OPTION_PER_TASK:
		options->per_task = true;
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_file_or_program(state, text, &options->file);
		return 0;
	case ARGP_KEY_END:
		if (options->file)
			hs_filter_take_cgroup(state, &options->live.config.target,
					      &options->filter);
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int print_plan(const struct hs_tma_options *options, struct hs_err *err)
{
	hs_auto(hs_table) struct hs_table *table = NULL;
	hs_auto(hs_tma_model) struct hs_tma_model *model = NULL;
	struct hs_tma_plan *plans[HS_TMA_MAX_TREES];
	int ret = hs_table_load(options->live.top_down.choice.tables,
				options->live.top_down.choice.cpuid, &table, err)
			  ?: hs_tma_model_new(table, options->live.top_down.choice.constants,
					      &model, err);

	if (ret)
		return ret;
	for (int i = 0; i < model->unit_count; i++) {
		struct hs_tma_capacity capacity = hs_tma_nominal_capacity(&model->units[i]);

		plans[i] = hs_tma_plan_new(&model->units[i], &capacity, options->level);
	}
	hs_export_tma_plan(stdout, plans, model->unit_count);
	for (int i = 0; i < model->unit_count; i++)
		hs_tma_plan_free(plans[i]);
	return 0;
}

static void print_imported(const struct hs_tma_options *options, const struct hs_tma_model *model,
			   const struct hs_perf_stat *stat)
{
	hs_auto_tma_result struct hs_tma_result total = {};

	for (guint first = 0, end; options->interval_ms && first < stat->rows->len; first = end) {
		hs_auto_tma_result struct hs_tma_result result = {};

		end = hs_tma_import_window_end(stat, first, options->interval_ms / 1000.0);
		hs_tma_import(model, stat, first, end, options->level, &result);
		hs_tma_print_interval(options, &result, hs_perf_stat_row(stat, end - 1)->time_s,
				      !first);
	}
	hs_tma_import(model, stat, 0, stat->rows->len, options->level, &total);
	hs_tma_print_total(options, &total, NULL, !options->interval_ms);
}

static int import(const struct hs_tma_options *options, struct hs_err *err)
{
	hs_auto(hs_perf_stat) struct hs_perf_stat *stat = NULL;
	hs_auto(hs_table) struct hs_table *table = NULL;
	hs_auto(hs_tma_model) struct hs_tma_model *model = NULL;
	g_autofree char *text = NULL;
	size_t size;
	int ret = hs_file_read(options->import, HS_PERF_STAT_MAX_SIZE, &text, &size, err)
			  ?: hs_perf_stat_parse(options->import, text, size, &stat, err);

	if (ret)
		return ret;
	if (options->interval_ms && isnan(hs_perf_stat_row(stat, 0)->time_s))
		return hs_fail(err, EINVAL, "leave out -I, or count with 'perf stat -I'",
			       "%s has no intervals", options->import);
	ret = hs_table_load(options->live.top_down.choice.tables,
			    options->live.top_down.choice.cpuid, &table, err)
		      ?: hs_tma_import_model(table, options->live.top_down.choice.constants, stat,
					     &model, err);
	if (!ret)
		print_imported(options, model, stat);
	return ret;
}

static const struct argp tma_argp = {
	.options = tma_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_live_argp },
						 { .argp = &hs_part_filter_argp },
						 { .argp = &hs_symfs_argp },
						 {} },
	.args_doc = "TARGET\nFILE\n--import CSV --cpuid ID\n--plan --cpuid ID",
	.doc = "Top-down analysis: what keeps the core from retiring instructions, for a whole run and for each task and phase. "
	       "One run is enough, because the counters follow the bottleneck down the tree.\v"
	       "Examples:\n"
	       "  hwsamp tma -- ./solver input\n"
	       "  sudo hwsamp tma -a --duration 10 --per-task\n"
	       "  hwsamp tma -l 2 -I 1000 --csv -p 4242\n"
	       "  hwsamp tma -v hwsamp.hws --time 10-20 --cgroup /system.slice\n"
	       "  hwsamp tma --plan --cpuid GenuineIntel-6-8F-8 >count.sh\n"
	       "  hwsamp tma --import counts.csv --cpuid GenuineIntel-6-8F-8",
};

/* Samples only tell the phases apart, so the timer takes them and leaves every counter free. */
static void complete_live_options(struct hs_tma_options *options)
{
	struct hs_capture_config *config = &options->live.config;

	if (!config->event && !config->best_evidence)
		config->best_evidence = HS_EVIDENCE_TIMER;
	config->target.setup =
		options->json || options->csv_separator ? &hs_output_to_stderr : NULL;
	options->live.top_down.max_level = options->level;
}

static int run(const struct hs_invocation *invocation)
{
	struct hs_tma_options options = { .live = { .config.target.program = invocation->program,
						    .top_down_need = HS_TOP_DOWN_NEEDED },
					  .level = HS_TMA_MAX_LEVEL };
	const struct hs_tma_choice *choice = &options.live.top_down.choice;
	struct hs_err err;
	int ret;

	hs_parse_arguments(&tma_argp, invocation, &options);
	complete_live_options(&options);
	if (options.file && (choice->tables || choice->cpuid || choice->constants))
		hs_say("warning: a recording brings its own model, so --tables, --cpuid and --const do nothing");
	if (options.plan)
		ret = print_plan(&options, &err);
	else if (options.import)
		ret = import(&options, &err);
	else
		ret = hs_tma_of_counters(&options, &err);
	json_decref(choice->constants);
	return ret ? hs_report_failure(&err) : HS_EXIT_DONE;
}

const struct hs_command hs_tma_command = {
	.name = "tma",
	.summary = "Find what limits a program: the Top-down tree",
	.takes_program = true,
	.run = run,
};
