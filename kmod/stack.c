// SPDX-License-Identifier: GPL-2.0
/*
 * Sends the current task's call stack, as hwsamp.h describes it. The user's registers may hold
 * anything, so they are only ever used through copy_from_user_nmi(), which checks the address and
 * never waits for a page. Nothing is read back from the ring, where the client can write.
 */
#include <asm/unwind.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "client.h"
#include "hwsamp_stack.h"

#define CHAINS_BYTES ((HWSAMP_MAX_KERNEL_CHAIN + HWSAMP_MAX_USER_CHAIN) * sizeof(u64))

struct user_stack {
	struct pt_regs *regs; /* NULL for a thread of the kernel's */
	u64 end, copy_bytes;
};

static bool read_user(void *to, u64 address, size_t size)
{
	return !copy_from_user_nmi(to, (const void __user *)address, size);
}

/* As perf_callchain_kernel(), which is not exported. */
static u32 walk_kernel(u64 *chain, struct pt_regs *regs)
{
	struct unwind_state state;
	u32 count = 0;

	if (user_mode(regs))
		return 0;
	chain[count++] = instruction_pointer(regs);
	for (unwind_start(&state, current, regs, NULL);
	     !unwind_done(&state) && count < HWSAMP_MAX_KERNEL_CHAIN; unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		chain[count++] = address;
	}
	return count;
}

static u32 walk_frame_pointers(u64 *chain, const struct user_stack *user)
{
	struct hwsamp_frame frame = { .next = user->regs->bp };
	u32 count = 1;

	chain[0] = user->regs->ip;
	while (count < HWSAMP_MAX_USER_CHAIN &&
	       hwsamp_chain_goes_on(count, frame.next, user->regs->sp, user->copy_bytes)) {
		u64 address = frame.next;

		if (!read_user(&frame, address, sizeof(frame)) || frame.next == address)
			break;
		chain[count++] = frame.return_address;
	}
	return count;
}

static void copy_registers(u64 *to, const struct pt_regs *from)
{
	const u64 values[] = { from->ax,  from->dx,  from->cx,	from->bx,  from->si,  from->di,
			       from->bp,  from->sp,  from->r8,	from->r9,  from->r10, from->r11,
			       from->r12, from->r13, from->r14, from->r15, from->ip };

	memcpy(to, values, sizeof(values));
}

static bool send_callers(struct hwsamp_ring *ring, const struct hwsamp_header *header,
			 struct pt_regs *regs, const struct user_stack *user)
{
	struct hwsamp_callers *callers =
		hwsamp_ring_reserve_spare(ring, sizeof(*callers) + CHAINS_BYTES);
	u32 kernel_count, user_count = 0, bytes;
	u64 *chains;

	if (!callers)
		return false;
	chains = (u64 *)(callers + 1);
	*callers = (struct hwsamp_callers){ .header = *header };
	kernel_count = walk_kernel(chains, regs);
	if (user->regs) {
		callers->header.flags = HWSAMP_CALLERS_USER;
		copy_registers(callers->registers, user->regs);
	}
	if (user->copy_bytes) {
		callers->header.flags = HWSAMP_CALLERS_USER | HWSAMP_CALLERS_64_BIT;
		user_count = walk_frame_pointers(chains + kernel_count, user);
	}
	bytes = (kernel_count + user_count) * sizeof(u64);
	callers->header.type = HWSAMP_RECORD_CALLERS;
	callers->header.size = sizeof(*callers) + bytes;
	callers->kernel_count = kernel_count;
	callers->user_count = user_count;
	hwsamp_ring_commit_less(ring, CHAINS_BYTES - bytes);
	return true;
}

static u64 stack_end(const struct pt_regs *user)
{
	u64 end =
		hwsamp_thread_stack_end(user->sp, current->mm->start_stack,
					thread_group_leader(current) ? 0 : current->thread.fsbase);
	struct hwsamp_goroutine goroutine;

	if (end || !read_user(&goroutine, user->r14, sizeof(goroutine)))
		return end;
	return hwsamp_goroutine_stack_end(user->sp, &goroutine);
}

static void send_pages(struct hwsamp_ring *ring, const struct hwsamp_header *header,
		       const struct user_stack *user)
{
	u64 skipped = user->regs->sp % HWSAMP_STACK_PAGE_BYTES;

	for (u64 at = 0; at < skipped + user->copy_bytes; at += HWSAMP_STACK_PAGE_BYTES) {
		struct hwsamp_stack_page *page = hwsamp_ring_reserve_spare(ring, sizeof(*page));
		u64 address = user->regs->sp - skipped + at, from = at ? 0 : skipped;
		bool is_present;

		if (!page)
			return;
		page->header = *header;
		page->header.type = HWSAMP_RECORD_STACK_PAGE;
		page->header.size = sizeof(*page);
		page->address = address;
		is_present =
			read_user(page->bytes + from, address + from, sizeof(page->bytes) - from);
		hwsamp_ring_commit_less(ring, is_present ? 0 : sizeof(*page));
		/* The first may be the one that a fault is about to bring in. */
		if (!is_present && !user->end && at)
			return;
	}
}

void hwsamp_send_stack(struct hwsamp_ring *ring, const struct hwsamp_header *header,
		       struct pt_regs *regs, u64 most_bytes)
{
	struct user_stack user = {};

	/* Not @regs: a precise event has put the place of another moment in them. */
	if (current->mm && !(current->flags & PF_KTHREAD))
		user.regs = task_pt_regs(current);
	if (user.regs && user_64bit_mode(user.regs)) {
		user.end = stack_end(user.regs);
		user.copy_bytes = hwsamp_stack_copy_bytes(user.regs->sp, user.end, most_bytes);
	}
	if (send_callers(ring, header, regs, &user) && user.copy_bytes)
		send_pages(ring, header, &user);
}
