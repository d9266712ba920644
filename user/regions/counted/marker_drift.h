/*
 * A few counts are percents off in a simulator, and one run cannot tell which. That does little
 * harm where the counter is busy all around, but after a silence it moves a marker across the run.
 * A check run shows which counts differ between native runs, and by about how much.
 */
#pragma once

#include "regions/counted/counted_run.h"

/* That its count differs in a simulator. No risk below is less than this. */
double hs_drift_chance(const struct hs_counted_run *run, u32 counter);

/*
 * The change in a region's length that is to be expected from this, in intervals. @counter marks
 * @edge and, unless that is NULL, the @later one too.
 */
double hs_drift_risk(const struct hs_counted_run *run, u32 counter, const struct hs_edge *edge,
		     const struct hs_edge *later);

/* How many hits fewer another native run may end with: 0 unless the check says so. */
double hs_drift_margin(const struct hs_counted_run *run, u32 counter);
