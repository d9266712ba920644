/*
 * The inner loops of projection and k-means. Every version does the same operations in the same
 * order, with no fused multiply-add, so a seed gives the same regions on every CPU.
 */
#pragma once

#include "base/types.h"

#define HS_LANES 8
#define HS_PROJECTED 16 /* dimensions after projection; SimPoint's default is 15 */

static inline size_t hs_whole_lanes(size_t count)
{
	return (count + HS_LANES - 1) / HS_LANES * HS_LANES;
}

/* Where a "tiled" table keeps a coordinate: HS_LANES vectors lie side by side. */
static inline size_t hs_tiled_index(size_t vector, size_t dimension, size_t dimensions)
{
	return (vector / HS_LANES * dimensions + dimension) * HS_LANES + vector % HS_LANES;
}

void hs_tile(const float *rows, size_t count, size_t dimensions, float *tiled);

struct hs_vector_math {
	const char *name;
	/* Squared distances from @point to @count tiled vectors; @count is in whole lanes. */
	void (*distances)(const float *point, const float *tiled, size_t count, size_t dimensions,
			  float *distances);
	/* The sum of @values[i] times a direction that is a hash of @keys[i] and @seed. */
	void (*project)(const u64 *keys, const double *values, size_t count, u64 seed,
			float sum[static HS_PROJECTED]);
};

extern const struct hs_vector_math hs_scalar_math;

/* The fastest version that this CPU runs. */
const struct hs_vector_math *hs_vector_math_best(void);
