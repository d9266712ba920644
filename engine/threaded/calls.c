/* Decides what becomes of each system call of the program. */
#include "runtime.h"

#include <asm/prctl.h>
#include <linux/mman.h>
#include <linux/uio.h>

#define SIGACTION_BYTES 32
#define STACK_T_BYTES 24

static long clear(__u64 address, __u64 size)
{
	if (address)
		__asm__ volatile("rep stosb" : "+D"(address), "+c"(size) : "a"(0) : "memory");
	return 0;
}

static long tell_time(long *time, int clock, long ns_per_fraction)
{
	long ns = now_ns(clock);

	if (time) {
		time[0] = ns / NS_PER_S;
		time[1] = ns % NS_PER_S / ns_per_fraction;
	}
	return 0;
}

static long tell_seconds(long *time)
{
	long seconds = now_ns(CLOCK_REALTIME) / NS_PER_S;

	if (time)
		*time = seconds;
	return seconds;
}

static long size_of_vectors(const struct iovec *vectors, __u64 count)
{
	__u64 size = 0;

	while (count--)
		size += vectors[count].iov_len;
	return (long)size;
}

static long set_thread_pointer(const __u64 *arguments)
{
	if (arguments[0] == ARCH_SET_FS)
		this_thread()->thread_pointer = arguments[1];
	else if (arguments[0] != ARCH_GET_FS)
		return -EINVAL;
	return SYSTEM(arch_prctl, arguments[0], arguments[1]);
}

long on_syscall(struct frame *frame)
{
	const __u64 *arguments = frame->arguments;

	switch ((__u32)frame->number) {
	case __NR_futex:
		return futex(arguments);
	case __NR_sched_yield:
		SYSTEM(sched_yield);
		return 0;
	case __NR_nanosleep:
		return sleep_for((void *)arguments[0], false, CLOCK_MONOTONIC);
	case __NR_clock_nanosleep:
		return sleep_for((void *)arguments[2], arguments[1] & TIMER_ABSTIME,
				 (int)arguments[0]);
	case __NR_restart_syscall: /* a wait with a time limit, in which the thread was found */
		return -EINTR;

	case __NR_clone:
		return start_thread(frame);
	case __NR_clone3: /* C libraries then use clone */
	case __NR_rseq:
		return -ENOSYS;
	case __NR_exit:
		end_thread();
	case __NR_exit_group:
		end_program(true);
	case __NR_set_tid_address:
		this_thread()->tid_address = arguments[0];
		return this_thread()->tid;
	case __NR_gettid:
		return this_thread()->tid;
	case __NR_getpid:
		return STATE->pid;
	case __NR_arch_prctl:
		return set_thread_pointer(arguments);

	case __NR_mmap:
		return arguments[3] & MAP_ANONYMOUS ? map_memory(arguments)
						    : replay(__NR_mmap, arguments);
	case __NR_munmap:
		return unmap_memory(arguments[0], arguments[1]);
	case __NR_mremap:
		return remap_memory(arguments);
	case __NR_brk:
		return move_heap_end(arguments[0]);
	case __NR_madvise:
		if (arguments[2] == MADV_DONTNEED || arguments[2] == MADV_REMOVE)
			map_zeros(arguments[0], arguments[1]);
		return 0;

	case __NR_clock_gettime:
		return tell_time((long *)arguments[1], (int)arguments[0], 1);
	case __NR_gettimeofday:
		return tell_time((long *)arguments[0], CLOCK_REALTIME, 1000);
	case __NR_time:
		return tell_seconds((long *)arguments[0]);

	/* Output succeeds, and goes nowhere. */
	case __NR_write:
	case __NR_pwrite64:
	case __NR_sendto:
		return (long)arguments[2];
	case __NR_writev:
	case __NR_pwritev:
		return size_of_vectors((void *)arguments[1], arguments[2]);

	/* No signal ever comes. */
	case __NR_rt_sigaction:
		return clear(arguments[2], SIGACTION_BYTES);
	case __NR_rt_sigprocmask:
		return clear(arguments[2], sizeof(long));
	case __NR_sigaltstack:
		return clear(arguments[1], STACK_T_BYTES);
	case __NR_getcpu:
		return clear(arguments[0], sizeof(int)) + clear(arguments[1], sizeof(int));
	case __NR_close:
	case __NR_fadvise64:
	case __NR_kill:
	case __NR_tgkill:
	case __NR_mbind:
	case __NR_membarrier:
	case __NR_mlock:
	case __NR_munlock:
	case __NR_mprotect:
	case __NR_msync:
	case __NR_prctl:
	case __NR_sched_setaffinity:
	case __NR_sched_setscheduler:
	case __NR_set_robust_list:
	case __NR_setpriority:
		return 0;
	default:
		return replay((__u32)frame->number, arguments);
	}
}
