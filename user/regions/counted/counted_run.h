/*
 * Cuts the slices of a counted run into intervals whose edges are markers. Memory is bounded:
 * in a long run, each stretch of intervals keeps just one of them, drawn at random.
 */
#pragma once

#include "tracee/markers/slice.h"

#define HS_MAX_STRETCHES 3072
#define HS_MAX_WARMUP_INTERVALS 1024
#define HS_THREAD_FEATURES 8

/* The moment between two intervals. It is shared, as a GRcBox. */
struct hs_edge {
	u64 work_ns; /* of the run so far: CPU time of all threads, without waiting in loops */
	u64 rerun_ns; /* when the check run came by, in whole slices; 0 if unknown */
	bool is_exit;
	struct hs_edge_counter {
		u64 hits; /* so far, which makes hit number @hits + 1 a marker for this edge */
		/* In intervals, how far from the edge a simulator may meet that hit. */
		float slack;
		bool moved; /* the check run met that hit elsewhere */
	} __attribute__((packed)) counters[];
};

struct hs_counted_interval {
	struct hs_edge *warmup, *start, *end;
	u64 kernel_ns, page_faults;
	u64 footprint_bytes; /* of the process as the interval begins, by its page faults */
	float threads[HS_THREAD_FEATURES]; /* the threads' vectors, joined and projected */
	u64 stretch_ns; /* the work that it was drawn from, its own included */
};

struct hs_cutting {
	u64 interval_ns;
	u64 slice_ns; /* as usual, when the thread is not preempted */
	u32 warmup_intervals;
	bool fits_warmup; /* to the footprint, so that it may be shorter than that */
	u64 max_count; /* of a marker */
	bool prefers_int_counts; /* that are below 2^31 */
	bool is_threaded;
	u64 seed;
};

/* What the check run showed of a counter. */
struct hs_drift {
	u64 hits; /* the most by which its count was off */
	u64 in_total; /* by how much it was at the end */
	bool is_suspect; /* some count in its function was off, so its own may agree by chance */
};

struct hs_counted_run {
	struct hs_cutting cutting;
	const struct hs_counter *counters; /* borrowed */
	u32 counter_count;
	u64 totals[HS_MAX_COUNTERS];
	u64 work_ns, spin_ns;
	u32 threads;
	u64 intervals_per_stretch;
	GArray *intervals; /* of struct hs_counted_interval, one per stretch */
	struct hs_cutter *cutter;

	bool is_checked; /* the rest is set by hs_counted_check_finish() */
	struct hs_drift drifts[HS_MAX_COUNTERS];
	double drifting_share; /* of the time, in code whose counts were off */
};

struct hs_counted_run *hs_counted_run_new(const struct hs_counter *counters, u32 count,
					  const struct hs_cutting *cutting);
void hs_counted_run_free(struct hs_counted_run *run);
HS_DEFINE_AUTO(hs_counted_run, hs_counted_run_free)

void hs_counted_run_add(struct hs_counted_run *run, const struct hs_slice *slice);
/* Closes the last interval, at the program's exit. */
void hs_counted_run_finish(struct hs_counted_run *run);

static inline struct hs_counted_interval *hs_counted_interval_at(const struct hs_counted_run *run,
								 size_t index)
{
	return &g_array_index(run->intervals, struct hs_counted_interval, index);
}

static inline u64 hs_counted_length(const struct hs_counted_interval *interval)
{
	return interval->end->work_ns - interval->start->work_ns;
}

static inline u64 hs_counted_hits(const struct hs_counted_interval *interval, u32 counter)
{
	return interval->end->counters[counter].hits - interval->start->counters[counter].hits;
}
