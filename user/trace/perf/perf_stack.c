/*
 * A chain is a part for the kernel and one for user code, each after a mark. A part begins where
 * that code was interrupted, and goes on with return addresses (kernel/events/callchain.c).
 */
#include "trace/perf/perf_stack.h"

#define MOST_DUMP_BYTES 65528 /* a record's size has 16 bits; the kernel trims this to fit */

struct part {
	const u64 *addresses;
	u64 length;
};

void hs_perf_attr_add_stacks(struct perf_event_attr *attr, u32 bytes)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_kernel = attr->exclude_kernel; /* or it takes privilege */
	attr->sample_regs_user = HS_PERF_REGISTERS;
	attr->sample_stack_user = MIN(bytes, MOST_DUMP_BYTES) & ~7U;
}

static struct part part_of(const struct hs_perf_stack *stack, u64 mark)
{
	u64 start = 0, end;

	while (start < stack->chain_length && stack->chain[start++] != mark)
		continue;
	for (end = start; end < stack->chain_length && stack->chain[end] < PERF_CONTEXT_MAX;)
		end++;
	return (struct part){ end > start ? stack->chain + start : NULL, end - start };
}

/* The first address of the sample's own part is its place, or where a precise one's interrupt came.
 */
static void add_part(struct part part, bool is_own, u64 *callers, struct hs_sample *sample)
{
	for (u64 i = is_own; i < part.length && part.addresses[i]; i++)
		if (sample->caller_count < HS_MAX_CALLERS)
			callers[sample->caller_count++] = part.addresses[i] - (i > 0);
}

static bool has_lbr_calls(const struct perf_event_attr *attr)
{
	return attr->exclude_callchain_user &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void get_dump(const struct perf_event_attr *attr, struct hs_perf_stack *stack,
		     struct part user, struct hs_stack_dump *dump)
{
	dump->registers.known = 0;
	for (u64 bits = attr->sample_regs_user; bits; bits &= bits - 1) {
		u32 number = hs_register_of_perf(__builtin_ctzll(bits));
		u64 value = hs_cursor_u64(&stack->registers);

		if (number < HS_REGISTERS &&
		    (stack->abi == PERF_SAMPLE_REGS_ABI_64 || number == HS_REGISTER_IP))
			hs_register_set(&dump->registers, number, value);
	}
	dump->start = dump->registers.values[HS_REGISTER_STACK];
	dump->bytes = stack->bytes;
	dump->size = stack->size;
	dump->chain = user.length ? user.addresses + 1 : NULL;
	dump->chain_length = user.length ? user.length - 1 : 0;
}

void hs_perf_sample_add_stack(const struct perf_event_attr *attr, struct hs_cursor body,
			      struct hs_perf_stack_room *room, struct hs_sample *sample)
{
	bool in_kernel = hs_is_kernel_address(sample->ip);
	struct hs_perf_stack stack;

	sample->flags |= HS_SAMPLE_STACK;
	sample->callers = room->callers;
	if (sample->ip == HS_GUEST_IP)
		return;
	hs_perf_sample_find_stack(attr, body, &stack);
	struct part kernel = part_of(&stack, PERF_CONTEXT_KERNEL);
	struct part user = part_of(&stack, PERF_CONTEXT_USER);
	u64 most = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;

	if (in_kernel)
		add_part(kernel, true, room->callers, sample);
	if (stack.abi && attr->sample_type & PERF_SAMPLE_STACK_USER && kernel.length < most) {
		get_dump(attr, &stack, user, &room->dump);
		sample->dump = &room->dump;
		return;
	}
	add_part(user, !in_kernel, room->callers, sample);
	/* The LBR knows only the newest calls, and none from before it was switched on. */
	for (u32 i = 0; has_lbr_calls(attr) && i < sample->branch_count &&
			sample->caller_count < HS_MAX_CALLERS;
	     i++)
		if (sample->branches[i].from && !hs_is_kernel_address(sample->branches[i].from))
			room->callers[sample->caller_count++] = sample->branches[i].from;
	if (kernel.length + user.length >= most || (!in_kernel && !user.length) ||
	    has_lbr_calls(attr))
		sample->flags |= HS_SAMPLE_STACK_CUT;
}
