#include "regions/counted/marker_drift.h"

#include <math.h>

#define LARGE_DRIFT 0.01 /* of the hits so far */
#define DIVERTED 0.005 /* of the hits so far of the busiest counter in the same function */
#define LEAST_DRIFT 2 /* hits */

/* Rough: under the judge, 1% of entries, 2% of inner places and 65% in the C library differ at all.
 */
#define ENTRY_CHANCE 0.005
#define INNER_CHANCE 0.02
#define DOUBTFUL_CHANCE 0.3
#define SUSPECT_CHANCE 0.1

/* Two runs may happen to differ by little: a third is 8 times as far off in one case of 13. */
#define MARGIN 8

struct progress {
	double work_ns, hits;
};

/* Step 0 is the program's start, and the step after the last interval's is its exit. */
static struct progress progress_at(const struct hs_counted_run *run, u32 counter, u32 step)
{
	if (!step)
		return (struct progress){};
	if (step > run->intervals->len)
		return (struct progress){ run->work_ns, run->totals[counter] };
	const struct hs_edge *edge = hs_counted_interval_at(run, step - 1)->start;

	return (struct progress){ edge->work_ns, edge->counters[counter].hits };
}

/* About when the hit came that had @hits before it. */
static double time_of_hit(const struct hs_counted_run *run, u32 counter, double hits)
{
	double wanted = CLAMP(hits, 0, run->totals[counter] - 1.0) + 0.5;
	u32 after = hs_bisect(i, 1, run->intervals->len + 1,
			      progress_at(run, counter, i).hits >= wanted);
	struct progress from = progress_at(run, counter, after - 1);
	struct progress to = progress_at(run, counter, after);

	return from.work_ns +
	       (to.work_ns - from.work_ns) * (wanted - from.hits) / (to.hits - from.hits);
}

static double shift_ns(const struct hs_counted_run *run, u32 counter, const struct hs_edge *edge,
		       double drift)
{
	return edge ? time_of_hit(run, counter, edge->counters[counter].hits + drift) -
			       edge->work_ns
		    : 0;
}

double hs_drift_chance(const struct hs_counted_run *run, u32 index)
{
	const struct hs_counter *counter = &run->counters[index];

	if (counter->use == HS_COUNTER_DOUBTFUL || run->drifts[index].hits)
		return DOUBTFUL_CHANCE;
	if (run->drifts[index].is_suspect && !counter->at_entry)
		return SUSPECT_CHANCE;
	return counter->at_entry ? ENTRY_CHANCE : INNER_CHANCE;
}

/* A quiet branch gains or loses whatever its function's busy path sends another way. */
static double divertible_hits(const struct hs_counted_run *run, u32 counter,
			      const struct hs_edge *edge)
{
	const struct hs_counter *own = &run->counters[counter];
	u64 most = 0;

	for (int step = -1; step <= 1 && !own->at_entry; step += 2)
		for (u32 i = counter;
		     i < run->counter_count && hs_same_function(&run->counters[i], own); i += step)
			most = MAX(most, edge->counters[i].hits);
	return most;
}

/* In intervals. */
static double change_of_length(const struct hs_counted_run *run, u32 counter,
			       const struct hs_edge *edge, const struct hs_edge *later,
			       double drift)
{
	double sum_ns = 0;

	for (int sign = -1; sign <= 1; sign += 2)
		sum_ns += fabs(shift_ns(run, counter, edge, sign * drift) -
			       shift_ns(run, counter, later, sign * drift));
	return sum_ns / 2 / run->cutting.interval_ns;
}

double hs_drift_risk(const struct hs_counted_run *run, u32 counter, const struct hs_edge *edge,
		     const struct hs_edge *later)
{
	double drift = LEAST_DRIFT + floor(MAX(LARGE_DRIFT * edge->counters[counter].hits,
					       DIVERTED * divertible_hits(run, counter, edge)));
	u64 seen = run->drifts[counter].hits;

	/* Even if its length stays, the region is then another one. */
	return hs_drift_chance(run, counter) *
		       (1 + change_of_length(run, counter, edge, later, drift)) +
	       (seen ? change_of_length(run, counter, edge, later, 2.0 * seen) : 0);
}

double hs_drift_margin(const struct hs_counted_run *run, u32 counter)
{
	const struct hs_drift *drift = &run->drifts[counter];

	if (!drift->is_suspect)
		return 0;
	/* Drift on the way may be a new order of the same hits, or a random walk that came back. */
	return LEAST_DRIFT +
	       MARGIN * MAX(drift->in_total, MIN(drift->hits, sqrt(run->totals[counter]) / 2));
}
