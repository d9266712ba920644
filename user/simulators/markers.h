/* Regions for the consumers that know only (address, count) boundaries. */
#pragma once

#include "simulators/consumer.h"

/*
 * Copies of the regions, as an array of struct hs_region, in which:
 * - the program's start is the first execution of its entry point, and its exit the second,
 *   which never comes;
 * - no two regions begin their warm-up at one marker, for gem5 takes one checkpoint there;
 * - relative counts are filled in wherever they follow from the counts.
 */
int hs_marker_regions(struct hs_export *export, GArray **out, struct hs_err *err);

/* Execution @count of the main program's entry point; its address is 0 if that is unknown. */
struct hs_boundary hs_entry_marker(const struct hs_regions *regions, u64 count);

static inline const struct hs_region *hs_marker_region(const GArray *marked, size_t index)
{
	return &g_array_index(marked, struct hs_region, index);
}

/* Where a simulator takes the region's checkpoint. */
static inline const struct hs_boundary *hs_checkpoint_of(const struct hs_region *region)
{
	return region->has_warmup ? &region->warmup : &region->start;
}
