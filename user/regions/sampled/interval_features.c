#include "regions/sampled/interval_features.h"

#include <math.h>

#include "base/u64map.h"

#define NO_WORK_BLOCK UINT64_MAX
#define DIRECTION_RANGE 128 /* dividing by it gives coordinates of -1 to 1, like SimPoint's */
#define COORDINATE_VARIANCE (1.0 / 3) /* of those */

size_t hs_interval_features_size(const struct hs_selection *selection)
{
	return selection->max_k
		       ? offsetof(struct hs_interval_features, point) + sizeof(float[HS_PROJECTED])
		       : sizeof(struct hs_interval_features);
}

static void add_projection(float *point, size_t dimensions, const struct hs_work_vector *vector,
			   double scale, u64 seed)
{
	for (size_t first = 0; first < dimensions; first += HS_PROJECTED) {
		float sum[HS_PROJECTED];

		seed = hs_mix64(~seed);
		hs_vector_math_best()->project(vector->keys, vector->values, vector->count, seed,
					       sum);
		for (size_t d = 0; d < HS_PROJECTED; d++)
			point[first + d] += sum[d] * scale / (vector->sum * DIRECTION_RANGE);
	}
}

/* Square roots of shares keep the hottest code, and a few samples more or less, from deciding. */
static void add_roots(float *point, size_t dimensions, const struct hs_work_vector *vector,
		      double scale, u64 seed)
{
	g_autofree double *roots = g_new(double, vector->count);

	for (size_t i = 0; i < vector->count; i++)
		roots[i] = sqrt(vector->values[i] / vector->sum);
	add_projection(point, dimensions,
		       &(struct hs_work_vector){ vector->count, vector->keys, roots, 1 }, scale,
		       seed);
}

/* With this scale, a projection keeps distances on average. */
static double isometry(size_t dimensions)
{
	return 1 / sqrt(dimensions * COORDINATE_VARIANCE);
}

void hs_interval_features_add(struct hs_interval_features *features,
			      const struct hs_work_vector *vector, double emphasis, bool is_sampled,
			      const struct hs_selection *selection)
{
	const struct hs_work_vector no_work = { 1, &(u64){ NO_WORK_BLOCK }, &(double){ 1 }, 1 };
	u64 seed = selection->seed;

	if (vector->sum < FLT_MIN)
		vector = &no_work;
	if (selection->max_k) {
		(is_sampled ? add_roots : add_projection)(features->point, HS_PROJECTED, vector,
							  emphasis, seed);
		return;
	}
	add_roots(features->code, HS_CODE_DIMENSIONS, vector,
		  emphasis * isometry(HS_CODE_DIMENSIONS), seed);
	add_projection(features->trend, HS_TREND_DIMENSIONS, vector, emphasis, seed);
}
