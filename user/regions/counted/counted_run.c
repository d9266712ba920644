#include "regions/counted/counted_run.h"

#include <math.h>

#include "base/u64map.h"
#include "regions/model/error_bound.h"

#define DOUBTFUL_AFTER 3 /* intervals' time with no better marker */
#define PAGE_BYTES 4096
#define LOADING_FAULTS 100 /* of any program, for memory that it does not use again */
#define LEAST_SPINS 100 /* in a slice that shows how long one spin takes */

/*
 * Allow for a count that differs by this share in a simulator. Most do not differ at all; those
 * that do are mostly inside hash tables and allocators, and seldom at a function's entry.
 */
#define DRIFT 3e-4
#define DRIFT_HITS 0.1
#define ENTRY_DRIFT 0.3
#define DOUBTFUL_DRIFT 10

struct hs_cutter {
	GQueue edges; /* newest first, as far back as a warm-up reaches */
	struct hs_counted_interval open, drawn;
	u64 stretch_intervals, page_faults;
	s32 next_counter;
	u64 timed_spins, timed_spin_ns;
	struct hs_u64map thread_hits; /* in the open interval, by thread << 16 | counter */
	struct hs_u64map thread_ns, thread_totals;
	GRand *random;
};

static void release_interval(void *data)
{
	struct hs_counted_interval *interval = data;

	g_clear_pointer(&interval->warmup, g_rc_box_release);
	g_clear_pointer(&interval->start, g_rc_box_release);
	g_clear_pointer(&interval->end, g_rc_box_release);
	*interval = (struct hs_counted_interval){};
}

static struct hs_edge *add_edge(struct hs_counted_run *run)
{
	struct hs_edge *edge =
		g_rc_box_alloc(sizeof(*edge) + run->counter_count * sizeof(edge->counters[0]));
	GQueue *edges = &run->cutter->edges;

	*edge = (struct hs_edge){ .work_ns = run->work_ns };
	for (u32 i = 0; i < run->counter_count; i++)
		edge->counters[i] = (struct hs_edge_counter){ run->totals[i], INFINITY, false };
	g_queue_push_head(edges, edge);
	if (edges->length > run->cutting.warmup_intervals + 1)
		g_rc_box_release(g_queue_pop_tail(edges));
	return edge;
}

static void open_interval(const struct hs_counted_run *run)
{
	struct hs_cutter *cutter = run->cutter;
	u64 footprint_bytes =
		PAGE_BYTES * (cutter->page_faults - MIN(cutter->page_faults, LOADING_FAULTS));
	u32 warmup = run->cutting.fits_warmup
			     ? hs_warmup_intervals_for(footprint_bytes, run->cutting.interval_ns)
			     : run->cutting.warmup_intervals;

	cutter->open = (struct hs_counted_interval){
		.warmup = g_rc_box_acquire(
			g_queue_peek_nth(&cutter->edges, MIN(warmup, cutter->edges.length - 1))),
		.footprint_bytes = footprint_bytes,
		.start = g_rc_box_acquire(g_queue_peek_head(&cutter->edges)),
	};
}

struct hs_counted_run *hs_counted_run_new(const struct hs_counter *counters, u32 count,
					  const struct hs_cutting *cutting)
{
	struct hs_counted_run *run = g_new0(struct hs_counted_run, 1);

	run->cutting = *cutting;
	run->counters = counters;
	run->counter_count = count;
	run->intervals_per_stretch = 1;
	run->intervals = g_array_new(false, false, sizeof(struct hs_counted_interval));
	run->cutter = g_new0(struct hs_cutter, 1);
	run->cutter->random = g_rand_new_with_seed(hs_mix64(cutting->seed));
	add_edge(run);
	open_interval(run);
	return run;
}

void hs_counted_run_free(struct hs_counted_run *run)
{
	if (!run)
		return;
	for (u32 i = 0; i < run->intervals->len; i++)
		release_interval(hs_counted_interval_at(run, i));
	g_array_unref(run->intervals);
	release_interval(&run->cutter->open);
	release_interval(&run->cutter->drawn);
	g_queue_clear_full(&run->cutter->edges, g_rc_box_release);
	hs_u64map_release(&run->cutter->thread_hits);
	hs_u64map_release(&run->cutter->thread_ns);
	hs_u64map_release(&run->cutter->thread_totals);
	g_rand_free(run->cutter->random);
	g_free(run->cutter);
	g_free(run);
}

/* Joins two stretches, and keeps the interval of either with a chance that follows its work. */
static struct hs_counted_interval draw(GRand *random, struct hs_counted_interval first,
				       struct hs_counted_interval second)
{
	u64 work_ns = first.stretch_ns + second.stretch_ns;
	bool keeps_first = g_rand_double(random) * work_ns < first.stretch_ns;
	struct hs_counted_interval kept = keeps_first ? first : second;

	release_interval(keeps_first ? &second : &first);
	kept.stretch_ns = work_ns;
	return kept;
}

static void end_stretch(struct hs_counted_run *run)
{
	struct hs_cutter *cutter = run->cutter;

	g_array_append_val(run->intervals, cutter->drawn);
	cutter->drawn = (struct hs_counted_interval){};
	cutter->stretch_intervals = 0;
	if (run->intervals->len < HS_MAX_STRETCHES)
		return;
	for (u32 i = 0; i < HS_MAX_STRETCHES / 2; i++)
		*hs_counted_interval_at(run, i) =
			draw(cutter->random, *hs_counted_interval_at(run, 2 * i),
			     *hs_counted_interval_at(run, 2 * i + 1));
	g_array_set_size(run->intervals, HS_MAX_STRETCHES / 2);
	run->intervals_per_stretch *= 2;
}

/* Each thread's counters point in directions of their own, so that imbalance shows. */
static void join_threads(struct hs_cutter *cutter, u64 length_ns, u64 seed)
{
	hs_u64map_for_each(&cutter->thread_hits, pair) {
		u64 thread = pair->key >> 16, signs = hs_mix64(hs_mix64(pair->key + 1) + seed);
		double share = (double)pair->value / hs_u64map_get(&cutter->thread_totals, thread) *
			       hs_u64map_get(&cutter->thread_ns, thread) / MAX(length_ns, 1);
		float size = sqrt(share / HS_THREAD_FEATURES);

		for (int i = 0; i < HS_THREAD_FEATURES; i++)
			cutter->open.threads[i] += signs >> i & 1 ? size : -size;
	}
	hs_u64map_clear(&cutter->thread_hits);
	hs_u64map_clear(&cutter->thread_ns);
	hs_u64map_clear(&cutter->thread_totals);
}

/*
 * If a count drifts, its marker moves by the drift over the counter's rate there. One that is
 * quiet on either side of the edge may move a long way, into another phase.
 */
static void allow_for_drift(const struct hs_counted_run *run, struct hs_edge *edge,
			    const struct hs_counted_interval *beside)
{
	for (u32 i = 0; i < run->counter_count; i++) {
		const struct hs_counter *counter = &run->counters[i];

		if (isinf(edge->counters[i].slack))
			continue;
		double drift = (DRIFT * edge->counters[i].hits + DRIFT_HITS) *
			       (counter->at_entry ? ENTRY_DRIFT : 1) *
			       (counter->use == HS_COUNTER_DOUBTFUL ? DOUBTFUL_DRIFT : 1);

		edge->counters[i].slack += drift / (2 * hs_counted_hits(beside, i) + 0.5);
	}
}

static void close_interval(struct hs_counted_run *run, struct hs_edge *end)
{
	struct hs_cutter *cutter = run->cutter;
	struct hs_counted_interval *open = &cutter->open;

	open->end = g_rc_box_acquire(end);
	open->stretch_ns = hs_counted_length(open);
	allow_for_drift(run, open->start, open);
	allow_for_drift(run, open->end, open);
	join_threads(cutter, open->stretch_ns, run->cutting.seed);
	cutter->drawn = draw(cutter->random, cutter->drawn, *open);
	open_interval(run);
	if (++cutter->stretch_intervals == run->intervals_per_stretch || end->is_exit)
		end_stretch(run);
}

static bool can_mark(const struct hs_counted_run *run, u32 counter, enum hs_counter_use worst)
{
	return run->counters[counter].use <= worst && run->totals[counter] < run->cutting.max_count;
}

/* Ends the open interval just before @slice, if that has a hit that can serve as a marker. */
static void cut_before(struct hs_counted_run *run, const struct hs_slice *slice,
		       enum hs_counter_use worst)
{
	double length = (double)slice->cpu_ns / run->cutting.interval_ns;
	struct hs_edge *edge = NULL;

	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		if (!can_mark(run, hit->counter, worst))
			continue;
		bool exact = run->threads == 1 && (s32)hit->counter == run->cutter->next_counter;

		edge = edge ?: add_edge(run);
		/* A slice grows long when nothing is hit, so its hits are then at its end. */
		edge->counters[hit->counter].slack =
			exact ? 0 : length / (length < 0.5 ? hit->count : 1);
	}
	if (edge)
		close_interval(run, edge);
}

/* Slices of nothing but spinning show how much of the others is spinning. */
static u64 spin_time(const struct hs_counted_run *run, const struct hs_slice *slice)
{
	struct hs_cutter *cutter = run->cutter;
	u64 spins = 0, others = 0;

	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++)
		*(run->counters[hit->counter].use == HS_COUNTER_SPIN ? &spins : &others) +=
			hit->count;
	if (spins >= LEAST_SPINS && !others) {
		cutter->timed_spins += spins;
		cutter->timed_spin_ns += slice->cpu_ns;
		return slice->cpu_ns;
	}
	return MIN((double)spins * cutter->timed_spin_ns / MAX(cutter->timed_spins, 1),
		   slice->cpu_ns);
}

/*
 * Slices end by the wall clock, so preemption leaves a sliver. It has hits of the hottest counter
 * alone, which is soon retired, so the cut waits a little for a slice with more markers.
 */
static bool is_time_to_cut(const struct hs_cutting *cutting, u64 open_ns, u64 slice_ns)
{
	u64 interval_ns = cutting->interval_ns;

	if (slice_ns < cutting->slice_ns / 4)
		return open_ns >= interval_ns + interval_ns / 4;
	return open_ns + MIN(slice_ns, interval_ns / 8) / 2 >= interval_ns;
}

void hs_counted_run_add(struct hs_counted_run *run, const struct hs_slice *slice)
{
	struct hs_cutter *cutter = run->cutter;
	u64 open_ns = run->work_ns - cutter->open.start->work_ns, spin_ns = spin_time(run, slice);
	u64 interval_ns = run->cutting.interval_ns, hits = 0;

	run->threads = MAX(run->threads, slice->thread + 1);
	if (is_time_to_cut(&run->cutting, open_ns, slice->cpu_ns))
		cut_before(run, slice,
			   open_ns < DOUBTFUL_AFTER * interval_ns ? HS_COUNTER_PORTABLE
								  : HS_COUNTER_DOUBTFUL);
	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		run->totals[hit->counter] += hit->count;
		if (!run->cutting.is_threaded || run->counters[hit->counter].use == HS_COUNTER_SPIN)
			continue;
		*hs_u64map_at(&cutter->thread_hits, (u64)slice->thread << 16 | hit->counter) +=
			hit->count;
		hits += hit->count;
	}
	*hs_u64map_at(&cutter->thread_totals, slice->thread) += hits;
	*hs_u64map_at(&cutter->thread_ns, slice->thread) += slice->cpu_ns - spin_ns;
	run->work_ns += slice->cpu_ns - spin_ns;
	run->spin_ns += spin_ns;
	if (slice->cpu_ns > interval_ns) /* a shorter one may be charged for a whole tick */
		cutter->open.kernel_ns += MIN(slice->kernel_ns, slice->cpu_ns - spin_ns);
	cutter->open.page_faults += slice->page_faults;
	cutter->page_faults += slice->page_faults;
	cutter->next_counter = slice->next_counter;
}

void hs_counted_run_finish(struct hs_counted_run *run)
{
	run->work_ns++; /* no interval is empty */
	struct hs_edge *exit = add_edge(run);

	exit->is_exit = true;
	close_interval(run, exit);
}
