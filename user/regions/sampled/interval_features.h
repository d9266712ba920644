/* An interval's block vector, projected at random to what the selection needs of it. */
#pragma once

#include "cluster/quadrature.h"
#include "regions/model/regions.h"

#define HS_CODE_DIMENSIONS (2 * HS_PROJECTED)

/* Work by block, or by any other part of the code. */
struct hs_work_vector {
	size_t count;
	const u64 *keys;
	const double *values;
	double sum;
};

/*
 * Starts as zeros. With --max-k an array of these ends each at @point, which is all that k-means
 * reads; so use hs_interval_features_size() and hs_interval_features_at().
 */
struct hs_interval_features {
	double length; /* in the run's unit; at least 1 once it is final */
	union {
		float point[HS_PROJECTED];
		float code[HS_CODE_DIMENSIONS]; /* where it lies among its like */
	};
	float trend[HS_TREND_DIMENSIONS]; /* linear in its shares */
};

size_t hs_interval_features_size(const struct hs_selection *selection);

static inline struct hs_interval_features *hs_interval_features_at(const GArray *intervals,
								   size_t index)
{
	return (void *)(intervals->data + index * g_array_get_element_size((GArray *)intervals));
}

/*
 * Adds @vector, times @emphasis. An interval with no work lands on a point of its own. Counted work
 * is exact, and k-means then takes its shares as SimPoint does; of sampled work it takes their
 * roots.
 */
void hs_interval_features_add(struct hs_interval_features *features,
			      const struct hs_work_vector *vector, double emphasis, bool is_sampled,
			      const struct hs_selection *selection);
