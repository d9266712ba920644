/* The call stack in a perf sample: a chain of addresses, or a copy of the stack to unwind. */
#pragma once

#include "trace/perf/perf_record.h"

/* Holds what a sample cannot borrow from its record. */
struct hs_perf_stack_room {
	u64 callers[HS_MAX_CALLERS];
	struct hs_stack_dump dump;
};

static inline bool hs_perf_attr_has_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

/* Asks for all that unwinding can use, with up to @bytes of the stack. */
void hs_perf_attr_add_stacks(struct perf_event_attr *attr, u32 bytes);

/* Adds its stack to a @sample that was decoded from the same @body. */
void hs_perf_sample_add_stack(const struct perf_event_attr *attr, struct hs_cursor body,
			      struct hs_perf_stack_room *room, struct hs_sample *sample);
