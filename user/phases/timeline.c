#include "phases/timeline.h"

#include "phases/hindsight.h"

#define SAME_PHASE_DISTANCE 0.35
#define CLEAR_LEAD 0.25
#define INCIDENTAL_KERNEL_WEIGHT 0.25

static void free_phase(void *data)
{
	struct hs_phase *phase = data;

	hs_interval_release(&phase->sum);
	hs_signature_release(&phase->signature);
	hs_u64map_release(&phase->steady_counts);
	g_free(phase);
}

struct hs_timeline *hs_timeline_new(void)
{
	struct hs_timeline *timeline = g_new0(struct hs_timeline, 1);

	timeline->phases = g_ptr_array_new_with_free_func(free_phase);
	timeline->spans = g_array_new(FALSE, FALSE, sizeof(struct hs_span));
	timeline->log = hs_interval_log_new();
	return timeline;
}

void hs_timeline_free(struct hs_timeline *timeline)
{
	if (!timeline)
		return;
	g_ptr_array_unref(timeline->phases);
	g_array_unref(timeline->spans);
	g_clear_pointer(&timeline->log, hs_interval_log_free);
	hs_interval_release(&timeline->held);
	hs_signature_release(&timeline->held_signature);
	hs_signature_release(&timeline->scratch);
	hs_u64map_release(&timeline->last_counts);
	g_free(timeline);
}

static struct hs_span *last_span(const struct hs_timeline *timeline)
{
	GArray *spans = timeline->spans;

	return spans->len ? &g_array_index(spans, struct hs_span, spans->len - 1) : NULL;
}

static struct hs_phase *current_phase(const struct hs_timeline *timeline)
{
	return timeline->spans->len ? (struct hs_phase *)last_span(timeline)->phase : NULL;
}

const struct hs_phase *hs_timeline_current(const struct hs_timeline *timeline)
{
	return current_phase(timeline);
}

static void keep_steady_counts(struct hs_timeline *timeline, const struct hs_interval *interval,
			       struct hs_phase *phase)
{
	bool continues = phase == current_phase(timeline);

	if (continues)
		hs_u64map_add_all(&phase->steady_counts, &timeline->last_counts);
	hs_u64map_clear(&timeline->last_counts);
	if (continues)
		hs_u64map_add_all(&timeline->last_counts, &interval->tallies[HS_TALLY_COUNTS]);
}

static void assign(struct hs_timeline *timeline, const struct hs_interval *interval,
		   struct hs_phase *phase)
{
	hs_interval_add(&phase->sum, interval);
	if (!interval->samples)
		return;
	keep_steady_counts(timeline, interval, phase);
	if (phase != current_phase(timeline)) {
		struct hs_span span = { .start_ns = interval->start_ns, .phase = phase };

		g_array_append_val(timeline->spans, span);
	}
	last_span(timeline)->end_ns = interval->end_ns;
	last_span(timeline)->samples += interval->samples;
}

static void forget_held_signature(struct hs_timeline *timeline)
{
	hs_signature_release(&timeline->held_signature);
	timeline->held_signature = (struct hs_signature){};
	timeline->held_count = 0;
}

static void assign_held(struct hs_timeline *timeline, struct hs_phase *phase)
{
	assign(timeline, &timeline->held, phase);
	hs_interval_clear(&timeline->held);
	forget_held_signature(timeline);
}

/*
 * The nearest phase, or NULL if none is within @reach. While the current one is near enough, only
 * one with a clear lead displaces it, so that labels do not flicker.
 */
static struct hs_phase *match(const struct hs_timeline *timeline,
			      const struct hs_signature *signature, double reach)
{
	struct hs_phase *nearest = current_phase(timeline);
	double to_current = nearest ? hs_signature_distance(signature, &nearest->signature) : 1;

	if (to_current <= CLEAR_LEAD)
		return nearest;
	if (to_current <= SAME_PHASE_DISTANCE)
		reach = to_current - CLEAR_LEAD;
	else
		nearest = NULL;
	hs_for_each(struct hs_phase, phase, timeline->phases) {
		double distance = hs_signature_distance(signature, &phase->signature);

		if (distance <= reach) {
			reach = distance;
			nearest = phase;
		}
	}
	return nearest;
}

static struct hs_phase *new_phase(struct hs_timeline *timeline)
{
	struct hs_phase *phase = g_new0(struct hs_phase, 1);
	u32 index = timeline->phases->len;

	phase->label = index < 26 ? 'A' + index : 'a' + (index - 26);
	g_ptr_array_add(timeline->phases, phase);
	return phase;
}

static void found_phase_from_held(struct hs_timeline *timeline)
{
	if (timeline->phases->len == HS_MAX_PHASES) {
		assign_held(timeline, match(timeline, &timeline->held_signature, G_MAXDOUBLE));
		return;
	}
	struct hs_phase *phase = new_phase(timeline);

	hs_signature_add(&phase->signature, &timeline->held_signature);
	assign_held(timeline, phase);
}

static void hold(struct hs_timeline *timeline, const struct hs_interval *interval,
		 const struct hs_signature *signature)
{
	if (hs_signature_distance(signature, &timeline->held_signature) > SAME_PHASE_DISTANCE) {
		/* Before the first phase there is no neighbour yet, so they wait for it. */
		if (current_phase(timeline))
			assign_held(timeline, current_phase(timeline));
		forget_held_signature(timeline);
	}
	hs_interval_add(&timeline->held, interval);
	hs_signature_add(&timeline->held_signature, signature);
	timeline->held_count++;
	if (timeline->held_count >= hs_intervals_of_a_phase(&timeline->held_signature))
		found_phase_from_held(timeline);
}

static struct hs_phase *nearer_to_held(const struct hs_timeline *timeline, struct hs_phase *before,
				       struct hs_phase *after)
{
	const struct hs_signature *held = &timeline->held_signature;

	return hs_signature_distance(held, &after->signature) <
			       hs_signature_distance(held, &before->signature)
		       ? after
		       : before;
}

struct hs_interval *hs_timeline_logged_at(const struct hs_timeline *timeline, u64 time_ns)
{
	return timeline->log ? hs_interval_log_additions(timeline->log, time_ns) : NULL;
}

void hs_timeline_add(struct hs_timeline *timeline, const struct hs_interval *interval,
		     const struct hs_sites *sites)
{
	if (timeline->log && !hs_interval_log_append(timeline->log, interval))
		g_clear_pointer(&timeline->log, hs_interval_log_free);
	hs_signature_of(&timeline->scratch, interval, sites);
	struct hs_phase *phase = match(timeline, &timeline->scratch, SAME_PHASE_DISTANCE);

	if (!phase) {
		hold(timeline, interval, &timeline->scratch);
		return;
	}
	if (timeline->held_count)
		assign_held(timeline, nearer_to_held(timeline, current_phase(timeline), phase));
	hs_signature_add(&phase->signature, &timeline->scratch);
	assign(timeline, interval, phase);
}

/* What faults and interrupts cost depends on the machine's state, and so differs between runs. */
static double kernel_weight_of(const struct hs_timeline *timeline)
{
	u64 total = 0, in_kernel = 0;

	hs_for_each(const struct hs_phase, phase, timeline->phases) {
		total += phase->signature.total;
		in_kernel += phase->signature.kernel_total;
	}
	return in_kernel < total / 2 ? INCIDENTAL_KERNEL_WEIGHT : 1;
}

/* Makes the phases and spans anew from the log and @rest, unless they would lack letters. */
static bool regroup_intervals(struct hs_timeline *timeline, const struct hs_interval *rest,
			      const struct hs_sites *sites)
{
	u32 count = timeline->log ? hs_interval_log_length(timeline->log) : 0;

	if (count <= HS_INTERVALS_OF_A_PHASE)
		return false;
	g_autofree struct hs_signature *signatures = g_new0(struct hs_signature, count);
	g_autofree const struct hs_signature **parts = g_new(const struct hs_signature *, count);
	g_autofree struct hs_phase **phases = g_new0(struct hs_phase *, count);
	g_autofree u32 *groups = g_new(u32, count);
	struct hs_interval interval = {};
	double kernel_weight = kernel_weight_of(timeline);
	bool has_code = true;

	for (u32 i = 0; i < count; i++) {
		hs_interval_log_read(timeline->log, i, &interval);
		hs_signature_weighing_kernel(&signatures[i], &interval, sites, kernel_weight);
		parts[i] = &signatures[i];
		has_code &= signatures[i].total > 0;
	}
	bool fits = has_code && hs_hindsight_group_intervals(parts, count, groups) <= HS_MAX_PHASES;

	if (fits) {
		g_array_set_size(timeline->spans, 0);
		g_ptr_array_set_size(timeline->phases, 0);
		hs_interval_clear(&timeline->held);
		for (u32 i = 0; i < count; i++) {
			phases[groups[i]] = phases[groups[i]] ?: new_phase(timeline);
			hs_signature_add(&phases[groups[i]]->signature, &signatures[i]);
			hs_interval_log_read(timeline->log, i, &interval);
			assign(timeline, &interval, phases[groups[i]]);
		}
		hs_interval_add(&timeline->held, rest);
		assign_held(timeline, current_phase(timeline));
	}
	for (u32 i = 0; i < count; i++)
		hs_signature_release(&signatures[i]);
	hs_interval_release(&interval);
	return fits;
}

static void join_spans_of_one_phase(GArray *spans)
{
	struct hs_span *all = (struct hs_span *)spans->data, *last = all;

	for (const struct hs_span *span = all + 1; span < all + spans->len; span++) {
		if (span->phase != last->phase) {
			*++last = *span;
			continue;
		}
		last->end_ns = span->end_ns;
		last->samples += span->samples;
	}
	g_array_set_size(spans, last - all + 1);
}

static void regroup_phases(struct hs_timeline *timeline)
{
	g_autoptr(GPtrArray) online = timeline->phases;
	const struct hs_signature *parts[HS_MAX_PHASES];
	struct hs_phase *phases[HS_MAX_PHASES] = {};
	u32 groups[HS_MAX_PHASES], index;

	for (u32 i = 0; i < online->len; i++)
		parts[i] = &((struct hs_phase *)online->pdata[i])->signature;
	hs_hindsight_group_phases(parts, online->len, groups);
	timeline->phases = g_ptr_array_new_with_free_func(free_phase);
	for (u32 i = 0; i < online->len; i++) {
		const struct hs_phase *part = online->pdata[i];
		struct hs_phase *phase = phases[groups[i]] ?: new_phase(timeline);

		phases[groups[i]] = phase;
		hs_interval_add(&phase->sum, &part->sum);
		hs_signature_add(&phase->signature, &part->signature);
		hs_u64map_add_all(&phase->steady_counts, &part->steady_counts);
	}
	hs_for_each(struct hs_span, span, timeline->spans)
		if (g_ptr_array_find(online, span->phase, &index))
			span->phase = phases[groups[index]];
	join_spans_of_one_phase(timeline->spans);
}

void hs_timeline_finish(struct hs_timeline *timeline, const struct hs_interval *rest,
			const struct hs_sites *sites)
{
	hs_interval_add(&timeline->held, rest);
	if (current_phase(timeline)) {
		assign_held(timeline, current_phase(timeline));
	} else if (timeline->held.samples) {
		hs_signature_of(&timeline->held_signature, &timeline->held, sites);
		found_phase_from_held(timeline);
	}
	bool is_regrouped = regroup_intervals(timeline, rest, sites);

	if (!is_regrouped && !timeline->is_finished && timeline->phases->len > 1)
		regroup_phases(timeline);
	g_clear_pointer(&timeline->log, hs_interval_log_free);
	timeline->is_finished = true;
}

void hs_timeline_forget_spans_before(struct hs_timeline *timeline, u64 time_ns)
{
	GArray *spans = timeline->spans;
	u32 old = 0;

	while (old + 1 < spans->len && g_array_index(spans, struct hs_span, old).end_ns < time_ns)
		old++;
	g_array_remove_range(spans, 0, old);
	if (old)
		g_clear_pointer(&timeline->log, hs_interval_log_free);
}

void hs_task_sum(const struct hs_task *task, struct hs_interval *sum)
{
	const struct hs_timeline *timeline = task->timeline;

	for (u32 i = 0; timeline && i < timeline->phases->len; i++)
		hs_interval_add(sum, &((struct hs_phase *)timeline->phases->pdata[i])->sum);
	if (timeline)
		hs_interval_add(sum, &timeline->held);
	hs_interval_add(sum, &task->interval);
}
