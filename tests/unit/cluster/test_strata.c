#include "unit.h"

#include <math.h>

#include "cluster/strata.h"

#define auto_points __attribute__((cleanup(hs_points_release)))

/* Half of the cases have only a few distinct points, far apart. */
static struct hs_points random_points(GRand *random, size_t count)
{
	struct hs_points points = { count, 3, g_new(float, 3 * count), g_new(double, count) };
	bool is_lumpy = g_rand_boolean(random);

	for (size_t i = 0; i < 3 * count; i++)
		points.values[i] =
			is_lumpy ? 1e6 * (g_rand_double(random) < 0.1) : g_rand_double(random);
	for (size_t i = 0; i < count; i++)
		points.weights[i] = g_rand_int_range(random, 1, 10);
	return points;
}

TEST(strata_hold_every_point_once)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u64 seed = 0; seed < 300; seed++) {
		auto_points struct hs_points points =
			random_points(random, g_rand_int_range(random, 1, 400));
		size_t most = g_rand_int_range(random, 1, 200), next = 0;
		g_autoptr(GArray) strata = hs_strata_of(&points, most, seed);
		double left = 0;

		assert_int_equal(strata->len, MIN(most, points.count));
		for (size_t i = 0; i < points.count; i++)
			left += points.weights[i];
		hs_for_each(const struct hs_stratum, stratum, strata) {
			assert_in_range(stratum->drawn, next, points.count - 1);
			assert_true(stratum->weight >= points.weights[stratum->drawn]);
			next = stratum->drawn + 1;
			left -= stratum->weight;
		}
		assert_near(left, 0, 1e-9);
	}
}

/* A hundred points drawn freely would miss them nine times in ten. */
TEST(a_few_outliers_get_a_stratum_of_their_own)
{
	auto_points struct hs_points points = { 10000, 2, g_new0(float, 20000), NULL };
	double weight = 0;

	for (size_t i = 0; i < points.count; i++) {
		hs_point(&points, i)[0] = i / 1e4;
		hs_point(&points, i)[1] = i % 1000 == 7;
	}
	g_autoptr(GArray) strata = hs_strata_of(&points, 100, 1);

	hs_for_each(const struct hs_stratum, stratum, strata)
		weight += stratum->weight * hs_point(&points, stratum->drawn)[1];
	assert_near(weight, 10, 1e-9);
}

RUN_TESTS(cmocka_unit_test(strata_hold_every_point_once),
	  cmocka_unit_test(a_few_outliers_get_a_stratum_of_their_own))
