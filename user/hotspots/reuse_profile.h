/* The reuse distances of a profile, by task and phase. */
#pragma once

#include "profile/profile.h"
#include "reuse/result.h"

/* For an aggregator that finds phases. NULL if there were no reuse events; 0 is the usual line. */
struct hs_reuse_result *hs_reuse_of_profile(const struct hs_profile *profile, u32 line_bytes);
