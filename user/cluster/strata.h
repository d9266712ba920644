/* Stratified sampling, so that a few thousand points can stand in for millions. */
#pragma once

#include "cluster/kmeans.h"

struct hs_stratum {
	size_t drawn; /* one of its points, at random by weight */
	double weight; /* of all of them */
};

/*
 * Splits @points into at most @most strata of near neighbours, in the order of their drawn points.
 * Where there are no more points than that, each is a stratum.
 */
GArray *hs_strata_of(const struct hs_points *points, size_t most, u64 seed);
