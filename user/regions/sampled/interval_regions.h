/* Regions of a run that is already cut into intervals, each with a block vector. */
#pragma once

#include "regions/sampled/interval_features.h"

/*
 * Fills the intervals, regions and expected error of @regions, whose unit and evidence are set.
 * Boundaries are of @kind, at the sums of the lengths. hs_place_warmups() does the rest.
 */
void hs_choose_interval_regions(struct hs_regions *regions, const GArray *intervals,
				const struct hs_selection *selection, enum hs_boundary_kind kind);
