/* The first run of a command, which is recorded, and whose processes are surveyed. */
#pragma once

#include "regions/counted/run_series.h"
#include "regions/sampled/process_survey.h"

struct hs_sampling_run {
	struct hs_run_series *command;
	struct hs_capture_config config; /* but for its target */
	struct hs_aggregator_options analysis;
	/* Its results. */
	struct hs_aggregator *aggregator;
	struct hs_process_survey *survey;
	u32 pid;
	u64 cpu_ns; /* of the whole command, in both modes */
};

/* A run function whose context is the struct above. */
hs_run_function hs_sampling_run;
void hs_sampling_run_release(struct hs_sampling_run *run);
#define hs_auto_sampling_run __attribute__((cleanup(hs_sampling_run_release)))
