/* The profile's totals as sorted lists, for reports. Each list is the caller's to unref. */
#pragma once

#include "phases/timeline.h"
#include "profile/filter.h"

/* One row of a list of objects or functions. */
struct hs_share {
	const struct hs_image *image; /* one of those that have the row's name and build id */
	const struct hs_function *function; /* NULL for an object, and for its unknown code */
	u64 samples; /* of every event */
	struct hs_portion portion;
};

/* Each holds only what has samples, the largest share first. Idle is last among tasks. */
GPtrArray *hs_summary_tasks(const struct hs_profile *profile); /* of struct hs_task */
GArray *hs_summary_objects(const struct hs_profile *profile); /* of struct hs_share */
GArray *hs_summary_functions(const struct hs_profile *profile); /* of struct hs_share */

/* Of struct hs_task: those whose wall time is known, the longest off the CPU first. */
GPtrArray *hs_summary_timed_tasks(const struct hs_profile *profile);

/* Of the main event. NaN in a workload that lacks it. */
double hs_workload_percent(const struct hs_profile *profile, const struct hs_workload *workload);
double hs_task_percent(const struct hs_profile *profile, const struct hs_task *task);
/* Of its task. */
double hs_phase_percent(const struct hs_task *task, const struct hs_phase *phase);
/* The idle tasks' part of the main event. */
struct hs_portion hs_summary_idle(const struct hs_profile *profile);
/* Of one CPU, for as long as the task lived within the part that was read. NaN if unknown. */
double hs_task_cpu_percent(const struct hs_profile *profile, const struct hs_filter *filter,
			   const struct hs_task *task);
/* Whether all that tells of CPU time is a timer that does not see the kernel. */
bool hs_summary_lacks_kernel_time(const struct hs_profile *profile);
/* "idle", or "-" for a task that has none. Untrusted text. */
const char *hs_task_name(const struct hs_task *task);

/* The name of its process, which is that of the first thread. Untrusted text. */
const char *hs_task_command(const struct hs_task *task);

/* All the processes of one name. */
struct hs_command_share {
	const char *name;
	u64 processes, threads; /* that have samples */
	struct hs_portion portion;
};

/* Of struct hs_command_share, the largest first; without idle. */
GArray *hs_summary_commands(const struct hs_profile *profile);

/*
 * That of the function that holds @site; "libm.so.6+0x2f4e0" by its start if it has none; or
 * "[libm.so.6]" for all the unknown code there. Untrusted text, for g_free().
 */
char *hs_site_function_name(const struct hs_site *site);
/* The function's name, or where it starts in which file. Untrusted text, for g_free(). */
char *hs_summary_function_label(const struct hs_site *site);
