#include <signal.h>
#include <sys/mman.h>

#include "cli/filter.h"
#include "cli/recording.h"
#include "cli/rotation.h"
#include "record/recorder.h"
#include "trace/mix.h"

#define KEY_ALIGN 0x100

struct merge_options {
	const char *output;
	char **paths;
	enum hs_alignment alignment;
	struct hs_rotation rotation;
	const char *symfs;
	struct hs_filter filter; /* of the mix, as that numbers workloads and counts time */
};

static enum hs_alignment parse_alignment(struct argp_state *state, const char *text)
{
	static const char *const names[] = {
		[HS_ALIGN_START] = "start", [HS_ALIGN_CLOCK] = "clock", [HS_ALIGN_PARTS] = "parts"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!g_ascii_strcasecmp(text, names[i]))
			return i;
	hs_usage_error(state, "--align takes start, clock or parts, not '%s'", text);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct merge_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->rotation;
		state->child_inputs[1] = &options->symfs;
		state->child_inputs[2] = &options->filter;
		return 0;
	case 'o':
		options->output = text;
		return 0;
	case KEY_ALIGN:
		options->alignment = parse_alignment(state, text);
		return 0;
	case ARGP_KEY_ARGS:
		options->paths = state->argv + state->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		hs_usage_error(state, "name the recordings to merge");
	case ARGP_KEY_END:
		if (!options->output)
			hs_usage_error(state, "name a file for the result with -o");
		hs_check_output(state, options->output, &options->rotation);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp merge_argp = {
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0,
			  "Where to write, or - (required); one that exists becomes FILE.old", 0 },
			{ "align", KEY_ALIGN, "HOW", 0,
			  "start: all begin together (the default); clock: by their machines' time "
			  "of day; parts: they are rotated files of one run, and stay one workload",
			  0 },
			{},
		},
	.parser = parse_option,
	.args_doc = "-o FILE FILE...",
	.doc = "Mix recordings of many runs or hosts. Each workload gets the next ordinal, from 0, "
	       "so no two tasks collide. A perf.data is converted, and keeps the symbols and code "
	       "that are found on this machine. Filters choose the samples of the result that are kept.\v"
	       "Examples:\n"
	       "  hwsamp merge -o mix.hws web.hws db.hws db.hws\n"
	       "  hwsamp report mix.hws --workload 1\n"
	       "  hwsamp merge -o portable.hws perf.data\n"
	       "  hwsamp merge -o minute.hws host.hws --comm postgres --time 60-120\n"
	       "  hwsamp merge -o whole.hws --align parts host.hws.????",
	.children = (const struct argp_child[]){ { .argp = &hs_rotation_argp },
						 { .argp = &hs_symfs_argp },
						 { .argp = &hs_process_filter_argp },
						 {} },
};

/* Its code is looked up on its own, so that none of it can be taken for another input's. */
static int add_converted(struct hs_mix *mix, struct hs_aggregator *aggregator, struct hs_err *err)
{
	hs_auto_fd int fd = memfd_create("converted", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
	hs_auto(hs_input) struct hs_input *converted = NULL;
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	struct hs_err damage;

	if (fd < 0)
		return hs_fail_errno(err, NULL, "cannot convert %s", aggregator->input->path);
	int ret = hs_recorder_open(aggregator, path, &recorder, err);

	ret = ret ?: hs_aggregator_finish(aggregator, err);
	ret = ret ?: hs_input_open(path, &converted, err);
	if (ret)
		return ret;
	g_free(converted->path);
	converted->path = g_strdup(aggregator->input->path);
	return hs_mix_add(mix, converted,
			  hs_input_explain_damage(aggregator->input, &damage) ? damage.cause : NULL,
			  err);
}

/* Returns the number of workloads in the file. */
static int add_file(struct hs_mix *mix, const char *path, const struct merge_options *options,
		    struct hs_err *err)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	int ret = hs_aggregator_open_file(
		path, &(struct hs_aggregator_options){ .symfs = options->symfs }, &aggregator, err);

	if (ret)
		return ret;
	ret = aggregator->input->format->holds_code ? hs_mix_add(mix, aggregator->input, NULL, err)
						    : add_converted(mix, aggregator, err);
	if (ret >= 0)
		hs_warn_of_gaps(aggregator);
	return ret;
}

static int add_files(struct hs_mix *mix, const struct merge_options *options, struct hs_err *err)
{
	int ordinal = 0;

	for (char **path = options->paths; *path; path++) {
		int count = add_file(mix, *path, options, err);

		if (count < 0)
			return count;
		if (!count)
			hs_say("%s holds nothing", *path);
		else if (options->alignment != HS_ALIGN_PARTS && count == 1)
			hs_say("W%d is %s", ordinal, *path);
		else if (options->alignment != HS_ALIGN_PARTS)
			hs_say("W%d to W%d are %s", ordinal, ordinal + count - 1, *path);
		ordinal += count;
	}
	if (hs_mix_splits_a_run(mix))
		hs_say("warning: parts of one recording became separate workloads; --align parts joins them");
	return 0;
}

static int run(const struct hs_invocation *invocation)
{
	struct merge_options options = {};
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	struct hs_err err;

	hs_parse_arguments(&merge_argp, invocation, &options);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	hs_auto(hs_mix) struct hs_mix *mix = hs_mix_new(options.alignment);

	if (add_files(mix, &options, &err))
		return hs_report_failure(&err);
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator =
		hs_aggregator_of_input(hs_mix_into_input(g_steal_pointer(&mix)),
				       &(struct hs_aggregator_options){ .symfs = options.symfs,
									.filter = options.filter });

	if (hs_recorder_open_series(aggregator, options.output, &options.rotation, &recorder,
				    &err) ||
	    hs_read_to_end(aggregator, &err))
		return hs_report_failure(&err);
	hs_say_what_was_written(recorder, options.output, &options.rotation);
	return HS_EXIT_DONE;
}

const struct hs_command hs_merge_command = {
	.name = "merge",
	.summary = "Mix recordings of many runs or hosts, or convert a perf.data",
	.run = run,
};
