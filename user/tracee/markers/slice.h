/* What a counted run yields: counters in the program's code, and their hits over time. */
#pragma once

#include "base/types.h"

#define HS_MAX_COUNTERS 1024

/* Whether a counter's count can be expected to mean the same place in a simulator. */
enum hs_counter_use {
	HS_COUNTER_PORTABLE,
	HS_COUNTER_DOUBTFUL, /* may depend on addresses: a boundary only where there is no other */
	HS_COUNTER_FEATURE, /* tells phases apart, but is never a boundary */
	HS_COUNTER_SPIN, /* in a wait loop: its hits are not work */
};

/* Counts the executions of one instruction, over all threads. */
struct hs_counter {
	u64 address; /* ELF virtual address */
	u32 binary; /* index in the plan */
	u32 function; /* counters of one function share this number */
	enum hs_counter_use use;
	bool at_entry; /* runs once per call of its function */
	bool converges; /* in a loop that a comparison of floating-point values ends */
	bool follows_layout; /* after a branch that may depend on where an object lies */
	bool is_in_library; /* and markers in the main program are preferred */
	bool retired; /* removed before the end of the run, so its later hits are missing */
	u32 heir; /* from 1: the counter that then took over its samples */

	/* From the sampling run. It also stands for code nearby that has no counter of its own. */
	u64 own_samples; /* in its block */
	double samples; /* in all that it stands for */
	double instructions; /* likewise, per hit; a rough figure */
	u64 epochs; /* a bit for each part of that run in which the code was sampled */
};

static inline bool hs_same_function(const struct hs_counter *a, const struct hs_counter *b)
{
	return a->binary == b->binary && a->function == b->function;
}

struct hs_hits {
	u32 counter;
	u64 count;
};

/* A short stretch of one thread. Slices come in the order in which they ended. */
struct hs_slice {
	u32 thread; /* from 0; a new thread takes the lowest number that is free */
	u64 cpu_ns;
	u64 kernel_ns; /* part of that, known only to a timer tick */
	u64 page_faults;
	s32 next_counter; /* the slice ended just before a hit of this one; -1: the thread ended */
	u32 hit_count;
	const struct hs_hits *hits;
};
