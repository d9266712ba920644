/* Starts and ends threads, and the program. */
#include "runtime.h"

#include <asm/prctl.h>
#include <linux/sched.h>

#define THREAD_FLAGS \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
#define MOST_TRIES 10000

_Static_assert(sizeof(struct engine_registers) == 928 && sizeof(struct threads_boot) % 16 == 0 &&
		       offsetof(struct engine_registers, fxsave) == 160 &&
		       sizeof(struct frame) == 120,
	       "entry.S spells out these layouts");

void start(struct threads_boot *boot)
{
	const struct engine_registers *threads = (const void *)(boot + 1);
	const struct threads_range *ranges = (const void *)(threads + boot->thread_count);

	for (__u32 i = 0; i < boot->range_count; i++)
		map_zeros_where_free(ranges[i].start, ranges[i].end);
	STATE->passes = boot->passes;
	STATE->patience = boot->patience;
	start_watchdog();
	for (__u32 i = 1; i < boot->thread_count; i++)
		if (clone_at_boot(THREAD_FLAGS, &threads[i], boot) < 0)
			end_program(false);
	release(threads, boot);
}

struct threads_thread *this_thread(void)
{
	__u64 thread_pointer = 0;

	SYSTEM(arch_prctl, ARCH_GET_FS, (long)&thread_pointer);
	for (struct threads_thread *at = STATE->threads; at < STATE->threads + THREADS_MOST; at++)
		if (at->tid && at->thread_pointer == thread_pointer)
			return at;
	park();
}

static struct threads_thread *add_thread(__u64 thread_pointer, __u64 tid_address)
{
	struct threads_thread *at = STATE->threads;

	lock();
	while (at->tid)
		if (++at == STATE->threads + THREADS_MOST)
			end_program(false);
	*at = (struct threads_thread){ .thread_pointer = thread_pointer,
				       .tid_address = tid_address,
				       .tid = ++STATE->last_tid };
	ADD(STATE->alive, 1);
	unlock();
	return at;
}

long start_thread(const struct frame *frame)
{
	__u64 flags = frame->arguments[0], stack = frame->arguments[1],
	      parent_tid = frame->arguments[2], child_tid = frame->arguments[3];

	if (!(flags & CLONE_THREAD) || !stack)
		park();
	__u64 thread_pointer =
		flags & CLONE_SETTLS ? frame->arguments[4] : this_thread()->thread_pointer;
	struct threads_thread *thread =
		add_thread(thread_pointer, flags & CLONE_CHILD_CLEARTID ? child_tid : 0);
	__u32 tid = thread->tid;
	struct frame *copy = (struct frame *)(stack - RED_ZONE) - 1;

	if (flags & CLONE_PARENT_SETTID)
		*(__u32 *)parent_tid = tid;
	if (flags & CLONE_CHILD_SETTID)
		*(__u32 *)child_tid = tid;
	copy_bytes((__u64)copy, (__u64)frame, sizeof(*copy));
	/* In gem5 a thread that was just joined may not have left its core yet. */
	for (int i = 0; clone_from_frame(THREAD_FLAGS | CLONE_SETTLS, copy, thread_pointer,
					 &thread->batch) < 0;
	     i++)
		if (i == MOST_TRIES)
			end_program(false);
	return tid;
}

void end_thread(void)
{
	struct threads_thread *thread = this_thread();
	__u64 tid_address = thread->tid_address;

	__atomic_store_n(&thread->tid, 0, __ATOMIC_RELEASE);
	if (!ADD(STATE->alive, -1))
		end_program(true);
	leave_thread(tid_address);
}
