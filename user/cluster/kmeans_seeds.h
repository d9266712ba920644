/*
 * Greedy k-means++ (Arthur and Vassilvitskii, 2007): first centres for each restart. Its first j
 * centres are also a seeding for j clusters, so a search over k seeds only once.
 */
#pragma once

#include "cluster/kmeans.h"

struct hs_kmeans_seeds {
	const struct hs_points *points;
	struct hs_kmeans_options options; /* with the defaults filled in */
	GArray **chosen; /* per restart: indices of up to k distinct points, as size_t */
};

/* Needs at least one point, one dimension and k >= 1. */
struct hs_kmeans_seeds *hs_kmeans_seeds_new(const struct hs_points *points,
					    const struct hs_kmeans_options *options);
void hs_kmeans_seeds_free(struct hs_kmeans_seeds *seeds);
HS_DEFINE_AUTO(hs_kmeans_seeds, hs_kmeans_seeds_free)

/* Clusters the points, for any @k up to that of the seeds. */
struct hs_clustering *hs_kmeans_from(const struct hs_kmeans_seeds *seeds, u32 k);
