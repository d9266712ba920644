/*
 * Runs the command natively once more. Ahead of each region the process is copied, and its inputs
 * are logged up to the region's end. The engine then replays that stretch, and reports the window.
 * Stretches that overlap are joined.
 */
#pragma once

#include "regions/programs/job.h"
#include "tracee/follower.h"
#include "tracee/markers/plan.h"

struct hs_program_capture {
	const struct hs_process_name *process;
	const struct hs_counter_plan *plan;
	struct hs_cpu_mask *mask;
	GPtrArray *jobs; /* in order of the run */
	u64 reach_bytes;
	u64 cpu_seconds; /* far more than any replay takes */
	const char *empty_program;
	bool follows_to_exit;
	void (*progress)(double share);
	/* Of the whole process, if one replay saw it from start to exit; else zero. */
	struct engine_totals totals;
};

/* @child is still held. A job that gets no window is told why. */
int hs_programs_capture(struct hs_program_capture *capture, struct hs_child *child,
			struct hs_err *err);

/* Retires all others, and marks each job as not reached yet. */
void hs_jobs_keep_their_counters(const GPtrArray *jobs, struct hs_counter_plan *plan);
