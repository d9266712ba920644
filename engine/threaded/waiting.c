/*
 * Futexes, sleeps and the clock. Every wait wakes now and then to see whether the program is stuck.
 *
 * A thread that is restarted in a wait finds some number that is not negative as its result, and
 * takes that for a spurious wake-up.
 */
#include "runtime.h"

#define CLOCK_STEP_NS 1000
#define FOR_EVER (-1L)
#define EVERYONE 0x7fffffff

static long wait(const __u32 *word, __u32 value, long ns)
{
	struct watch watch = {};
	bool is_endless = ns == FOR_EVER;
	long result;

	if (READ(*word) != value)
		return -EAGAIN;
	ADD(STATE->waits, ONE_WAIT + is_endless);
	do {
		long slice = is_endless || ns > SLICE_NS ? SLICE_NS : ns;

		result = wait_a_slice(word, value, slice);
		if (result != -ETIMEDOUT)
			break;
		look_for_deadlock(&watch);
		if (!is_endless) {
			look_for_progress();
			ADD(STATE->elapsed_ns, slice);
			ns -= slice;
		}
	} while (ns);
	ADD(STATE->waits, -is_endless);
	return result == -ETIMEDOUT || result == -EAGAIN ? result : 0;
}

/* Time passes with each look at the clock, and in waits, so it is the same in any simulator. */
long now_ns(int clock)
{
	long elapsed_ns = ADD(STATE->elapsed_ns, CLOCK_STEP_NS);

	if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI)
		return STATE->realtime_ns + elapsed_ns;
	if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
		return STATE->cpu_ns + elapsed_ns;
	return STATE->monotonic_ns + elapsed_ns;
}

static long ns_to_wait(const struct timespec *time, bool is_deadline, int clock)
{
	if (!time || time->tv_sec >= __LONG_MAX__ / NS_PER_S)
		return FOR_EVER;
	long ns = time->tv_sec * NS_PER_S + time->tv_nsec - (is_deadline ? now_ns(clock) : 0);

	return ns > 0 ? ns : 0;
}

/* gem5 would never end a futex's time limit, but it passes over nanosleep. */
long sleep_for(const struct timespec *time, bool is_deadline, int clock)
{
	long ns = ns_to_wait(time, is_deadline, clock);

	if (ns == FOR_EVER)
		park();
	SYSTEM(nanosleep, (long)&(struct timespec){ 0, ns < SLICE_NS ? ns : SLICE_NS });
	look_for_progress();
	ADD(STATE->elapsed_ns, ns);
	return 0;
}

/* The kernel would look for the owner by an id that it never gave. */
static long lock_with_inheritance(__u32 *word, bool waits)
{
	__u32 tid = this_thread()->tid;

	for (__u32 owner; (owner = __sync_val_compare_and_swap(word, 0, tid));) {
		if (!waits)
			return -EAGAIN;
		if (__sync_bool_compare_and_swap(word, owner, owner | FUTEX_WAITERS))
			wait(word, owner | FUTEX_WAITERS, FOR_EVER);
	}
	return 0;
}

static long wake(const __u32 *word, int count)
{
	long woken = SYSTEM(futex, (long)word, FUTEX_WAKE_PRIVATE, count);

	return woken < 0 ? 0 : woken;
}

/* All futexes are made private, and bit sets wake everyone, which a waiter must allow for. */
long futex(const __u64 *arguments)
{
	__u32 *word = (__u32 *)arguments[0];
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	int clock = arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;

	switch (operation) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return wait(word, arguments[2],
			    ns_to_wait((void *)arguments[3], operation != FUTEX_WAIT, clock));
	case FUTEX_WAKE:
		return wake(word, (int)arguments[2]);
	case FUTEX_UNLOCK_PI:
		__atomic_store_n(word, 0, __ATOMIC_SEQ_CST);
		wake(word, EVERYONE);
		return 0;
	case FUTEX_WAKE_BITSET:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		return wake(word, EVERYONE);
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
	case FUTEX_TRYLOCK_PI:
		return lock_with_inheritance(word, operation != FUTEX_TRYLOCK_PI);
	case FUTEX_WAKE_OP:
		return SYSTEM(futex, (long)word, FUTEX_WAKE_OP_PRIVATE, arguments[2], arguments[3],
			      arguments[4], arguments[5]);
	default:
		return -ENOSYS;
	}
}
