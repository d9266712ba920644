#include "unit.h"

#include <math.h>

#include "cluster/kmeans_seeds.h"

#define auto_points __attribute__((cleanup(hs_points_release)))

/* Point i lies within @spread of corner i % @groups, in each dimension. */
static struct hs_points blobs(u32 seed, size_t count, size_t dimensions, u32 groups, double spread)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct hs_points points = { count, dimensions, g_new(float, count *dimensions),
				    g_new(double, count) };

	for (size_t i = 0; i < count; i++) {
		points.weights[i] = g_rand_double_range(random, 0.1, 10);
		for (size_t d = 0; d < dimensions; d++)
			hs_point(&points, i)[d] =
				(i % groups >> d % 16 & 1) + spread * g_rand_double(random);
	}
	return points;
}

static struct hs_clustering *kmeans(const struct hs_points *points,
				    const struct hs_kmeans_options *options)
{
	hs_auto(hs_kmeans_seeds) struct hs_kmeans_seeds *seeds =
		hs_kmeans_seeds_new(points, options);

	return hs_kmeans_from(seeds, options->k);
}

static double distance(const float *a, const float *b, size_t dimensions)
{
	double sum = 0;

	for (size_t d = 0; d < dimensions; d++)
		sum += (double)(a[d] - b[d]) * (a[d] - b[d]);
	return sum;
}

TEST(separate_groups_are_found)
{
	auto_points struct hs_points points = blobs(1, 700, 5, 7, 0.05);
	hs_auto(hs_clustering) struct hs_clustering *found =
		kmeans(&points, &(struct hs_kmeans_options){ .k = 7 });

	assert_int_equal(found->k, 7);
	for (size_t i = 0; i < points.count; i++)
		assert_int_equal(found->labels[i], found->labels[i % 7]);
	for (u32 c = 0; c < found->k; c++)
		assert_int_equal(found->clusters[c].members, 100);
}

TEST(weights_pull_the_centre_and_the_representative)
{
	float values[] = { 0, 1, 10 };
	double weights[] = { 1, 1, 98 };
	struct hs_points points = { 3, 1, values, weights };
	hs_auto(hs_clustering) struct hs_clustering *found =
		kmeans(&points, &(struct hs_kmeans_options){ .k = 1 });

	assert_near(found->centres[0], 9.81, 1e-5);
	assert_int_equal(found->clusters[0].representative, 2);
	assert_near(found->clusters[0].weight, 100, 0);
}

TEST(equal_points_make_one_cluster)
{
	float values[] = { 3, 3, 3, 7, 7 };
	struct hs_points points = { 5, 1, values, NULL };
	hs_auto(hs_clustering) struct hs_clustering *found =
		kmeans(&points, &(struct hs_kmeans_options){ .k = 50 });

	assert_int_equal(found->k, 2);
	assert_near(found->distortion, 0, 0);
}

static void assert_settled(const struct hs_points *points, const struct hs_clustering *found)
{
	size_t dimensions = points->dimensions;

	for (size_t i = 0; i < points->count; i++) {
		const struct hs_cluster *own = &found->clusters[found->labels[i]];

		assert_true(found->distances[own->representative] <= found->distances[i]);
		for (u32 c = 0; c < found->k; c++)
			assert_true(distance(hs_point(points, i), found->centres + c * dimensions,
					     dimensions) >= found->distances[i] - 1e-4);
	}
	for (u32 c = 0; c < found->k; c++) {
		assert_int_equal(found->labels[found->clusters[c].representative], c);
		assert_true(!c || found->clusters[c - 1].representative <
					  found->clusters[c].representative);
	}
}

TEST(random_problems_settle_alike_on_any_thread_count_and_vector_unit)
{
	for (u32 seed = 0; seed < 40; seed++) {
		auto_points struct hs_points points =
			blobs(seed, 1 + seed * 13, 1 + seed % 19, 1 + seed % 6, 1.5);
		struct hs_kmeans_options options = { .k = 1 + seed % 21,
						     .seed = seed,
						     .threads = 4 };
		hs_auto(hs_clustering) struct hs_clustering *fast = kmeans(&points, &options);

		options.threads = 1;
		options.math = &hs_scalar_math;
		hs_auto(hs_clustering) struct hs_clustering *plain = kmeans(&points, &options);

		assert_settled(&points, fast);
		assert_int_equal(fast->k, plain->k);
		assert_memory_equal(fast->labels, plain->labels, points.count * sizeof(u32));
		assert_memory_equal(fast->distances, plain->distances,
				    points.count * sizeof(float));
	}
}

RUN_TESTS(cmocka_unit_test(separate_groups_are_found),
	  cmocka_unit_test(weights_pull_the_centre_and_the_representative),
	  cmocka_unit_test(equal_points_make_one_cluster),
	  cmocka_unit_test(random_problems_settle_alike_on_any_thread_count_and_vector_unit))
