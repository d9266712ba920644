/*
 * Calibration by raking (Deville and Särndal, 1992): each multiplier is scaled by the exponential
 * of a linear function of its unit's parts, which is the least change that meets the totals.
 * They are met only as far as that is cheap, so a total that no unit has much of moves little.
 */
#include "cluster/raking.h"

#include <math.h>

#define ROUNDS 300
#define LONGEST_STEP 0.5
#define MULTIPLIER_TOLERANCE 0.5
/* Else a region of few instructions and many misses could come to stand for most of the time. */
#define MOST_FACTOR 4.0

struct raker {
	double *multipliers, *exponents;
	const double *first, *sizes;
	u32 count;
};

/* Newton's step for one total, whose variable in the dual problem is *@dual. */
static void step(const struct raker *raker, const struct hs_known_total *known, double *dual)
{
	double softness = raker->count * pow(known->tolerance / MULTIPLIER_TOLERANCE, 2);
	double sum = 0, curvature = softness, steepest = 0;

	for (u32 i = 0; i < raker->count; i++) {
		if (!raker->sizes[i])
			continue;
		double part = raker->multipliers[i] * known->parts[i];
		double density = known->parts[i] / raker->sizes[i];

		sum += part;
		curvature += part * density;
		steepest = MAX(steepest, density);
	}
	if (!steepest)
		return;
	double change = (known->total - sum - softness * *dual) / curvature;

	change = CLAMP(change, -LONGEST_STEP / steepest, LONGEST_STEP / steepest);
	*dual += change;
	for (u32 i = 0; i < raker->count; i++) {
		if (!raker->sizes[i] || !known->parts[i])
			continue;
		double factor =
			exp(raker->exponents[i] += change * known->parts[i] / raker->sizes[i]);

		raker->multipliers[i] =
			raker->first[i] * CLAMP(factor, 1 / MOST_FACTOR, MOST_FACTOR);
	}
}

/* Coordinate ascent on the dual. */
void hs_rake(double *multipliers, const double *sizes, u32 count,
	     const struct hs_known_total *totals, u32 total_count)
{
	g_autofree double *duals = g_new0(double, total_count), *exponents = g_new0(double, count);
	g_autofree double *first = g_memdup2(multipliers, count * sizeof(*first));
	const struct raker raker = { multipliers, exponents, first, sizes, count };

	for (int round = 0; round < ROUNDS; round++)
		for (u32 i = total_count; i--;)
			step(&raker, &totals[i], &duals[i]);
}
