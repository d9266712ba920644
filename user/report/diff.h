/* What `hwsamp diff` prints. */
#pragma once

#include "hotspots/comparison.h"

/* The first @rows changes, and any significant ones after them. */
void hs_diff_print(FILE *out, const struct hs_comparison *comparison, u32 rows);
void hs_diff_print_json(FILE *out, const struct hs_comparison *comparison);
