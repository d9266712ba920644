/* Which intervals become regions, and how much each stands for. */
#pragma once

#include "regions/sampled/interval_features.h"

struct hs_interval_choice {
	u32 count;
	size_t *chosen; /* rising */
	double *stands_for; /* per chosen interval: a length; they sum to the run's */
	u32 *labels; /* per interval: which of the chosen it goes with */
	float *distances; /* to that one, or to its cluster's centre; squared */
};

/* By quadrature; or with --max-k, by k-means and SimPoint's rule. */
struct hs_interval_choice hs_interval_choice_make(const GArray *intervals, bool is_sampled,
						  const struct hs_selection *selection);
void hs_interval_choice_release(struct hs_interval_choice *choice);
