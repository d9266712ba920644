#include "cli/filter.h"
#include "cli/recording.h"
#include "report/event_text.h"

struct view_options {
	const char *path;
	struct hs_aggregator_options analysis;
	bool shows_restated;
	const struct hs_profile *profile;
};

enum {
	KEY_RESTATED = 0x100
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct view_options *options = state->input;

	switch (key) {
	case KEY_RESTATED:
		options->shows_restated = true;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->analysis.symfs;
		state->child_inputs[1] = &options->analysis.filter;
		return 0;
	case ARGP_KEY_ARG:
		hs_parse_recording_path(state, text, &options->path);
		return 0;
	case ARGP_KEY_NO_ARGS:
		hs_usage_error(state, "name a recording, such as " HS_DEFAULT_RECORDING);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp view_argp = {
	.options =
		(const struct argp_option[]){
			{ "restated", KEY_RESTATED, NULL, 0,
			  "Also show the tasks, mappings and code that each chunk restates", 0 },
			{},
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &hs_symfs_argp },
						 { .argp = &hs_process_filter_argp },
						 {} },
	.args_doc = "FILE",
	.doc = "Print the events of a recording, one a line: seconds, CPU, workload and thread, kind, then NAME=VALUE fields.\v"
	       "Examples:\n"
	       "  hwsamp view hwsamp.hws | less\n"
	       "  hwsamp view mix.hws --cpu 3 --time 1.5-2\n"
	       "  hwsamp view host.hws | grep ' fork '",
};

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	const struct view_options *options = context;

	if ((!event->restated || options->shows_restated) &&
	    hs_filter_keeps(&options->analysis.filter, options->profile, event, attribution->task))
		hs_event_print(stdout, options->profile, event, attribution);
}

static int run(const struct hs_invocation *invocation)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	struct view_options options = {};
	struct hs_err err;

	hs_parse_arguments(&view_argp, invocation, &options);
	if (hs_aggregator_open_file(options.path, &options.analysis, &aggregator, &err))
		return hs_report_failure(&err);
	options.profile = aggregator->profile;
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ .context = &options, .event = on_event });
	return hs_read_to_end(aggregator, &err) ? hs_report_failure(&err) : HS_EXIT_DONE;
}

const struct hs_command hs_view_command = {
	.name = "view",
	.summary = "Print the events of a recording, one a line",
	.run = run,
};
