/* Adjusts the multipliers of a sample, so that its sums agree with totals that are known. */
#pragma once

#include "base/types.h"

struct hs_known_total {
	const double *parts; /* of each unit of the sample */
	double total;
	double tolerance; /* to miss it by this is as bad as to change each multiplier by half */
};

/*
 * Each of @count units has a size, as a share of the whole, or 0 to be left as it is. The first of
 * @totals is met best.
 */
void hs_rake(double *multipliers, const double *sizes, u32 count,
	     const struct hs_known_total *totals, u32 total_count);
