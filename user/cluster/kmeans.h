/*
 * Weighted k-means. The result depends on the points, k, the seed and the number of restarts,
 * and on nothing else: not on the thread count, nor on the CPU's vector unit.
 */
#pragma once

#include "cluster/vector_math.h"

struct hs_points {
	size_t count, dimensions;
	float *values; /* @count rows of @dimensions, all finite */
	double *weights; /* one per row, above 0; NULL weighs all rows as 1 */
};

/* All but @k may be left zero. */
struct hs_kmeans_options {
	u32 k;
	u64 seed;
	u32 restarts; /* the best of this many is kept; by default 6 */
	u32 threads; /* by default one per CPU */
	const struct hs_vector_math *math; /* by default the fastest */
};

struct hs_cluster {
	size_t representative; /* the member nearest to the centre */
	size_t members;
	double weight; /* of all members */
	double distortion; /* their weighted squared distances to the centre, summed */
};

struct hs_clustering {
	u32 k; /* below the k asked for if there are fewer distinct points; no cluster is empty */
	struct hs_cluster *clusters; /* in order of their representatives */
	float *centres; /* @k rows */
	u32 *labels; /* per point: its cluster */
	float *distances; /* per point: squared, to its centre */
	double distortion;
};

void hs_clustering_free(struct hs_clustering *clustering);
HS_DEFINE_AUTO(hs_clustering, hs_clustering_free)

static inline double hs_point_weight(const struct hs_points *points, size_t index)
{
	return points->weights ? points->weights[index] : 1;
}

static inline float *hs_point(const struct hs_points *points, size_t index)
{
	return points->values + index * points->dimensions;
}

/* Frees both arrays. */
void hs_points_release(struct hs_points *points);
