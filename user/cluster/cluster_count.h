/* How many clusters a run gets. */
#pragma once

#include "cluster/kmeans.h"

/*
 * SimPoint's rule: a binary search up to @options->k for the fewest clusters whose Bayesian
 * information criterion reaches 90% of the range of the scores seen.
 */
struct hs_clustering *hs_kmeans_by_score(const struct hs_points *points,
					 const struct hs_kmeans_options *options);
