/*
 * With `perf record -e '{cycles,instructions}:S'`, each sample of the leader holds the counts of
 * the whole group. As in perf, it stands for what each has counted since its last sample.
 */
#pragma once

#include "base/u64map.h"
#include "trace/perf/perf_record.h"

struct hs_perf_group_reads {
	struct hs_cursor values;
	u64 left;
	size_t unused_words; /* after each id */
	u64 thread; /* where each counts on its own; else 0 */
};

static inline bool hs_perf_reads_group(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_GROUP &&
	       attr->read_format & PERF_FORMAT_ID;
}

/* Of the sample in @body. */
struct hs_perf_group_reads hs_perf_group_reads(const struct perf_event_attr *attr,
					       struct hs_cursor body, u32 tid);
/* Returns false after the last. @last_counts keeps what each counter read before. */
bool hs_perf_group_next(struct hs_perf_group_reads *reads, struct hs_u64map *last_counts, u64 *id,
			u64 *increase);
