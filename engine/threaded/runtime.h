/*
 * The runtime of threaded region programs: see hwsamp_threads.h. It has no C library, runs on the
 * stack of the thread that calls it, and makes only calls that gem5 and Valgrind have.
 */
#pragma once

#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/futex.h>
#include <linux/time.h>
#include <stdbool.h>
#include <stddef.h>

#include "hwsamp_threads.h"

#pragma GCC visibility push(hidden)

#define STATE ((struct threads_state *)THREADS_STATE)
#define NS_PER_S 1000000000L
#define SLICE_NS (NS_PER_S / 2) /* the longest that the kernel is asked to wait */
#define ONE_WAIT (1ULL << 32)
#define ADD(variable, amount) __atomic_add_fetch(&(variable), amount, __ATOMIC_SEQ_CST)
#define READ(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define SYSTEM(name, ...) system_call(__NR_##name, (const long[6]){ __VA_ARGS__ })

/* The registers of a thread at a system call, as entry.S pushes them. */
struct frame {
	__u64 arguments[6];
	__u64 number; /* and then the result */
	__u64 resume, rbx, rbp, r12, r13, r14, r15, flags;
};

#define RED_ZONE 128

static inline __attribute__((always_inline)) long system_call(long number, const long *arguments)
{
	register long fourth __asm__("r10") = arguments[3];
	register long fifth __asm__("r8") = arguments[4];
	register long sixth __asm__("r9") = arguments[5];

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
			   "r"(fifth), "r"(sixth)
			 : "rcx", "r11", "memory");
	return number;
}

static inline void copy_bytes(__u64 to, __u64 from, __u64 size)
{
	__u64 words = size / 8;

	size %= 8;
	__asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline __attribute__((noreturn)) void end_program(bool is_at_exit)
{
	for (;;)
		SYSTEM(exit_group, is_at_exit && !STATE->passes ? 0 : THREADS_DIVERGED_STATUS);
}

static inline void lock(void)
{
	while (__atomic_exchange_n(&STATE->lock, 1, __ATOMIC_ACQUIRE))
		SYSTEM(sched_yield);
}

static inline void unlock(void)
{
	__atomic_store_n(&STATE->lock, 0, __ATOMIC_RELEASE);
}

static inline long wait_a_slice(const __u32 *word, __u32 value, long ns)
{
	return SYSTEM(futex, (long)word, FUTEX_WAIT_PRIVATE, (int)value,
		      (long)&(struct timespec){ 0, ns });
}

/* entry.S. The first two return to the parent what clone does. */
long clone_at_boot(long flags, const struct engine_registers *registers, struct threads_boot *boot);
long clone_from_frame(long flags, struct frame *frame, __u64 thread_pointer, __u32 *batch);
__attribute__((noreturn)) void release(const struct engine_registers *registers,
				       struct threads_boot *boot);
/* Clears and wakes @tid_address, after which the thread's stack may be another's. */
__attribute__((noreturn)) void leave_thread(__u64 tid_address);
void leave_handler(void);

/* calls.c */
long on_syscall(struct frame *frame);

/* threads.c */
__attribute__((noreturn)) void start(struct threads_boot *boot);
struct threads_thread *this_thread(void);
long start_thread(const struct frame *frame);
__attribute__((noreturn)) void end_thread(void);

/* waiting.c */
long futex(const __u64 *arguments);
long now_ns(int clock);
long sleep_for(const struct timespec *time, bool is_deadline, int clock);

/* watchdog.c: each look ends the program if it is stuck. */
struct watch {
	__u64 waits;
	__u32 asleep_looks;
};

void start_watchdog(void);
/* For a thread that has outrun the program's inputs or pages. The others may still reach the end.
 */
__attribute__((noreturn)) void park(void);
/* For a thread that has just waited half a second in vain. */
void look_for_deadlock(struct watch *watch);
void look_for_progress(void);

/* memory.c */
void map_zeros(__u64 start, __u64 size);
/* Goes round what a tool such as Valgrind has there: most of a stack's room is never needed. */
void map_zeros_where_free(__u64 start, __u64 end);
long map_memory(const __u64 *arguments);
long unmap_memory(__u64 start, __u64 size);
long remap_memory(const __u64 *arguments);
long move_heap_end(__u64 end);

/* replay.c: it parks the thread if the log has no answer. */
long replay(__u64 number, const __u64 *arguments);
