#pragma once

#include "regions/model/error_bound.h"

/* The regions for a terminal: a summary and one row each. The caller checks @out for errors. */
void hs_regions_print(FILE *out, const struct hs_regions *regions);

/* Such as "2.5 ms" or "100 M instructions". For g_free(). */
char *hs_length_text(double length, enum hs_unit unit);
/* "7 regions of 400 intervals: 1.75% of 2 s", and where a boundary is. Untrusted, for g_free(). */
char *hs_regions_summary_text(const struct hs_regions *regions);
char *hs_boundary_text(const struct hs_regions *regions, const struct hs_boundary *boundary);
/* A sentence on @bound and the expected error, for g_free(); NULL if neither is known. */
char *hs_error_text(const struct hs_regions *regions, struct hs_error_bound bound);

/* The notes, after a line on how much the regions cover, if that is known. Safe to print. */
GPtrArray *hs_regions_caveats(const struct hs_regions *regions);
