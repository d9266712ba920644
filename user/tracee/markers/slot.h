/*
 * The memory that one thread of the target shares with hwsamp. Each thread has its own slot, so
 * counting needs no atomic instruction and no cache line moves between cores.
 *
 * A hit only decrements @left. When that turns negative the stub calls the runtime, which adds
 * @stride to both @left and @armed and looks at the clock. Once per @period it appends a record
 * to the ring, and sets each @armed to @left. So the thread itself takes the snapshots, exactly
 * at a marker, however late hwsamp gets to read them. With the ring full, a slice grows longer
 * and nothing is lost.
 */
#pragma once

#include "tracee/markers/slice.h"

/* A record is these words, then one per counter that moved: hits << 16 | counter. */
enum {
	HS_RECORD_TICKS,
	HS_RECORD_CPU_NS, /* since the thread began, as are the next two */
	HS_RECORD_KERNEL_US,
	HS_RECORD_FAULTS,
	HS_RECORD_SIZE, /* words that follow << 16 | the counter about to be hit */
	HS_RECORD_WORDS
};

struct hs_slot {
	u64 self; /* its address in the target */
	u64 period, deadline, last_check; /* in ticks */
	u64 counters;
	u64 head; /* in words; the target stores it after the record */
	u64 ring_mask; /* its length in words, a power of two, less 1 */
	u64 unused;
	u64 tail; /* hwsamp's, on a cache line of its own */
	u64 unused_too[7];
	struct {
		s64 left, armed;
	} tally[HS_MAX_COUNTERS];
	struct {
		u64 last_check, stride;
	} pace[HS_MAX_COUNTERS];
	u64 ring[];
};
