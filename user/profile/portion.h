/* How much of the main event fell on something. Shares go by the periods, never by the samples. */
#pragma once

#include "base/types.h"

struct hs_portion {
	u64 samples;
	double periods; /* their sum */
};

static inline void hs_portion_add(struct hs_portion *sum, struct hs_portion part)
{
	sum->samples += part.samples;
	sum->periods += part.periods;
}

static inline double hs_portion_percent(struct hs_portion part, struct hs_portion whole)
{
	return whole.periods > 0 ? 100 * (part.periods / whole.periods) : 0;
}

/* For sorting, with the larger first. */
static inline int hs_portion_compare(struct hs_portion a, struct hs_portion b)
{
	return HS_COMPARE(b.periods, a.periods);
}
