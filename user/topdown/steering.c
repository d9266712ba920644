#include "topdown/steering.h"

#include "capture/capture.h"
#include "capture/counters/counters.h"
#include "tma/schedule.h"
#include "topdown/bank.h"
#include "topdown/top_down.h"

#define STEERING_INTERVAL_NS (80 * HS_NS_PER_MS) /* so at each drain of the rings */
#define MAX_TREES 8 /* that are drilled into at once */
/* A task with a smaller share of the busiest one's samples would only thin out its counts. */
#define LEAST_RELATIVE_ACTIVITY 0.1
/* Phases that alternate faster than the counters can follow are all drilled into. */
#define RECENT_SPANS 3
#define RECENT_NS (200 * HS_NS_PER_MS)

struct hs_steering {
	struct hs_aggregator *aggregator;
	struct hs_feed *counters;
	struct hs_u64map activity; /* pid << 32 | tid: samples since the last steering */
	u64 next_ns;
	char *note;
	struct hs_counter_bank *bank;
	bool evenly;
	GMutex lock; /* guards the schedules, which the feed's thread follows */
	struct hs_tma_schedule schedules[HS_TMA_MAX_TREES];
};

static void free_steering(void *context)
{
	struct hs_steering *steering = context;

	for (int i = 0; i < HS_TMA_MAX_TREES; i++)
		hs_tma_schedule_release(&steering->schedules[i]);
	hs_u64map_release(&steering->activity);
	hs_counter_bank_free(steering->bank);
	g_mutex_clear(&steering->lock);
	free(steering->note);
	g_free(steering);
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution G_GNUC_UNUSED)
{
	struct hs_steering *steering = context;

	if (event->type == HS_EVENT_SAMPLE && (s32)event->tid > 0)
		++*hs_u64map_at(&steering->activity, (u64)event->pid << 32 | event->tid);
}

/* Returns how many of @results, which has room for @room, it filled. */
static size_t add_results(const struct hs_aggregator *aggregator, const struct hs_task *task,
			  struct hs_tma_result *results, size_t room)
{
	const GArray *spans = task->timeline ? task->timeline->spans : NULL;
	struct hs_err ignored;
	size_t count = 0;

	if (!spans || !spans->len)
		return !hs_top_down_of(aggregator, task, NULL, results, &ignored);
	for (guint age = 0; age < MIN(spans->len, RECENT_SPANS) && count < room; age++) {
		const struct hs_span *span =
			&g_array_index(spans, struct hs_span, spans->len - 1 - age);

		if (!age || span->end_ns + RECENT_NS > task->last_sample_ns)
			count += !hs_top_down_of(aggregator, task, span->phase, &results[count],
						 &ignored);
	}
	return count;
}

static void focus_lane(const struct hs_tma_plan *plan, const struct hs_tma_result *results,
		       size_t count, struct hs_tma_schedule *schedule)
{
	bool has_tree = false, *wanted = schedule->wanted;

	schedule->focus_turn = schedule->turn;
	memset(wanted, false, plan->groups->len);
	for (const struct hs_tma_result *result = results; result < results + count; result++) {
		for (int i = 0; i < result->tree_count; i++) {
			if (strcmp(result->trees[i].pmu, plan->unit->pmu) != 0)
				continue;
			hs_tma_plan_focus(plan, &result->trees[i], wanted);
			has_tree = true;
		}
	}
	if (!has_tree)
		hs_tma_plan_focus(plan, NULL, wanted);
}

static void focus(struct hs_steering *steering, const struct hs_tma_result *results, size_t count)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&steering->lock);

	for (int i = 0; !steering->evenly && i < steering->bank->lane_count; i++)
		focus_lane(steering->bank->lanes[i].plan, results, count, &steering->schedules[i]);
}

static void choose(void *context, guint *groups)
{
	struct hs_steering *steering = context;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&steering->lock);

	for (int i = 0; i < steering->bank->lane_count; i++)
		groups[i] = hs_tma_schedule_next(&steering->schedules[i]);
}

static void steer(struct hs_steering *steering)
{
	g_autofree struct hs_pair *busiest = hs_u64map_by_falling_value(&steering->activity);
	GHashTable *tasks = steering->aggregator->profile->tasks.current_tasks;
	struct hs_tma_result results[MAX_TREES] = {};
	size_t count = 0;

	for (u32 i = 0; i < steering->activity.count; i++) {
		struct hs_task_key key = { .pid = busiest[i].key >> 32, .tid = busiest[i].key };
		const struct hs_task *task = g_hash_table_lookup(tasks, &key);

		if (!task || task->exit_ns)
			continue;
		hs_counters_task_is_busy(steering->counters, key.pid, key.tid);
		if (i < MAX_TREES && count < MAX_TREES &&
		    busiest[i].value >= LEAST_RELATIVE_ACTIVITY * busiest[0].value)
			count += add_results(steering->aggregator, task, results + count,
					     MAX_TREES - count);
	}
	/* Tasks that come and go too fast to be steered for are best served by their sum. */
	if (!count)
		count = !hs_top_down_of_workload(steering->aggregator, 0, results,
						 &(struct hs_err){});
	focus(steering, results, count);
	while (count)
		hs_tma_result_release(&results[--count]);
}

static int on_batch_done(void *context, bool is_last, struct hs_err *err G_GNUC_UNUSED)
{
	struct hs_steering *steering = context;
	u64 now_ns = steering->aggregator->profile->end_ns;

	if (is_last || now_ns < steering->next_ns || !steering->activity.count)
		return 0;
	steer(steering);
	hs_u64map_clear(&steering->activity);
	steering->next_ns = now_ns + STEERING_INTERVAL_NS;
	return 0;
}

/* The most general counters that sampling can take on one kind of core. */
static int counters_for_sampling(const struct hs_sampling *sampling)
{
	int most = 0;

	for (u32 i = 0; i < sampling->count; i++) {
		const struct hs_pmu *pmu = sampling->events[i].pmu;
		int taken = 0;

		for (u32 k = 0; pmu && !hs_pmu_is_ibs(pmu) && k < sampling->count; k++)
			if (sampling->events[k].pmu == pmu)
				taken += 1 + sampling->events[k].has_leader;
		most = MAX(most, taken);
	}
	return most;
}

static int prepare(struct hs_steering *steering, const struct hs_capture *capture,
		   const struct hs_tma_request *request, struct hs_err *err)
{
	struct hs_tma_plan *plans[HS_TMA_MAX_TREES];
	int ret = hs_counter_bank_open(request, counters_for_sampling(hs_capture_sampling(capture)),
				       &steering->bank, err);

	if (ret)
		return ret;
	const struct hs_counter_bank *bank = steering->bank;
	struct hs_counter_rotation rotation = { &bank->set, choose, steering,
						strcmp(hs_capture_source(capture),
						       hs_perf_source.name) != 0 };

	for (int i = 0; i < bank->lane_count; i++) {
		plans[i] = bank->lanes[i].plan;
		hs_tma_schedule_init(&steering->schedules[i], plans[i]);
		if (request->evenly)
			memset(steering->schedules[i].wanted, true, plans[i]->groups->len);
	}
	ret = hs_counters_prepare(steering->counters, &rotation, err);
	if (!ret)
		steering->note = hs_tma_setup_note(bank->model, plans, bank->lane_count);
	return ret;
}

static int start_counting(struct hs_steering *steering, struct hs_capture *capture,
			  const struct hs_tma_request *request, struct hs_err *err)
{
	int ret = hs_capture_add_feed(capture, &hs_counters_feed, &steering->counters, err);

	if (ret)
		return ret;
	steering->evenly = request->evenly;
	ret = prepare(steering, capture, request, err);
	if (ret)
		steering->note = hs_tma_absence_note(err);
	hs_counters_announce(steering->counters, (struct hs_note){ HS_TMA_TOPIC, steering->note });
	return ret;
}

int hs_top_down_of_capture(struct hs_capture *capture, const struct hs_tma_request *request,
			   const struct hs_aggregator_options *analysis, struct hs_aggregator **out,
			   struct hs_err *err)
{
	struct hs_steering *steering = g_new0(struct hs_steering, 1);
	struct hs_observer observer = { steering, .free = free_steering };
	struct hs_aggregator_options options = *analysis;

	g_mutex_init(&steering->lock);
	int ret = request ? start_counting(steering, capture, request, err) : 0;

	if (request && !ret) {
		options.finds_phases = true;
		options.lacks_code = false; /* phases are told apart by their code */
		observer.event = on_event;
		observer.batch_done = on_batch_done;
	}
	*out = steering->aggregator = hs_aggregator_of_capture(capture, &options);
	hs_top_down_attach(*out, request ? request->max_level : 0);
	hs_aggregator_observe(*out, observer);
	return ret;
}
