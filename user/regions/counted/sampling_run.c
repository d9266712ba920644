#include "regions/counted/sampling_run.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "record/recorder.h"
#include "topdown/steering.h"
#include "tracee/follower.h"

static u64 children_cpu_ns(void)
{
	struct rusage used;

	getrusage(RUSAGE_CHILDREN, &used);
	return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * HS_NS_PER_S +
	       (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * HS_NS_PER_US;
}

static int open_aggregator(struct hs_sampling_run *run, struct hs_err *err)
{
	struct hs_tma_request top_down = { .only_user = true, .accepts_ipc = true };
	struct hs_capture *capture;
	struct hs_err no_top_down;
	int ret = hs_capture_open(&run->config, &capture, err);

	if (ret)
		return ret;
	const GArray *warnings = hs_capture_warnings(capture);

	for (u32 i = 0; i < warnings->len; i++)
		run->command->request->messages->warn(&g_array_index(warnings, struct hs_err, i));
	run->analysis.history_ns = HS_RECORDING_HISTORY_NS;
	hs_top_down_of_capture(capture, &top_down, &run->analysis, &run->aggregator, &no_top_down);
	run->survey = hs_process_survey_new();
	run->survey->sites = &run->aggregator->profile->sites;
	hs_aggregator_observe(run->aggregator,
			      (struct hs_observer){ run->survey, .event = hs_process_survey_add });
	return 0;
}

static int take_samples(void *aggregator, int wake_fd, struct hs_err *err)
{
	return hs_aggregator_run_until(aggregator, hs_now_ns() + HS_DRAIN_INTERVAL_NS, wake_fd,
				       err);
}

int hs_sampling_run(void *context, const struct hs_target *target, struct hs_err *err)
{
	struct hs_sampling_run *run = context;
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	hs_auto(hs_follower) struct hs_follower *follower = NULL;
	u64 cpu_before_ns = children_cpu_ns();

	run->config.target = *target;
	int ret = open_aggregator(run, err)
			  ?: hs_recorder_open(run->aggregator, run->command->recording, &recorder,
					      err);

	if (ret)
		return ret;
	struct hs_child *child = hs_capture_child(run->aggregator->capture);
	struct hs_follow_request masking = { .mask = run->command->mask,
					     .client = { run->aggregator, .idle = take_samples } };

	ret = (masking.mask ? hs_follower_attach(child, &masking, &follower, err) : 0) ?:
	      hs_aggregator_start(run->aggregator, 0, NULL, err) ?:
	      (follower ? hs_follower_run(follower, err) : 0) ?:
	      hs_aggregator_run_until(run->aggregator, UINT64_MAX, -1, err);
	if (child->is_disposable || !child->is_released)
		hs_child_end(child);
	hs_child_wait(child);
	run->pid = child->pid;
	run->cpu_ns = children_cpu_ns() - cpu_before_ns;
	return ret ?: hs_series_check_status(run->command, child->status, err);
}

void hs_sampling_run_release(struct hs_sampling_run *run)
{
	hs_aggregator_free(run->aggregator);
	hs_process_survey_free(run->survey);
}
