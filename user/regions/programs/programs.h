/* Turns the regions of a counted run into programs: see docs/internals/region-programs.md. */
#pragma once

#include "regions/counted/counted_run.h"
#include "regions/sampled/request.h"
#include "tracee/follower.h"
#include "tracee/markers/plan.h"

#define HS_PROGRAMS_FOLDER "programs"

struct hs_programs_request {
	struct hs_program_options options;
	const char *workspace; /* gets the folder of programs */
	const struct hs_process_name *process;
	const struct hs_counter_plan *plan;
	const struct hs_counted_run *run;
	struct hs_cpu_mask *mask;
	u32 threads; /* of ours; 0 is one per CPU */
	void (*progress)(double share);
	const char *root; /* leads to the files that a run has left */
};

struct hs_programs;

struct hs_programs *hs_programs_new(const struct hs_programs_request *request,
				    const struct hs_regions *regions);
void hs_programs_free(struct hs_programs *programs);
HS_DEFINE_AUTO(hs_programs, hs_programs_free)

/* How many regions have no program yet. */
u32 hs_programs_missing(const struct hs_programs *programs);

/* Whether another capture may yet give some of them one. */
bool hs_programs_can_retry(const struct hs_programs *programs);

/* Captures those from @child, which is still held. */
int hs_programs_capture_from(struct hs_programs *programs, struct hs_child *child,
			     struct hs_err *err);
/* How many are left to write. Those with threads are written as they are captured. */
u32 hs_programs_unwritten(const struct hs_programs *programs);
/* Writes and checks what was captured. @root leads to the files that the run left. */
int hs_programs_write(struct hs_programs *programs, const char *root, struct hs_err *err);

/* Gives @regions their programs and notes. Fails if there is no program at all. */
int hs_programs_describe(const struct hs_programs *programs, struct hs_regions *regions,
			 struct hs_err *err);
