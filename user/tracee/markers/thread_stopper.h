/*
 * Runs a process of many threads at native speed, and stops them all near one of some markers,
 * counted over all of them. Each thread counts in its own slot, and traps when it has used up its
 * share of the hits.
 */
#pragma once

#include "hwsamp_threads.h"
#include "tracee/follower.h"
#include "tracee/markers/patcher.h"

struct hs_thread_stopper;

/* As hs_patcher_open(). About @threads may be alive at once. */
int hs_thread_stopper_open(struct hs_follower *follower, pid_t pid,
			   const struct hs_counter_plan *plan, u32 threads,
			   struct hs_thread_stopper **out, struct hs_err *err);
void hs_thread_stopper_close(struct hs_thread_stopper *stopper);
struct hs_patcher *hs_thread_stopper_patcher(const struct hs_thread_stopper *stopper);

int hs_thread_stopper_add(struct hs_thread_stopper *stopper, pid_t tid, struct hs_err *err);
/* Returns how many are left. */
u32 hs_thread_stopper_remove(struct hs_thread_stopper *stopper, pid_t tid);
/* Keeps a child from changing the counts. */
void hs_thread_stopper_exclude(const struct hs_thread_stopper *stopper, pid_t child);

/* So far. It is exact only while all threads are stopped. */
u64 hs_thread_stopper_hits(const struct hs_thread_stopper *stopper, u32 counter);

/* For a thread stopped by SIGTRAP: whether the trap is ours. The follower may then be pausing. */
bool hs_thread_stopper_take_trap(struct hs_thread_stopper *stopper, pid_t tid);
/* Has the follower pause, from a thread that is stopped outside any system call. */
void hs_thread_stopper_pause(struct hs_thread_stopper *stopper, pid_t tid);

/* The rest needs all threads stopped. */

/*
 * Whether the process is past that execution, or at most @slack short of it. If not, it will pause
 * nearer, unless another aim makes it pause first.
 */
bool hs_thread_stopper_approach(struct hs_thread_stopper *stopper, u32 counter, u64 execution,
				u64 slack);
void hs_thread_stopper_aim_nowhere(struct hs_thread_stopper *stopper);

/* The process as it would be there without any counter. */
struct hs_threads_copy {
	struct hs_remote remote;
	GArray *mappings; /* of struct hs_remote_mapping, but for the counts and the kernel's own */
	GArray *registers; /* of struct engine_registers; interrupted calls will be made again */
	GArray *threads; /* of struct threads_thread, in the same order */
	u32 pid; /* as the process sees it */
	u64 heap_end;
};

/* It drops all aims, and moves threads out of the counters' code, which may change the counts. */
int hs_thread_stopper_copy(struct hs_thread_stopper *stopper, struct hs_threads_copy *copy,
			   struct hs_err *err);
void hs_threads_copy_release(struct hs_threads_copy *copy);
