/* Regions of a command whose boundaries are markers: sample, count, check, select, and capture. */
#pragma once

#include "regions/counted/run_series.h"

/* Leaves the files that go with @regions in the command's workspace. */
int hs_regions_by_markers(struct hs_run_series *command, struct hs_regions *regions,
			  struct hs_err *err);
