/* What the spread of the simulated regions' CPI says about the error of their weighted mean. */
#pragma once

#include "base/types.h"

/* What is believed before any result: a usual spread, held as firmly as that many regions would. */
#define HS_USUAL_SPREAD 0.5
#define HS_PRIOR_REGIONS 4

struct hs_weighted_cpi {
	double weight; /* its share of the run's instructions; all sum to 1 */
	double cpi; /* NaN if the region has no result */
};

struct hs_spread {
	double relative; /* the standard deviation over the mean; NaN from a single result */
	double results; /* how many of equal weight would say as much */
	double missing_variance; /* what the regions with no result add, over that of one region */
};

struct hs_spread hs_spread_of(const struct hs_weighted_cpi *regions, size_t count);

/* The bound that @prior_percent, which is for the selection alone, becomes with these results. */
double hs_spread_bound(const struct hs_spread *spread, double prior_percent);
