#include "report/report.h"

#include "cli/filter.h"
#include "cli/output.h"
#include "cli/page.h"
#include "cli/recording.h"
#include "cli/report_views.h"
#include "report/early_lines.h"
#include "topdown/top_down.h"

#define DEFAULT_ROWS 10
#define SORT_KEYS "command, pid, thread, task, cgroup, workload, cpu, object, function and line"

enum {
	KEY_JSON = 0x100,
	KEY_HTML,
	KEY_ROWS,
	KEY_SORT,
	KEY_CALLERS,
	KEY_ANNOTATE,
	KEY_FOLDED,
	KEY_PPROF,
	KEY_PHASE,
	KEY_OFF_CPU,
};

static const struct argp_option report_options[] = {
	{ "json", KEY_JSON, NULL, 0, "Print JSON, with complete lists", 0 },
	{ "html", KEY_HTML, "OUT", 0,
	  "Write one self-contained page: timeline, flame graphs, similarity map, regions, and Top-down and hot code by phase",
	  0 },
	{ "rows", KEY_ROWS, "COUNT", 0, "Rows of each list in text and page (default: 10)", 0 },
	{ "sort", KEY_SORT, "KEYS", 0,
	  "One list, summed by some of " SORT_KEYS
	  ". With --folded, those up to workload become the outermost frames",
	  0 },
	{ NULL, 0, NULL, 0, "Of the whole run, or of one phase:", 1 },
	{ "callers", KEY_CALLERS, "FUNCTION", 0, "Who calls it, and what it calls", 0 },
	{ "annotate", KEY_ANNOTATE, "FUNCTION", 0, "Its source and code, with their samples", 0 },
	{ "folded", KEY_FOLDED, NULL, 0, "Print each stack as 'outer;inner WEIGHT'", 0 },
	{ "pprof", KEY_PPROF, "OUT", 0, "Write a gzipped profile for pprof", 0 },
	{ "phase", KEY_PHASE, "LABEL", 0,
	  "Only this phase, of the busiest task that has it. On its own, lists its functions", 0 },
	{ "off-cpu", KEY_OFF_CPU, NULL, 0,
	  "Weigh stacks by the time blocked in them. On its own, lists them", 0 },
	{},
};

static void choose_view(struct argp_state *state, enum hs_report_view view, const char *option,
			const char *argument)
{
	struct hs_report_options *options = state->input;

	if (options->view == view)
		hs_usage_error(state, "give %s only once", option);
	if (options->view_option)
		hs_usage_error(state, "give %s or %s, not both", options->view_option, option);
	if (argument && !*argument)
		hs_usage_error(state, "%s takes a name, and it is empty", option);
	options->view = view;
	options->view_option = option;
	options->argument = argument;
}

static void parse_sort_keys(struct argp_state *state, const char *text,
			    struct hs_grouping *grouping)
{
	g_auto(GStrv) names = g_strsplit(*text ? text : " ", ",", 0);

	for (char **name = names; *name; name++) {
		enum hs_group_key key = hs_group_key_named(g_strstrip(*name));

		if (key == HS_GROUP_KEYS)
			hs_usage_error(state, "--sort takes some of " SORT_KEYS ", not '%s'",
				       *name);
		if (!hs_grouping_has(grouping, key))
			grouping->keys[grouping->count++] = key;
	}
}

static void check_grouping(struct argp_state *state, const struct hs_report_options *options)
{
	if (options->view != HS_VIEW_REPORT && options->view != HS_VIEW_FOLDED)
		hs_usage_error(state, "give --sort or %s, not both", options->view_option);
	for (int key = HS_GROUP_CPU; options->view == HS_VIEW_FOLDED && key < HS_GROUP_KEYS; key++)
		if (hs_grouping_has(&options->grouping, key))
			hs_usage_error(
				state,
				"with --folded, --sort takes command, pid, thread, task, cgroup and workload, not %s",
				hs_group_key_names[key]);
}

static void check_options(struct argp_state *state, struct hs_report_options *options)
{
	const char *part = options->phase		    ? "--phase"
			   : options->measure == HS_OFF_CPU ? "--off-cpu"
							    : NULL;

	if (part && options->view == HS_VIEW_REPORT)
		choose_view(state, HS_VIEW_FUNCTIONS, part, NULL);
	if (part && options->view == HS_VIEW_PAGE)
		hs_usage_error(state, "the page has every phase and measure, so leave out %s",
			       part);
	if (options->measure == HS_OFF_CPU && options->view == HS_VIEW_ANNOTATION)
		hs_usage_error(state, "give --annotate or --off-cpu, not both");
	if (options->json && (options->view == HS_VIEW_PAGE || options->view >= HS_VIEW_FOLDED))
		hs_usage_error(state, "give --json or %s, not both", options->view_option);
	if (options->view == HS_VIEW_PPROF && !strcmp(options->argument, "-") &&
	    isatty(STDOUT_FILENO))
		hs_usage_error(state, "a profile is not text: give --pprof a file, or a pipe");
	if (options->grouping.count)
		check_grouping(state, options);
	options->path = options->path ?: HS_DEFAULT_RECORDING;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct hs_report_options *options = state->input;

	switch (key) {
	case KEY_JSON:
		options->json = true;
		return 0;
	case KEY_HTML:
		choose_view(state, HS_VIEW_PAGE, "--html", text);
		return 0;
	case KEY_CALLERS:
		choose_view(state, HS_VIEW_CALLERS, "--callers", text);
		return 0;
	case KEY_ANNOTATE:
		choose_view(state, HS_VIEW_ANNOTATION, "--annotate", text);
		return 0;
	case KEY_FOLDED:
		choose_view(state, HS_VIEW_FOLDED, "--folded", NULL);
		return 0;
	case KEY_PPROF:
		choose_view(state, HS_VIEW_PPROF, "--pprof", text);
		return 0;
	case KEY_PHASE:
		if (!g_ascii_isalpha(*text) || text[1] || options->phase)
			hs_usage_error(state, "--phase takes one letter, once, and not '%s'", text);
		options->phase = *text;
		return 0;
	case KEY_OFF_CPU:
		options->measure = HS_OFF_CPU;
		return 0;
	case KEY_SORT:
		parse_sort_keys(state, text, &options->grouping);
		return 0;
	case KEY_ROWS:
		options->rows = hs_parse_count(state, "--rows", text, 1, UINT32_MAX);
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->analysis.symfs;
		state->child_inputs[1] = state->child_inputs[2] = &options->analysis.filter;
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_recording_path(state, text, &options->path);
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp report_argp = {
	.options = report_options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_symfs_argp },
						 { .argp = &hs_process_filter_argp },
						 { .argp = &hs_event_filter_argp },
						 {} },
	.args_doc = "[FILE]",
	.doc = "Show the tasks, code, calls and phases of a recording or a perf.data. The default FILE is " HS_DEFAULT_RECORDING
	       ".\v"
	       "Examples:\n"
	       "  hwsamp report\n"
	       "  hwsamp report --html run.html\n"
	       "  hwsamp report make.hws --sort command,function\n"
	       "  hwsamp report --callers malloc --phase B\n"
	       "  hwsamp report --folded --off-cpu | flamegraph.pl >blocked.svg\n"
	       "  hwsamp report --pprof run.pb.gz && go tool pprof -top run.pb.gz\n"
	       "  hwsamp report perf.data --symfs ./binaries --event cache-misses\n"
	       "  hwsamp report mix.hws --workload 1 --cgroup /system.slice\n"
	       "  hwsamp report host.hws --json | jq '.functions[:5]'",
};

static int open_recording(struct hs_report_options *options, struct hs_aggregator **aggregator,
			  struct hs_err *err)
{
	bool writes_file = options->view == HS_VIEW_PAGE || options->view == HS_VIEW_PPROF;
	int ret = writes_file ? hs_output_check(options->view_option, options->argument,
						options->path, err)
			      : 0;

	options->analysis.skips_annotations = options->view != HS_VIEW_ANNOTATION;
	return ret ?: hs_aggregator_open_file(options->path, &options->analysis, aggregator, err);
}

static int run(const struct hs_invocation *invocation)
{
	struct hs_report_options options = { .rows = DEFAULT_ROWS, .analysis.finds_phases = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_groups) struct hs_groups *groups = NULL;
	struct hs_err err;

	hs_parse_arguments(&report_argp, invocation, &options);
	if (open_recording(&options, &aggregator, &err))
		return hs_report_failure(&err);
	aggregator->profile->stacks.include_bare_samples =
		options.view >= HS_VIEW_FUNCTIONS && options.view != HS_VIEW_ANNOTATION;
	if (options.grouping.count && options.view == HS_VIEW_REPORT) {
		groups = hs_groups_new(&options.grouping);
		hs_aggregator_observe(aggregator,
				      (struct hs_observer){ groups, .event = hs_groups_take });
	}
	hs_top_down_attach(aggregator, 0);
	hs_open_lines_early(aggregator);
	if (hs_read_to_end(aggregator, &err))
		return hs_report_failure(&err);
	if (options.view == HS_VIEW_PAGE)
		return hs_page_of_report(aggregator, options.rows, options.argument);
	if (options.view != HS_VIEW_REPORT)
		return hs_report_show_view(aggregator, &options);
	struct hs_report report = { aggregator, options.rows, groups };

	if (options.json)
		hs_report_print_json(stdout, &report);
	else
		hs_report_print(stdout, &report);
	return HS_EXIT_DONE;
}

const struct hs_command hs_report_command = {
	.name = "report",
	.summary = "Show the tasks, code, calls and phases of a recording",
	.run = run,
};
