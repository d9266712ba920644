/* Who is who: processes and threads through fork, exec, exit and the reuse of their ids. */
#pragma once

#include "profile/address_space.h"
#include "profile/cpu_time.h"
#include "profile/interval.h"
#include "profile/jit_code.h"
#include "profile/portion.h"
#include "profile/sleeps.h"
#include "profile/wall_time.h"

struct hs_task_key {
	u32 workload, pid, tid;
};

struct hs_process {
	struct hs_task_key key; /* its tid is 0 */
	u64 serial; /* differs from that of every other process and program: exec renews it */
	u32 parent_pid; /* 0 if unknown */
	struct hs_address_space space;
	struct hs_jit_code jit;
	GQueue threads; /* of struct hs_task; the process is freed with the last */
	u32 living_threads;
};

struct hs_task {
	struct hs_task_key key;
	u64 serial; /* differs from that of every other task */
	struct hs_process *process;
	u64 start_ns;
	bool start_is_exact; /* else it is only when the task was first seen */
	u64 exit_ns; /* 0 while it lives */
	char comm[64];
	const char *cgroup; /* interned; NULL if unknown */
	u32 inner_pid, inner_tid; /* in its own pid namespace; 0 if unknown */
	u64 pid_namespace; /* its inode, if it is not the recorder's; else 0 */
	const char *container; /* interned; NULL if it is in none that is known */

	u64 samples, user_samples; /* of every event */
	struct hs_portion portion; /* of its workload's main event */
	struct hs_cpu_time cpu_time;
	struct hs_wall_time wall_time;
	struct hs_sleeps sleeps; /* the aggregator's */
	u64 first_sample_ns, last_sample_ns;
	float look_back; /* instructions; see vector.c */
	u32 epoch; /* see struct hs_profile */
	struct hs_interval interval; /* the open one */
	struct hs_timeline *timeline; /* the aggregator's; NULL until an interval closes */

	GList in_process, in_all, in_exited;
};

struct hs_tasks {
	GHashTable *current_tasks, *current_processes; /* what each id names now */
	GQueue all; /* of struct hs_task, in order of appearance */
	GQueue exited; /* in order of exit */
	struct hs_task *last_found; /* one of the current ones, or NULL */
	u64 last_serial;
};

/* W1.T4242 is 1 << 32 | 4242. */
static inline u64 hs_task_id(const struct hs_task_key *key)
{
	return (u64)key->workload << 32 | key->tid;
}

/*
 * Pid 0 is the idle task, but also every task outside the recorder's pid namespace. Only those run
 * user code, though a late interrupt can give the idle task a little.
 */
static inline bool hs_task_is_idle(const struct hs_task *task)
{
	return !task->key.pid && !task->key.tid && task->user_samples * 20 <= task->samples;
}

/* Changes whenever the task's addresses may mean other code; never 0. A workload has one kernel. */
static inline u64 hs_task_space(const struct hs_task *task, bool in_kernel)
{
	return in_kernel ? (u64)task->key.workload + 1
			 : (task->process->serial + 1) << 32 | task->process->space.changes;
}

void hs_tasks_init(struct hs_tasks *tasks);
void hs_tasks_release(struct hs_tasks *tasks);

/* The task that the event is about, which is made if it is new. */
struct hs_task *hs_tasks_get(struct hs_tasks *tasks, const struct hs_event *event);
/* Applies a fork, comm, exit or task event. */
struct hs_task *hs_tasks_update(struct hs_tasks *tasks, const struct hs_event *event);
void hs_tasks_forget(struct hs_tasks *tasks, struct hs_task *task);

/* The process that now has the pid of its parent, or NULL. */
struct hs_process *hs_process_parent(const struct hs_tasks *tasks,
				     const struct hs_process *process);
/* A thread by which /proc still shows the process, as a leader that has exited does not. */
u32 hs_process_living_tid(const struct hs_process *process);
