#include "unit.h"

#include "regions/programs/calibration.h"

#define REGIONS 60
#define MULTIPLIER 20.0

struct sample {
	struct hs_regions *regions;
	struct engine_totals work[REGIONS], totals;
};

/* Regions that miss more stand for more of the run than their equal multipliers say, by @skew. */
static void draw(struct sample *sample, u32 seed, double skew)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	*sample = (struct sample){ hs_regions_new(), {}, {} };
	for (u32 i = 0; i < REGIONS; i++) {
		struct engine_totals *work = &sample->work[i];
		struct hs_region region = { .id = i + 1,
					    .length = 1000,
					    .multiplier = MULTIPLIER,
					    .weight = 1.0 / REGIONS };
		double slowness = g_rand_double(random),
		       truth = MULTIPLIER * (1 + skew * (slowness - 0.5));

		work->instructions = g_rand_int_range(random, 3000000, 6000000);
		work->near_misses = 0.03 * slowness * work->instructions;
		sample->totals.instructions += truth * work->instructions;
		sample->totals.near_misses += truth * work->near_misses;
		for (int cache = 0; cache < ENGINE_CACHES; cache++) {
			work->misses[cache] =
				(cache ? work->misses[cache - 1] : work->near_misses) *
				g_rand_double_range(random, 0.3, 0.9);
			sample->totals.misses[cache] += truth * work->misses[cache];
		}
		g_array_append_val(sample->regions->regions, region);
	}
}

TEST(the_regions_come_to_reproduce_the_totals)
{
	for (u32 seed = 0; seed < 10; seed++) {
		struct sample sample;
		double instructions = 0, misses = 0, weights = 0;

		draw(&sample, seed, seed % 2 ? 1 : -1); /* so misses start some 17% off */
		hs_calibrate(sample.regions, sample.work, &sample.totals);
		for (u32 i = 0; i < REGIONS; i++) {
			const struct hs_region *region = hs_region_at(sample.regions, i);

			instructions += region->multiplier * sample.work[i].instructions;
			misses += region->multiplier * sample.work[i].misses[1];
			weights += region->weight;
		}
		assert_near(instructions / sample.totals.instructions, 1, 0.001);
		assert_near(misses / sample.totals.misses[1], 1, 0.01);
		assert_near(weights, 1, 1e-9);
		hs_regions_free(sample.regions);
	}
}

TEST(multipliers_that_are_right_stay)
{
	struct sample sample;

	draw(&sample, 1, 0);
	hs_calibrate(sample.regions, sample.work, &sample.totals);
	hs_for_each(const struct hs_region, region, sample.regions->regions)
		assert_near(region->multiplier, MULTIPLIER, 0.01);
	hs_regions_free(sample.regions);
}

TEST(a_region_of_few_instructions_does_not_take_over)
{
	struct sample sample;

	draw(&sample, 1, 0);
	sample.work[0] = (struct engine_totals){ 5000, 3000, { 3000, 3000, 3000, 3000, 3000 }, 0 };
	sample.totals.misses[ENGINE_CACHES - 1] *= 2;
	hs_calibrate(sample.regions, sample.work, &sample.totals);
	assert_true(hs_region_at(sample.regions, 0)->multiplier <= 4 * MULTIPLIER);
	hs_regions_free(sample.regions);
}

RUN_TESTS(cmocka_unit_test(the_regions_come_to_reproduce_the_totals),
	  cmocka_unit_test(multipliers_that_are_right_stay),
	  cmocka_unit_test(a_region_of_few_instructions_does_not_take_over))
