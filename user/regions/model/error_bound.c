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

double hs_warmup_ns_for(u64 footprint_bytes, double length_ns)
{
	double both_ns = hs_cold_start_percent(footprint_bytes, 0, 1) / SMALL_COLD_START_PERCENT;

	return MAX(both_ns - length_ns, 0);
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

static double share_without_programs(const struct hs_regions *regions)
{
	double without = 0, all = 0;

	hs_for_each(const struct hs_region, region, regions->regions) {
		without += region->program.path ? 0 : region->weight;
		all += region->weight;
	}
	return all > 0 ? without / all : 1;
}

static double cold_part(const struct hs_regions *regions, double cold_share)
{
	return (1 - cold_share) * PROGRAMS_PERCENT +
	       (cold_share ? cold_share * regions->cold_start_percent : 0);
}

void hs_regions_set_error_bound(struct hs_regions *regions)
{
	regions->error_bound_percent = BOUND_PER_MEAN * regions->expected_error_percent +
				       cold_part(regions, share_without_programs(regions));
}

/* From the stated bound, so that a result keeps it when the constants above change. */
struct hs_error_bound hs_error_bound_of(const struct hs_regions *regions, double cold_share)
{
	double least_share = share_without_programs(regions);
	double stated = regions->error_bound_percent, cold = cold_part(regions, least_share);
	double included = isnan(cold) ? 0 : MIN(cold, stated);
	double added = cold_share > least_share ? cold_part(regions, cold_share) - cold : 0;

	return (struct hs_error_bound){ stated - included, included + (added < 0 ? 0 : added) };
}
