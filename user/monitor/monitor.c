#include "monitor/monitor.h"

#include <math.h>

#include "aggregator/history.h"
#include "base/clock.h"
#include "capture/capture.h"
#include "hotspots/hotspots.h"
#include "topdown/top_down.h"

/* Long enough for the last samples of a task that has exited. */
#define RETIRE_AFTER_NS HS_NS_PER_S

/* What is kept for each task that has samples, or has been seen to run or to block. */
struct tracker {
	struct hs_task *task; /* NULL once the profile has forgotten it */
	struct hs_task_view *view;
	struct hs_activity activity;
	bool has_changed;
	u64 interval_samples, interval_timer_ns, interval_counted_ns;
	double interval_periods;
	bool is_in_shares;
	struct hs_run_time interval_run_time; /* the sum of the readings */
	u64 uncounted_ns; /* intervals in which it ran, and whose counts are still to come */
};

struct hs_monitor {
	struct hs_aggregator *aggregator;
	GHashTable *living; /* serial of a task in the profile: its tracker */
	GPtrArray *retired; /* of struct tracker */
	u64 forgotten_tasks;
	u64 next_retirement_ns;
	bool has_timer, timer_sees_kernel, has_counts, has_run_times;
	double last_periods;
	struct hs_u64map running_ns; /* by group of counters, over the whole run */
	u64 enabled_ns;
	u64 last_time_ns, last_samples; /* at the last snapshot */
	u64 last_wall_ns, last_own_cpu_ns;
};

static void free_tracker(void *data)
{
	struct tracker *tracker = data;

	hs_task_view_unref(tracker->view);
	g_free(tracker);
}

static void *key_of(const struct hs_task *task)
{
	return GSIZE_TO_POINTER(task->serial);
}

static void note_sample(struct hs_monitor *monitor, struct tracker *tracker,
			const struct hs_event *event, const struct hs_attribution *attribution)
{
	const struct hs_workload *workload = attribution->workload;

	tracker->is_in_shares = workload->is_in_shares;
	if (!(attribution->stream->flags & HS_STREAM_AUXILIARY))
		tracker->interval_periods += hs_sample_period(&event->sample);
	tracker->interval_samples++;
	hs_activity_mark(&tracker->activity, event->time_ns);
	if (hs_sample_tells_cpu_time(workload, attribution->stream, &event->sample)) {
		tracker->interval_timer_ns += event->sample.period;
		monitor->has_timer = true;
		monitor->timer_sees_kernel |= workload->timer_sees_kernel;
	}
}

static void note_run_time(struct hs_monitor *monitor, struct tracker *tracker,
			  const struct hs_run_time *reading)
{
	monitor->has_run_times = true;
	tracker->interval_run_time.cpu_ns += reading->cpu_ns;
	tracker->interval_run_time.elapsed_ns += reading->elapsed_ns;
}

static void note_counts(struct hs_monitor *monitor, const struct hs_counts *counts)
{
	monitor->has_counts = true;
	monitor->enabled_ns += counts->enabled_ns;
	*hs_u64map_at(&monitor->running_ns, (u16)counts->group) += counts->running_ns;
}

/* A task that works in the kernel may have no samples, if only user mode is sampled. */
static bool is_busy_reading(const struct hs_event *event)
{
	return event->type == HS_EVENT_RUN_TIME &&
	       event->run_time.cpu_ns >= MAX(event->run_time.elapsed_ns / 10, 10 * HS_NS_PER_MS);
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_monitor *monitor = context;
	struct hs_task *task = attribution->task;
	struct tracker *tracker = task ? g_hash_table_lookup(monitor->living, key_of(task)) : NULL;

	if (event->type == HS_EVENT_COUNTS)
		note_counts(monitor, &event->counts);
	if (!tracker && task &&
	    (event->type == HS_EVENT_SAMPLE || is_busy_reading(event) || attribution->stack)) {
		tracker = g_new0(struct tracker, 1);
		tracker->task = task;
		g_hash_table_insert(monitor->living, key_of(task), tracker);
	}
	if (!tracker)
		return;
	tracker->has_changed = true;
	if (event->type == HS_EVENT_SAMPLE)
		note_sample(monitor, tracker, event, attribution);
	else if (event->type == HS_EVENT_RUN_TIME)
		note_run_time(monitor, tracker, &event->run_time);
	else if (event->type == HS_EVENT_COUNTS)
		tracker->interval_counted_ns += event->counts.enabled_ns;
}

static void renew_view(struct tracker *tracker)
{
	struct hs_task_view *earlier = tracker->view;

	tracker->view = hs_task_view_new(tracker->task, &tracker->activity, earlier);
	tracker->has_changed = false;
	hs_task_view_unref(earlier);
}

static int by_falling_samples(const void *left, const void *right)
{
	const struct hs_task_view *a = (*(struct tracker *const *)left)->view;
	const struct hs_task_view *b = (*(struct tracker *const *)right)->view;

	return HS_COMPARE(b->samples, a->samples) ?: HS_COMPARE(b->exit_ns, a->exit_ns);
}

static void retire(struct hs_monitor *monitor, struct hs_task *task)
{
	struct tracker *tracker = g_hash_table_lookup(monitor->living, key_of(task));

	if (!tracker)
		return;
	g_hash_table_steal(monitor->living, key_of(task));
	hs_history_finish_task(monitor->aggregator->profile, task);
	renew_view(tracker);
	tracker->task = NULL;
	g_ptr_array_add(monitor->retired, tracker);
}

static void forget_least_sampled(struct hs_monitor *monitor)
{
	GPtrArray *retired = monitor->retired;

	/* With some slack, so that sorting is rare. */
	if (retired->len <= HS_MONITOR_FINISHED_TASKS + HS_MONITOR_FINISHED_TASKS / 16)
		return;
	monitor->forgotten_tasks += retired->len - HS_MONITOR_FINISHED_TASKS;
	g_ptr_array_sort(retired, by_falling_samples);
	g_ptr_array_set_size(retired, HS_MONITOR_FINISHED_TASKS);
}

/* A finished task lives on as its view alone, without its mappings and signatures. */
static int on_batch_done(void *context, bool is_last, G_GNUC_UNUSED struct hs_err *err)
{
	struct hs_monitor *monitor = context;
	struct hs_profile *profile = monitor->aggregator->profile;

	if (is_last || profile->end_ns < MAX(monitor->next_retirement_ns, RETIRE_AFTER_NS))
		return 0;
	u64 before_ns = profile->end_ns - RETIRE_AFTER_NS;

	for (GList *link = profile->tasks.exited.head;
	     link && ((struct hs_task *)link->data)->exit_ns < before_ns; link = link->next)
		retire(monitor, link->data);
	hs_history_forget_tasks_before(profile, before_ns);
	forget_least_sampled(monitor);
	monitor->next_retirement_ns = profile->end_ns + RETIRE_AFTER_NS;
	return 0;
}

static void on_free(void *context)
{
	struct hs_monitor *monitor = context;

	g_hash_table_unref(monitor->living);
	g_ptr_array_unref(monitor->retired);
	hs_u64map_release(&monitor->running_ns);
	g_free(monitor);
}

struct hs_monitor *hs_monitor_new(struct hs_aggregator *aggregator)
{
	struct hs_monitor *monitor = g_new0(struct hs_monitor, 1);

	if (aggregator->input) /* a capture has it from hs_top_down_of_capture() */
		hs_top_down_attach(aggregator, 0);
	monitor->aggregator = aggregator;
	monitor->living = g_hash_table_new_full(NULL, NULL, NULL, free_tracker);
	monitor->retired = g_ptr_array_new_with_free_func(free_tracker);
	monitor->last_wall_ns = hs_now_ns();
	monitor->last_own_cpu_ns = hs_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	hs_aggregator_observe(aggregator, (struct hs_observer){ monitor, on_event, on_batch_done,
								on_free, false });
	return monitor;
}

/* Counts come at the end of a turn, which may be after the end of the interval. */
static double counted_cpu_percent(struct tracker *tracker, u64 interval_ns)
{
	u64 covered_ns = tracker->uncounted_ns + interval_ns;
	bool is_awaited = tracker->interval_samples && !tracker->interval_counted_ns;

	tracker->uncounted_ns = is_awaited ? covered_ns : 0;
	return is_awaited ? NAN : fmin(100.0 * tracker->interval_counted_ns / covered_ns, 100);
}

/*
 * Readings do not keep step with intervals, and none is made of a task that has not run. So those
 * that nearly fill the interval stand for all of it.
 */
static double read_cpu_percent(const struct tracker *tracker, u64 interval_ns)
{
	const struct hs_run_time *read = &tracker->interval_run_time;
	bool lived_throughout = !tracker->view->exit_ns &&
				read->elapsed_ns + HS_DRAIN_INTERVAL_NS * 3 / 2 >= interval_ns;

	return fmin(
		100.0 * read->cpu_ns /
			(lived_throughout ? read->elapsed_ns : MAX(read->elapsed_ns, interval_ns)),
		100);
}

static double cpu_percent(const struct hs_monitor *monitor, struct tracker *tracker,
			  u64 interval_ns)
{
	if (tracker->view->is_idle)
		return NAN;
	if (interval_ns && tracker->interval_run_time.elapsed_ns)
		return read_cpu_percent(tracker, interval_ns);
	if (interval_ns && monitor->has_run_times && !tracker->interval_samples)
		return 0;
	if (interval_ns && monitor->has_timer)
		return 100.0 * tracker->interval_timer_ns / interval_ns;
	return interval_ns && monitor->has_counts ? counted_cpu_percent(tracker, interval_ns) : NAN;
}

static void add_task(const struct hs_monitor *monitor, struct hs_snapshot *snapshot,
		     struct tracker *tracker)
{
	u64 interval_ns = snapshot->time_ns - snapshot->interval_start_ns;

	/* A thread that another's exec ends gets no event, nor does a task when the run ends. */
	if (tracker->task && (tracker->has_changed || snapshot->has_ended ||
			      tracker->task->exit_ns != tracker->view->exit_ns))
		renew_view(tracker);
	struct hs_snapshot_task task = {
		.view = hs_task_view_ref(tracker->view),
		.interval_samples = tracker->interval_samples,
		.is_in_shares = tracker->is_in_shares,
		.percent = tracker->is_in_shares || !tracker->interval_samples
				   ? 100 * tracker->interval_periods /
					     MAX(monitor->aggregator->profile->portion.periods -
							 monitor->last_periods,
						 1)
				   : NAN,
		.cpu_percent = cpu_percent(monitor, tracker, interval_ns),
	};

	g_array_append_val(snapshot->tasks, task);
	tracker->interval_samples = tracker->interval_timer_ns = tracker->interval_counted_ns = 0;
	tracker->interval_periods = 0;
	tracker->interval_run_time = (struct hs_run_time){};
}

static double least_counted_percent(const struct hs_monitor *monitor)
{
	double least = NAN;

	hs_u64map_for_each(&monitor->running_ns, group)
		least = fmin(least, 100.0 * group->value / MAX(monitor->enabled_ns, 1));
	return least;
}

struct hs_snapshot *hs_monitor_snapshot_at(struct hs_monitor *monitor, u64 time_ns)
{
	struct hs_profile *profile = monitor->aggregator->profile;
	struct hs_snapshot *snapshot = g_new(struct hs_snapshot, 1);
	u64 interval_start_ns = MAX(monitor->last_time_ns, profile->start_ns);
	const struct hs_stream *main_event =
		profile->main_event
			?: hs_workload_stream(
				   profile->last_workload ?: hs_profile_workload(profile, 0), 0);
	struct hs_event *stream =
		hs_event_dup(&(struct hs_event){ .type = HS_EVENT_STREAM, .stream = *main_event });
	struct hs_event *session = hs_event_dup(&(struct hs_event){
		.type = HS_EVENT_SESSION, .session = *hs_profile_session(profile) });
	GHashTableIter living;
	void *tracker;

	*snapshot = (struct hs_snapshot){
		.sites = &profile->sites,
		.stacks = &profile->stacks,
		.top_down_setups = hs_top_down_setups(monitor->aggregator),
		.weight_name = g_intern_string(hs_hotspots_weight_name(profile)),
		.session_copy = session,
		.stream_copy = stream,
		.session = &session->session,
		.stream = &stream->stream,
		.has_ended = monitor->aggregator->has_ended,
		.start_ns = profile->start_ns ?: time_ns,
		.interval_start_ns = profile->start_ns ? interval_start_ns : time_ns,
		.time_ns = MAX(time_ns, interval_start_ns),
		.samples = profile->samples,
		.interval_samples = profile->samples - monitor->last_samples,
		.lost = hs_profile_lost(profile),
		.times_throttled = profile->losses[HS_LOSS_THROTTLED],
		.overhead_percent = NAN,
		.counted_percent = least_counted_percent(monitor),
		.knows_cpu_time = monitor->has_timer || monitor->has_counts ||
				  monitor->has_run_times || !profile->samples,
		.lacks_kernel_time = monitor->has_timer && !monitor->timer_sees_kernel &&
				     !monitor->has_run_times,
		.tasks = g_array_new(FALSE, FALSE, sizeof(struct hs_snapshot_task)),
		.forgotten_tasks = monitor->forgotten_tasks,
	};
	g_hash_table_iter_init(&living, monitor->living);
	while (g_hash_table_iter_next(&living, NULL, &tracker))
		add_task(monitor, snapshot, tracker);
	for (u32 i = 0; i < monitor->retired->len; i++)
		add_task(monitor, snapshot, monitor->retired->pdata[i]);
	monitor->last_time_ns = profile->start_ns ? snapshot->time_ns : 0;
	monitor->last_samples = profile->samples;
	monitor->last_periods = profile->portion.periods;
	return snapshot;
}

struct hs_snapshot *hs_monitor_snapshot_live(struct hs_monitor *monitor)
{
	u64 wall_ns = hs_now_ns(), own_cpu_ns = hs_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	u64 settled_ns = hs_capture_settled_ns(monitor->aggregator->capture);
	struct hs_snapshot *snapshot =
		hs_monitor_snapshot_at(monitor, MIN(settled_ns ?: wall_ns, wall_ns));

	snapshot->overhead_percent = 100.0 * (own_cpu_ns - monitor->last_own_cpu_ns) /
				     MAX(wall_ns - monitor->last_wall_ns, 1);
	monitor->last_wall_ns = wall_ns;
	monitor->last_own_cpu_ns = own_cpu_ns;
	return snapshot;
}
