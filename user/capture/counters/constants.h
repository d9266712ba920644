#pragma once

#include <jansson.h>

#include "capture/pmu/pmu.h"

/* What the literals of perf's metrics are on this machine, by their lower-case names. */
json_t *hs_counters_constants(const struct hs_pmu *pmu);
