/* Runs the known loop on one kind of core, counted or sampled. */
#pragma once

#include "capture/config.h"
#include "capture/pmu/pmu.h"
#include "capture/verify/tally.h"

struct hs_loop_counts {
	u64 iterations; /* as many as take a few hundredths of a second here */
	u64 instructions, branches;
};

int hs_run_counted(const struct hs_pmu *pmu, struct hs_loop_counts *run, struct hs_err *err);

struct hs_sampled_run {
	struct hs_loop_tally tally;
	enum hs_evidence evidence;
	const char *shortfalls[HS_EVIDENCE_TIMER];
	u64 kernel_samples;
	u64 losses; /* samples dropped, and times throttled */
};

/* The target of @config is filled in here. */
int hs_run_sampled(const struct hs_pmu *pmu, struct hs_capture_config config, u64 iterations,
		   struct hs_sampled_run *run, struct hs_err *err);
