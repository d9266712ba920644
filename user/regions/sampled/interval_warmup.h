#pragma once

#include "regions/model/regions.h"

/*
 * Gives regions whose boundaries are sums of lengths their warm-up, as asked or else as long as the
 * caches need and the budget allows. Then sets the cold start that remains, and the error bound.
 */
void hs_place_warmups(struct hs_regions *regions, const struct hs_selection *selection);
