/* How far a CPI estimate may be off, and how long a warm-up keeps a cold start from adding to that.
 */
#pragma once

#include "regions/model/regions.h"

#define HS_LEAST_WARMUP_INTERVALS 2
#define HS_MOST_WARMUP_INTERVALS                                         \
	6 /* with the usual budget, the warm-ups are then 30% of the run \
	   */

/*
 * The CPI error, in percent, of a simulator that starts with empty caches @warmup_ns before a
 * region of @length_ns, where the process has used @footprint_bytes. Times are of the native run.
 */
double hs_cold_start_percent(u64 footprint_bytes, double warmup_ns, double length_ns);

/* The shortest warm-up that makes that error small. */
double hs_warmup_ns_for(u64 footprint_bytes, double length_ns);

/* The same in whole intervals, between the limits above. */
u32 hs_warmup_intervals_for(u64 footprint_bytes, double interval_ns);

/* From the expected error and the cold start, of which region programs have next to none. */
void hs_regions_set_error_bound(struct hs_regions *regions);

/* The bound is the sum of the two, which are percents, and NaN if unknown. */
struct hs_error_bound {
	double selection, cold_start;
};

/* Where @cold_share of the weight, from 0 to 1, is simulated without its programs. */
struct hs_error_bound hs_error_bound_of(const struct hs_regions *regions, double cold_share);
