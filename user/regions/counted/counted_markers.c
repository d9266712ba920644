/*
 * A marker is "the nth execution of this address", as in LoopPoint (Sabu et al., HPCA 2022). Unlike
 * an instruction count, it can name the same moment in a simulator, where libraries and spinning
 * threads run other numbers of instructions. That holds only if the address runs as often there.
 *
 * So each counter at an interval's edge gets a risk: by about how many intervals the boundary could
 * move. It adds up how far the hit lies from the edge, how much the count drifted between our own
 * runs, and penalties for code that a simulator is likely to run differently. The least risk wins.
 * One counter for both ends is preferred, and an infinite risk rules a counter out.
 */
#include "regions/counted/counted_markers.h"

#include <math.h>

#include "regions/counted/marker_drift.h"

/* With one counter at both ends, drift only shifts a region. With two it changes its length. */
#define MIXED_RISK 0.3
#define THREADED_MIXED_RISK 30 /* threads may reach the two in the other order */
#define UNSTEADY_MIXED_RISK 10 /* where all counts drift; some then agree only by chance */
#define MOST_STRETCH 4 /* of the time between two edges in the check run; speeds differ too */
#define COLD_RISK 2 /* of a region that is left without a warm-up */
#define DOUBTFUL_RISK 0.5
#define DRIFTING_DOUBTFUL_RISK 2.5 /* an allocator that drifts may skip a whole clean-up */
#define LAYOUT_RISK 4 /* such a count can be several times larger or smaller in a simulator */
#define CONVERGING_RISK 2 /* simulators round differently, and may not flush denormals to zero */
#define SHORTFALL 1e-3 /* the share of a counter's last hits that a simulator may never see */
#define SHORTFALL_HITS 1.0 /* and as many more, unless it is at a function's entry */
#define MOST_SHORTFALL_RISK 1.0
#define UNWANTED_RISK 1.0
#define UNCHECKED_RISK 1.0 /* a retired counter is not in the check run */

/* Region programs take any marker, but gem5's checkpoints only those that it can count. */
static double unwanted_risk(const struct hs_counted_run *run, const struct hs_edge *edge, u32 index)
{
	return index != HS_NO_MARKER && (run->counters[index].is_in_library ||
					 (run->cutting.prefers_int_counts &&
					  edge->counters[index].hits >= INT32_MAX))
		       ? UNWANTED_RISK
		       : 0;
}

static double risk_at(const struct hs_counted_run *run, const struct hs_edge *edge, u32 index)
{
	const struct hs_counter *counter = &run->counters[index];
	u64 hits = edge->counters[index].hits;

	if (isinf(edge->counters[index].slack) || counter->use > HS_COUNTER_DOUBTFUL)
		return INFINITY;
	if (!counter->retired && run->totals[index] - hits <= hs_drift_margin(run, index))
		return INFINITY; /* another run may end before that hit */
	double doubt = run->drifts[index].is_suspect ? DRIFTING_DOUBTFUL_RISK : DOUBTFUL_RISK;
	double shortfall = (SHORTFALL * hits + (counter->at_entry ? 0 : SHORTFALL_HITS)) /
			   (run->totals[index] - hits);

	return edge->counters[index].slack + unwanted_risk(run, edge, index) +
	       (counter->retired ? run->is_checked * UNCHECKED_RISK
				 : MIN(shortfall, MOST_SHORTFALL_RISK)) +
	       (counter->use == HS_COUNTER_DOUBTFUL ? doubt : 0) +
	       (counter->follows_layout ? LAYOUT_RISK : 0);
}

/* Whether the check run vouches for a marker's place among those of other counters. */
static bool can_stand_alone(const struct hs_counted_run *run, const struct hs_edge *edge, u32 index)
{
	return !run->is_checked || !(edge->counters[index].moved || run->counters[index].retired ||
				     run->drifts[index].is_suspect);
}

/* All but the risk of drift, which takes far longer to work out. */
static double plain_risk(const struct hs_counted_run *run, const struct hs_edge *edge,
			 const struct hs_edge *other, u32 index)
{
	if (isinf(edge->counters[index].slack) || (!other && !can_stand_alone(run, edge, index)))
		return INFINITY;
	return risk_at(run, edge, index) +
	       (other ? risk_at(run, other, index)
		      : run->counters[index].converges * CONVERGING_RISK);
}

/* The best counter for @edge, and for @other too unless that is NULL. */
static u32 best_counter(const struct hs_counted_run *run, const struct hs_edge *edge,
			const struct hs_edge *other, double *risk)
{
	double plain[HS_MAX_COUNTERS], bounds[HS_MAX_COUNTERS];
	u32 best = HS_NO_MARKER;

	*risk = 0;
	if (!other && (edge->is_exit || !edge->work_ns))
		return best;
	*risk = INFINITY;
	for (u32 i = 0; i < run->counter_count; i++) {
		plain[i] = plain_risk(run, edge, other, i);
		bounds[i] = isinf(plain[i]) ? INFINITY : plain[i] + hs_drift_chance(run, i);
		if (bounds[i] < *risk) {
			*risk = bounds[i];
			best = i;
		}
	}
	if (best == HS_NO_MARKER)
		return best;
	/* The likeliest winner goes first, so that few others need a closer look. */
	*risk = plain[best] + hs_drift_risk(run, best, edge, other);
	for (u32 i = 0; i < run->counter_count; i++) {
		double sum = bounds[i] < *risk ? plain[i] + hs_drift_risk(run, i, edge, other)
					       : INFINITY;

		if (sum < *risk) {
			*risk = sum;
			best = i;
		}
	}
	return best;
}

/*
 * Whether the check run took about as long from one edge to the other. With threads that proves
 * nothing: the next run may schedule them otherwise.
 */
static bool keep_their_order(const struct hs_counted_run *run, const struct hs_edge *edge,
			     const struct hs_edge *later)
{
	return !run->is_checked || (run->threads == 1 && later->rerun_ns >= edge->rerun_ns &&
				    later->rerun_ns - edge->rerun_ns <=
					    MOST_STRETCH * (later->work_ns - edge->work_ns));
}

static struct hs_marker_choice choose_ends(const struct hs_counted_run *run,
					   const struct hs_counted_interval *interval)
{
	struct hs_marker_choice same, mixed;
	double start_risk, end_risk;

	same.start = same.end = best_counter(run, interval->start, interval->end, &same.risk);
	if (same.risk <= MIXED_RISK)
		return same;
	mixed.start = best_counter(run, interval->start, NULL, &start_risk);
	mixed.end = best_counter(run, interval->end, NULL, &end_risk);
	bool has_both = mixed.start != HS_NO_MARKER && mixed.end != HS_NO_MARKER;
	bool can_cross = run->threads > 1 && has_both;

	if (has_both && !keep_their_order(run, interval->start, interval->end))
		return same;
	mixed.risk = start_risk + end_risk + (can_cross ? THREADED_MIXED_RISK : MIXED_RISK) +
		     has_both * UNSTEADY_MIXED_RISK * run->drifting_share;
	return same.risk <= mixed.risk ? same : mixed;
}

static struct hs_boundary boundary_at(const struct hs_counted_run *run, const struct hs_edge *edge,
				      u32 counter)
{
	if (counter == HS_NO_MARKER)
		return (struct hs_boundary){ .kind = edge->is_exit ? HS_AT_EXIT : HS_AT_START };
	return (struct hs_boundary){ .kind = HS_AT_MARKER,
				     .count = edge->counters[counter].hits + 1,
				     .image = run->counters[counter].binary,
				     .address = run->counters[counter].address };
}

/* The hits of @counter from the marker of @origin at @from, up to its own marker at @to. */
static u64 hits_since(const struct hs_edge *from, u32 origin, const struct hs_edge *to, u32 counter)
{
	if (counter == HS_NO_MARKER)
		return 0;
	return to->counters[counter].hits - from->counters[counter].hits + (counter != origin);
}

/* A simulator counts exactly from a checkpoint only if that was taken at the same counter. */
static u32 warmup_counter(const struct hs_counted_run *run,
			  const struct hs_counted_interval *interval, u32 start, double *risk)
{
	const struct hs_edge *edge = interval->warmup;
	u32 best = best_counter(run, edge, NULL, risk);

	if (!edge->work_ns)
		return best;
	if (!can_stand_alone(run, interval->start, start) ||
	    !keep_their_order(run, edge, interval->start))
		*risk = INFINITY;
	*risk += UNSTEADY_MIXED_RISK * run->drifting_share;
	if (isinf(risk_at(run, edge, start)))
		return best;
	double own_risk = risk_at(run, edge, start) + hs_drift_risk(run, start, edge, NULL);

	if (own_risk >= *risk + 1)
		return best;
	*risk = own_risk;
	return start;
}

struct hs_marker_choice hs_markers_choose(const struct hs_counted_run *run,
					  const struct hs_counted_interval *interval)
{
	struct hs_marker_choice choice = choose_ends(run, interval);
	double risk = 0;

	choice.risk -= unwanted_risk(run, interval->start, choice.start) +
		       unwanted_risk(run, interval->end, choice.end);
	if (run->is_checked && choice.start != HS_NO_MARKER &&
	    isinf(risk_at(run, interval->warmup, choice.start)))
		warmup_counter(run, interval, choice.start, &risk);
	choice.risk +=
		isinf(risk) ? COLD_RISK : MIN(risk, UNSTEADY_MIXED_RISK * run->drifting_share);
	return choice;
}

void hs_markers_place(const struct hs_counted_run *run, const struct hs_counted_interval *interval,
		      struct hs_region *region)
{
	struct hs_marker_choice choice = hs_markers_choose(run, interval);
	double risk;

	region->start = boundary_at(run, interval->start, choice.start);
	region->end = boundary_at(run, interval->end, choice.end);
	region->end.since_start =
		hits_since(interval->start, choice.start, interval->end, choice.end);
	region->length = hs_counted_length(interval);
	if (interval->warmup == interval->start)
		return;
	u32 warmup = warmup_counter(run, interval, choice.start, &risk);

	if (isinf(risk))
		return;
	region->has_warmup = true;
	region->warmup = boundary_at(run, interval->warmup, warmup);
	region->warmup_length = interval->start->work_ns - interval->warmup->work_ns;
	region->start.since_warmup =
		hits_since(interval->warmup, warmup, interval->start, choice.start);
	region->end.since_warmup = hits_since(interval->warmup, warmup, interval->end, choice.end);
}

/* In a long run the edges that were kept lie far apart, so a count is interpolated between two. */
u64 hs_marker_before(const struct hs_counted_run *run, u32 index, u64 work_ns, u32 *counter)
{
	const struct hs_edge *later = hs_counted_interval_at(run, index)->warmup, *edge = later;
	u64 wanted_ns = later->work_ns - MIN(work_ns, later->work_ns), fewest = UINT64_MAX;
	double risk;

	while (index && edge->work_ns > wanted_ns)
		edge = hs_counted_interval_at(run, --index)->start;
	*counter = best_counter(run, edge, NULL, &risk);
	while (index && *counter == HS_NO_MARKER)
		*counter = best_counter(run, edge = hs_counted_interval_at(run, --index)->start,
					NULL, &risk);
	if (*counter == HS_NO_MARKER || edge->work_ns > wanted_ns)
		return *counter = 0;
	for (u32 i = 0; wanted_ns - edge->work_ns > work_ns / 4 && i < run->counter_count; i++) {
		u64 hits = later->counters[i].hits - edge->counters[i].hits;

		if (hits < fewest && isfinite(risk_at(run, edge, i) + risk_at(run, later, i))) {
			fewest = hits;
			*counter = i;
		}
	}
	double share = (double)(wanted_ns - edge->work_ns) / (later->work_ns - edge->work_ns);

	return edge->counters[*counter].hits + 1 +
	       (fewest == UINT64_MAX ? 0 : (u64)(share * fewest));
}
