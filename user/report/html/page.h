/* One self-contained page of HTML and SVG. It may load nothing, and only flame graphs take a
 * script. */
#pragma once

#include "aggregator/aggregator.h"
#include "regions/model/regions.h"

/* At least one of the two is given. */
struct hs_page_subject {
	const struct hs_aggregator *aggregator; /* of a file, read to its end, that finds phases */
	const struct hs_regions *regions;
	const char *regions_remark; /* where they come from, or why there are none; or NULL */
	u32 rows; /* of each list */
	const GArray
		*warnings; /* of struct hs_err: what reading the recording warned of; or NULL */
};

GString *hs_page_html(const struct hs_page_subject *subject);
