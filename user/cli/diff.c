#include "report/diff.h"

#include <math.h>

#include "cli/filter.h"
#include "cli/recording.h"

#define DEFAULT_ROWS 10
#define MOST_NOISE_PERCENT 1000

enum {
	KEY_JSON = 0x100,
	KEY_ROWS,
	KEY_NOISE,
};

struct diff_options {
	const char *paths[HS_SIDES];
	struct hs_aggregator_options analysis;
	bool json;
	u32 rows;
	double noise;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct diff_options *options = state->input;

	switch (key) {
	case KEY_JSON:
		options->json = true;
		return 0;
	case KEY_ROWS:
		options->rows = hs_parse_count(state, "--rows", text, 1, UINT32_MAX);
		return 0;
	case KEY_NOISE:
		options->noise = hs_parse_real(state, "--noise", text, 0, MOST_NOISE_PERCENT) / 100;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->analysis.symfs;
		state->child_inputs[1] = state->child_inputs[2] = &options->analysis.filter;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num >= HS_SIDES)
			hs_usage_error(
				state,
				"give two recordings, not also '%s'; 'hwsamp merge' joins repeated runs",
				text);
		options->paths[state->arg_num] = text;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num < HS_SIDES)
			hs_usage_error(state, "name two recordings, such as " HS_DEFAULT_RECORDING
					      ".old and " HS_DEFAULT_RECORDING);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp diff_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", KEY_JSON, NULL, 0, "Print JSON, with every function", 0 },
			{ "rows", KEY_ROWS, "COUNT", 0,
			  "Changes to list, beside the significant ones (default: 10)", 0 },
			{ "noise", KEY_NOISE, "PERCENT", 0,
			  "How far the machine alone may move one function against the rest (default: 12, but 1 for instructions, branches and repeated runs)",
			  0 },
			{},
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_symfs_argp },
						 { .argp = &hs_process_filter_argp },
						 { .argp = &hs_event_filter_argp },
						 {} },
	.args_doc = "BEFORE AFTER",
	.doc = "Compare two recordings by function, also across builds: the largest change first, and which are more than noise. A mix of one command's runs counts as repeated runs. Filters apply to both.\v"
	       "Examples:\n"
	       "  hwsamp diff hwsamp.hws.old hwsamp.hws\n"
	       "  hwsamp diff monday.hws friday.hws --comm postgres\n"
	       "  hwsamp diff a.hws b.hws --json | jq '.functions[] | select(.significant)'",
};

static int read_side(const struct diff_options *options, enum hs_side side,
		     struct hs_groups *groups, struct hs_aggregator **out, struct hs_err *err)
{
	int ret = hs_aggregator_open_file(options->paths[side], &options->analysis, out, err);

	if (ret)
		return ret;
	(*out)->profile->prefers_time = true; /* as a report does */
	hs_aggregator_observe(*out, (struct hs_observer){ groups, .event = hs_groups_take });
	return hs_read_to_end(*out, err);
}

static int run(const struct hs_invocation *invocation)
{
	struct diff_options options = { .rows = DEFAULT_ROWS, .noise = NAN };
	hs_auto(hs_groups) struct hs_groups *before_groups = hs_comparison_groups();
	hs_auto(hs_groups) struct hs_groups *after_groups = hs_comparison_groups();
	hs_auto(hs_aggregator) struct hs_aggregator *before = NULL;
	hs_auto(hs_aggregator) struct hs_aggregator *after = NULL;
	hs_auto(hs_comparison) struct hs_comparison *comparison = NULL;
	struct hs_err err;

	hs_parse_arguments(&diff_argp, invocation, &options);
	if (read_side(&options, HS_BEFORE, before_groups, &before, &err) ||
	    read_side(&options, HS_AFTER, after_groups, &after, &err))
		return hs_report_failure(&err);
	struct hs_compared sides[] = { { options.paths[HS_BEFORE], before->profile, before_groups },
				       { options.paths[HS_AFTER], after->profile, after_groups } };

	if (hs_compare(sides, options.noise, &comparison, &err))
		return hs_report_failure(&err);
	hs_for_each(const struct hs_err, warning, comparison->warnings)
		hs_report_warning(warning);
	if (options.json)
		hs_diff_print_json(stdout, comparison);
	else
		hs_diff_print(stdout, comparison, options.rows);
	return HS_EXIT_DONE;
}

const struct hs_command hs_diff_command = {
	.name = "diff",
	.summary = "Compare two recordings by function",
	.run = run,
};
