/* Chooses where a threaded process is copied, some way ahead of a region. */
#pragma once

#include "regions/counted/counted_run.h"
#include "regions/programs/job.h"

/* @job has a lookback of @lookback_ns before the warm-up of @interval, as for one thread. */
void hs_lookback_fit_threads(struct hs_program_job *job, const struct hs_counted_run *run,
			     u32 interval, u64 lookback_ns);
