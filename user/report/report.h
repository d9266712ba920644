/* The report on a recording that has been read to its end. */
#pragma once

#include "aggregator/aggregator.h"
#include "hotspots/groups.h"

struct hs_report {
	const struct hs_aggregator *aggregator;
	u32 rows; /* of each list in the text; JSON has them all */
	const struct hs_groups *groups; /* or NULL. In the text, they replace all other lists */
};

void hs_report_print_json(FILE *out, const struct hs_report *report);
void hs_report_print(FILE *out, const struct hs_report *report);
