/* Chooses the regions of a counted run. */
#pragma once

#include "base/error.h"
#include "regions/counted/counted_run.h"
#include "regions/model/regions.h"

/* How to cut a run whose @threads are expected to do @work_ns between them. */
struct hs_cutting hs_cutting_for(const struct hs_selection *selection, u64 work_ns, u32 threads);
/* For region programs, in which all the threads must get to run, and to warm their own cores. */
void hs_cutting_fit_threads(struct hs_cutting *cutting, u32 threads);

/*
 * Fills the regions, intervals, vectors and expected error of @regions; its images are to be the
 * counters' binaries. @busiest gets, for each region, the counter that stands for most of its time.
 */
int hs_counted_regions_choose(const struct hs_counted_run *run,
			      const struct hs_selection *selection, struct hs_regions *regions,
			      GArray *busiest, struct hs_err *err);
