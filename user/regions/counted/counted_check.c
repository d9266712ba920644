#include "regions/counted/counted_check.h"

#include <math.h>

#define NEVER UINT32_MAX
#define STALL 3 /* an interval that took this many times as long as in the second run */
#define MOST_GROWTH 10.0 /* of one function: one that is seldom run says little about time */

/* Where the second run was at one counter's count of one edge. Slices count from 1. */
struct passage {
	u16 edge, counter;
	u32 next; /* the same counter's next passage, or NEVER */
	u32 reached, left; /* the slices with the count's last hit and with the marker's */
};

/* The CPU time of the second run around a slice that a passage names. */
struct moment {
	u32 slice;
	u64 earliest_ns, latest_ns;
};

G_STATIC_ASSERT(3 * HS_MAX_STRETCHES <= UINT16_MAX);

struct hs_counted_check {
	struct hs_counted_run *run;
	GPtrArray *edges; /* in order */
	GArray *passages; /* by edge */
	GArray *moments; /* by slice */
	struct moment now;
	u64 slice_start_ns;
	struct moment
		*edge_moments; /* by edge; the slice is NEVER unless all counters agree on it */
	u64 slice_ns;
	u64 totals[HS_MAX_COUNTERS];
	u32 to_reach[HS_MAX_COUNTERS], to_leave[HS_MAX_COUNTERS]; /* passages */
};

bool hs_check_needs(const struct hs_counter *counter)
{
	return !counter->retired && counter->use != HS_COUNTER_FEATURE;
}

static bool is_compared(const struct hs_counter *counter)
{
	return hs_check_needs(counter) && counter->use != HS_COUNTER_SPIN;
}

static struct passage *passage_at(const struct hs_counted_check *check, u32 index)
{
	return &g_array_index(check->passages, struct passage, index);
}

static struct hs_edge *edge_at(const struct hs_counted_check *check, u32 index)
{
	return check->edges->pdata[index];
}

static u64 count_at(const struct hs_counted_check *check, const struct passage *passage)
{
	return edge_at(check, passage->edge)->counters[passage->counter].hits;
}

HS_DEFINE_ORDER(by_work, struct hs_edge *, HS_COMPARE((*a)->work_ns, (*b)->work_ns))

static GPtrArray *list_edges(const struct hs_counted_run *run)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *edges = g_ptr_array_new();

	hs_for_each(const struct hs_counted_interval, interval, run->intervals) {
		struct hs_edge *own[] = { interval->warmup, interval->start, interval->end };

		for (size_t j = 0; j < G_N_ELEMENTS(own); j++)
			if (g_hash_table_add(seen, own[j]))
				g_ptr_array_add(edges, own[j]);
	}
	g_ptr_array_sort(edges, by_work);
	return edges;
}

static void list_passages(struct hs_counted_check *check)
{
	const struct hs_counted_run *run = check->run;

	for (u32 edge = 0; edge < check->edges->len; edge++)
		for (u32 i = 0; i < run->counter_count; i++) {
			const struct hs_edge_counter *at = &edge_at(check, edge)->counters[i];
			struct passage passage = { edge, i, NEVER, at->hits ? NEVER : 0, NEVER };

			if (!isinf(at->slack) && is_compared(&run->counters[i]))
				g_array_append_val(check->passages, passage);
		}
	memset(check->to_leave, 0xff, sizeof(check->to_leave));
	for (u32 i = check->passages->len; i--;) {
		struct passage *passage = passage_at(check, i);

		passage->next = check->to_leave[passage->counter];
		check->to_leave[passage->counter] = i;
	}
	memcpy(check->to_reach, check->to_leave, sizeof(check->to_reach));
}

struct hs_counted_check *hs_counted_check_new(struct hs_counted_run *run, u64 slice_ns)
{
	struct hs_counted_check *check = g_new0(struct hs_counted_check, 1);

	check->run = run;
	check->slice_ns = slice_ns;
	check->edges = list_edges(run);
	check->passages = g_array_new(false, false, sizeof(struct passage));
	check->moments = g_array_new(false, false, sizeof(struct moment));
	check->edge_moments = g_new0(struct moment, check->edges->len);
	list_passages(check);
	return check;
}

void hs_counted_check_free(struct hs_counted_check *check)
{
	if (!check)
		return;
	g_ptr_array_unref(check->edges);
	g_array_unref(check->passages);
	g_array_unref(check->moments);
	g_free(check->edge_moments);
	g_free(check);
}

void hs_counted_check_add(struct hs_counted_check *check, const struct hs_slice *slice)
{
	bool is_named = false;

	/* A silence before a marker may end the slice before the marker's own. */
	check->now.earliest_ns = check->slice_start_ns;
	check->slice_start_ns = check->now.latest_ns;
	check->now.latest_ns += slice->cpu_ns;
	check->now.slice++;
	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		u32 *to_reach = &check->to_reach[hit->counter];
		u32 *to_leave = &check->to_leave[hit->counter];
		u64 total = check->totals[hit->counter] += hit->count;

		while (*to_reach != NEVER &&
		       count_at(check, passage_at(check, *to_reach)) <= total) {
			struct passage *passage = passage_at(check, *to_reach);

			passage->reached = MIN(passage->reached, check->now.slice);
			*to_reach = passage->next;
		}
		while (*to_leave != NEVER &&
		       count_at(check, passage_at(check, *to_leave)) < total) {
			passage_at(check, *to_leave)->left = check->now.slice;
			is_named = true;
			*to_leave = passage_at(check, *to_leave)->next;
		}
	}
	if (is_named)
		g_array_append_val(check->moments, check->now);
}

HS_DEFINE_ORDER(by_value, u32, HS_COMPARE(*a, *b))

static bool has_equal_totals(const struct hs_counted_check *check, u32 counter)
{
	return check->totals[counter] == check->run->totals[counter];
}

/*
 * The slice nearest to all passages of one edge, which is the median of their ends. Counters with
 * equal totals are believed before the others.
 */
static u32 agreed_slice(const struct hs_counted_check *check, const struct passage *first,
			const struct passage *end)
{
	u32 ends[2 * HS_MAX_COUNTERS], count = 0, last_reached = 0, first_left = NEVER;

	bool is_steady = false;

	for (const struct passage *at = first; at < end; at++)
		is_steady |= has_equal_totals(check, at->counter);
	for (const struct passage *at = first; at < end; at++) {
		if (is_steady && !has_equal_totals(check, at->counter))
			continue;
		ends[count++] = at->reached;
		ends[count++] = at->left;
		last_reached = MAX(last_reached, at->reached);
		first_left = MIN(first_left, at->left);
	}
	if (last_reached <= first_left) { /* all agree, as is usual */
		const struct moment *moment =
			bsearch(&first_left, check->moments->data, check->moments->len,
				sizeof(*moment), by_value);

		if (moment && is_steady)
			check->edge_moments[first->edge] = *moment;
		return first_left;
	}
	qsort(ends, count, sizeof(*ends), by_value);
	/* A tie goes to the side that is nearer to the same share of the run. */
	double share = (double)edge_at(check, first->edge)->work_ns / check->run->work_ns;
	u32 early = ends[count / 2 - 1], late = ends[count / 2];

	return share * check->now.slice < early + (late - early) / 2.0 ? early : late;
}

static void place_edges(const struct hs_counted_check *check)
{
	for (u32 i = 1; i < check->edges->len; i++) {
		check->edge_moments[i] = check->now;
		if (!edge_at(check, i)->is_exit)
			check->edge_moments[i].slice = NEVER;
	}
	for (u32 first = 0, end = 0; first < check->passages->len; first = end) {
		u32 edge = passage_at(check, first)->edge;

		while (end < check->passages->len && passage_at(check, end)->edge == edge)
			end++;
		edge_at(check, edge)->rerun_ns =
			check->slice_ns * agreed_slice(check, passage_at(check, first),
						       passage_at(check, first) + (end - first));
	}
}

/* How far from its edge the second run met a marker: before it if negative. */
static double displacement_ns(const struct hs_counted_check *check, const struct passage *passage)
{
	const struct hs_edge *edge = edge_at(check, passage->edge);
	double reached = (double)passage->reached * check->slice_ns - edge->rerun_ns;
	double left = (double)passage->left * check->slice_ns - edge->rerun_ns;
	/* The first run too had to wait for the next hit. */
	double wait =
		(2 + 2 * edge->counters[passage->counter].slack) * check->run->cutting.interval_ns;

	return left < 0 || reached > 0 || left > wait ? left : 0;
}

/* By how many hits a count must be off for its marker to move by @shift_ns. */
static u64 hits_within(const struct hs_counted_check *check, const struct passage *passage,
		       double shift_ns)
{
	double wanted_ns = edge_at(check, passage->edge)->work_ns + shift_ns;
	u32 after = hs_bisect(i, 1, check->edges->len - 1, edge_at(check, i)->work_ns > wanted_ns);
	u64 there =
		edge_at(check, shift_ns > 0 ? after - 1 : after)->counters[passage->counter].hits;
	u64 here = count_at(check, passage);

	return 1 + MAX(here, there) - MIN(here, there);
}

static void judge_passage(const struct hs_counted_check *check, const struct passage *passage)
{
	struct hs_counted_run *run = check->run;
	struct hs_edge_counter *marker = &edge_at(check, passage->edge)->counters[passage->counter];
	struct hs_drift *drift = &run->drifts[passage->counter];

	if (passage->left == NEVER) {
		marker->slack = INFINITY;
		return;
	}
	double shift_ns = displacement_ns(check, passage);

	marker->moved = fabs(shift_ns) > MAX(run->cutting.interval_ns / 4, check->slice_ns);
	/* Threads overtake each other in every run, and that changes no count. */
	if (shift_ns && run->threads == 1)
		drift->hits = MAX(drift->hits, hits_within(check, passage, shift_ns));
}

/* Whether counter @i has a marker at @edge, and a total that repeats. */
static bool marks_steadily(const struct hs_counted_check *check, const struct hs_edge *edge, u32 i)
{
	return !isinf(edge->counters[i].slack) && is_compared(&check->run->counters[i]) &&
	       has_equal_totals(check, i);
}

static bool is_placed(const struct hs_counted_check *check, const struct hs_edge *edge)
{
	for (u32 i = 0; i < check->run->counter_count; i++)
		if (marks_steadily(check, edge, i))
			return true;
	return false;
}

static bool is_silent_after(const struct hs_counted_check *check, u32 edge, u32 i)
{
	return edge_at(check, edge)->counters[i].hits == edge_at(check, edge + 1)->counters[i].hits;
}

/*
 * A marker that is alone at its edge has none to lie apart from. But where the second run met two
 * edges in the other order, the phases that end and begin between them can change places.
 */
static void find_swaps(const struct hs_counted_check *check)
{
	struct hs_counted_run *run = check->run;

	for (u32 at = 1; at + 2 < check->edges->len; at++) {
		const struct hs_edge *edge = edge_at(check, at), *next = edge_at(check, at + 1);

		if (next->rerun_ns >= edge->rerun_ns || !is_placed(check, edge) ||
		    !is_placed(check, next))
			continue;
		for (u32 i = 0; i < run->counter_count; i++)
			if ((marks_steadily(check, edge, i) && is_silent_after(check, at + 1, i)) ||
			    (marks_steadily(check, next, i) && is_silent_after(check, at - 1, i)))
				run->drifts[i].hits = MAX(run->drifts[i].hits, 1);
	}
}

/* Counters are in order of address, so those of one function lie together. */
static void find_suspects(struct hs_counted_run *run)
{
	for (u32 first = 0, end = 0; first < run->counter_count; first = end) {
		bool any = false;

		for (; end < run->counter_count &&
		       hs_same_function(&run->counters[first], &run->counters[end]);
		     end++)
			any |= run->drifts[end].hits > 0;
		for (u32 i = first; i < end; i++)
			run->drifts[i].is_suspect = any;
	}
}

/* The time from one edge to the next in the second run, if the first run took far longer. */
static u64 length_without_stall(const struct hs_counted_check *check, u32 edge)
{
	const struct moment *from = &check->edge_moments[edge], *to = from + 1;
	u64 length_ns = edge_at(check, edge + 1)->work_ns - edge_at(check, edge)->work_ns;

	if (from->slice > to->slice || to->slice == NEVER)
		return length_ns;
	u64 again_ns = MAX(to->latest_ns - from->earliest_ns, check->run->cutting.interval_ns);

	return length_ns > STALL * again_ns ? again_ns : length_ns;
}

/*
 * When a hypervisor stalls the machine, the thread is charged for the time. That looks like a long
 * stretch of code without a counter, but it does not come again in the same place.
 */
static void remove_stalls(const struct hs_counted_check *check)
{
	struct hs_counted_run *run = check->run;
	g_autofree u64 *lengths = g_new(u64, check->edges->len);

	for (u32 i = 0; i < run->intervals->len; i++)
		hs_counted_interval_at(run, i)->stretch_ns -=
			hs_counted_length(hs_counted_interval_at(run, i));
	for (u32 i = 0; i + 1 < check->edges->len; i++)
		lengths[i] = length_without_stall(check, i);
	for (u32 i = 0; i + 1 < check->edges->len; i++)
		edge_at(check, i + 1)->work_ns = edge_at(check, i)->work_ns + lengths[i];
	run->work_ns = 0;
	hs_for_each(struct hs_counted_interval, interval, run->intervals) {
		interval->stretch_ns += hs_counted_length(interval);
		interval->kernel_ns = MIN(interval->kernel_ns, hs_counted_length(interval));
		run->work_ns += interval->stretch_ns;
	}
}

u32 hs_counted_check_finish(struct hs_counted_check *check)
{
	struct hs_counted_run *run = check->run;
	double samples = 0, drifting_samples = 0;
	u32 drifting = 0;

	for (u32 i = 0; i < run->counter_count; i++)
		if (is_compared(&run->counters[i]))
			run->drifts[i].hits = run->drifts[i].in_total =
				MAX(run->totals[i], check->totals[i]) -
				MIN(run->totals[i], check->totals[i]);
	place_edges(check);
	for (u32 i = 0; i < check->passages->len; i++)
		judge_passage(check, passage_at(check, i));
	if (run->threads == 1)
		find_swaps(check);
	find_suspects(run);
	/* Only then are the edges neighbours, and the time between them that of the same code. */
	if (run->threads == 1 && run->intervals_per_stretch == 1)
		remove_stalls(check);
	for (u32 i = 0; i < run->counter_count; i++) {
		samples += is_compared(&run->counters[i]) ? run->counters[i].samples : 0;
		drifting_samples += run->drifts[i].hits ? run->counters[i].samples : 0;
		drifting += run->drifts[i].hits > 0;
	}
	run->is_checked = true;
	run->drifting_share = drifting_samples / MAX(samples, 1);
	return drifting;
}

struct growth {
	double factor, samples;
};

HS_DEFINE_ORDER(by_factor, struct growth, HS_COMPARE(a->factor, b->factor))

static double quantile(const struct growth *sorted, u32 count, double samples_below)
{
	u32 i = 0;

	while (i + 1 < count && (samples_below -= sorted[i].samples) > 0)
		i++;
	return sorted[i].factor;
}

/* Of the whole function that counter @first is in, because work may move between its branches. */
static struct growth growth_of_function(const struct hs_counted_check *check, u32 first, u32 *end)
{
	const struct hs_counted_run *run = check->run;
	double before = 0, after = 0, samples = 0;

	for (*end = first; *end < run->counter_count &&
			   hs_same_function(&run->counters[first], &run->counters[*end]);
	     ++*end) {
		const struct hs_counter *counter = &run->counters[*end];

		if (!is_compared(counter))
			continue;
		before += (double)run->totals[*end] * MAX(counter->instructions, 1);
		after += (double)check->totals[*end] * MAX(counter->instructions, 1);
		samples += counter->samples;
	}
	return before ? (struct growth){ MIN(after / before, MOST_GROWTH), samples }
		      : (struct growth){};
}

/*
 * A thread may wait in a loop that was not recognised, for as long as the machine's load makes
 * it. So with threads only the growth that three quarters of the time show is believed.
 */
double hs_counted_check_growth(const struct hs_counted_check *check)
{
	const struct hs_counted_run *run = check->run;
	struct growth all[HS_MAX_COUNTERS];
	double samples = 0, sum = 0;
	u32 count = 0;

	for (u32 first = 0, end = 0; first < run->counter_count; first = end) {
		struct growth function = growth_of_function(check, first, &end);

		all[count++] = function;
		samples += function.samples;
		sum += function.samples * function.factor;
	}
	if (!samples)
		return 1;
	if (run->threads == 1)
		return sum / samples;
	qsort(all, count, sizeof(*all), by_factor);
	return CLAMP(1, quantile(all, count, samples / 4), quantile(all, count, 3 * samples / 4));
}
