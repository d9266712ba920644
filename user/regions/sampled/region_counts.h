/* Gives each region the Top-down tree of all the intervals that it stands for. */
#pragma once

#include "aggregator/aggregator.h"
#include "regions/model/regions.h"

/* Zeroed is empty. */
struct hs_region_counts {
	GArray *events; /* the counts events of the process */
	GArray *ends_ns; /* of u64: when each interval ended; the last need not be told */
};

void hs_region_counts_release(struct hs_region_counts *counts);
#define hs_auto_region_counts __attribute__((cleanup(hs_region_counts_release)))

/* Takes an event of the process, by which time @closed_intervals intervals have ended. */
void hs_region_counts_add(struct hs_region_counts *counts, const struct hs_event *event,
			  size_t closed_intervals);

/* Sets top_down and bottleneck of those regions whose intervals were counted. */
void hs_region_counts_describe(const struct hs_region_counts *counts,
			       const struct hs_aggregator *aggregator, struct hs_regions *regions);

/*
 * For regions that a later, patched run found: gives each the tree of the phase of the unpatched
 * run in which its function ran most. @live made @recording, and has forgotten those phases.
 */
void hs_regions_describe_by_phases(const struct hs_aggregator *live, const char *recording,
				   struct hs_regions *regions);
