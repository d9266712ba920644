/* The report's sections on blocks, branches and loads. */
#pragma once

#include "base/json_stream.h"
#include "profile/profile.h"
#include "report/outline.h"

/* Adds `weight`, `blocks`, `branches` and `loads` of the whole profile to the open object. */
void hs_export_put_hotspots(struct hs_json_stream *stream, const struct hs_profile *profile);
/* Adds short lists of `blocks`, `branches` and `loads` of one phase. */
void hs_export_add_phase_hotspots(json_t *object, const struct hs_profile *profile,
				  const struct hs_interval *phase);

void hs_outline_hotspots(struct hs_outline *outline, const struct hs_profile *profile);
/* A few facts to go under a phase's own line. */
void hs_outline_phase_hotspots(struct hs_outline *outline, const struct hs_profile *profile,
			       const struct hs_interval *phase);
