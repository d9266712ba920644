/*
 * Keeps counter hits within a budget. Samples cannot tell how often a block runs, so the run
 * starts with all counters, and the hottest are retired when it is seen that others can do.
 */
#pragma once

#include "tracee/markers/slice.h"

struct hs_throttle;

/* Sets @retired in @counters, which it borrows. @expected_ns is the CPU time of a plain run. */
struct hs_throttle *hs_throttle_new(struct hs_counter *counters, u32 count, u64 expected_ns);
void hs_throttle_free(struct hs_throttle *throttle);

void hs_throttle_observe(struct hs_throttle *throttle, const struct hs_slice *slice);

/* Judges the slices seen since it last did. True if it has retired counters. */
bool hs_throttle_decide(struct hs_throttle *throttle);
