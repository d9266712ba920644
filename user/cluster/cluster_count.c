#include "cluster/cluster_count.h"

#include <float.h>
#include <math.h>

#include "cluster/kmeans_seeds.h"

#define SCORE_THRESHOLD 0.9
#define MOST_TRIALS 40 /* more than a binary search over 32 bits takes */

struct search {
	const struct hs_kmeans_seeds *seeds;
	struct hs_clustering *results[MOST_TRIALS];
	double scores[MOST_TRIALS], lowest, highest;
	size_t trials;
};

static double total_weight(const struct hs_points *points)
{
	double sum = 0;

	for (size_t i = 0; i < points->count; i++)
		sum += hs_point_weight(points, i);
	return sum;
}

/* For spherical Gaussians of one variance (Pelleg and Moore, 2000), as SimPoint 3.2 weighs it. */
static double information_criterion(const struct hs_points *points,
				    const struct hs_clustering *clustering)
{
	double count = points->count, dimensions = points->dimensions;
	double weight = total_weight(points);
	/* Below the precision of the coordinates a perfect fit would score infinity. */
	double variance =
		MAX(clustering->distortion / weight / dimensions, FLT_EPSILON * FLT_EPSILON);
	double likelihood = -dimensions / 2 * (log(2 * M_PI * variance) + 1);

	for (u32 c = 0; c < clustering->k; c++) {
		double share = clustering->clusters[c].weight / weight;

		likelihood += share * log(share);
	}
	return count * likelihood - clustering->k * (dimensions + 1) / 2 * log(count);
}

static bool is_good_enough(const struct search *search, size_t trial)
{
	return search->scores[trial] - search->lowest >=
	       SCORE_THRESHOLD * (search->highest - search->lowest);
}

static size_t try_k(struct search *search, u32 k)
{
	size_t trial = search->trials++;

	search->results[trial] = hs_kmeans_from(search->seeds, k);
	search->scores[trial] =
		information_criterion(search->seeds->points, search->results[trial]);
	search->lowest = MIN(search->lowest, search->scores[trial]);
	search->highest = MAX(search->highest, search->scores[trial]);
	return trial;
}

struct hs_clustering *hs_kmeans_by_score(const struct hs_points *points,
					 const struct hs_kmeans_options *options)
{
	hs_auto(hs_kmeans_seeds) struct hs_kmeans_seeds *seeds =
		hs_kmeans_seeds_new(points, options);
	struct search search = { seeds, .lowest = INFINITY, .highest = -INFINITY };
	size_t one = try_k(&search, 1), best = try_k(&search, options->k);

	for (u32 low = 1, high = search.results[best]->k; high - low > 1;) {
		u32 middle = (low + high) / 2;

		if (is_good_enough(&search, try_k(&search, middle)) || is_good_enough(&search, one))
			high = middle;
		else
			low = middle;
	}
	for (size_t i = 0; i < search.trials; i++)
		if (is_good_enough(&search, i) && (!is_good_enough(&search, best) ||
						   search.results[i]->k < search.results[best]->k))
			best = i;
	for (size_t i = 0; i < search.trials; i++)
		if (i != best)
			hs_clustering_free(search.results[i]);
	return search.results[best];
}
