/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a user stack ends, for the module and the BPF programs. Copying no further than that is
 * what makes a shallow stack cheap and a deep one whole. Nobody tells the kernel, but it can be
 * inferred.
 */
#ifndef HWSAMP_STACK_H
#define HWSAMP_STACK_H

#include "hwsamp.h"

#define HWSAMP_LARGEST_STACK_BYTES (1ULL << 30)
#define HWSAMP_LARGEST_THREAD_STACK_BYTES (64ULL << 20)
#define HWSAMP_LOWEST_ADDRESS (1ULL << 22) /* of a stack: programs are loaded from here on */
#define HWSAMP_ADDRESS_BITS 47
#define HWSAMP_FRAMES_TO_LEAVE_COPY 64

/* What a frame pointer points to. */
struct hwsamp_frame {
	__u64 next, return_address;
};

/* The start of Go's struct g, to which %r14 points. */
struct hwsamp_goroutine {
	__u64 stack_start, stack_end;
};

/*
 * The first thread's stack ends at its arguments. For others, C libraries put the thread's control
 * block, @thread_pointer, at the end; pass 0 for the first. Returns 0 if it is neither.
 */
static inline __u64 hwsamp_thread_stack_end(__u64 pointer, __u64 arguments, __u64 thread_pointer)
{
	if (arguments - pointer < HWSAMP_LARGEST_STACK_BYTES)
		return arguments + sizeof(__u64);
	return thread_pointer - pointer < HWSAMP_LARGEST_THREAD_STACK_BYTES ? thread_pointer : 0;
}

static inline __u64 hwsamp_goroutine_stack_end(__u64 pointer, const struct hwsamp_goroutine *g)
{
	return g->stack_start <= pointer && pointer < g->stack_end &&
			       g->stack_end - g->stack_start <= HWSAMP_LARGEST_STACK_BYTES
		       ? g->stack_end
		       : 0;
}

/* How much to copy from @pointer on, if the stack ends at @end or that is 0. */
static inline __u64 hwsamp_stack_copy_bytes(__u64 pointer, __u64 end, __u64 most)
{
	__u64 bytes = end ? end - pointer : HWSAMP_UNKNOWN_STACK_BYTES;

	return bytes < most ? bytes : most;
}

/*
 * Whether to read the frame at @frame, after so many. The chain is needed only where the copy does
 * not reach, as when Go runs on its system stack; so one that stays inside the copy is soon given
 * up.
 */
static inline int hwsamp_chain_goes_on(__u32 count, __u64 frame, __u64 pointer, __u64 copy_bytes)
{
	/* Most code keeps other things in that register, and a read that faults takes a
	 * microsecond. */
	if (frame % sizeof(__u64) || frame < HWSAMP_LOWEST_ADDRESS || frame >> HWSAMP_ADDRESS_BITS)
		return 0;
	return count < HWSAMP_FRAMES_TO_LEAVE_COPY || frame - pointer >= copy_bytes;
}

#endif
