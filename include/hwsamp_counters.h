/* SPDX-License-Identifier: GPL-2.0 */
/* What counters.bpf.c and its loader share. */
#pragma once

#include "hwsamp.h"

#define COUNTERS_PER_GROUP 16

/* What counts on a CPU. User space replaces it as one word; with no events, nothing does. */
union counters_turn {
	struct {
		__u32 serial; /* differs from that of the turn before */
		__u16 group, event_count;
	};
	__u64 word;
};

struct counters_cpu {
	union counters_turn turn;
	__u64 has_run_target; /* BPF sets it, and user space clears it */
};

/* One stretch of one task on one CPU. */
struct counters_record {
	struct hwsamp_header header;
	__u64 elapsed_ns;
	__u32 group;
	__u32 count; /* of @values; 0 if the group did not count throughout */
	__u64 values[COUNTERS_PER_GROUP];
};

/* Where the perf event array holds the first event of @group. */
static inline __u32 counters_index(__u32 cpu, __u32 group, __u32 group_count)
{
	return (cpu * group_count + group) * COUNTERS_PER_GROUP;
}
