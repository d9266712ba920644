#include "unit.h"

#include "cluster/kmeans_seeds.h"
#include "regions/sampled/interval_regions.h"
#include "regions/sampled/interval_warmup.h"

#define BLOCKS 12
#define INTERVALS 400
#define LENGTH 1e7

struct run {
	GArray *intervals, *cpis;
	struct hs_selection selection;
};

static struct run new_run(struct hs_selection selection)
{
	return (struct run){ g_array_new(false, true, hs_interval_features_size(&selection)),
			     g_array_new(false, false, sizeof(double)), selection };
}

static void release_run(struct run *run)
{
	g_array_unref(run->intervals);
	g_array_unref(run->cpis);
}

#define auto_run __attribute__((cleanup(release_run)))

/* Each block has its own CPI, and the last is by far the slowest. */
static void add_interval(struct run *run, const double work[BLOCKS], double length)
{
	struct hs_interval_features features = { .length = length };
	u64 keys[BLOCKS];
	struct hs_work_vector vector = { BLOCKS, keys, work, 0 };
	double cpi = 0;

	for (int i = 0; i < BLOCKS; i++) {
		keys[i] = i;
		vector.sum += work[i];
		cpi += work[i] * (i == BLOCKS - 1 ? 6 : 0.3 + 0.1 * i);
	}
	cpi /= vector.sum;
	hs_interval_features_add(&features, &vector, 1, false, &run->selection);
	g_array_append_val(run->intervals, features);
	g_array_append_val(run->cpis, cpi);
}

/* Four phases of three blocks each. Other code intrudes, mostly little and sometimes much. */
static struct run skewed_run(struct hs_selection selection, size_t count, bool lengths_vary)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(selection.seed);
	struct run run = new_run(selection);

	for (size_t at = 0; at < count; at++) {
		double work[BLOCKS];

		for (size_t i = 0; i < BLOCKS; i++)
			work[i] = (i / 3 == 4 * at / count) + pow(g_rand_double(random), 8);
		add_interval(&run, work,
			     lengths_vary ? g_rand_int_range(random, 1, 2 * LENGTH) : LENGTH);
	}
	return run;
}

static struct hs_regions *regions_of(const struct run *run)
{
	struct hs_regions *regions = hs_regions_new();

	regions->unit = HS_UNIT_INSTRUCTIONS;
	regions->provenance.evidence = "vectors";
	hs_choose_interval_regions(regions, run->intervals, &run->selection, HS_AT_INSTRUCTIONS);
	hs_place_warmups(regions, &run->selection);
	return regions;
}

static double error_percent(const struct run *run, const struct hs_regions *regions)
{
	double truth = 0, estimate = 0;

	hs_for_each(const double, cpi, run->cpis)
		truth += *cpi / run->cpis->len;
	hs_for_each(const struct hs_region, region, regions->regions)
		estimate += region->weight * g_array_index(run->cpis, double, region->interval);
	return 100 * fabs(estimate / truth - 1);
}

static double kmeans_error_percent(u32 k, u64 seed)
{
	auto_run struct run run =
		skewed_run((struct hs_selection){ .max_k = k, .seed = seed }, INTERVALS, false);
	float values[INTERVALS * HS_PROJECTED];
	struct hs_points points = { INTERVALS, HS_PROJECTED, values, NULL };
	struct hs_kmeans_options options = { .k = k, .seed = seed, .threads = 1 };
	double truth = 0, estimate = 0;

	for (size_t i = 0; i < INTERVALS; i++) {
		memcpy(hs_point(&points, i), hs_interval_features_at(run.intervals, i)->point,
		       sizeof(float[HS_PROJECTED]));
		truth += g_array_index(run.cpis, double, i);
	}
	hs_auto(hs_kmeans_seeds) struct hs_kmeans_seeds *seeds =
		hs_kmeans_seeds_new(&points, &options);
	hs_auto(hs_clustering) struct hs_clustering *clustering = hs_kmeans_from(seeds, k);

	for (const struct hs_cluster *at = clustering->clusters; at < clustering->clusters + k;
	     at++)
		estimate += at->weight * g_array_index(run.cpis, double, at->representative);
	return 100 * fabs(estimate / truth - 1);
}

TEST(quadrature_errs_far_less_than_kmeans_with_as_many_regions)
{
	double ours = 0, kmeans = 0;

	for (u64 seed = 1; seed <= 10; seed++) {
		auto_run struct run run =
			skewed_run((struct hs_selection){ 5, 80, .seed = seed }, INTERVALS, false);
		hs_auto(hs_regions) struct hs_regions *regions = regions_of(&run);

		ours += error_percent(&run, regions);
		kmeans += kmeans_error_percent(regions->regions->len, seed);
	}
	if (!(ours < kmeans / 2))
		fail_msg("the mean errors are %g%% and %g%%", ours / 10, kmeans / 10);
}

TEST(phases_that_lie_apart_get_their_exact_weights)
{
	for (u64 seed = 1; seed <= 10; seed++) {
		auto_run struct run run = new_run((struct hs_selection){ 5, 80, .seed = seed });

		for (int at = 0; at < 200; at++)
			add_interval(&run,
				     (double[BLOCKS]){ at < 130, at >= 130 && at < 194,
						       [BLOCKS - 1] = at >= 194 },
				     LENGTH);
		hs_auto(hs_regions) struct hs_regions *regions = regions_of(&run);

		assert_near(error_percent(&run, regions), 0, 1e-9);
	}
}

static void check_regions(const struct hs_regions *regions, double budget_percent)
{
	double weights = 0, covered = 0;
	u64 next = 0;

	hs_for_each(const struct hs_region, region, regions->regions) {
		assert_true(region->multiplier > 0 && region->start.count >= next);
		assert_int_equal(hs_region_interval_at(regions, region->interval)->cluster,
				 region->id - 1);
		assert_int_equal(region->warmup.count + region->warmup_length, region->start.count);
		next = region->end.count;
		weights += region->weight;
		covered += region->multiplier * region->length;
	}
	assert_near(weights, 1, 1e-9);
	assert_near(covered / hs_regions_run_length(regions), 1, 1e-9);
	assert_true(regions->regions->len == 1 ||
		    hs_regions_simulated_percent(regions) <= budget_percent + 1e-6);
	assert_true(regions->error_bound_percent >= regions->cold_start_percent);
}

/* The last case has more intervals than quadrature takes. */
TEST(regions_keep_to_the_budget_and_stand_for_the_whole_run)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u64 seed = 1; seed <= 60; seed++) {
		struct hs_selection selection = { g_rand_double_range(random, 0.1, 100), 80,
						  .seed = seed };
		size_t count = seed == 60 ? 5000 : seed * seed / 25 + 1;
		auto_run struct run run = skewed_run(selection, count, seed % 2);
		hs_auto(hs_regions) struct hs_regions *regions = regions_of(&run);

		check_regions(regions, selection.budget_percent);
		if (seed == 60)
			assert_near(error_percent(&run, regions), 0, 1);
	}
}

RUN_TESTS(cmocka_unit_test(quadrature_errs_far_less_than_kmeans_with_as_many_regions),
	  cmocka_unit_test(phases_that_lie_apart_get_their_exact_weights),
	  cmocka_unit_test(regions_keep_to_the_budget_and_stand_for_the_whole_run))
