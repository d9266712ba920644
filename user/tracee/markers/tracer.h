/* Counts in one process of a command. */
#pragma once

#include "tracee/follower.h"
#include "tracee/markers/plan.h"
#include "tracee/markers/reader.h"

struct hs_count_request {
	struct hs_process_name process;
	struct hs_counter_plan *plan; /* its counters may be retired */
	u32 threads; /* alive at once in the sampling run */
	u64 expected_ns; /* that run's CPU time */
	u64 slice_ns;
	struct hs_slice_sink sink;
	struct hs_process_start *start; /* is filled when the process is found */
	struct hs_cpu_mask *mask; /* or NULL */
	bool keeps_counters; /* retires none, however often they are hit */
};

/* Runs @child, which is still held, to its end. *@found says whether the process appeared. */
int hs_count_in_child(struct hs_child *child, const struct hs_count_request *request, bool *found,
		      struct hs_err *err);
