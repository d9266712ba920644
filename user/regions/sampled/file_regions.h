/* Regions of a recording, a perf.data, or another tool's basic block vectors. */
#pragma once

#include "regions/sampled/request.h"

int hs_regions_of_file(const struct hs_regions_request *request, struct hs_regions **out,
		       struct hs_err *err);
