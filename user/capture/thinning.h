/* Brings samples that were taken at a shorter period back to the one that the user asked for. */
#pragma once

#include "base/error.h"

struct hs_thinning {
	u64 period;
	s64 until_pick; /* weight still to pass before the next sample is kept */
	u64 after_pick; /* from there to the end of its period */
	GRand *random;
};

void hs_thinning_init(struct hs_thinning *thinning, u64 period, u32 seed);
void hs_thinning_release(struct hs_thinning *thinning);
/* True with a chance of @weight in the period, which @weight must not exceed. */
bool hs_thinning_keeps(struct hs_thinning *thinning, u64 weight);
