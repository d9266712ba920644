#include "unit.h"

#include "simulators/estimate/spread.h"

#define TRIALS 6000
#define MOST_REGIONS 60
#define STUDENT_OF_PRIOR 2.132 /* from a table: 95% with four degrees of freedom */

_Static_assert(HS_PRIOR_REGIONS == 4, "STUDENT_OF_PRIOR");

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static double spread_from_prior(GRand *random)
{
	double squares = 0;

	for (int i = 0; i < HS_PRIOR_REGIONS; i++)
		squares += pow(normal(random), 2);
	return HS_USUAL_SPREAD * sqrt(HS_PRIOR_REGIONS / squares);
}

struct trial {
	double spread, error, prior, bound; /* the last three in percent */
};

/* CPI is log-normal, as it is skewed in real programs. The first region always has a result. */
static struct trial run_trial(GRand *random, double missing_chance)
{
	struct hs_weighted_cpi regions[MOST_REGIONS];
	size_t count = g_rand_int_range(random, 5, MOST_REGIONS);
	double spread = spread_from_prior(random), shape = sqrt(log(1 + spread * spread));
	double error_per_spread = g_rand_double_range(random, 0.01, 0.1);
	double all = 0, known = 0, mean = 0, known_mean = 0;

	for (size_t i = 0; i < count; i++) {
		regions[i] = (struct hs_weighted_cpi){ g_rand_double_range(random, 0.2, 2),
						       exp(shape * normal(random)) };
		all += regions[i].weight;
	}
	for (size_t i = 0; i < count; i++) {
		regions[i].weight /= all;
		mean += regions[i].weight * regions[i].cpi;
		if (i && g_rand_double(random) < missing_chance) {
			regions[i].cpi = NAN;
			continue;
		}
		known += regions[i].weight;
		known_mean += regions[i].weight * regions[i].cpi;
	}
	struct hs_spread seen = hs_spread_of(regions, count);
	double prior = 100 * STUDENT_OF_PRIOR * HS_USUAL_SPREAD * error_per_spread;
	double deviation = error_per_spread * hypot(spread, spread_from_prior(random)) / sqrt(2);
	double error = deviation * normal(random) + known_mean / known / mean - 1;

	return (struct trial){ spread, 100 * fabs(error), prior, hs_spread_bound(&seen, prior) };
}

TEST(nine_errors_in_ten_are_within_the_bound_with_or_without_missing_regions)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int tenths = 0; tenths <= 6; tenths += 3) {
		double within = 0;

		for (int i = 0; i < TRIALS; i++) {
			struct trial trial = run_trial(random, tenths / 10.0);

			within += trial.error <= trial.bound;
		}
		assert_near(within / TRIALS, 0.9, 0.02);
	}
}

TEST(results_narrow_the_bound_of_a_steady_program_and_widen_that_of_a_varied_one)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	double steady = 0, narrowing = 0, varied = 0, within_prior = 0, within = 0;

	for (int i = 0; i < 4 * TRIALS; i++) {
		struct trial trial = run_trial(random, 0);

		if (trial.spread < HS_USUAL_SPREAD * 0.75) {
			steady++;
			narrowing += trial.bound / trial.prior;
		} else if (trial.spread > HS_USUAL_SPREAD * 2) {
			varied++;
			within_prior += trial.error <= trial.prior;
			within += trial.error <= trial.bound;
		}
	}
	assert_true(narrowing / steady < 0.87);
	assert_true(within_prior / varied < 0.72);
	assert_true((within - within_prior) / varied > 0.1);
}

TEST(one_result_shows_no_spread_and_leaves_the_bound)
{
	struct hs_spread spread = hs_spread_of(&(struct hs_weighted_cpi){ 1, 2.5 }, 1);

	assert_true(isnan(spread.relative));
	assert_near(hs_spread_bound(&spread, 3), 3, 1e-9);
	assert_true(isnan(hs_spread_bound(&spread, NAN)));
	spread = hs_spread_of((struct hs_weighted_cpi[]){ { 0.5, 1 }, { 0.5, 3 } }, 2);
	assert_near(spread.relative, sqrt(2) / 2, 1e-9);
}

RUN_TESTS(cmocka_unit_test(nine_errors_in_ten_are_within_the_bound_with_or_without_missing_regions),
	  cmocka_unit_test(
		  results_narrow_the_bound_of_a_steady_program_and_widen_that_of_a_varied_one),
	  cmocka_unit_test(one_result_shows_no_spread_and_leaves_the_bound))
