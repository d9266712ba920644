/* SPDX-License-Identifier: GPL-2.0 */
/* Sends the current task's call stack, as hwsamp.h describes it. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "hwsamp_stack.h"
#include "rings.h"

#define KERNEL_THREAD 0x00200000 /* PF_KTHREAD */
#define USER_CODE_64 0x33 /* __USER_CS */
#define FRAMES_PER_CALL 32 /* the verifier walks through every round of a loop */
#define KERNEL_CHAIN_BYTES (HWSAMP_MAX_KERNEL_CHAIN * sizeof(__u64))

const volatile __u32 stack_bytes;

struct full_callers {
	struct hwsamp_callers callers;
	__u64 chains[HWSAMP_MAX_KERNEL_CHAIN + HWSAMP_MAX_USER_CHAIN];
	/* These are not sent: */
	struct pt_regs user;
	__u64 stack_end, copy_bytes, frame;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct full_callers);
} callers_scratch SEC(".maps");

static __always_inline struct full_callers *own_callers(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&callers_scratch, &zero);
}

static __always_inline bool has_room_for_stack(void *ring, __u64 size)
{
	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size <=
	       bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 8 * 7;
}

static __always_inline void copy_registers(__u64 *to, const struct pt_regs *from)
{
	const __u64 values[] = { from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
				 from->rbp, from->rsp, from->r8,  from->r9,  from->r10, from->r11,
				 from->r12, from->r13, from->r14, from->r15, from->rip };

	__builtin_memcpy(to, values, sizeof(values));
}

static __always_inline __u64 stack_end(struct task_struct *task, const struct pt_regs *user)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u64 end = hwsamp_thread_stack_end(
		user->rsp, BPF_CORE_READ(task, mm, start_stack),
		ids >> 32 == (__u32)ids ? 0 : BPF_CORE_READ(task, thread.fsbase));
	struct hwsamp_goroutine goroutine;

	if (end || bpf_probe_read_user(&goroutine, sizeof(goroutine), (void *)user->r14))
		return end;
	return hwsamp_goroutine_stack_end(user->rsp, &goroutine);
}

/* Not inlined, so the verifier sees it once. Returns 0, 1 if the page is absent, or -1. */
__noinline int send_stack_page(__u64 time_ns, __u64 address)
{
	void *ring = own_ring();

	if (!ring || !has_room_for_stack(ring, sizeof(struct hwsamp_stack_page)))
		return -1;
	__u64 wakeup = wakeup_for(ring, sizeof(struct hwsamp_stack_page));
	struct hwsamp_stack_page *page = bpf_ringbuf_reserve(ring, sizeof(*page), 0);

	if (!page)
		return -1;
	if (bpf_probe_read_user(page->bytes, sizeof(page->bytes), (void *)address)) {
		bpf_ringbuf_discard(page, wakeup);
		return 1;
	}
	page->header = (struct hwsamp_header){ .type = HWSAMP_RECORD_STACK_PAGE,
					       .size = sizeof(*page),
					       .time_ns = time_ns };
	page->address = address;
	bpf_ringbuf_submit(page, wakeup);
	return 0;
}

static __always_inline void send_stack_pages(const struct full_callers *record)
{
	__u64 skipped = record->user.rsp % HWSAMP_STACK_PAGE_BYTES;

	for (__u64 at = 0; at <= HWSAMP_MAX_STACK_BYTES && at < skipped + record->copy_bytes;
	     at += HWSAMP_STACK_PAGE_BYTES) {
		int ret = send_stack_page(record->callers.header.time_ns,
					  record->user.rsp - skipped + at);

		/* The first may be the one that a fault is about to bring in. */
		if (ret < 0 || (ret && !record->stack_end && at))
			return;
	}
}

/* Likewise not inlined. Returns whether there may be more. */
__noinline int follow_frame_pointers(void)
{
	struct full_callers *record = own_callers();
	struct hwsamp_frame frame;

	for (int i = 0; record && i < FRAMES_PER_CALL; i++) {
		__u32 count = record->callers.user_count;
		__u64 index = (__u64)record->callers.kernel_count + count;

		barrier_var(index);
		if (count >= HWSAMP_MAX_USER_CHAIN ||
		    index >= sizeof(record->chains) / sizeof(__u64) ||
		    !hwsamp_chain_goes_on(count, record->frame, record->user.rsp,
					  record->copy_bytes) ||
		    bpf_probe_read_user(&frame, sizeof(frame), (void *)record->frame) ||
		    frame.next == record->frame)
			return 0;
		record->chains[index] = frame.return_address;
		record->callers.user_count++;
		record->frame = frame.next;
	}
	return 1;
}

static __always_inline void add_user_state(struct full_callers *record, __u64 kernel_count)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *user = &record->user;

	if (!BPF_CORE_READ(task, mm) || BPF_CORE_READ(task, flags) & KERNEL_THREAD ||
	    bpf_probe_read_kernel(&record->user, sizeof(*user), (void *)bpf_task_pt_regs(task)))
		return;
	record->callers.header.flags = HWSAMP_CALLERS_USER;
	copy_registers(record->callers.registers, user);
	if ((__u16)user->cs != USER_CODE_64)
		return;
	record->callers.header.flags |= HWSAMP_CALLERS_64_BIT;
	record->stack_end = stack_end(task, user);
	record->copy_bytes = hwsamp_stack_copy_bytes(user->rsp, record->stack_end, stack_bytes);
	record->chains[kernel_count] = user->rip;
	record->callers.user_count = 1;
	record->frame = user->rbp;
	for (int i = 0; i < HWSAMP_MAX_USER_CHAIN / FRAMES_PER_CALL && follow_frame_pointers(); i++)
		continue;
}

/* For the sample that has @header, and is sent next. */
static __always_inline void send_stack(struct bpf_perf_event_data *context,
				       const struct hwsamp_header *header)
{
	struct full_callers *record = own_callers();
	void *ring = own_ring();

	if (!record || !ring)
		return;
	struct hwsamp_callers *callers = &record->callers;
	__u64 size = context->regs.cs & 3
			     ? 0
			     : bpf_get_stack(context, record->chains, KERNEL_CHAIN_BYTES, 0);

	barrier_var(size);
	if (size > KERNEL_CHAIN_BYTES)
		return; /* an error */
	callers->header = *header;
	callers->header.type = HWSAMP_RECORD_CALLERS;
	callers->header.flags = callers->user_count = record->copy_bytes = 0;
	callers->kernel_count = size / sizeof(__u64);
	add_user_state(record, size >> 3);
	size = sizeof(*callers) +
	       ((__u64)callers->kernel_count + callers->user_count) * sizeof(__u64);
	barrier_var(size);
	if (size > offsetof(struct full_callers, user) || !has_room_for_stack(ring, size))
		return;
	callers->header.size = size;
	if (!bpf_ringbuf_output(ring, record, size, wakeup_for(ring, size)) && record->copy_bytes)
		send_stack_pages(record);
}
