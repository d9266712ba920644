#include "regions/programs/calibration.h"

#include "cluster/raking.h"

#define COUNTS (2 + ENGINE_CACHES)
#define INSTRUCTIONS_TOLERANCE 0.0005 /* these are relative */
#define MISSES_TOLERANCE 0.005
#define ERROR_LEFT 0.5 /* of the selection's, by the judge */
#define ENOUGH_REGIONS 80.0
#define NEGLIGIBLE_MISSES 3e-4 /* for each instruction */

static double count_of(const struct engine_totals *totals, int which)
{
	return which == 0   ? totals->instructions
	       : which == 1 ? totals->near_misses
			    : totals->misses[which - 2];
}

/* With few regions, meeting the misses would unbalance all that they do not tell of. */
static double plenty(u32 count)
{
	return MIN(count / ENOUGH_REGIONS, 1);
}

static void rake(double *multipliers, const struct engine_totals *work, u32 count,
		 const struct engine_totals *totals)
{
	g_autofree double *parts = g_new(double, COUNTS *count), *sizes = g_new(double, count);
	struct hs_known_total known[COUNTS];

	for (u32 which = 0; which < COUNTS; which++) {
		double total = count_of(totals, which);

		for (u32 i = 0; i < count; i++)
			parts[which * count + i] = count_of(&work[i], which);
		known[which] = (struct hs_known_total){
			&parts[which * count], total,
			which ? MISSES_TOLERANCE / plenty(count) *
					(total + NEGLIGIBLE_MISSES * totals->instructions)
			      : INSTRUCTIONS_TOLERANCE * total
		};
	}
	for (u32 i = 0; i < count; i++)
		sizes[i] = (double)work[i].instructions / totals->instructions;
	hs_rake(multipliers, sizes, count, known, COUNTS);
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
	regions->expected_error_percent *= 1 - share * plenty(count) * (1 - ERROR_LEFT);
}
