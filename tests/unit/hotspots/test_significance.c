/* How often simulated comparisons raise a false alarm, and how often they find a real change. */
#include "hotspots/significance.h"
#include "unit.h"

#define FUNCTIONS 200
#define TRIALS 200
#define SLOWED 1

/* The functions' samples fall as 1/n. Drift and noise are standard deviations, for each run. */
struct world {
	double samples; /* of the first function */
	double drift, noise;
	double slowdown; /* of one function */
	double after_period; /* Before's is 1 */
	u32 runs;
};

struct outcome {
	double false_alarms, finds;
};

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static u64 poisson(GRand *random, double mean)
{
	u64 count = 0;

	if (mean > 50)
		return llround(mean + sqrt(mean) * normal(random));
	while ((mean += log(1 - g_rand_double(random))) > 0)
		count++;
	return count;
}

static void add_run(GRand *random, const struct world *world, struct hs_change *changes,
		    enum hs_side side)
{
	double speed = exp(world->drift * normal(random)), period = side ? world->after_period : 1;

	for (int i = 0; i < FUNCTIONS; i++) {
		double cost = world->samples / (i + 1) * speed *
			      exp(world->noise * normal(random)) *
			      (side && i == SLOWED ? 1 + world->slowdown : 1);
		u64 samples = poisson(random, cost / period);

		changes[i].cost[side].samples += samples;
		changes[i].cost[side].mean += samples * period / world->runs;
		changes[i].cost[side].squares += pow(samples * period, 2);
	}
}

static struct outcome simulate(struct world world, double most_drift, double noise)
{
	struct hs_experiment experiment = {
		{ world.runs, world.runs }, { 1, world.after_period }, most_drift, noise
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct outcome outcome = {};

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(GPtrArray) list = g_ptr_array_new();
		struct hs_change changes[FUNCTIONS] = {};
		bool has_false_alarm = false;

		for (u32 run = 0; run < world.runs * HS_SIDES; run++)
			add_run(random, &world, changes, run % HS_SIDES);
		for (int i = 0; i < FUNCTIONS; i++)
			g_ptr_array_add(list, &changes[i]);
		hs_judge_changes(&experiment, list);
		for (int i = 0; i < FUNCTIONS; i++)
			has_false_alarm |=
				changes[i].is_significant && (i != SLOWED || !world.slowdown);
		outcome.false_alarms += (double)has_false_alarm / TRIALS;
		outcome.finds += (double)changes[SLOWED].is_significant / TRIALS;
	}
	return outcome;
}

TEST(sampling_alone_raises_few_alarms_at_any_rates)
{
	assert_near(simulate((struct world){ 4000, 0, 0, 0, 1, 1 }, 0, 0).false_alarms, 0, 0.07);
	assert_near(simulate((struct world){ 4000, 0, 0, 0, 10, 1 }, 0, 0).false_alarms, 0, 0.07);
	assert_near(simulate((struct world){ 100, 0, 0, 0, 0.1, 1 }, 0, 0).false_alarms, 0, 0.07);
}

TEST(drift_is_no_change_and_hides_none)
{
	struct world world = { 8000, 0.04, 0.01, 0.2, 1, 1 };
	struct outcome outcome = simulate(world, 0.35, 0.12);

	assert_near(outcome.false_alarms, 0, 0.07);
	assert_near(outcome.finds, 1, 0.1);
	world = (struct world){ 8000, 0.1, 0.02, 0, 1, 1 };
	assert_near(simulate(world, 0.35, 0.12).false_alarms, 0, 0.1);
	assert_near(simulate(world, 0, 0).false_alarms, 1, 0.5);
}

TEST(repeated_runs_measure_their_own_noise)
{
	assert_near(simulate((struct world){ 8000, 0.1, 0.2, 0, 1, 4 }, 0, 0.01).false_alarms, 0,
		    0.07);
	assert_near(simulate((struct world){ 80000, 0.002, 0.002, 0.05, 1, 8 }, 0, 0.01).finds, 1,
		    0.05);
}

/* Against the density, summed by the midpoint rule. */
TEST(student_tails_are_right)
{
	for (u32 degrees = 1; degrees < 12; degrees++) {
		double scale = exp(lgamma((degrees + 1) / 2.0) - lgamma(degrees / 2.0)) /
			       sqrt(degrees * M_PI);
		double inside = 0;

		for (int step = 1; step <= 5000; step++) {
			inside += 0.002 * scale *
				  pow(1 + pow((step - 0.5) / 1000, 2) / degrees,
				      -(degrees + 1.0) / 2);
			assert_near(hs_student_tails(-step / 1000.0, degrees), 1 - inside, 1e-6);
		}
	}
}

RUN_TESTS(cmocka_unit_test(sampling_alone_raises_few_alarms_at_any_rates),
	  cmocka_unit_test(drift_is_no_change_and_hides_none),
	  cmocka_unit_test(repeated_runs_measure_their_own_noise),
	  cmocka_unit_test(student_tails_are_right))
