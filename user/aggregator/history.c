#include "aggregator/history.h"

#include "hotspots/hotspots.h"
#include "phases/timeline.h"
#include "reuse/result.h"

/* Enough samples to tell code apart, and long enough that a high rate finds no more phases. */
#define INTERVAL_SAMPLES 64
#define INTERVAL_NS (50 * HS_NS_PER_MS)
#define LOAD_FIELDS (HWSAMP_SAMPLE_WEIGHT | HWSAMP_SAMPLE_DATA_SOURCE)

static struct hs_timeline *timeline_of(struct hs_task *task)
{
	if (!task->timeline)
		task->timeline = hs_timeline_new();
	return task->timeline;
}

static void add_sample(struct hs_profile *profile, u64 time_ns, const struct hs_sample *sample,
		       const struct hs_attribution *attribution)
{
	struct hs_interval *interval = &attribution->task->interval;

	if (!interval->samples++)
		interval->start_ns = time_ns;
	interval->end_ns = time_ns;
	interval->periods += hs_sample_period(sample);
	hs_sleeps_add_sample(&attribution->task->sleeps, time_ns, sample, attribution->stream);
	if (!profile->skips_annotations)
		hs_interval_tally(interval, HS_TALLY_PERIODS, attribution->site->id,
				  hs_sample_period(sample));
	if (attribution->stack) {
		hs_interval_tally(interval, HS_TALLY_STACKS, attribution->stack,
				  hs_sample_period(sample));
		hs_interval_tally(interval, HS_TALLY_STACK_SAMPLES, attribution->stack, 1);
	}
	for (u32 i = 0; i < attribution->vector_size; i++)
		hs_interval_tally(interval, HS_TALLY_VECTOR, attribution->vector[i].key,
				  attribution->vector[i].value);
	if (interval->samples < INTERVAL_SAMPLES || time_ns - interval->start_ns < INTERVAL_NS)
		return;
	hs_timeline_add(timeline_of(attribution->task), interval, &profile->sites);
	hs_interval_clear(interval);
}

static void add_loads_and_branches(const struct hs_profile *profile, const struct hs_sample *sample,
				   const struct hs_attribution *attribution)
{
	const struct hs_stack *stack = &profile->branches.stack;
	struct hs_interval *interval = &attribution->task->interval;

	if (sample->flags & LOAD_FIELDS)
		hs_loads_tally(interval, sample, attribution->site->id);
	if (stack->taken_count)
		hs_interval_tally(interval, HS_TALLY_MISPREDICTS, HS_KEY_OF_TAKEN,
				  stack->taken_count);
	for (u32 i = 0; i < stack->mispredict_count; i++)
		hs_interval_tally(interval, HS_TALLY_MISPREDICTS, stack->mispredicted[i], 1);
}

/* The first span that ends at or after @time_ns, or else the last. */
static const struct hs_span *span_at(const GArray *spans, u64 time_ns)
{
	u32 low = 0, high = spans->len - 1;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (g_array_index(spans, struct hs_span, middle).end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return &g_array_index(spans, struct hs_span, low);
}

/* The sum that holds, or is going to hold, what @task did at @time_ns. */
static struct hs_interval *interval_at(struct hs_task *task, u64 time_ns)
{
	struct hs_timeline *timeline = task->timeline;

	if (!timeline)
		return &task->interval;
	const struct hs_span *span =
		timeline->spans->len ? span_at(timeline->spans, time_ns) : NULL;

	if (span && (time_ns <= span->end_ns || (task->exit_ns && !timeline->held.samples)))
		return (struct hs_interval *)&span->phase->sum;
	return time_ns <= timeline->held.end_ns ? &timeline->held : &task->interval;
}

/* It belongs where the task was at the use, which may be many phases ago. */
static void add_reuse(const struct hs_event *event, const struct hs_attribution *attribution)
{
	u64 use_ns = event->time_ns - MIN(event->reuse.elapsed_ns, event->time_ns);
	struct hs_reuse_places places = {};

	if (attribution->site)
		places = (struct hs_reuse_places){ attribution->site->id,
						   attribution->reuse_site->id };
	struct hs_task *task = attribution->task;
	struct hs_interval *sum = interval_at(task, use_ns);
	struct hs_interval *logged =
		sum == &task->interval ? NULL : hs_timeline_logged_at(task->timeline, use_ns);

	hs_reuse_tally(&sum->tallies[HS_TALLY_REUSE], &event->reuse, places);
	if (logged)
		hs_reuse_tally(&logged->tallies[HS_TALLY_REUSE], &event->reuse, places);
}

void hs_history_add(struct hs_profile *profile, const struct hs_event *event,
		    const struct hs_attribution *attribution)
{
	if (event->type == HS_EVENT_SAMPLE &&
	    (event->sample.branch_count || event->sample.flags & LOAD_FIELDS))
		add_loads_and_branches(profile, &event->sample, attribution);
	if (event->type == HS_EVENT_SAMPLE && !(attribution->stream->flags & HS_STREAM_AUXILIARY))
		add_sample(profile, event->time_ns, &event->sample, attribution);
	else if (event->type == HS_EVENT_REUSE)
		add_reuse(event, attribution);
	else if (event->type == HS_EVENT_WALL_TIME && attribution->stack)
		hs_interval_tally(&attribution->task->interval, HS_TALLY_BLOCKED,
				  attribution->stack, event->wall_time.blocked_ns);
	else if (event->type == HS_EVENT_EXIT)
		hs_history_finish_task(profile, attribution->task);
}

void hs_history_finish_task(struct hs_profile *profile, struct hs_task *task)
{
	if (!task->timeline && !task->interval.samples)
		return;
	hs_timeline_finish(timeline_of(task), &task->interval, &profile->sites);
	hs_interval_release(&task->interval);
}

void hs_history_forget_tasks_before(struct hs_profile *profile, u64 time_ns)
{
	struct hs_task *task;

	while ((task = g_queue_peek_head(&profile->tasks.exited)) && task->exit_ns < time_ns) {
		hs_timeline_free(task->timeline);
		hs_tasks_forget(&profile->tasks, task);
	}
}

void hs_history_forget_before(struct hs_profile *profile, u64 time_ns)
{
	hs_history_forget_tasks_before(profile, time_ns);
	hs_for_each_linked(struct hs_task, task, profile->tasks.all.head) {
		hs_sleeps_forget_before(&task->sleeps, time_ns);
		if (task->timeline)
			hs_timeline_forget_spans_before(task->timeline, time_ns);
	}
}

void hs_history_release(struct hs_profile *profile)
{
	for (GList *link = profile->tasks.all.head; link; link = link->next)
		g_clear_pointer(&((struct hs_task *)link->data)->timeline, hs_timeline_free);
}

/* How many of the task's samples came before its oldest span. */
static u64 forgotten_samples(const struct hs_timeline *timeline)
{
	u64 samples = 0;

	for (u32 i = 0; i < timeline->phases->len; i++)
		samples += ((struct hs_phase *)timeline->phases->pdata[i])->sum.samples;
	for (u32 i = 0; i < timeline->spans->len; i++)
		samples -= g_array_index(timeline->spans, struct hs_span, i).samples;
	return samples;
}

GArray *hs_history_spans(const struct hs_task *task)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct hs_span));
	const GArray *sleeps = task->sleeps.list;
	u32 next = 0;

	if (!task->timeline || hs_task_is_idle(task))
		return spans;
	u64 passed = forgotten_samples(task->timeline);

	for (u32 i = 0; i < task->timeline->spans->len; i++) {
		struct hs_span rest = g_array_index(task->timeline->spans, struct hs_span, i);

		for (; sleeps && next < sleeps->len; next++) {
			const struct hs_sleep *sleep =
				&g_array_index(sleeps, struct hs_sleep, next);
			struct hs_span part = rest;

			if (sleep->samples_before >= passed + rest.samples)
				break;
			if (sleep->samples_before <= passed)
				continue;
			part.end_ns = sleep->start_ns;
			part.samples = sleep->samples_before - passed;
			g_array_append_val(spans, part);
			rest.start_ns = sleep->end_ns;
			rest.samples -= part.samples;
			passed += part.samples;
		}
		g_array_append_val(spans, rest);
		passed += rest.samples;
	}
	return spans;
}
