/* The HTML page, for `report --html` and for the directory of `regions`. */
#pragma once

#include "aggregator/aggregator.h"
#include "regions/pipeline.h"

/* With the regions that `regions` would choose. @path may be "-". Returns the exit status. */
int hs_page_of_report(const struct hs_aggregator *aggregator, u32 rows, const char *path);
/* Writes report.html. The regions are safe by then, so a failure is only a warning. */
void hs_page_of_regions(const struct hs_regions *regions, const struct hs_regions_request *request,
			struct hs_draft *draft);
