/* Reuse distances and miss-ratio curves, for programs and for people. */
#pragma once

#include <jansson.h>

#include "hotspots/reuse_profile.h"
#include "reuse/curve.h"

json_t *hs_reuse_json(const struct hs_reuse_result *result);
/* With at most @rows tasks and pairs. */
void hs_reuse_print(FILE *out, const struct hs_reuse_result *result, u32 rows);
/* That without its notes. */
void hs_reuse_print_figures(FILE *out, const struct hs_reuse_result *result, u32 rows,
			    bool with_plot);

/* The same for a report: null, and nothing, if reuse was not measured. */
json_t *hs_reuse_section_json(const struct hs_profile *profile);
void hs_reuse_print_section(FILE *out, const struct hs_profile *profile, u32 rows);

/* "64", "1.5K" or "32M", in powers of 1024. For g_free(). */
char *hs_reuse_amount_text(double amount);
