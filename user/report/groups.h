/* The list of `report --sort`. */
#pragma once

#include "base/json_stream.h"
#include "hotspots/groups.h"
#include "report/outline.h"

void hs_outline_groups(struct hs_outline *outline, const struct hs_profile *profile,
		       const struct hs_groups *groups);
/* Adds `groups` to the open object. */
void hs_report_put_groups(struct hs_json_stream *stream, const struct hs_profile *profile,
			  const struct hs_groups *groups);
