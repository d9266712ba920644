/* The constants are fitted to the judge: docs/reference/accuracy.md has the measurements. */
#include "regions/model/error_bound.h"

#include <math.h>

/*
 * Lines that a warm cache would hold must be fetched once, within the warm-up or the region. Past a
 * few MiB, lines are used so seldom that they add little.
 */
#define MOST_REFILLED_BYTES (4 << 20)
#define REFILL_NS_PER_BYTE 0.14
#define SMALL_COLD_START_PERCENT 1.0
#define BOUND_PER_MEAN 2.2 /* 2.06 for a normal distribution; ours has longer tails */
/* Mostly because predictors and caches alias otherwise when the libraries lie elsewhere. */
#define PROGRAMS_PERCENT 2.0

double hs_cold_start_percent(u64 footprint_bytes, double warmup_ns, double length_ns)
{
	return 100 * REFILL_NS_PER_BYTE * MIN(footprint_bytes, MOST_REFILLED_BYTES) /
	       MAX(warmup_ns + length_ns, 1);
}

u32 hs_warmup_intervals_for(u64 footprint_bytes, double interval_ns)
{
	u32 count = HS_LEAST_WARMUP_INTERVALS;

	while (count < HS_MOST_WARMUP_INTERVALS &&
	       hs_cold_start_percent(footprint_bytes, count * interval_ns, interval_ns) >
		       SMALL_COLD_START_PERCENT)
		count++;
	return count;
}

void hs_regions_set_error_bound(struct hs_regions *regions)
{
	bool has_programs = false;

	for (u32 i = 0; i < regions->regions->len; i++)
		has_programs |= !!hs_region_at(regions, i)->program.path;
	regions->error_bound_percent =
		BOUND_PER_MEAN * regions->expected_error_percent +
		(has_programs ? PROGRAMS_PERCENT : regions->cold_start_percent);
}
