#include "aggregator/aggregator.h"

#include <poll.h>

#include "aggregator/history.h"
#include "base/clock.h"
#include "capture/capture.h"
#include "capture/feeds/jit_files.h"
#include "capture/feeds/kernel_symbols.h"
#include "capture/host/running_kernel.h"
#include "profile/main_event.h"
#include "profile/switches.h"
#include "profile/unwinder.h"

#define BATCH_EVENTS 256
#define MOST_LIVE_STACK_NODES (2 << 20) /* some 200 MB */
#define PRUNING_INTERVAL_NS HS_NS_PER_S

static struct hs_aggregator *create(const struct hs_aggregator_options *options,
				    enum hs_code_origin origin)
{
	struct hs_aggregator *aggregator = g_new0(struct hs_aggregator, 1);

	aggregator->options = *options;
	aggregator->deadline_ns = UINT64_MAX;
	aggregator->has_filter = hs_filter_is_set(&options->filter);
	aggregator->profile = hs_profile_new(origin, options->symfs);
	aggregator->profile->wanted_event = options->filter.event;
	aggregator->profile->skips_vectors = aggregator->profile->sites.skips_blocks =
		options->skips_vectors && !options->finds_phases;
	aggregator->profile->skips_annotations = options->skips_annotations;
	aggregator->observers = g_array_new(FALSE, FALSE, sizeof(struct hs_observer));
	return aggregator;
}

struct hs_aggregator *hs_aggregator_of_input(struct hs_input *input,
					     const struct hs_aggregator_options *options)
{
	bool holds_code = input->format->holds_code && !options->lacks_code;
	struct hs_aggregator *aggregator =
		create(options, holds_code ? HS_CODE_RECORDED : HS_CODE_FILES);

	aggregator->input = input;
	/* Phases are found for people, who think in time. Regions go by the best evidence. */
	aggregator->profile->prefers_time = options->finds_phases;
	aggregator->profile->images.recorded_unix_ns = input->written_unix_ns;
	input->wants_group_members = options->filter.event;
	if (!input->format->holds_code) {
		hs_aggregator_observe(aggregator,
				      (struct hs_observer){ aggregator->profile,
							    .event = hs_running_kernel_notice,
							    .needs_no_samples = true });
		aggregator->jit_files = hs_jit_files_new(input, options->symfs);
	}
	return aggregator;
}

struct hs_aggregator *hs_aggregator_of_capture(struct hs_capture *capture,
					       const struct hs_aggregator_options *options)
{
	struct hs_aggregator *aggregator =
		create(options, options->lacks_code ? HS_CODE_RECORDED : HS_CODE_LIVE);

	aggregator->capture = capture;
	aggregator->profile->stacks.skips_tree = aggregator->profile->skips_vectors;
	aggregator->profile->stacks.most_nodes = MOST_LIVE_STACK_NODES;
	aggregator->profile->images.open_kernel = hs_kernel_symbols_open;
	return aggregator;
}

int hs_aggregator_open_file(const char *path, const struct hs_aggregator_options *options,
			    struct hs_aggregator **out, struct hs_err *err)
{
	struct hs_input *input;
	int ret = hs_input_open(path, &input, err);

	if (!ret)
		*out = hs_aggregator_of_input(input, options);
	return ret;
}

void hs_aggregator_free(struct hs_aggregator *aggregator)
{
	if (!aggregator)
		return;
	hs_capture_free(aggregator->capture);
	hs_input_free(aggregator->input);
	hs_jit_files_free(aggregator->jit_files);
	for (u32 i = 0; i < aggregator->observers->len; i++) {
		struct hs_observer observer =
			g_array_index(aggregator->observers, struct hs_observer, i);

		if (observer.free)
			observer.free(observer.context);
	}
	hs_switches_free(aggregator->switches);
	hs_unwinder_free(aggregator->unwinder);
	hs_history_release(aggregator->profile);
	hs_profile_free(aggregator->profile);
	g_array_unref(aggregator->observers);
	g_free(aggregator);
}

void hs_aggregator_observe(struct hs_aggregator *aggregator, struct hs_observer observer)
{
	g_array_append_val(aggregator->observers, observer);
	aggregator->samples_are_observed |= observer.event && !observer.needs_no_samples;
}

static void tell_observers(const struct hs_aggregator *aggregator, const struct hs_event *event,
			   const struct hs_attribution *attribution)
{
	const struct hs_observer *observers =
		(const struct hs_observer *)aggregator->observers->data;

	for (u32 i = 0; i < aggregator->observers->len; i++)
		if (observers[i].event)
			observers[i].event(observers[i].context, event, attribution);
}

static const struct hs_event *unwind(struct hs_aggregator *aggregator, const struct hs_event *event)
{
	if (!aggregator->unwinder)
		aggregator->unwinder = hs_unwinder_new(aggregator->profile);
	return hs_unwind(aggregator->unwinder, event);
}

static void take(struct hs_aggregator *aggregator, const struct hs_event *event)
{
	struct hs_attribution attribution;

	if (aggregator->has_filter &&
	    hs_filter_drops(&aggregator->options.filter, aggregator->profile, event)) {
		aggregator->filtered_samples += event->type == HS_EVENT_SAMPLE;
		return;
	}
	if (aggregator->options.filter.event && hs_profile_passes_over(aggregator->profile, event))
		return;
	if (event->type == HS_EVENT_SAMPLE && event->sample.dump)
		event = unwind(aggregator, event);
	hs_profile_add(aggregator->profile, event, &attribution);
	if (event->type != HS_EVENT_SAMPLE || aggregator->samples_are_observed)
		tell_observers(aggregator, event, &attribution);
	if (aggregator->options.finds_phases)
		hs_history_add(aggregator->profile, event, &attribution);
}

static void prune_history(struct hs_aggregator *aggregator)
{
	u64 now_ns = aggregator->profile->end_ns, history_ns = aggregator->options.history_ns;

	if (!history_ns || now_ns < aggregator->next_pruning_ns || now_ns < history_ns)
		return;
	hs_history_forget_before(aggregator->profile, now_ns - history_ns);
	aggregator->next_pruning_ns = now_ns + PRUNING_INTERVAL_NS;
}

static int end_batch(struct hs_aggregator *aggregator, bool is_last, struct hs_err *err)
{
	const struct hs_observer *observers =
		(const struct hs_observer *)aggregator->observers->data;
	int ret = 0;

	aggregator->has_ended = is_last;
	aggregator->batches++;
	if (is_last && aggregator->options.finds_phases)
		for (GList *link = aggregator->profile->tasks.all.head; link; link = link->next)
			hs_history_finish_task(aggregator->profile, link->data);
	if (is_last)
		ret = hs_main_event_check(aggregator->profile, err);
	for (u32 i = 0; !ret && i < aggregator->observers->len; i++)
		if (observers[i].batch_done)
			ret = observers[i].batch_done(observers[i].context, is_last, err);
	prune_history(aggregator);
	return ret;
}

static int read_until(struct hs_aggregator *aggregator, u64 time_ns, struct hs_err *err)
{
	const struct hs_event *names;

	for (u32 taken = 1;; taken++) {
		int ret = aggregator->unread
				  ? 1
				  : hs_input_next(aggregator->input, &aggregator->unread, err);

		if (ret <= 0)
			return ret ?: end_batch(aggregator, true, err);
		if (aggregator->unread->time_ns > time_ns)
			return end_batch(aggregator, false, err);
		while (aggregator->has_jit_names &&
		       (names = hs_jit_files_due(aggregator->jit_files,
						 aggregator->unread->time_ns)))
			take(aggregator, names);
		if (aggregator->unread->type != HS_EVENT_SAMPLE && aggregator->jit_files)
			aggregator->has_jit_names =
				hs_jit_files_notice(aggregator->jit_files, aggregator->unread);
		take(aggregator, g_steal_pointer(&aggregator->unread));
		ret = taken % BATCH_EVENTS ? 0 : end_batch(aggregator, false, err);
		if (ret)
			return ret;
	}
}

static void take_wall_time(void *aggregator, const struct hs_event *event)
{
	take(aggregator, event);
}

static void take_or_follow(struct hs_aggregator *aggregator, const struct hs_event *event)
{
	if (event->type == HS_EVENT_NOTE && !strcmp(event->note.topic, HS_NOTE_OFF_CPU))
		aggregator->switches = hs_switches_new(&aggregator->profile->tasks,
						       !strcmp(event->note.text, "stacks"),
						       take_wall_time, aggregator);
	if (event->type == HS_EVENT_SAMPLE && event->sample.flags & HS_SAMPLE_BLOCKS &&
	    event->sample.dump)
		event = unwind(aggregator, event);
	if (!aggregator->switches || !hs_switches_take(aggregator->switches, event))
		take(aggregator, event);
}

static int take_captured(struct hs_aggregator *aggregator, struct hs_err *err)
{
	const struct hs_capture *capture = aggregator->capture;
	const struct hs_event *event;
	int ret = 0;

	for (u32 taken = 1; !ret && (event = hs_capture_next(aggregator->capture)); taken++) {
		take_or_follow(aggregator, event);
		ret = taken % BATCH_EVENTS ? 0 : end_batch(aggregator, false, err);
	}
	if (!ret && aggregator->switches)
		hs_switches_settle(aggregator->switches, hs_capture_covered_ns(capture),
				   hs_capture_has_stopped(capture));
	return ret ?: end_batch(aggregator, hs_capture_has_stopped(aggregator->capture), err);
}

int hs_aggregator_start(struct hs_aggregator *aggregator, u64 duration_ns,
			const volatile sig_atomic_t *stop, struct hs_err *err)
{
	int ret = hs_capture_start(aggregator->capture, err);

	aggregator->stop = stop;
	if (duration_ns)
		aggregator->deadline_ns = hs_now_ns() + duration_ns;
	return ret;
}

static int sample_until(struct hs_aggregator *aggregator, u64 time_ns, int wake_fd,
			struct hs_err *err)
{
	for (;;) {
		u64 until_ns = MIN(time_ns, aggregator->deadline_ns);

		hs_capture_wait(aggregator->capture,
				MIN(until_ns, hs_now_ns() + HS_DRAIN_INTERVAL_NS), wake_fd);
		int ret = hs_capture_drain(aggregator->capture, err)
				  ?: take_captured(aggregator, err);
		u64 now_ns = hs_now_ns();

		if (ret || aggregator->has_ended)
			return ret;
		if ((aggregator->stop && *aggregator->stop) || now_ns >= aggregator->deadline_ns) {
			hs_capture_stop(aggregator->capture);
			return take_captured(aggregator, err);
		}
		if (now_ns >= time_ns || poll(&(struct pollfd){ wake_fd, POLLIN, 0 }, 1, 0) > 0)
			return 0;
	}
}

int hs_aggregator_run_until(struct hs_aggregator *aggregator, u64 time_ns, int wake_fd,
			    struct hs_err *err)
{
	if (aggregator->has_ended)
		return 0;
	return aggregator->input ? read_until(aggregator, time_ns, err)
				 : sample_until(aggregator, time_ns, wake_fd, err);
}

int hs_aggregator_finish(struct hs_aggregator *aggregator, struct hs_err *err)
{
	if (aggregator->has_ended)
		return 0;
	if (aggregator->input)
		return read_until(aggregator, UINT64_MAX, err);
	hs_capture_stop(aggregator->capture);
	return take_captured(aggregator, err);
}
