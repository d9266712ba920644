/* Suggests how long to warm each region: long enough to hold the uses of nearly all its reuses. */
#pragma once

#include "regions/model/regions.h"
#include "regions/sampled/interval_cutter.h"

/* Zeroed, but for @cutter, it is empty. */
struct hs_warmup_survey {
	const struct hs_interval_cutter *cutter;
	struct hs_u64map sums; /* by interval and bin */
};

void hs_warmup_survey_release(struct hs_warmup_survey *survey);
/* An observer's event function, for the cutter's pass; @survey is its context. */
void hs_warmup_survey_add(void *survey, const struct hs_event *event,
			  const struct hs_attribution *attribution);
/* Does nothing if reuse was not measured. */
void hs_warmup_suggest(const struct hs_warmup_survey *survey, struct hs_regions *regions);
