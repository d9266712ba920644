/*
 * Runs a threaded command natively once more. Ahead of each region all threads are stopped and the
 * process is copied, and its inputs are logged until well past the region's end. The programs are
 * made meanwhile, because they need the copies.
 */
#pragma once

#include "regions/programs/capture.h"
#include "regions/programs/threaded/build.h"

/* As hs_programs_capture(), but the jobs are also built, by @workers threads or one per CPU. */
int hs_threaded_programs_capture(const struct hs_program_capture *capture,
				 const struct hs_threaded_build *build, u32 workers,
				 struct hs_child *child, struct hs_err *err);
