/* Groups of counters: what they count, and opening and reading them. */
#pragma once

#include "capture/pmu/pmu.h"
#include "trace/event.h"

#define HS_MAX_LANES 4

struct hs_counter_group {
	int count;
	struct perf_event_attr attrs[HS_MAX_WORDS]; /* the leader's is first */
};

/* The groups of one kind of core. One of them counts at a time. */
struct hs_counter_lane {
	const struct hs_pmu *pmu;
	u32 first_group, group_count;
};

struct hs_counter_set {
	struct hs_counter_group *groups; /* by the number in struct hs_counts */
	u32 group_count;
	struct hs_counter_lane lanes[HS_MAX_LANES];
	int lane_count;
	bool is_hybrid;
};

struct hs_open_group {
	int fds[HS_MAX_WORDS];
	int count; /* 0 while it is closed */
};

/* Totals since it was opened, as read() gives them. */
struct hs_group_totals {
	u64 count, enabled_ns, running_ns;
	u64 values[HS_MAX_WORDS];
};

struct hs_group_place {
	int tid, cpu; /* one of them is -1 */
	bool pinned; /* it counts all the time it is enabled, or fails to read */
};

/* Opens @group, disabled. Returns 0 or a negative errno. */
int hs_group_open(const struct hs_counter_group *group, struct hs_group_place place,
		  struct hs_open_group *open);
void hs_group_close(struct hs_open_group *open);
/* These do nothing to a closed group. */
void hs_group_run(const struct hs_open_group *open, bool running);
bool hs_group_read(const struct hs_open_group *open, struct hs_group_totals *totals);

/* Runs @group on this thread, on a CPU of @pmu. Returns -EBUSY if it opens and yet does not run. */
int hs_group_try(const struct hs_pmu *pmu, const struct hs_counter_group *group);
/* The same, and -ENODATA if its leader stays 0 through work that retires, stalls and mispredicts.
 */
int hs_group_try_counting(const struct hs_pmu *pmu, const struct hs_counter_group *group);
