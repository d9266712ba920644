/* Tables made up from what sysfs lists, for CPUs whose own model is unknown or cannot be counted.
 */
#pragma once

#include "tma/table.h"

/* @cores holds struct hs_pmu. Level 1, for those that have topdown-* events; NULL if none has. */
struct hs_table *hs_level_one_table(const char *cpuid, const GPtrArray *cores);
/* Only cycles and instructions, for CPU time and IPC; NULL without those. @why there is no more. */
struct hs_table *hs_ipc_table(const char *cpuid, const GPtrArray *cores, const struct hs_err *why);
