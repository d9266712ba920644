/*
 * Chooses points and weights so that a weighted sum of any smooth function of the points comes
 * close to its sum over all of them (Bayesian quadrature).
 *
 * What a simulator will measure in an interval is unknown, but is taken to be a trend, linear in
 * the interval's counts, plus a part that is alike for intervals that lie close together. Under
 * that model each next point is the one that removes most uncertainty from the sum, for its cost.
 */
#pragma once

#include "cluster/kmeans.h"

#define HS_TREND_DIMENSIONS 32
#define HS_COST_ESTIMATES 2

struct hs_quadrature_point {
	float trend[HS_TREND_DIMENSIONS];
	double size; /* about 1 for a usual interval; what is measured grows with it */
	double mass; /* how many like it the sum holds */
	double costs[HS_COST_ESTIMATES]; /* of measuring it; the limit holds for each */
	double appeal; /* scales its gain; 0 if it cannot be chosen */
};

struct hs_quadrature_limits {
	u32 points;
	double cost;
};

struct hs_quadrature {
	u32 count; /* 0 only if no point has any appeal */
	u32 *chosen; /* rising */
	double *weights; /* above 0 */
	u32 *nearest; /* for every point, which of the chosen is nearest */
	float *distances; /* to that one, squared */
	double uncertainty; /* what is left, as a share of the total size, in the model's scale */
};

/* Gives the trends about that @length for each unit of size, however few counts share the work. */
void hs_quadrature_scale_trends(struct hs_quadrature_point *points, u32 count, double length);

/* @places and @points describe the same points. At least one is chosen, whatever it costs. */
struct hs_quadrature *hs_quadrature_choose(const struct hs_points *places,
					   const struct hs_quadrature_point *points,
					   const struct hs_quadrature_limits *limits);
void hs_quadrature_free(struct hs_quadrature *quadrature);
HS_DEFINE_AUTO(hs_quadrature, hs_quadrature_free)
