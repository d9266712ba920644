#include "monitor/task_view.h"

#include "aggregator/history.h"
#include "tma/setup.h"

static void clear_phase(void *data)
{
	struct hs_phase_view *phase = data;

	hs_interval_release(&phase->sum);
}

static void unref_phase(void *phase)
{
	g_rc_box_release_full(phase, clear_phase);
}

static struct hs_phase_view *copy_phase(const struct hs_phase *phase)
{
	struct hs_phase_view *copy = g_rc_box_new(struct hs_phase_view);

	*copy = (struct hs_phase_view){ phase->label, phase->sum };
	for (int i = 0; i < HS_TALLIES; i++) {
		struct hs_u64map *tally = &copy->sum.tallies[i];

		if (i == HS_TALLY_COUNTS)
			*tally = (struct hs_u64map){};
		else
			tally->slots =
				g_memdup2(tally->slots, tally->capacity * sizeof(*tally->slots));
	}
	hs_tma_tally_of_phase(&copy->sum.tallies[HS_TALLY_COUNTS],
			      &phase->sum.tallies[HS_TALLY_COUNTS], &phase->steady_counts);
	return copy;
}

static void copy_phases(struct hs_task_view *view, const struct hs_timeline *timeline,
			const struct hs_task_view *earlier)
{
	for (u32 i = 0; i < timeline->phases->len; i++) {
		const struct hs_phase *phase = timeline->phases->pdata[i];
		struct hs_phase_view *old =
			earlier && i < earlier->phases->len ? earlier->phases->pdata[i] : NULL;
		/* A task's last counts can reach its phase without a sample. */
		bool is_same = old && !timeline->is_finished &&
			       old->sum.samples == phase->sum.samples &&
			       phase != hs_timeline_current(timeline);

		g_ptr_array_add(view->phases, is_same ? g_rc_box_acquire(old) : copy_phase(phase));
	}
}

static void copy_spans(struct hs_task_view *view, const struct hs_task *task)
{
	g_autoptr(GArray) spans = hs_history_spans(task);

	hs_for_each(const struct hs_span, span, spans) {
		u32 phase = 0;

		g_ptr_array_find(task->timeline->phases, span->phase, &phase);
		struct hs_span_view copy = { span->start_ns, span->end_ns, span->samples,
					     view->phases->pdata[phase] };

		g_array_append_val(view->spans, copy);
	}
}

struct hs_task_view *hs_task_view_new(const struct hs_task *task,
				      const struct hs_activity *activity,
				      const struct hs_task_view *earlier)
{
	const struct hs_task *first_thread = task->process->threads.head->data;
	struct hs_task_view *view = g_rc_box_new(struct hs_task_view);
	bool is_idle = hs_task_is_idle(task);

	*view = (struct hs_task_view){
		.key = task->key,
		.serial = task->serial,
		.process_serial = task->process->serial,
		.comm = g_strdup(is_idle ? "idle" : task->comm),
		.process_comm = g_strdup(is_idle ? "idle" : first_thread->comm),
		.cgroup = task->cgroup,
		.start_ns = task->start_ns,
		.exit_ns = task->exit_ns,
		.samples = task->samples,
		.first_sample_ns = task->first_sample_ns,
		.last_sample_ns = task->last_sample_ns,
		.periods = task->portion.periods,
		.is_idle = is_idle,
		.phases = g_ptr_array_new_with_free_func(unref_phase),
		.spans = g_array_new(FALSE, FALSE, sizeof(struct hs_span_view)),
		.activity = *activity,
	};
	if (task->timeline) {
		copy_phases(view, task->timeline, earlier);
		copy_spans(view, task);
		hs_interval_add(&view->unplaced, &task->timeline->held);
	}
	hs_interval_add(&view->unplaced, &task->interval);
	return view;
}

struct hs_task_view *hs_task_view_ref(struct hs_task_view *view)
{
	return g_rc_box_acquire(view);
}

static void clear_view(void *data)
{
	struct hs_task_view *view = data;

	g_free(view->comm);
	g_free(view->process_comm);
	g_ptr_array_unref(view->phases);
	g_array_unref(view->spans);
	hs_interval_release(&view->unplaced);
	g_free(view->brief);
}

void hs_task_view_unref(struct hs_task_view *view)
{
	if (view)
		g_rc_box_release_full(view, clear_view);
}

static const struct hs_span_view *span_at(const struct hs_task_view *view, u32 index)
{
	return &g_array_index(view->spans, struct hs_span_view, index);
}

const struct hs_span_view *hs_task_view_span(const struct hs_task_view *view)
{
	return view->spans->len ? span_at(view, view->spans->len - 1) : NULL;
}

static u32 first_span_reaching(const struct hs_task_view *view, u64 time_ns)
{
	return hs_bisect(i, 0, view->spans->len, span_at(view, i)->end_ns >= time_ns);
}

char hs_task_view_mark(const struct hs_task_view *view, u64 from_ns, u64 to_ns)
{
	u64 overlap_ns[128] = {};
	u8 mark = HS_MARK_UNPLACED;

	if (to_ns <= MIN(view->start_ns, view->first_sample_ns) ||
	    (view->exit_ns && from_ns > MAX(view->exit_ns, view->last_sample_ns)))
		return HS_MARK_ABSENT;
	if (view->is_idle || to_ns <= view->first_sample_ns || from_ns > view->last_sample_ns ||
	    !hs_activity_within(&view->activity, from_ns, to_ns))
		return HS_MARK_IDLE;
	for (u32 i = first_span_reaching(view, from_ns); i < view->spans->len; i++) {
		const struct hs_span_view *span = span_at(view, i);
		u8 label = span->phase->label;

		if (span->start_ns >= to_ns)
			return mark == HS_MARK_UNPLACED ? HS_MARK_IDLE : mark;
		overlap_ns[label] += MIN(span->end_ns, to_ns) - MAX(span->start_ns, from_ns) + 1;
		if (overlap_ns[label] > overlap_ns[mark])
			mark = label;
	}
	return mark;
}
