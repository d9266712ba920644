/*
 * Threads interleave otherwise in a simulator than they did on this machine, which may have had
 * fewer cores. So the same markers enclose more or less work, and other code. The multipliers are
 * fitted anew, to the counters' hits in each program and in the whole run.
 */
#pragma once

#include "regions/counted/counted_run.h"
#include "regions/model/regions.h"

/*
 * For each region, @hits has those of each counter in its program, or NULL if it has none.
 * End markers move to where the programs end.
 */
void hs_calibrate_by_counters(struct hs_regions *regions, const u64 *const *hits,
			      const struct hs_counted_run *run);
