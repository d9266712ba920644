#include "capture/short_tasks.h"

#include "base/clock.h"
#include "capture/thinning.h"

#define MOST_RATE 20000 /* Hz; interrupts then take a sixth of a virtual CPU */
#define THINNING_SEED 1

/* Amounts of work are in periods, of the length that was asked for. */
#define SHORT_TASK_PERIODS 4
#define WINDOW_EXITS 12
#define WINDOW_PERIODS 120
#define LEAST_NOTABLE_PERIODS 10
#define LEAST_NOTABLE_SHARE 0.01

/* The end of a task hides half a period on average: 5% of all work at an exit in ten periods. */
static const struct {
	u32 divisor;
	double most_periods_per_exit;
} levels[HS_SHORTER_PERIODS] = { { 4, 10 }, { 20, 1.5 } };

struct young_task {
	u64 birth_ns;
	double periods;
};

struct hs_short_tasks {
	const struct hs_sampled_event *sampled;
	bool can_shorten;
	GHashTable *young; /* tid: struct young_task, until it ends or has proved long */
	struct hs_thinning thinning;
	u32 window_exits;
	double window_periods, all_periods;
	u32 wanted_level, level, former_level;
	u64 changed_ns, last_ns;
	u64 missed_tasks, missed_ns;
	struct hs_event result;
	char caveat[160];
};

/* The nth such sample tells `regions` where its task is, which a thinned one would not. */
static bool suits_thinning(const struct hs_sampling *sampling)
{
	const struct hs_sampled_event *event = &sampling->events[0];

	return sampling->count == 1 && event->stream.unit != HS_UNIT_INSTRUCTIONS &&
	       !event->stream.branch_sample_type && !(event->stream.flags & HS_STREAM_MEMORY) &&
	       !hs_pmu_is_ibs(event->pmu);
}

void hs_short_tasks_plan(struct hs_sampling *sampling, u64 max_rate)
{
	struct hs_sampled_event *event = &sampling->events[0];
	u64 least_period =
		hs_most_events_per_second(&event->stream) / CLAMP(max_rate / 2, 1, MOST_RATE);
	u64 longer = event->stream.period;

	for (u32 i = 0; suits_thinning(sampling) && i < HS_SHORTER_PERIODS; i++) {
		u64 period = MAX(event->stream.period / levels[i].divisor, least_period);

		if (period > longer / 2)
			return;
		event->shorter_periods[i] = longer = period;
	}
}

struct hs_short_tasks *hs_short_tasks_new(const struct hs_sampled_event *event, bool can_shorten)
{
	struct hs_short_tasks *tasks = g_new0(struct hs_short_tasks, 1);

	tasks->sampled = event;
	tasks->can_shorten = can_shorten;
	tasks->young = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	hs_thinning_init(&tasks->thinning, event->stream.period, THINNING_SEED);
	return tasks;
}

void hs_short_tasks_free(struct hs_short_tasks *tasks)
{
	if (!tasks)
		return;
	g_hash_table_unref(tasks->young);
	hs_thinning_release(&tasks->thinning);
	g_free(tasks);
}

static void judge_window_if_full(struct hs_short_tasks *tasks)
{
	if (tasks->window_exits < WINDOW_EXITS && tasks->window_periods < WINDOW_PERIODS)
		return;
	tasks->wanted_level = 0;
	for (u32 i = 0; tasks->can_shorten && i < HS_SHORTER_PERIODS; i++) {
		/* Leaving a level takes twice the work, or noise would change it at every turn. */
		double most = levels[i].most_periods_per_exit * (tasks->level > i ? 2 : 1);

		if (tasks->sampled->shorter_periods[i] &&
		    tasks->window_periods < most * tasks->window_exits)
			tasks->wanted_level = i + 1;
	}
	tasks->window_exits = 0;
	tasks->window_periods = 0;
}

/* 0 for a counter with a fixed period, which can take any time. */
static u64 period_ns(const struct hs_short_tasks *tasks, u32 level)
{
	const struct hs_stream *stream = &tasks->sampled->stream;

	if (stream->unit != HS_UNIT_NANOSECONDS)
		return stream->frequency ? HS_NS_PER_S / stream->frequency : 0;
	return level ? tasks->sampled->shorter_periods[level - 1] : stream->period;
}

static void note_birth(struct hs_short_tasks *tasks, const struct hs_event *event)
{
	struct young_task *task = g_new0(struct young_task, 1);

	task->birth_ns = event->time_ns;
	g_hash_table_insert(tasks->young, GUINT_TO_POINTER(event->tid), task);
}

static void note_exit(struct hs_short_tasks *tasks, const struct hs_event *event)
{
	const struct young_task *task =
		g_hash_table_lookup(tasks->young, GUINT_TO_POINTER(event->tid));

	if (!task)
		return;
	if (!task->periods) {
		u32 level = task->birth_ns < tasks->changed_ns ? tasks->former_level : tasks->level;
		u64 most_ns = period_ns(tasks, level) ?: UINT64_MAX;

		tasks->missed_tasks++;
		tasks->missed_ns += MIN(event->time_ns - task->birth_ns, most_ns);
	}
	g_hash_table_remove(tasks->young, GUINT_TO_POINTER(event->tid));
	tasks->window_exits++;
	judge_window_if_full(tasks);
}

static const struct hs_event *take_sample(struct hs_short_tasks *tasks,
					  const struct hs_event *event)
{
	struct young_task *task = g_hash_table_lookup(tasks->young, GUINT_TO_POINTER(event->tid));
	u64 period = tasks->sampled->stream.period, weight = event->sample.period;
	bool is_shorter = tasks->can_shorten && weight <= tasks->sampled->shorter_periods[0];
	double periods = is_shorter ? (double)weight / (double)period : 1;

	/* A sample stands for half a period on each side. Nothing else covers a task's first half.
	 */
	if (task && !task->periods)
		weight += weight / 2;
	if (task)
		task->periods += periods;
	if (task && task->periods >= SHORT_TASK_PERIODS)
		g_hash_table_remove(tasks->young, GUINT_TO_POINTER(event->tid));
	tasks->window_periods += periods;
	tasks->all_periods += periods;
	judge_window_if_full(tasks);
	if (!is_shorter)
		return event;
	if (!hs_thinning_keeps(&tasks->thinning, weight))
		return NULL;
	tasks->result = *event;
	tasks->result.sample.period = period;
	return &tasks->result;
}

const struct hs_event *hs_short_tasks_filter(struct hs_short_tasks *tasks,
					     const struct hs_event *event)
{
	tasks->last_ns = event->time_ns;
	if (event->type == HS_EVENT_SAMPLE && !(event->sample.flags & HS_SAMPLE_BLOCKS))
		return take_sample(tasks, event);
	if (event->type == HS_EVENT_FORK && !event->restated)
		note_birth(tasks, event);
	else if (event->type == HS_EVENT_EXIT)
		note_exit(tasks, event);
	return event;
}

bool hs_short_tasks_take_change(struct hs_short_tasks *tasks, u32 *level)
{
	if (tasks->wanted_level == tasks->level)
		return false;
	tasks->former_level = tasks->level;
	*level = tasks->level = tasks->wanted_level;
	tasks->changed_ns = hs_now_ns();
	return true;
}

const struct hs_event *hs_short_tasks_take_caveat(struct hs_short_tasks *tasks)
{
	double missed_periods = period_ns(tasks, 0)
					? (double)tasks->missed_ns / (double)period_ns(tasks, 0)
					: (double)tasks->missed_tasks / 2;

	if (tasks->caveat[0] || missed_periods < LEAST_NOTABLE_PERIODS ||
	    missed_periods < LEAST_NOTABLE_SHARE * tasks->all_periods)
		return NULL;
	snprintf(tasks->caveat, sizeof(tasks->caveat),
		 "%" PRIu64 " threads or processes ended before their first sample: "
		 "up to %.0f ms of CPU time is in no share",
		 tasks->missed_tasks, (double)tasks->missed_ns / HS_NS_PER_MS);
	tasks->result =
		(struct hs_event){ .type = HS_EVENT_NOTE,
				   .cpu = HS_NO_CPU,
				   .time_ns = tasks->last_ns,
				   .note = { HS_CAVEAT_TOPIC "short-tasks", tasks->caveat } };
	return &tasks->result;
}
