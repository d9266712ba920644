#include "capture/capture.h"
#include "cli/recording.h"
#include "cli/reuse_live.h"
#include "cli/rotation.h"
#include "record/recorder.h"

#define NOTABLE_CUT_PERCENT 1

enum {
	KEY_REUSE = 0x100
};

struct record_options {
	struct hs_live_options live;
	struct hs_reuse_config reuse;
	bool measures_reuse;
	struct hs_rotation rotation;
	const char *path;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct record_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->live;
		state->child_inputs[1] = &options->reuse;
		state->child_inputs[2] = &options->rotation;
		state->child_inputs[3] = &options->live;
		return 0;
	case KEY_REUSE:
		options->measures_reuse = true;
		return 0;
	case 'o':
		options->path = text;
		return 0;
	case ARGP_KEY_ARG:
		hs_usage_error(state, "put '--' before the command: hwsamp record -- %s ...", text);
	case ARGP_KEY_END:
		options->measures_reuse |= options->reuse.period || options->reuse.watchpoints;
		if (!options->live.config.target.kind)
			hs_usage_error(
				state,
				"name a target: -a, -p PID, -t TID, --cgroup PATH or -- COMMAND");
		hs_check_output(state, options->path, &options->rotation);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp record_argp = {
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0,
			  "Where to record, or - (default: " HS_DEFAULT_RECORDING
			  "); one that exists becomes FILE.old",
			  0 },
			{ "reuse", KEY_REUSE, NULL, 0,
			  "Also measure reuse distances, for 'hwsamp reuse' and for warm-up lengths; implies --no-tma",
			  0 },
			{},
		},
	.parser = parse_option,
	.args_doc = "TARGET",
	.doc = "Sample a target into a file that reads the same on any machine. The exit status is COMMAND's, if there is one.\v"
	       "Examples:\n"
	       "  hwsamp record -- xz -k big.tar\n"
	       "  hwsamp record -g -- python3 job.py\n"
	       "  sudo hwsamp record --off-cpu -p 4242 --duration 10\n"
	       "  sudo hwsamp record -a --duration 60 -o host.hws\n"
	       "  hwsamp record --memory -- ./solver input\n"
	       "  sudo hwsamp record -a --max-size 100M --rotate --keep 10\n"
	       "  hwsamp record -p 4242 -F 4000 --user",
	.children = (const struct argp_child[]){ { .argp = &hs_live_argp },
						 { .argp = &hs_reuse_argp },
						 { .argp = &hs_rotation_argp },
						 { .argp = &hs_stacks_argp },
						 {} },
};

static void announce(const struct hs_capture *capture, const struct record_options *options)
{
	const struct hs_sampling *sampling = hs_capture_sampling(capture);
	bool ends_by_itself = options->live.config.target.program || options->live.duration_s;

	hs_say("recording %s through %s, evidence %s%s", sampling->events[0].stream.name,
	       hs_capture_source(capture), hs_evidence_name(sampling->evidence),
	       ends_by_itself ? "" : "; Ctrl-C stops");
}

static void say_caveat(void *topic, void *note, G_GNUC_UNUSED void *unused)
{
	if (g_str_has_prefix(topic, HS_CAVEAT_TOPIC))
		hs_say("warning: %s", ((const struct hs_event *)note)->note.text);
}

static void warn_of_gaps(struct hs_profile *profile)
{
	static const struct {
		enum hs_loss_kind kind;
		const char *before, *after, *remedy;
	} gaps[] = {
		{ HS_LOSS_THROTTLED, "the kernel throttled sampling ",
		  " times, so samples are missing",
		  "use a lower rate, raise kernel.perf_event_max_sample_rate, or stop other profilers" },
		{ HS_LOSS_SAMPLES, "", " samples were lost to full rings",
		  "use a larger --ring-size or a lower rate" },
		{ HS_LOSS_RECORDS, "",
		  " records of tasks and mappings were lost, so some samples may be in the wrong object",
		  "give hwsamp more CPU time, as 'sudo nice -n -10' does" },
	};
	struct hs_err warning;

	g_hash_table_foreach(hs_profile_workload(profile, 0)->notes, say_caveat, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
		if (!profile->losses[gaps[i].kind])
			continue;
		hs_err_set(&warning, gaps[i].remedy, "%s%" PRIu64 "%s", gaps[i].before,
			   profile->losses[gaps[i].kind], gaps[i].after);
		hs_report_warning(&warning);
	}
}

static void warn_of_cut_stacks(const struct hs_aggregator *aggregator)
{
	const struct hs_stacks *stacks = &aggregator->profile->stacks;
	bool is_perf = !strcmp(hs_capture_source(aggregator->capture), hs_perf_source.name);
	struct hs_err warning;

	if (stacks->cut_count * 100 <= stacks->count * NOTABLE_CUT_PERCENT)
		return;
	hs_err_set(&warning,
		   is_perf ? "if they are deep, record as root, with source bpf or kmod"
			   : "if they are deep, use a larger --stack-size and --ring-size",
		   "%" PRIu64 " of %" PRIu64 " call stacks were cut short before their root",
		   stacks->cut_count, stacks->count);
	hs_report_warning(&warning);
}

static int run(const struct hs_invocation *invocation)
{
	struct record_options options = { .live.config.target.program = invocation->program,
					  .path = HS_DEFAULT_RECORDING };
	struct hs_aggregator_options analysis = { .history_ns = HS_RECORDING_HISTORY_NS,
						  .skips_vectors = true };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	struct hs_late_names late_names = {};
	struct hs_err err;

	hs_parse_arguments(&record_argp, invocation, &options);
	options.live.config.target.setup = strcmp(options.path, "-") ? NULL : &hs_output_to_stderr;
	if ((options.measures_reuse ? hs_reuse_live_open(&options.live, &options.reuse, &analysis,
							 &aggregator, &err)
				    : hs_live_open(&options.live, &analysis, &aggregator, &err)) ||
	    hs_recorder_open_series(aggregator, options.path, &options.rotation, &recorder, &err))
		return hs_report_failure(&err);
	if (options.rotation.rotates)
		hs_late_names_watch(&late_names, aggregator, recorder);
	announce(aggregator->capture, &options);
	if (hs_live_start(aggregator, &options.live, &err) ||
	    hs_aggregator_run_until(aggregator, UINT64_MAX, -1, &err))
		return hs_report_failure(&err);
	int status = hs_live_exit_status(aggregator);

	hs_say_what_was_written(recorder, options.path, &options.rotation);
	hs_late_names_warn(&late_names);
	warn_of_gaps(aggregator->profile);
	warn_of_cut_stacks(aggregator);
	return status;
}

const struct hs_command hs_record_command = {
	.name = "record",
	.summary = "Record a program, a process, a cgroup or the whole system",
	.takes_program = true,
	.run = run,
};
