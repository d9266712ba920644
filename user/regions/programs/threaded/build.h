/* Makes a snapshot of a threaded process into its region's program, and checks that it runs. */
#pragma once

#include "regions/programs/build.h"

struct hs_threads_snapshot;

struct hs_threaded_build {
	struct hs_program_build common;
	u64 interval_ns, window_ns; /* the usual length of a region, and that with its warm-up */
	u32 threads; /* the most that are alive at once */
};

/* As hs_program_build(). */
int hs_threaded_program_build(const struct hs_threaded_build *build,
			      struct hs_threads_snapshot *snapshot, struct hs_err *err);
