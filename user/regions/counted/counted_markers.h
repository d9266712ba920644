/* Chooses, among the counters that are hit at an interval's edges, those to name as boundaries. */
#pragma once

#include "regions/counted/counted_run.h"
#include "regions/model/regions.h"

#define HS_NO_MARKER UINT32_MAX /* the program's start or exit needs none */

struct hs_marker_choice {
	u32 start, end; /* counters */
	double risk; /* in intervals: how much the region may differ in a simulator; or infinity */
};

struct hs_marker_choice hs_markers_choose(const struct hs_counted_run *run,
					  const struct hs_counted_interval *interval);

/* Sets @region's boundaries and its warm-up. A boundary's image is its counter's binary. */
void hs_markers_place(const struct hs_counted_run *run, const struct hs_counted_interval *interval,
		      struct hs_region *region);

/* An execution of *@counter about @work_ns before the warm-up of interval @index; 0 for the start.
 */
u64 hs_marker_before(const struct hs_counted_run *run, u32 index, u64 work_ns, u32 *counter);
