/* What a simulator needs to start the process that the regions are of, without its wrapper. */
#pragma once

#include "regions/counted/run_series.h"
#include "tracee/process_start.h"

/* Fills the provenance. Input that has no name of its own is copied to the command's workspace. */
void hs_worker_describe(const struct hs_run_series *command, const struct hs_process_start *start,
			struct hs_regions *regions);

/* After a failure: leaves there the input that the command used up, and a rehearsal's stderr. */
void hs_worker_keep_evidence(const struct hs_run_series *command, struct hs_regions *regions);
