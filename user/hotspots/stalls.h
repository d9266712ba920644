/*
 * Whether unchanged code ran at another pace. The instructions of a basic block execute equally
 * often, so more work leaves their shares of its samples as they were. Only stalls move those.
 */
#pragma once

#include "profile/sites.h"

/*
 * For the functions that hold two sites of two profiles: the share of samples that have moved to
 * other instructions of their block. 0 if chance explains it, or if the code is not the same.
 */
double hs_stall_shift(const struct hs_site *before, const struct hs_site *after);
