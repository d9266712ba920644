/* Regions of a command whose boundaries are instruction counts: one run, with a PMU. */
#pragma once

#include "regions/counted/run_series.h"

/* Replaces *@regions. The recording is left in the command's workspace. */
int hs_regions_by_instructions(struct hs_run_series *command, struct hs_regions **regions,
			       struct hs_err *err);
