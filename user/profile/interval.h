/* What a task did over a stretch of time. A phase is the sum of its intervals. */
#pragma once

#include "base/u64map.h"

/* Each tally maps keys of its analysis's choosing to sums, so all are merged in the same way. */
enum hs_tally {
	HS_TALLY_PERIODS, /* site id: the sum of the periods of the samples there */
	HS_TALLY_VECTOR, /* site id of a block: its weight, in the evidence's unit */
	HS_TALLY_COUNTS, /* Top-down counters */
	HS_TALLY_MISPREDICTS,
	HS_TALLY_MEMORY, /* load latency and data source */
	HS_TALLY_REUSE,
	HS_TALLY_STACKS, /* stack id: the sum of the periods of the samples that had it */
	HS_TALLY_STACK_SAMPLES, /* stack id: their number */
	HS_TALLY_BLOCKED, /* stack id: nanoseconds for which the task was blocked there */
	HS_TALLIES,
};

struct hs_interval {
	u64 start_ns, end_ns;
	u64 samples; /* of those that make the vector */
	double periods; /* their sum */
	struct hs_u64map tallies[HS_TALLIES];
};

static inline void hs_interval_tally(struct hs_interval *interval, enum hs_tally tally, u64 key,
				     u64 amount)
{
	*hs_u64map_at(&interval->tallies[tally], key) += amount;
}

void hs_interval_add(struct hs_interval *sum, const struct hs_interval *part);
/* Empties it, and keeps its memory. */
void hs_interval_clear(struct hs_interval *interval);
void hs_interval_release(struct hs_interval *interval);
