/* Regions of a run that is already cut into intervals, each with a block vector. */
#pragma once

#include "cluster/vector_math.h"
#include "regions/model/regions.h"

struct hs_projected_interval {
	float point[HS_PROJECTED];
	double length; /* in the run's unit; at least 1 once it is final */
};

/*
 * Scales a block vector to sum to 1, as SimPoint does, and projects it at random. One with no
 * work lands on a point of its own. Leaves the sum in @interval->length.
 */
void hs_project_interval(const u64 *blocks, const double *values, size_t count, double sum,
			 u64 seed, struct hs_projected_interval *interval);

/*
 * Clusters @intervals and fills the intervals and regions of @regions, whose unit is set.
 * Boundaries are of @kind, at the sums of the lengths, and @warmup is in the same unit.
 */
void hs_choose_interval_regions(struct hs_regions *regions, const GArray *intervals,
				const struct hs_selection *selection, enum hs_boundary_kind kind,
				u64 warmup);
