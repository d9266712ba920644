/*
 * The kernel of a Gaussian process (Rasmussen and Williams, "Gaussian Processes for Machine
 * Learning", 2006, chapter 4). It is a sum of four kernels, each for one belief about intervals:
 *
 * - level: all have the program's mean CPI in common;
 * - trend: cycles grow linearly with an interval's counts;
 * - likeness: intervals that run similar code behave alike. Two bell curves over their distance, a
 * wide and a narrow one, are looked up in a table, since exp() for every pair would be too slow;
 * - noise: no two intervals are quite the same, which also keeps the factorisation stable.
 */
#include "cluster/covariance.h"

#include <math.h>

/* Weights and reaches of the model's parts, chosen on the tuning workloads of tests/judge. */
#define LEVEL 3.0
#define TREND 2.0
#define WIDE_REACH 2.0
#define NEAR 0.25
#define NEAR_REACH 0.55
#define NOISE 0.007
#define CROWD_REACH 0.5
#define RARITY_POWER 0.45
#define MOST_RARITY 4.0

#define CROWD_SAMPLES 200
#define TABLE_SIZE 2048
#define TABLE_STEPS 64 /* per unit of squared distance */

struct hs_covariance {
	const struct hs_points *places;
	const struct hs_quadrature_point *points;
	const struct hs_vector_math *math;
	float *tiled, *distances;
	double *rarities;
	float likeness[TABLE_SIZE + 1], crowding[TABLE_SIZE + 1];
};

static inline float look_up(const float *table, float squared_distance)
{
	float at = MIN(squared_distance * TABLE_STEPS, TABLE_SIZE - 1);
	int index = (int)at;

	return table[index] + (at - index) * (table[index + 1] - table[index]);
}

static const float *first_distances(struct hs_covariance *model, u32 point, u32 count)
{
	model->math->distances(hs_point(model->places, point), model->tiled, hs_whole_lanes(count),
			       model->places->dimensions, model->distances);
	return model->distances;
}

const float *hs_covariance_distances(struct hs_covariance *covariance, u32 point)
{
	return first_distances(covariance, point, covariance->places->count);
}

HS_DEFINE_ORDER(compare_doubles, double, HS_COMPARE(*a, *b))

/*
 * Unusual intervals, such as a garbage collection or a final clean-up, are where CPI is extreme.
 * So the fewer neighbours a point has, the more its measurement is expected to stray.
 */
static void find_rarities(struct hs_covariance *model)
{
	u32 count = model->places->count, samples = MIN(count, CROWD_SAMPLES);
	double *crowds = model->rarities;

	for (u32 sample = 0; sample < samples; sample++) {
		const float *distances =
			hs_covariance_distances(model, (u64)sample * count / samples);

		for (u32 i = 0; i < count; i++)
			crowds[i] += look_up(model->crowding, distances[i]) / samples;
	}
	g_autofree double *sorted = g_memdup2(crowds, count * sizeof(*crowds));

	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	for (u32 i = 0; i < count; i++)
		model->rarities[i] =
			MIN(pow((sorted[count / 2] * count + 1) / (crowds[i] * count + 1),
				RARITY_POWER),
			    MOST_RARITY);
}

struct hs_covariance *hs_covariance_new(const struct hs_points *places,
					const struct hs_quadrature_point *points)
{
	struct hs_covariance *model = g_new0(struct hs_covariance, 1);

	model->places = places;
	model->points = points;
	model->math = hs_vector_math_best();
	model->tiled = g_new0(float, hs_whole_lanes(places->count) * places->dimensions);
	model->distances = g_new(float, hs_whole_lanes(places->count));
	model->rarities = g_new0(double, places->count);
	for (size_t i = 0; i < places->count; i++)
		for (size_t d = 0; d < places->dimensions; d++)
			model->tiled[hs_tiled_index(i, d, places->dimensions)] =
				hs_point(places, i)[d];
	for (int i = 0; i <= TABLE_SIZE; i++) {
		double square = (double)i / TABLE_STEPS;

		model->likeness[i] = exp(-square / (WIDE_REACH * WIDE_REACH)) +
				     NEAR * exp(-square / (NEAR_REACH * NEAR_REACH));
		model->crowding[i] = exp(-square / (CROWD_REACH * CROWD_REACH));
	}
	find_rarities(model);
	return model;
}

void hs_covariance_free(struct hs_covariance *covariance)
{
	if (!covariance)
		return;
	g_free(covariance->tiled);
	g_free(covariance->distances);
	g_free(covariance->rarities);
	g_free(covariance);
}

static double between(const struct hs_covariance *model, u32 a, u32 b, float squared_distance)
{
	const struct hs_quadrature_point *first = &model->points[a], *second = &model->points[b];
	double sizes = first->size * second->size, trend = 0;

	for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
		trend += (double)first->trend[d] * second->trend[d];
	return model->rarities[a] * model->rarities[b] *
		       (sizes * look_up(model->likeness, squared_distance) + TREND * trend) +
	       sizes * (a == b ? LEVEL + NOISE : LEVEL);
}

double hs_covariance_own(const struct hs_covariance *covariance, u32 point)
{
	return between(covariance, point, point, 0);
}

void hs_covariance_with_point(struct hs_covariance *covariance, u32 point, double *values)
{
	const float *distances = hs_covariance_distances(covariance, point);

	for (u32 i = 0; i < covariance->places->count; i++)
		values[i] = between(covariance, point, i, distances[i]);
}

/* Only this part takes time for every pair of points. */
static void sum_likeness(struct hs_covariance *model, double *sums)
{
	u32 count = model->places->count;
	g_autofree double *pulls = g_new(double, count);

	for (u32 i = 0; i < count; i++) {
		const float *distances = first_distances(model, i, i);

		pulls[i] = model->points[i].mass * model->points[i].size * model->rarities[i];
		double sum = pulls[i] * model->likeness[0], pull = pulls[i];

		for (u32 other = 0; other < i; other++) {
			double likeness = look_up(model->likeness, distances[other]);

			sum += likeness * pulls[other];
			sums[other] += likeness * pull;
		}
		sums[i] = sum;
	}
}

void hs_covariance_with_sum(struct hs_covariance *covariance, double *values)
{
	const struct hs_quadrature_point *points = covariance->points;
	double size = 0, trend[HS_TREND_DIMENSIONS] = {};

	for (u32 i = 0; i < covariance->places->count; i++) {
		size += points[i].mass * points[i].size;
		for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
			trend[d] += points[i].mass * covariance->rarities[i] * points[i].trend[d];
	}
	sum_likeness(covariance, values);
	for (u32 i = 0; i < covariance->places->count; i++) {
		double along = 0;

		for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
			along += trend[d] * points[i].trend[d];
		values[i] =
			covariance->rarities[i] * (points[i].size * values[i] + TREND * along) +
			points[i].size * (LEVEL * size + NOISE * points[i].mass * points[i].size);
	}
}
