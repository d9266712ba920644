/* The runs after the sampling run: they repeat the command with counters in one process. */
#pragma once

#include "capture/config.h"
#include "regions/counted/counted_run.h"
#include "regions/model/regions.h"
#include "regions/sampled/process_survey.h"
#include "tracee/markers/tracer.h"

struct hs_counting {
	const struct hs_process_survey *survey;
	const struct hs_surveyed_process *process;
	struct hs_counter_plan *plan;
	struct hs_cutting cutting;
	struct hs_process_start *start; /* filled by each run */
	const char *root; /* leads to the files that the sampling run left */
	struct hs_cpu_mask *mask; /* or NULL */
	bool makes_programs;
	int status; /* of the sampling run, which the others must repeat */
	void (*progress)(double share); /* called often */
	struct hs_counted_run *run; /* set by hs_counting_run() */
};

/* Chooses the counters and the interval. @consumer may be NULL. */
int hs_counting_prepare(struct hs_counting *counting, const struct hs_selection *selection,
			const char *consumer, bool same_cpu, struct hs_err *err);
void hs_counting_release(struct hs_counting *counting);

/* Both fail if the program does not behave as it did in the sampling run. */
int hs_counting_run(struct hs_counting *counting, const struct hs_target *target,
		    struct hs_err *err);
/* Counts again, and keeps boundaries from where the *@drifting counters would misplace them. */
int hs_counting_check(struct hs_counting *counting, const struct hs_target *target, u32 *drifting,
		      struct hs_err *err);

/* All but the provenance's command, environment, directory and input. */
int hs_counting_regions(const struct hs_counting *counting, const struct hs_selection *selection,
			struct hs_regions *regions, struct hs_err *err);

/* "exit status 3" or "signal 11 (Segmentation fault)", for g_free(). */
char *hs_status_text(int status);
