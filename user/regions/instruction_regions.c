/* `hwsamp regions --for CONSUMER -- COMMAND`, where the consumer counts instructions: one run. */
#include "capture/capture.h"
#include "capture/host/machine.h"
#include "cli/live.h"
#include "record/recorder.h"
#include "regions/sampled/recording_regions.h"

#define USUAL_PERIOD 1000003
#define FASTEST_INSTRUCTIONS_PER_S UINT64_C(20000000000)
#define SAMPLES_PER_INTERVAL 50
#define WITHOUT_COUNTER                                                                            \
	"without one, '--for gem5' and '--for looppoint' count markers instead; or run 'valgrind " \
	"--tool=exp-bbv COMMAND' and give its .bb file to 'hwsamp regions'"

/* Faster sampling would be throttled, which stops the counter. */
static u64 shortest_period(void)
{
	return FASTEST_INSTRUCTIONS_PER_S /
	       CLAMP(hs_kernel_setting("perf_event_max_sample_rate", 100000), 1, 100000);
}

/* Odd, so as not to fall in step with a loop. */
static u64 period_for(const struct hs_selection *selection)
{
	u64 wanted = MIN(selection->interval / SAMPLES_PER_INTERVAL ?: USUAL_PERIOD, USUAL_PERIOD);
	u64 shortest = shortest_period();

	return MAX(wanted, shortest) | 1;
}

static int open_counter(const struct hs_live_options *live, const char *consumer,
			struct hs_aggregator **out, struct hs_err *err)
{
	struct hs_err why;
	int ret = hs_live_open(
		live, &(struct hs_aggregator_options){ .history_ns = HS_RECORDING_HISTORY_NS }, out,
		&why);

	if (ret == -ENOENT || ret == -EOPNOTSUPP || ret == -ENODEV)
		return hs_fail(err, -ret, WITHOUT_COUNTER, "%s needs an instruction counter: %s",
			       consumer, why.cause);
	if (ret)
		*err = why;
	return ret;
}

static int record(const struct hs_regions_options *options, const char *path, u32 *pid,
		  struct hs_err *err)
{
	struct hs_live_options live = { .config = {
						.target = { .kind = HS_TARGET_COMMAND,
							    .program = options->program },
						.event = "instructions",
						.period = period_for(&options->selection),
						.only_user = true,
					} };
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	int ret = open_counter(&live, options->consumer, &aggregator, err);

	if (ret)
		return ret;
	*pid = hs_capture_child(aggregator->capture)->pid;
	hs_say("running %s once, with a sample every %" PRIu64 " instructions", *options->program,
	       live.config.period);
	if (hs_recorder_open(aggregator, path, &recorder, err) ||
	    hs_live_start(aggregator, &live, err) ||
	    hs_aggregator_run_until(aggregator, UINT64_MAX, -1, err))
		return -EIO;
	int status = hs_live_exit_status(aggregator);

	if (status)
		return hs_fail(err, ECHILD,
			       "if that is as it should be, give its samples to 'hwsamp regions'",
			       "%s ended with status %d", *options->program, status);
	return 0;
}

static void describe_run(struct hs_regions *regions, char **program)
{
	g_autofree char *directory = g_get_current_dir();
	g_autofree char *input = g_file_read_link("/proc/self/fd/0", NULL);
	struct hs_provenance *run = &regions->provenance;

	run->command = g_strdupv(program);
	run->directory = hs_regions_text(regions, directory);
	if (input && g_file_test(input, G_FILE_TEST_IS_REGULAR))
		run->standard_input = hs_regions_text(regions, input);
	hs_regions_keep_environment(regions, environ);
}

static int check_lengths(const struct hs_selection *selection, struct hs_err *err)
{
	if (selection->interval_is_time || selection->warmup_is_time)
		return hs_fail(err, EINVAL, "give --interval and --warmup as counts, such as 10M",
			       "this consumer counts instructions, not time");
	if (selection->interval && selection->interval < shortest_period())
		return hs_fail(
			err, EINVAL,
			"give a longer --interval, or raise kernel.perf_event_max_sample_rate",
			"this kernel allows a sample only every %" PRIu64 " instructions",
			shortest_period());
	return 0;
}

int hs_regions_by_instructions(const struct hs_regions_options *options)
{
	g_autofree char *path = hs_draft_path(options->draft, HS_SAMPLING_FILE);
	g_autofree char *final_path = hs_draft_final_path(options->draft, path);
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;
	u32 pid = 0, programs = 0;

	if (check_lengths(&options->selection, &err) || record(options, path, &pid, &err) ||
	    hs_regions_of_recording(path, NULL, options, &regions, &programs, &err))
		return hs_report_failure(&err);
	regions->provenance.input = hs_regions_text(regions, final_path);
	if (regions->provenance.pid == pid && programs == 1)
		describe_run(regions, options->program);
	else
		hs_regions_note(
			regions,
			"the counts begin where %s starts %s: give a simulator that program "
			"itself",
			*options->program, regions->provenance.comm);
	return hs_regions_deliver(regions, options);
}
