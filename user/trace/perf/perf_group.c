#include "trace/perf/perf_group.h"

#define FIELDS_BEFORE_READ                                                              \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)
#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct hs_perf_group_reads hs_perf_group_reads(const struct perf_event_attr *attr,
					       struct hs_cursor body, u32 tid)
{
	hs_cursor_array(&body, __builtin_popcountll(attr->sample_type & FIELDS_BEFORE_READ),
			sizeof(u64));
	u64 count = hs_cursor_u64(&body);

	hs_cursor_array(&body, __builtin_popcountll(attr->read_format & TIMES), sizeof(u64));
	return (struct hs_perf_group_reads){ .values = body,
					     .left = count,
					     .unused_words =
						     !!(attr->read_format & PERF_FORMAT_LOST),
					     .thread = attr->inherit ? tid : 0 };
}

bool hs_perf_group_next(struct hs_perf_group_reads *reads, struct hs_u64map *last_counts, u64 *id,
			u64 *increase)
{
	u64 count = hs_cursor_u64(&reads->values);

	*id = hs_cursor_u64(&reads->values);
	hs_cursor_array(&reads->values, reads->unused_words, sizeof(u64));
	if (!reads->left || reads->values.overrun)
		return false;
	/* Ids are small numbers, and thread ids have 22 bits. */
	u64 *last = hs_u64map_at(last_counts, (*id ^ reads->thread << 40) & INT64_MAX);

	*increase = count >= *last ? count - *last : count; /* a thread id was reused */
	*last = count;
	reads->left--;
	return true;
}
