/* Describes each interval of a counted run by the code that it ran, for quadrature. */
#pragma once

#include "cluster/quadrature.h"
#include "regions/counted/counted_run.h"

struct hs_counted_features {
	struct hs_points places;
	struct hs_quadrature_point *points; /* their appeal is left 0 */
	double usual_ns; /* a size or a cost of 1 */
	double ns_per_hit[HS_MAX_COUNTERS]; /* 0 for those that say nothing about the whole run */
};

struct hs_counted_features *hs_counted_features_new(const struct hs_counted_run *run);
void hs_counted_features_free(struct hs_counted_features *features);
HS_DEFINE_AUTO(hs_counted_features, hs_counted_features_free)

/* The busiest counter of the function that takes most of the interval, or HS_NO_MARKER. */
u32 hs_hottest_function(const struct hs_counted_run *run,
			const struct hs_counted_features *features,
			const struct hs_counted_interval *interval);
