/*
 * Lloyd's iteration with Hamerly's bounds (2010), which skip the points that cannot have changed
 * cluster. Threads take whole restarts, so no sum depends on how the work was shared.
 */
#include "cluster/kmeans_seeds.h"

#include <math.h>

#include "base/parallel.h"

#define MOST_ITERATIONS 100

struct problem {
	const struct hs_kmeans_seeds *seeds;
	u32 k;
	struct hs_clustering **results; /* one per restart */
};

struct attempt {
	const struct hs_vector_math *math;
	const struct hs_points *points;
	u32 k;
	float *centres, *tiled_centres;
	double *sums, *weights; /* per cluster: the weighted sum of its members, and their weight */
	size_t *members;
	u32 *labels;
	float *upper, *lower; /* per point: bounds on the distance to its centre and to any other */
	float *moved,
		*margin; /* per centre: its last step, and half the way to the nearest other */
	float *scratch;
};

static float *centre(const struct attempt *attempt, u32 cluster)
{
	return attempt->centres + cluster * attempt->points->dimensions;
}

/* The centre nearest to @point, with the distances to it and to the runner-up. */
static u32 nearest_centre(const struct attempt *attempt, const float *point, float *first,
			  float *second)
{
	float *distances = attempt->scratch, least = INFINITY, next = INFINITY;
	u32 nearest = 0;

	attempt->math->distances(point, attempt->tiled_centres, hs_whole_lanes(attempt->k),
				 attempt->points->dimensions, distances);
	for (u32 c = 0; c < attempt->k; c++) {
		float distance = distances[c], beaten = MAX(distance, least);

		nearest = distance < least ? c : nearest;
		next = MIN(next, beaten);
		least = MIN(least, distance);
	}
	*first = sqrtf(least);
	*second = sqrtf(next);
	return nearest;
}

/* Point @index joins (@sign 1) or leaves (-1) the cluster of its label. */
static void count_member(struct attempt *attempt, size_t index, int sign)
{
	const struct hs_points *points = attempt->points;
	const float *point = hs_point(points, index);
	u32 cluster = attempt->labels[index];
	double weight = sign * hs_point_weight(points, index);

	attempt->members[cluster] += sign;
	attempt->weights[cluster] += weight;
	for (size_t d = 0; d < points->dimensions; d++)
		attempt->sums[cluster * points->dimensions + d] += weight * point[d];
}

static void move_centres(struct attempt *attempt)
{
	size_t dimensions = attempt->points->dimensions;

	for (u32 c = 0; c < attempt->k; c++) {
		float *position = centre(attempt, c), step = 0;

		for (size_t d = 0; attempt->members[c] && attempt->weights[c] > 0 && d < dimensions;
		     d++) {
			float mean = attempt->sums[c * dimensions + d] / attempt->weights[c];

			step += (mean - position[d]) * (mean - position[d]);
			position[d] = mean;
		}
		attempt->moved[c] = sqrtf(step);
	}
	hs_tile(attempt->centres, attempt->k, dimensions, attempt->tiled_centres);
	for (u32 c = 0; c < attempt->k; c++) {
		float to_itself, to_other;

		nearest_centre(attempt, centre(attempt, c), &to_itself, &to_other);
		attempt->margin[c] = to_other / 2;
	}
}

/* Returns whether any point changed cluster. */
static bool reassign(struct attempt *attempt)
{
	float longest_step = 0;
	bool changed = false;

	for (u32 c = 0; c < attempt->k; c++)
		longest_step = MAX(longest_step, attempt->moved[c]);
	for (size_t i = 0; i < attempt->points->count; i++) {
		u32 label = attempt->labels[i];

		attempt->upper[i] += attempt->moved[label];
		attempt->lower[i] -= longest_step;
		if (attempt->upper[i] <= MAX(attempt->lower[i], attempt->margin[label]))
			continue;
		u32 nearest = nearest_centre(attempt, hs_point(attempt->points, i),
					     &attempt->upper[i], &attempt->lower[i]);

		if (nearest == label)
			continue;
		count_member(attempt, i, -1);
		attempt->labels[i] = nearest;
		count_member(attempt, i, 1);
		changed = true;
	}
	return changed;
}

static void iterate(struct attempt *attempt)
{
	const struct hs_points *points = attempt->points;

	hs_tile(attempt->centres, attempt->k, points->dimensions, attempt->tiled_centres);
	for (size_t i = 0; i < points->count; i++) {
		attempt->labels[i] = nearest_centre(attempt, hs_point(points, i),
						    &attempt->upper[i], &attempt->lower[i]);
		count_member(attempt, i, 1);
	}
	move_centres(attempt);
	for (int round = 1; round < MOST_ITERATIONS && reassign(attempt); round++)
		move_centres(attempt);
}

static float squared_distance(const float *a, const float *b, size_t dimensions)
{
	float sum = 0;

	for (size_t d = 0; d < dimensions; d++)
		sum += (a[d] - b[d]) * (a[d] - b[d]);
	return sum;
}

/* Fills @result's distances and distortion, and returns the clusters as @attempt numbers them. */
static struct hs_cluster *measure(const struct attempt *attempt, struct hs_clustering *result)
{
	const struct hs_points *points = attempt->points;
	struct hs_cluster *clusters = g_new0(struct hs_cluster, attempt->k);

	for (size_t i = 0; i < points->count; i++) {
		struct hs_cluster *cluster = &clusters[attempt->labels[i]];
		double weight = hs_point_weight(points, i);
		float distance =
			squared_distance(hs_point(points, i), centre(attempt, attempt->labels[i]),
					 points->dimensions);

		if (!cluster->members++ || distance < result->distances[cluster->representative])
			cluster->representative = i;
		result->distances[i] = distance;
		cluster->weight += weight;
		cluster->distortion += weight * distance;
		result->distortion += weight * distance;
	}
	return clusters;
}

static struct hs_clustering *conclude(const struct attempt *attempt)
{
	size_t count = attempt->points->count, dimensions = attempt->points->dimensions;
	struct hs_clustering *result = g_new0(struct hs_clustering, 1);
	g_autofree u32 *renumbered = g_new0(u32, attempt->k);

	result->clusters = g_new(struct hs_cluster, attempt->k);
	result->centres = g_new(float, attempt->k *dimensions);
	result->labels = g_new(u32, count);
	result->distances = g_new0(float, count);
	g_autofree struct hs_cluster *clusters = measure(attempt, result);

	for (size_t i = 0; i < count; i++) {
		u32 old = attempt->labels[i];

		if (clusters[old].representative != i)
			continue;
		memcpy(result->centres + result->k * dimensions, centre(attempt, old),
		       dimensions * sizeof(float));
		result->clusters[result->k] = clusters[old];
		renumbered[old] = result->k++;
	}
	for (size_t i = 0; i < count; i++)
		result->labels[i] = renumbered[attempt->labels[i]];
	return result;
}

static void run_restart(size_t restart, void *context)
{
	const struct problem *problem = context;
	const struct hs_points *points = problem->seeds->points;
	const GArray *chosen = problem->seeds->chosen[restart];
	size_t count = points->count, dimensions = points->dimensions;
	size_t room = hs_whole_lanes(problem->k);
	g_autofree float *centres = g_new0(float, 2 * room * dimensions);
	g_autofree float *per_centre = g_new0(float, 3 * room);
	g_autofree float *bounds = g_new0(float, 2 * count);
	g_autofree double *sums = g_new0(double, room *dimensions);
	g_autofree double *weights = g_new0(double, room);
	g_autofree size_t *members = g_new0(size_t, room);
	g_autofree u32 *labels = g_new0(u32, count);
	struct attempt attempt = {
		.math = problem->seeds->options.math,
		.points = points,
		.k = MIN(problem->k, chosen->len),
		.centres = centres,
		.tiled_centres = centres + room * dimensions,
		.sums = sums,
		.weights = weights,
		.members = members,
		.labels = labels,
		.upper = bounds,
		.lower = bounds + count,
		.moved = per_centre,
		.margin = per_centre + room,
		.scratch = per_centre + 2 * room,
	};

	for (u32 c = 0; c < attempt.k; c++)
		memcpy(centre(&attempt, c), hs_point(points, g_array_index(chosen, size_t, c)),
		       dimensions * sizeof(float));
	iterate(&attempt);
	problem->results[restart] = conclude(&attempt);
}

struct hs_clustering *hs_kmeans_from(const struct hs_kmeans_seeds *seeds, u32 k)
{
	u32 restarts = k == 1 ? 1 : seeds->options.restarts, best = 0;
	g_autofree struct hs_clustering **results = g_new0(struct hs_clustering *, restarts);

	hs_parallel_for(restarts, seeds->options.threads, run_restart,
			&(struct problem){ seeds, MIN(k, seeds->options.k), results });
	for (u32 i = 1; i < restarts; i++)
		if (results[i]->distortion < results[best]->distortion)
			best = i;
	for (u32 i = 0; i < restarts; i++)
		if (i != best)
			hs_clustering_free(results[i]);
	return results[best];
}

void hs_clustering_free(struct hs_clustering *clustering)
{
	if (!clustering)
		return;
	g_free(clustering->clusters);
	g_free(clustering->centres);
	g_free(clustering->labels);
	g_free(clustering->distances);
	g_free(clustering);
}

void hs_points_release(struct hs_points *points)
{
	g_free(points->values);
	g_free(points->weights);
	*points = (struct hs_points){};
}
