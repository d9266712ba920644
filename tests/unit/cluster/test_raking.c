#include "unit.h"

#include "cluster/raking.h"

#define UNITS 30
#define TOTALS 4

static double sum_of(const double *multipliers, const double *parts)
{
	double sum = 0;

	for (u32 i = 0; i < UNITS; i++)
		sum += multipliers[i] * parts[i];
	return sum;
}

TEST(totals_that_can_be_met_are_met_with_positive_multipliers)
{
	for (u32 seed = 0; seed < 20; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		double parts[TOTALS][UNITS], truth[UNITS], multipliers[UNITS], sizes[UNITS];
		struct hs_known_total totals[TOTALS];

		for (u32 i = 0; i < UNITS; i++) {
			truth[i] = g_rand_double_range(random, 5, 40);
			multipliers[i] = 20;
			sizes[i] = 1.0 / (20 * UNITS);
			for (u32 j = 0; j < TOTALS; j++)
				parts[j][i] = g_rand_double(random) * (j + 1) * 1000;
		}
		for (u32 j = 0; j < TOTALS; j++)
			totals[j] = (struct hs_known_total){ parts[j], sum_of(truth, parts[j]), 1 };
		hs_rake(multipliers, sizes, UNITS, totals, TOTALS);
		for (u32 j = 0; j < TOTALS; j++)
			assert_near(sum_of(multipliers, parts[j]) / totals[j].total, 1, 1e-4);
		for (u32 i = 0; i < UNITS; i++)
			assert_true(multipliers[i] > 0);
	}
}

TEST(a_total_that_no_unit_has_changes_nothing_and_one_without_a_size_stays)
{
	double multipliers[] = { 10, 10, 7 };
	const struct hs_known_total totals[] = { { (double[]){ 1, 1, 1 }, 30, 1e-4 },
						 { (double[]){ 0, 0, 5 }, 100, 1e-4 } };

	hs_rake(multipliers, (double[]){ 0.05, 0.05, 0 }, 3, totals, 2);
	assert_near(multipliers[0], 15, 1e-3);
	assert_near(multipliers[1], 15, 1e-3);
	assert_near(multipliers[2], 7, 1e-12);
}

RUN_TESTS(cmocka_unit_test(totals_that_can_be_met_are_met_with_positive_multipliers),
	  cmocka_unit_test(a_total_that_no_unit_has_changes_nothing_and_one_without_a_size_stays))
