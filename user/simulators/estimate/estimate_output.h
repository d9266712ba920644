#pragma once

#include "base/json.h"
#include "simulators/estimate/estimate.h"

/* The caller checks @out for errors. */
void hs_estimate_print(FILE *out, const struct hs_estimate *estimate,
		       const struct hs_regions *regions);
json_t *hs_estimate_json(const struct hs_estimate *estimate, const struct hs_regions *regions);
