/* The model of quadrature.h: how alike the measurements of two points are expected to be. */
#pragma once

#include "cluster/quadrature.h"

struct hs_covariance;

/* Borrows both. */
struct hs_covariance *hs_covariance_new(const struct hs_points *places,
					const struct hs_quadrature_point *points);
void hs_covariance_free(struct hs_covariance *covariance);
HS_DEFINE_AUTO(hs_covariance, hs_covariance_free)

double hs_covariance_own(const struct hs_covariance *covariance, u32 point);
/* Both fill one value for each point: its covariance with @point, or with the whole sum. */
void hs_covariance_with_point(struct hs_covariance *covariance, u32 point, double *values);
void hs_covariance_with_sum(struct hs_covariance *covariance, double *values);
/* The squared distance of each point from @point. Valid until the next call. */
const float *hs_covariance_distances(struct hs_covariance *covariance, u32 point);
