/* Records of the kernel's perf ring, which a perf.data also holds, as events. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "trace/event.h"

/*
 * Decodes the @body that follows @header, written by an event opened with @attr. @event borrows
 * from @body, which must be aligned to 8 bytes. A sample's stream is left 0.
 * Returns 1, 0 for a kind of record that has no event, or -EBADMSG.
 */
int hs_perf_record_decode(const struct perf_event_attr *attr,
			  const struct perf_event_header *header, struct hs_cursor body,
			  struct hs_event *event);

/* The same for a PERF_RECORD_SAMPLE. */
int hs_perf_sample_decode(const struct perf_event_attr *attr, u16 misc, const void *body,
			  size_t size, struct hs_event *event);

/* The fields of a sample that hold its stack. Those that it lacks are 0. */
struct hs_perf_stack {
	const u64 *chain;
	u64 chain_length;
	u64 abi; /* enum perf_sample_regs_abi */
	struct hs_cursor registers;
	const u8 *bytes;
	u64 size;
};

void hs_perf_sample_find_stack(const struct perf_event_attr *attr, struct hs_cursor body,
			       struct hs_perf_stack *stack);

/* Only a sample's time, or 0. */
static inline u64 hs_perf_sample_time(const struct perf_event_attr *attr, struct hs_cursor body)
{
	u64 type = attr->sample_type;

	hs_cursor_array(&body,
			!!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP) +
				!!(type & PERF_SAMPLE_TID),
			sizeof(u64));
	return type & PERF_SAMPLE_TIME ? hs_cursor_u64(&body) : 0;
}

/* The id of the counter that wrote a record, or 0. All of a file's events keep it in one place. */
u64 hs_perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header,
		      struct hs_cursor body);

static inline bool hs_branch_was_mispredicted(const struct hwsamp_branch *branch)
{
	return branch->flags & 1;
}

static inline bool hs_branch_tells_prediction(const struct hwsamp_branch *branch)
{
	return branch->flags & 3;
}

/* No other x86 driver says whether a branch was speculative. */
static inline bool hs_branch_is_amds(const struct hwsamp_branch *branch)
{
	return branch->flags >> 24 & 3;
}

/* AMD also reports branches that were executed only speculatively, and then thrown away. */
static inline bool hs_branch_is_wrong_path(const struct hwsamp_branch *branch)
{
	return (branch->flags >> 24 & 3) == PERF_BR_SPEC_WRONG_PATH;
}

/* An LBR that does not freeze holds the kernel's way to reading it, whatever was interrupted. */
static inline bool hs_branch_stack_is_handlers(const struct hs_sample *sample)
{
	return sample->branch_count && !hs_is_kernel_address(sample->ip) &&
	       hs_is_kernel_address(sample->branches[0].from & sample->branches[0].to);
}

/* Since the branch before; 0 if the hardware does not tell. */
static inline u32 hs_branch_cycles(const struct hwsamp_branch *branch)
{
	return branch->flags >> 4 & 0xffff;
}

/* Whether stacks of this type hold every taken branch, so that code runs straight between them. */
static inline bool hs_branch_stack_is_complete(u64 branch_sample_type)
{
	const u64 selections = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
			       PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
			       PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL |
			       PERF_SAMPLE_BRANCH_ABORT_TX;

	return branch_sample_type && !(branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	       (branch_sample_type & PERF_SAMPLE_BRANCH_ANY || !(branch_sample_type & selections));
}

/* Whether the event's period is in nanoseconds. */
bool hs_perf_attr_is_timer(const struct perf_event_attr *attr);
