/*
 * Calibration by raking (Deville and Särndal, 1992): each multiplier is scaled by the exponential
 * of a linear function of its region's counts, which is the least change that meets the totals.
 * They are met only as far as that is cheap, so a total that no region has much of moves little.
 */
#include "regions/programs/calibration.h"

#include <math.h>

#define COUNTS (2 + ENGINE_CACHES)
#define ROUNDS 300
#define LONGEST_STEP 0.5
#define INSTRUCTIONS_TOLERANCE 0.0005 /* these are relative */
#define MISSES_TOLERANCE 0.005
#define NEGLIGIBLE_MISSES 3e-4 /* for each instruction */
#define MULTIPLIER_TOLERANCE 0.5
/* Else a region of few instructions and many misses could come to stand for most of the time. */
#define MOST_FACTOR 4.0

static double count_of(const struct engine_totals *totals, int which)
{
	return which == 0   ? totals->instructions
	       : which == 1 ? totals->near_misses
			    : totals->misses[which - 2];
}

/* Coordinate ascent on the dual: each step is Newton's for one total. */
static void rake(double *multipliers, const struct engine_totals *work, u32 count,
		 const struct engine_totals *totals)
{
	double duals[COUNTS] = {};
	g_autofree double *first = g_memdup2(multipliers, count * sizeof(*first));
	g_autofree double *exponents = g_new0(double, count);

	for (int step = 0; step < ROUNDS * COUNTS; step++) {
		int which = COUNTS - 1 - step % COUNTS;
		double total = count_of(totals, which);
		double scale = which ? total + NEGLIGIBLE_MISSES * totals->instructions : total;
		double tolerance = which ? MISSES_TOLERANCE : INSTRUCTIONS_TOLERANCE;
		double softness = count * pow(tolerance / MULTIPLIER_TOLERANCE, 2);
		double sum = 0, curvature = softness, steepest = 0;

		for (u32 i = 0; i < count; i++) {
			if (!work[i].instructions)
				continue;
			double part = multipliers[i] * count_of(&work[i], which) / scale;
			double density = count_of(&work[i], which) / scale * totals->instructions /
					 work[i].instructions;

			sum += part;
			curvature += part * density;
			steepest = MAX(steepest, density);
		}
		double change = (total / scale - sum - softness * duals[which]) / curvature;

		change = CLAMP(change, -LONGEST_STEP / steepest, LONGEST_STEP / steepest);
		duals[which] += change;
		for (u32 i = 0; i < count; i++) {
			if (!work[i].instructions)
				continue;
			exponents[i] += change * count_of(&work[i], which) / scale *
					totals->instructions / work[i].instructions;
			multipliers[i] =
				first[i] * CLAMP(exp(exponents[i]), 1 / MOST_FACTOR, MOST_FACTOR);
		}
	}
}

void hs_calibrate(struct hs_regions *regions, const struct engine_totals *work,
		  const struct engine_totals *totals)
{
	u32 count = regions->regions->len;
	g_autofree double *multipliers = g_new(double, count);
	struct engine_totals covered = *totals;
	double share = 0, weights = 0;

	for (u32 i = 0; i < count; i++) {
		multipliers[i] = hs_region_at(regions, i)->multiplier;
		share += work[i].instructions ? hs_region_at(regions, i)->weight : 0;
	}
	/* Regions without a program keep their part of the run. */
	covered.instructions *= share;
	covered.near_misses *= share;
	for (int i = 0; i < ENGINE_CACHES; i++)
		covered.misses[i] *= share;
	rake(multipliers, work, count, &covered);
	for (u32 i = 0; i < count; i++) {
		struct hs_region *region = hs_region_at(regions, i);

		region->multiplier = multipliers[i];
		weights += region->weight = region->multiplier * region->length;
	}
	for (u32 i = 0; i < count; i++)
		hs_region_at(regions, i)->weight /= weights;
}
