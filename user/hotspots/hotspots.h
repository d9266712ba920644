/*
 * Hot blocks, mispredicted branches and slow loads of any interval: a phase's sum, a task's
 * (hs_task_sum()), or everything (hs_hotspots_sum_all()). Lists are the caller's to unref,
 * with the heaviest row first. hs_site_label() and hs_site_source() name a row's site.
 */
#pragma once

#include "profile/loads.h"
#include "profile/profile.h"

#define HS_KEY_OF_TAKEN (UINT64_C(1) << 32) /* in HS_TALLY_MISPREDICTS, above all site ids */

/* Adds the intervals of all tasks to @sum. */
void hs_hotspots_sum_all(const struct hs_profile *profile, struct hs_interval *sum);
/* What the weights of blocks count: "instructions", "time", or an event's name. NULL if mixed. */
const char *hs_hotspots_weight_name(const struct hs_profile *profile);

struct hs_hot_block {
	const struct hs_site *site; /* where it starts; see its block_instructions */
	u64 weight;
	double percent;
};

GArray *hs_hot_blocks(const struct hs_profile *profile, const struct hs_interval *interval,
		      u32 most);

/* Stacks hold only taken branches, so one that was wrongly predicted taken is in neither count. */
struct hs_branch_count {
	const struct hs_site *site; /* NULL for all branches together */
	u64 mispredicts;
	u64 taken; /* 0 if unknown */
};

struct hs_branch_count hs_branch_count_of(const struct hs_interval *interval);
/* Of struct hs_branch_count. Only for the whole profile (@interval NULL) is @taken known. */
GArray *hs_mispredicted_branches(const struct hs_profile *profile,
				 const struct hs_interval *interval, u32 most);

struct hs_load_count {
	const struct hs_site *site; /* in a list of loads */
	u64 samples;
	u64 loads; /* that they stand for */
	u64 timed_loads, cycles; /* those that have a latency, and its sum */
};

struct hs_load_summary {
	struct hs_load_count all, by_source[HS_LOAD_SOURCES];
	u32 median_cycles, p90_cycles, p99_cycles; /* 0 if unknown */
};

void hs_load_summary_of(const struct hs_interval *interval, struct hs_load_summary *summary);
/* Of struct hs_load_count, by their sum of latency and then by their number. */
GArray *hs_slow_loads(const struct hs_profile *profile, const struct hs_interval *interval,
		      u32 most);
/* NaN if unknown. */
double hs_load_mean_cycles(const struct hs_load_count *count);

/* A valid range, over all processes and builds of one name. */
struct hs_range_count {
	const char *object;
	u64 start, end, count;
};

GArray *hs_hot_ranges(const struct hs_profile *profile);
