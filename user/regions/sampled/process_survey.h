/* The processes of a recording or a run: how much user-mode work each did, and how it was seen. */
#pragma once

#include "regions/sampled/sampled_sites.h"
#include "tracee/lineage.h"

/* One program in one process: an exec starts another. */
struct hs_surveyed_process {
	u64 serial; /* see struct hs_process; the same in every pass over a file */
	u32 workload, pid;
	char comm[64];
	u32 programs; /* how many the process has run, if it was seen to start this one; else 0 */
	u32 threads; /* the most at one time */
	enum hs_unit unit;
	u64 samples, work; /* in user mode; @work is in @unit */
	u64 kernel_samples;
	bool has_fixed_period, counts_per_task;
	bool was_sampled_by_bpf;
	u64 evidence;
	/* The rest is known only where the survey is of a command. */
	struct hs_process_name name; /* its executable is interned */
	struct hs_sampled_sites sites;
	u32 forks;
	bool has_ended;
};

struct hs_process_survey {
	GPtrArray *processes; /* of struct hs_surveyed_process */
	struct hs_u64map by_serial, by_pid; /* by pid: the program that it runs now */
	struct hs_u64map births; /* by interned executable: the last process to run it */
	struct hs_u64map races; /* likewise: 1 if two that run it were alive together */
	u64 samples; /* of all processes */
	const struct hs_sites *sites; /* set this for a command that will be run again */
};

struct hs_process_survey *hs_process_survey_new(void);
void hs_process_survey_free(struct hs_process_survey *survey);
HS_DEFINE_AUTO(hs_process_survey, hs_process_survey_free)

/* An observer's event function; @survey is its context. */
void hs_process_survey_add(void *survey, const struct hs_event *event,
			   const struct hs_attribution *attribution);

/* The process with the most user-mode samples, of those with @pid or @comm if either is given. */
int hs_process_survey_choose(struct hs_process_survey *survey, u32 pid, const char *comm,
			     const struct hs_surveyed_process **chosen, struct hs_err *err);

/* What a sample adds to the work of @process: 0 in the kernel, or if it counts something else. */
u64 hs_user_work(const struct hs_surveyed_process *process, const struct hs_sample *sample,
		 const struct hs_attribution *attribution);
