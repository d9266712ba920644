#include "cluster/kmeans_seeds.h"

#include <math.h>

#include "base/parallel.h"

#define DEFAULT_RESTARTS 6

struct seeding {
	struct hs_kmeans_seeds *seeds;
	const float *tiled_points;
};

/* Lowers @nearest into @lowered as if point @candidate were a centre; returns the distortion. */
static double try_centre(const struct seeding *seeding, size_t candidate, const float *nearest,
			 float *lowered)
{
	const struct hs_points *points = seeding->seeds->points;
	double distortion = 0;

	seeding->seeds->options.math->distances(hs_point(points, candidate), seeding->tiled_points,
						hs_whole_lanes(points->count), points->dimensions,
						lowered);
	for (size_t i = 0; i < points->count; i++) {
		lowered[i] = MIN(lowered[i], nearest[i]);
		distortion += hs_point_weight(points, i) * lowered[i];
	}
	return distortion;
}

/* An index drawn in proportion to the steps of @cumulative, whose last value is above 0. */
static size_t draw(GRand *random, const double *cumulative, size_t count)
{
	double target = g_rand_double(random) * cumulative[count - 1];

	return hs_bisect(i, 0, count - 1, cumulative[i] > target);
}

static void swap_rows(float **a, float **b)
{
	float *old = *a;

	*a = *b;
	*b = old;
}

/* Chooses centres until there are k, or until every point is one. */
static void seed_restart(size_t restart, void *context)
{
	const struct seeding *seeding = context;
	const struct hs_kmeans_options *options = &seeding->seeds->options;
	const struct hs_points *points = seeding->seeds->points;
	size_t count = points->count, room = hs_whole_lanes(count);
	u32 seed[] = { options->seed, options->seed >> 32, restart }, trials = 2 + log(options->k);
	g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
	g_autofree float *rows = g_new(float, 3 * room);
	g_autofree double *cumulative = g_new0(double, count);
	float *nearest = rows, *trial = rows + room, *best = rows + 2 * room;
	GArray *chosen = seeding->seeds->chosen[restart] =
		g_array_new(FALSE, FALSE, sizeof(size_t));

	for (size_t i = 0; i < count; i++)
		nearest[i] = INFINITY;
	while (chosen->len < options->k) {
		double sum = 0, least = INFINITY;
		size_t winner = 0;

		for (size_t i = 0; i < count; i++)
			cumulative[i] = sum +=
				hs_point_weight(points, i) * (chosen->len ? nearest[i] : 1);
		if (!(sum > 0))
			break;
		for (u32 t = 0; t < (chosen->len ? trials : 1); t++) {
			size_t candidate = draw(random, cumulative, count);
			double distortion = try_centre(seeding, candidate, nearest, trial);

			if (t && distortion >= least)
				continue;
			least = distortion;
			winner = candidate;
			swap_rows(&best, &trial);
		}
		g_array_append_val(chosen, winner);
		swap_rows(&nearest, &best);
	}
}

struct hs_kmeans_seeds *hs_kmeans_seeds_new(const struct hs_points *points,
					    const struct hs_kmeans_options *options)
{
	struct hs_kmeans_seeds *seeds = g_new(struct hs_kmeans_seeds, 1);
	g_autofree float *tiled = g_new0(float, hs_whole_lanes(points->count) * points->dimensions);

	g_assert(points->count && points->dimensions && options->k);
	seeds->points = points;
	seeds->options = *options;
	seeds->options.k = MIN(options->k, points->count);
	seeds->options.restarts = options->restarts ?: DEFAULT_RESTARTS;
	seeds->options.math = options->math ?: hs_vector_math_best();
	seeds->chosen = g_new0(GArray *, seeds->options.restarts);
	hs_tile(points->values, points->count, points->dimensions, tiled);
	hs_parallel_for(seeds->options.restarts, options->threads, seed_restart,
			&(struct seeding){ seeds, tiled });
	return seeds;
}

void hs_kmeans_seeds_free(struct hs_kmeans_seeds *seeds)
{
	if (!seeds)
		return;
	for (u32 i = 0; i < seeds->options.restarts; i++)
		g_array_unref(seeds->chosen[i]);
	g_free(seeds->chosen);
	g_free(seeds);
}
