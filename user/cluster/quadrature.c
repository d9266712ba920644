/*
 * With K the covariance of the chosen points and z their covariance with the whole sum, the best
 * weights solve K w = z (O'Hagan, "Bayes-Hermite quadrature", 1991). Points are added greedily, as
 * in Huszar and Duvenaud, "Optimally-weighted herding is Bayesian quadrature", 2012.
 *
 * K is never formed. Each chosen point adds one column to its Cholesky factor, and that column
 * updates, for every other point, what is still unknown of it and how much it says about the sum.
 * So choosing k of n points takes n k^2 steps.
 */
#include "cluster/quadrature.h"

#include <math.h>

#include "cluster/covariance.h"

#define ROUNDS 4 /* of dropping points whose weight is negative, and choosing others */
#define LEAST_VARIANCE 1e-9
#define COSTLY 3.0 /* points that cost this much may take only a part of the limit */
#define COSTLY_SHARE 0.35
#define FEW_POINTS 3

struct chooser {
	const struct hs_quadrature_point *points;
	struct hs_quadrature_limits limits;
	struct hs_covariance *covariance;
	u32 count;
	double *prior; /* each point's covariance with the sum */
	double *with_sum, *variances; /* given the points chosen so far */
	bool *was_tried;
	u32 chosen_count, *chosen;
	double costs[HS_COST_ESTIMATES], costly_cost;
	double *columns; /* of the factor, one for each chosen point */
	double *shares; /* the sum's coordinate along each column */
};

static double *column(const struct chooser *chooser, u32 index)
{
	return chooser->columns + (size_t)index * chooser->count;
}

static double price(const struct hs_quadrature_point *point)
{
	double sum = 0;

	for (int i = 0; i < HS_COST_ESTIMATES; i++)
		sum += point->costs[i];
	return sum / HS_COST_ESTIMATES;
}

static void start_over(struct chooser *chooser)
{
	chooser->chosen_count = 0;
	chooser->costly_cost = 0;
	memset(chooser->costs, 0, sizeof(chooser->costs));
	for (u32 i = 0; i < chooser->count; i++) {
		chooser->with_sum[i] = chooser->prior[i];
		chooser->variances[i] = hs_covariance_own(chooser->covariance, i);
	}
}

/* Conditions the model on @point: one step of the factorisation, with @point as the pivot. */
static void choose(struct chooser *chooser, u32 point)
{
	u32 index = chooser->chosen_count++;
	double *fresh = column(chooser, index), cost = price(&chooser->points[point]);
	double scale = 1 / sqrt(MAX(chooser->variances[point], LEAST_VARIANCE));

	hs_covariance_with_point(chooser->covariance, point, fresh);
	for (u32 earlier = 0; earlier < index; earlier++) {
		const double *known = column(chooser, earlier);
		double overlap = known[point];

		for (u32 i = 0; i < chooser->count; i++)
			fresh[i] -= overlap * known[i];
	}
	chooser->shares[index] = chooser->with_sum[point] * scale;
	for (u32 i = 0; i < chooser->count; i++) {
		fresh[i] *= scale;
		chooser->with_sum[i] -= fresh[i] * chooser->shares[index];
		chooser->variances[i] -= fresh[i] * fresh[i];
	}
	chooser->chosen[index] = point;
	chooser->was_tried[point] = true;
	for (int i = 0; i < HS_COST_ESTIMATES; i++)
		chooser->costs[i] += chooser->points[point].costs[i];
	chooser->costly_cost += cost >= COSTLY ? cost : 0;
}

static bool is_affordable(const struct chooser *chooser, const struct hs_quadrature_point *point)
{
	for (int i = 0; i < HS_COST_ESTIMATES; i++)
		if (chooser->costs[i] + point->costs[i] > chooser->limits.cost)
			return false;
	return price(point) < COSTLY ||
	       chooser->costly_cost + price(point) <= COSTLY_SHARE * chooser->limits.cost;
}

/*
 * What a cheap point saves is of use only if it buys others. Where few can be chosen it does not,
 * and a scrap such as the loader's start-up would stand for much of the sum.
 */
static double least_price(const struct hs_quadrature_limits *limits)
{
	return isinf(limits->cost) ? 1 : MIN(FEW_POINTS / limits->cost, 1);
}

/*
 * Measuring a point lowers the variance of the sum by with_sum^2 / variance. The sign is kept, so
 * that a point which would enter with a negative weight is passed over. -1 if none gains.
 */
static int best_point(const struct chooser *chooser, bool at_any_cost)
{
	double best = 0, least = least_price(&chooser->limits);
	int found = -1;

	for (u32 i = 0; i < chooser->count; i++) {
		const struct hs_quadrature_point *point = &chooser->points[i];
		double gain = chooser->with_sum[i] * fabs(chooser->with_sum[i]) /
			      MAX(chooser->variances[i], LEAST_VARIANCE) * point->appeal /
			      MAX(price(point), least);

		if (gain > best && !chooser->was_tried[i] &&
		    (at_any_cost || is_affordable(chooser, point))) {
			best = gain;
			found = i;
		}
	}
	return found;
}

static void fill(struct chooser *chooser)
{
	int point;

	while (chooser->chosen_count < chooser->limits.points &&
	       (point = best_point(chooser, false)) >= 0)
		choose(chooser, point);
	if (!chooser->chosen_count && (point = best_point(chooser, true)) >= 0)
		choose(chooser, point);
}

/* Back substitution: the rows of the chosen points make the factor triangular. */
static void solve(const struct chooser *chooser, double *weights)
{
	for (u32 index = chooser->chosen_count; index--;) {
		const double *values = column(chooser, index);
		double rest = chooser->shares[index];

		for (u32 later = index + 1; later < chooser->chosen_count; later++)
			rest -= values[chooser->chosen[later]] * weights[later];
		weights[index] = rest / values[chooser->chosen[index]];
	}
}

/* Simulators take no negative weights. False if there is none. */
static bool drop_negative(struct chooser *chooser, double *weights)
{
	u32 count = chooser->chosen_count, kept = 0;

	solve(chooser, weights);
	for (u32 i = 0; i < count; i++)
		if (weights[i] > 0)
			chooser->chosen[kept++] = chooser->chosen[i];
	if (kept == count)
		return false;
	start_over(chooser);
	for (u32 i = 0; i < kept; i++)
		choose(chooser, chooser->chosen[i]);
	return true;
}

static double uncertainty(const struct chooser *chooser)
{
	double variance = 0, size = 0;

	for (u32 i = 0; i < chooser->count; i++) {
		variance += chooser->points[i].mass * chooser->with_sum[i];
		size += chooser->points[i].mass * chooser->points[i].size;
	}
	return sqrt(MAX(variance, 0)) / size;
}

static struct hs_quadrature *result_of(const struct chooser *chooser, const double *weights)
{
	struct hs_quadrature *result = g_new(struct hs_quadrature, 1);

	*result = (struct hs_quadrature){
		.count = chooser->chosen_count,
		.chosen = g_new0(u32, chooser->chosen_count),
		.weights = g_new0(double, chooser->chosen_count),
		.nearest = g_new0(u32, chooser->count),
		.distances = g_new0(float, chooser->count),
		.uncertainty = uncertainty(chooser),
	};
	for (u32 i = 0; i < result->count; i++) {
		const float *distances =
			hs_covariance_distances(chooser->covariance, chooser->chosen[i]);
		u32 rank = 0;

		for (u32 other = 0; other < result->count; other++)
			rank += chooser->chosen[other] < chooser->chosen[i];
		result->chosen[rank] = chooser->chosen[i];
		result->weights[rank] = weights[i];
		for (u32 point = 0; point < chooser->count; point++)
			if (!i || point == chooser->chosen[i] ||
			    distances[point] < result->distances[point]) {
				result->nearest[point] = rank;
				result->distances[point] = distances[point];
			}
	}
	return result;
}

void hs_quadrature_scale_trends(struct hs_quadrature_point *points, u32 count, double length)
{
	double squares = 0, sizes = 0;

	for (u32 i = 0; i < count; i++) {
		sizes += points[i].size * points[i].size;
		for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
			squares += points[i].trend[d] * points[i].trend[d];
	}
	float scale = squares ? length * sqrt(sizes / squares) : 0;

	for (u32 i = 0; i < count; i++)
		for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
			points[i].trend[d] *= scale;
}

struct hs_quadrature *hs_quadrature_choose(const struct hs_points *places,
					   const struct hs_quadrature_point *points,
					   const struct hs_quadrature_limits *limits)
{
	hs_auto(hs_covariance) struct hs_covariance *covariance = hs_covariance_new(places, points);
	size_t count = places->count, most = limits->points;
	g_autofree double *prior = g_new0(double, count), *with_sum = g_new0(double, count);
	g_autofree double *variances = g_new0(double, count), *columns = g_new(double, most *count);
	g_autofree double *shares = g_new0(double, most), *weights = g_new0(double, most);
	g_autofree bool *was_tried = g_new0(bool, count);
	g_autofree u32 *chosen = g_new0(u32, most);
	struct chooser chooser = {
		.points = points,
		.limits = *limits,
		.covariance = covariance,
		.count = count,
		.prior = prior,
		.with_sum = with_sum,
		.variances = variances,
		.was_tried = was_tried,
		.chosen = chosen,
		.columns = columns,
		.shares = shares,
	};

	hs_covariance_with_sum(covariance, prior);
	start_over(&chooser);
	fill(&chooser);
	for (int round = 1; drop_negative(&chooser, weights); round++)
		if (round < ROUNDS)
			fill(&chooser);
	return result_of(&chooser, weights);
}

void hs_quadrature_free(struct hs_quadrature *quadrature)
{
	if (!quadrature)
		return;
	g_free(quadrature->chosen);
	g_free(quadrature->weights);
	g_free(quadrature->nearest);
	g_free(quadrature->distances);
	g_free(quadrature);
}
