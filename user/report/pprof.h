/* Stacks as a gzipped profile.proto of github.com/google/pprof. */
#pragma once

#include "hotspots/call_tree.h"

/* It has both measures where both were recorded. @shown is the one that pprof opens with. */
GBytes *hs_pprof_of(const struct hs_run_part *part, enum hs_measure shown);
