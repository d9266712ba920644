#include "report/report.h"

#include "cli/filter.h"
#include "cli/page.h"
#include "cli/recording.h"
#include "report/early_lines.h"
#include "topdown/top_down.h"

#define DEFAULT_ROWS 10

enum {
	KEY_JSON = 0x100,
	KEY_HTML,
	KEY_ROWS
};

struct report_options {
	const char *path;
	struct hs_aggregator_options analysis;
	bool json;
	const char *html;
	u32 rows;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct report_options *options = state->input;

	switch (key) {
	case KEY_JSON:
		options->json = true;
		return 0;
	case KEY_HTML:
		options->html = text;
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
		if (options->json && options->html)
			hs_usage_error(state, "give --json or --html, not both");
		return 0;
	case ARGP_KEY_NO_ARGS:
		hs_usage_error(state, "name a recording, such as " HS_DEFAULT_RECORDING);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp report_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", KEY_JSON, NULL, 0, "Print JSON, with complete lists", 0 },
			{ "html", KEY_HTML, "OUT", 0,
			  "Write one self-contained page: timeline, similarity map, regions, and Top-down and hot code by phase",
			  0 },
			{ "rows", KEY_ROWS, "COUNT", 0,
			  "Rows of each list in text and page (default: 10)", 0 },
			{},
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_symfs_argp },
						 { .argp = &hs_process_filter_argp },
						 { .argp = &hs_event_filter_argp },
						 {} },
	.args_doc = "FILE",
	.doc = "Show the tasks, code and phases of a recording or a perf.data.\v"
	       "Examples:\n"
	       "  hwsamp report hwsamp.hws\n"
	       "  hwsamp report hwsamp.hws --html run.html\n"
	       "  hwsamp report perf.data --symfs ./binaries\n"
	       "  hwsamp report perf.data --event cache-misses\n"
	       "  hwsamp report mix.hws --workload 1 --cgroup /system.slice\n"
	       "  hwsamp report host.hws --json | jq '.functions[:5]'",
};

static int run(const struct hs_invocation *invocation)
{
	struct report_options options = { .rows = DEFAULT_ROWS,
					  .analysis = { .finds_phases = true,
							.skips_annotations = true } };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	struct hs_err err;

	hs_parse_arguments(&report_argp, invocation, &options);
	if (hs_aggregator_open_file(options.path, &options.analysis, &aggregator, &err))
		return hs_report_failure(&err);
	hs_top_down_attach(aggregator, 0);
	hs_open_lines_early(aggregator);
	if (hs_read_to_end(aggregator, &err))
		return hs_report_failure(&err);
	if (options.html)
		return hs_page_of_report(aggregator, options.rows, options.html);
	struct hs_report report = { .aggregator = aggregator, .rows = options.rows };

	if (options.json)
		hs_report_print_json(stdout, &report);
	else
		hs_report_print(stdout, &report);
	return HS_EXIT_DONE;
}

const struct hs_command hs_report_command = {
	.name = "report",
	.summary = "Show the tasks, code and phases of a recording",
	.run = run,
};
