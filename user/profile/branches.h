/* Turns branch stacks into ranges, and counts what it finds and what it rejects. */
#pragma once

#include "profile/range.h"
#include "profile/tasks.h"

struct hs_profile;
struct hs_range_set;

struct hs_branch_totals {
	u64 stacks, empty_stacks, entries, max_depth;
	u64 zero_entries, wrong_path_entries, mispredicts, cycles;
	u64 handler_stacks; /* overwritten by the interrupt handler: they stay out of vectors */
	u64 pairs[HS_PAIR_CLASSES];
	u64 used, duplicates, impossible; /* of the valid pairs in complete stacks */
	bool has_predictions; /* some entry says whether it was predicted */
};

/* What the last sample's stack held. */
struct hs_stack {
	u32 range_count; /* of those fit for a vector; oldest first */
	const struct hs_range *ranges[HS_MAX_BRANCHES];
	u64 cycles; /* that they took; 0 if the hardware does not tell */
	u64 newest_target;
	u32 taken_count, mispredict_count;
	u32 mispredicted[HS_MAX_BRANCHES]; /* site ids */
};

/* Zeroed is ready. */
struct hs_branches {
	struct hs_branch_totals totals;
	struct hs_u64map ranges[HS_PAIR_CLASSES]; /* the values point to struct hs_range */
	struct hs_range_set *cache; /* by address */
	u32 cache_epoch;
	struct hs_range *found[HS_MAX_BRANCHES]; /* by entry of the last stack */
	struct hwsamp_branch retired[HS_MAX_BRANCHES]; /* the last stack that had others too */
	struct hs_stack stack;
};

void hs_branches_release(struct hs_branches *branches);

/* Counts the sample's stack in profile->branches, and leaves what it held in @stack there. */
void hs_branches_add(struct hs_profile *profile, struct hs_task *task,
		     const struct hs_stream *stream, const struct hs_sample *sample);

/* Appends to @stack the code from the newest branch up to the IP, if it can have run straight. */
void hs_branches_extend_to_ip(struct hs_profile *profile, struct hs_task *task,
			      const struct hs_sample *sample);

static inline struct hs_range *hs_range_of_pair(const struct hs_pair *pair)
{
	return GSIZE_TO_POINTER(pair->value);
}
