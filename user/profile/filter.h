/* Which part of a recording the user wants. Zeroed, a filter keeps everything. */
#pragma once

#include "profile/profile.h"

struct hs_number_range {
	u64 first, last;
};

struct hs_moment {
	bool is_set;
	bool is_absolute; /* on the events' clock; else counted from the first event */
	u64 ns;
};

/* An event must meet every condition, and one item of each list. A NULL list is no condition. */
struct hs_filter {
	GArray *workloads, *task_ids, *pids, *cpus; /* of struct hs_number_range */
	GPtrArray *comms, *cgroups, *containers; /* of text */
	struct hs_moment from, until; /* @until itself is left out */
	const char *event; /* no condition for the functions here: see main_event.h */
};

bool hs_filter_is_set(const struct hs_filter *filter);
/* Whether it can keep some of a process's samples and drop others. */
bool hs_filter_splits_processes(const struct hs_filter *filter);
bool hs_filter_keeps_workload(const struct hs_filter *filter, u32 ordinal);

/*
 * Whether the event is about what is wanted. An event of no task or no CPU, such as a loss,
 * may concern any, and is kept.
 */
bool hs_filter_keeps(const struct hs_filter *filter, const struct hs_profile *profile,
		     const struct hs_event *event, const struct hs_task *task);

/* For an event that the profile has yet to take. Who is who stays, if its workload does. */
bool hs_filter_drops(const struct hs_filter *filter, struct hs_profile *profile,
		     const struct hs_event *event);

/* Some tasks, over a stretch of time. */
struct hs_excerpt {
	u64 from_ns, to_ns; /* both are included */
	const struct hs_task_key *tasks;
	u32 task_count;
};
