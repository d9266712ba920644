#include "cluster/vector_math.h"

#include "base/u64map.h"

void hs_tile(const float *rows, size_t count, size_t dimensions, float *tiled)
{
	for (size_t i = 0; i < count; i++)
		for (size_t d = 0; d < dimensions; d++)
			tiled[hs_tiled_index(i, d, dimensions)] = rows[i * dimensions + d];
}

static void scalar_distances(const float *point, const float *tiled, size_t count,
			     size_t dimensions, float *distances)
{
	for (size_t i = 0; i < count; i++) {
		float sum = 0;

		for (size_t d = 0; d < dimensions; d++) {
			float difference = point[d] - tiled[hs_tiled_index(i, d, dimensions)];

			sum += difference * difference;
		}
		distances[i] = sum;
	}
}

/*
 * Eight coordinates of a key's direction, one signed byte each. Hashing costs less than fetching
 * a row of a random matrix, and works for ids of any size.
 */
static inline u64 direction(u64 key, u64 seed, size_t part)
{
	unsigned __int128 product = (unsigned __int128)hs_mix64(key ^ seed) *
				    ((UINT64_C(0xd6e8feb86659fd93) * (2 * part + 1)) | 1);

	return (u64)product ^ (u64)(product >> 64);
}

static void scalar_project(const u64 *keys, const double *values, size_t count, u64 seed,
			   float sum[static HS_PROJECTED])
{
	memset(sum, 0, HS_PROJECTED * sizeof(*sum));
	for (size_t i = 0; i < count; i++)
		for (size_t d = 0; d < HS_PROJECTED; d++) {
			u64 bytes = direction(keys[i], seed, d / HS_LANES);

			sum[d] += (float)values[i] * (int8_t)(bytes >> d % HS_LANES * 8);
		}
}

const struct hs_vector_math hs_scalar_math = { "scalar", scalar_distances, scalar_project };

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static void avx2_distances(const float *point, const float *tiled, size_t count,
				size_t dimensions, float *distances)
{
	for (size_t i = 0; i < count; i += HS_LANES) {
		__m256 sum = _mm256_setzero_ps();

		for (size_t d = 0; d < dimensions; d++, tiled += HS_LANES) {
			__m256 difference = _mm256_set1_ps(point[d]) - _mm256_loadu_ps(tiled);

			sum += difference * difference;
		}
		_mm256_storeu_ps(distances + i, sum);
	}
}

AVX2 static void avx2_project(const u64 *keys, const double *values, size_t count, u64 seed,
			      float sum[static HS_PROJECTED])
{
	__m256 sums[HS_PROJECTED / HS_LANES] = {};

	for (size_t i = 0; i < count; i++) {
		__m256 value = _mm256_set1_ps(values[i]);

#pragma GCC unroll 4
		for (size_t part = 0; part < G_N_ELEMENTS(sums); part++) {
			__m128i bytes = _mm_cvtsi64_si128(direction(keys[i], seed, part));

			sums[part] += value * _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes));
		}
	}
	memcpy(sum, sums, sizeof(sums));
}

const struct hs_vector_math *hs_vector_math_best(void)
{
	static const struct hs_vector_math avx2 = { "AVX2", avx2_distances, avx2_project };

	return __builtin_cpu_supports("avx2") ? &avx2 : &hs_scalar_math;
}
#else
const struct hs_vector_math *hs_vector_math_best(void)
{
	return &hs_scalar_math;
}
#endif
