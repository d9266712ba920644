/*
 * Ends a program that will never reach its end. A plain limit on time would not do, because a
 * simulator may take hours. So it looks for progress, which is a pass of the probe.
 */
#include "runtime.h"

#include <asm/signal.h>
#include <linux/resource.h>

#define DEADLOCK_LOOKS 8 /* a thread that was woken may wait this long for a CPU */

static __u64 progress(void)
{
	return STATE->passes ? READ(*(__u64 *)STATE->passes) : 0;
}

void look_for_deadlock(struct watch *watch)
{
	__u64 waits = READ(STATE->waits);
	bool all_sleep = waits == watch->waits && (__u32)waits >= READ(STATE->alive);

	watch->asleep_looks = all_sleep ? watch->asleep_looks + 1 : 0;
	watch->waits = waits;
	if (watch->asleep_looks >= DEADLOCK_LOOKS)
		end_program(false);
}

void look_for_progress(void)
{
	struct timespec now = {};

	SYSTEM(clock_gettime, CLOCK_MONOTONIC, (long)&now);
	lock();
	if (!STATE->deadline_s || progress() != STATE->progress_by_clock) {
		STATE->progress_by_clock = progress();
		STATE->deadline_s = now.tv_sec + STATE->patience;
	}
	if (now.tv_sec > (long)STATE->deadline_s)
		end_program(false);
	unlock();
}

void park(void)
{
	struct watch watch = {};
	const __u32 nothing = 0;

	ADD(STATE->waits, ONE_WAIT + 1);
	ADD(STATE->parked, 1);
	while (READ(STATE->parked) < READ(STATE->alive))
		if (wait_a_slice(&nothing, 0, SLICE_NS) == -ETIMEDOUT) {
			look_for_deadlock(&watch);
			look_for_progress(); /* the others may be spinning for what this will never
						do */
		}
	end_program(false);
}

/* Threads that spin make no calls, and a thread of our own would need a core in gem5. */
static void allow_cpu_time(bool is_more)
{
	__u64 seconds = (__u64)STATE->patience * STATE->alive;
	struct rlimit limit = {};

	if (SYSTEM(getrlimit, RLIMIT_CPU, (long)&limit)) /* gem5 has none */
		return;
	STATE->progress_by_cpu = progress();
	if (is_more)
		limit.rlim_cur += seconds;
	else if (seconds < limit.rlim_cur)
		limit.rlim_cur = seconds;
	SYSTEM(setrlimit, RLIMIT_CPU, (long)&limit);
}

static void on_cpu_time_over(void)
{
	if (progress() == STATE->progress_by_cpu)
		end_program(false);
	allow_cpu_time(true);
}

static void handle(int signal, void (*handler)(void))
{
	const long action[4] = { (long)handler, SA_ONSTACK | SA_RESTORER, (long)leave_handler };

	SYSTEM(rt_sigaction, signal, (long)action, 0, sizeof(long));
}

void start_watchdog(void)
{
	static const int faults[] = { SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV };

	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		handle(faults[i], park);
	handle(SIGXCPU, on_cpu_time_over);
	STATE->deadline_s = 0; /* that of the survey */
	allow_cpu_time(false);
}
