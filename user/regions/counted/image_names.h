#pragma once

#include "regions/model/regions.h"

/* Fills in @loaded_name of each library that lacks it, from the files as they are now. */
void hs_regions_name_libraries(struct hs_regions *regions);
