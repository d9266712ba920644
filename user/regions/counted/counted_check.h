/*
 * Compares a second counted run with the first, to find the counts that drift.
 *
 * Equal totals are not enough: a program that walks a hash table does the same work in another
 * order. But if it repeats itself, each edge of the first run falls within one slice of the
 * second, the same for all counters, wherever that run's slices happen to end. So every possible
 * marker is looked up in the second run, and one that lies apart from the others at its edge has
 * moved. No clock takes part in this, so a busy machine cannot disturb it.
 */
#pragma once

#include "regions/counted/counted_run.h"

struct hs_counted_check;

/* Only for counters that this is true of does the second run need to count. */
bool hs_check_needs(const struct hs_counter *counter);

/* @run is finished, and borrowed. The second run's slices take about @slice_ns. */
struct hs_counted_check *hs_counted_check_new(struct hs_counted_run *run, u64 slice_ns);
void hs_counted_check_free(struct hs_counted_check *check);
HS_DEFINE_AUTO(hs_counted_check, hs_counted_check_free)

void hs_counted_check_add(struct hs_counted_check *check, const struct hs_slice *slice);
/*
 * Writes the findings to the run and its edges, and takes stalls of the machine out of its times.
 * Returns how many counters drift.
 */
u32 hs_counted_check_finish(struct hs_counted_check *check);

/* The second run's work over the first's, by their counts. */
double hs_counted_check_growth(const struct hs_counted_check *check);
