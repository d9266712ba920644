/* A process some way ahead of one region, and what the outside world told it from there on. */
#pragma once

#include "regions/programs/job.h"
#include "tracee/markers/thread_stopper.h"

struct hs_threads_snapshot {
	struct hs_program_job *job;
	struct hs_threads_copy copy;
	u64 realtime_ns, monotonic_ns, cpu_ns;
	s64 counts[ENGINE_END +
		   1]; /* which execution from here on each stop is; 0 or less if past */
	u64 counters[HS_MAX_COUNTERS]; /* their addresses, or 0 */
	GPtrArray *answers; /* as hs_call_log_take() gives them */
	u64 ended_cpu_ns; /* when the region was seen to be over; or 0 */
};
