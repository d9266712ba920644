// SPDX-License-Identifier: GPL-2.0
/*
 * Divides each CPU's counts among the target's tasks, at their context switches and on a timer.
 * Reading a group takes microseconds, so other tasks are spared it.
 *
 * Some kernels reject bpf_perf_event_read_value(), the only source of running times. So user space
 * enables one pinned group at a time: it either counts all the time, or fails to read.
 */
#include "hwsamp_counters.h"
#include "ids.h"
#include "rings.h"

#define MAX_ERRNO 4095
#define MAX_CGROUP_DEPTH 64
#define LONGEST_INTERRUPTION_NS 250000

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 group_count;
const volatile bool follows_processes, follows_threads;
const volatile __u64 target_cgroup_id; /* or 0 */

struct snapshot {
	__u64 time_ns;
	union counters_turn turn;
	bool is_valid; /* of @values */
	__u64 values[COUNTERS_PER_GROUP];
	__u64 quickest_reading_ns[COUNTERS_PER_GROUP]; /* by size of group */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct counters_cpu);
} cpus SEC(".maps");

/* Both programs run with interrupts off, so they never meet on one CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct snapshot);
} snapshots SEC(".maps");

/* The target's threads; or its pids, and those of the processes that they have started. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, bool);
} followed SEC(".maps");

/* bpf_current_task_under_cgroup() cannot answer for the task that is about to run. */
static __always_inline bool is_under_target_cgroup(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == target_cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/*
 * The task's pid and tid as one word if it is a target, else 0. A global function, which the
 * verifier checks only once, not for each way through its callers.
 */
__noinline __u64 target_ids(__u64 task)
{
	struct hwsamp_header ids;
	bool is_target;

	set_task_ids(&ids, (struct task_struct *)task);
	if (follows_processes || follows_threads)
		is_target = bpf_map_lookup_elem(&followed, follows_threads ? &ids.tid : &ids.pid);
	else
		is_target = !target_cgroup_id || is_under_target_cgroup((struct task_struct *)task);
	return is_target ? (__u64)ids.pid << 32 | ids.tid : 0;
}

/*
 * Reads that a hypervisor interrupted do not belong together. One that traps each read makes every
 * reading slow, so the limit follows the quickest.
 */
static __always_inline bool was_in_one_go(__u64 took_ns, __u64 *quickest_ns)
{
	bool in_one_go = took_ns < 2 * *quickest_ns + LONGEST_INTERRUPTION_NS;

	if (!*quickest_ns || took_ns < *quickest_ns)
		*quickest_ns = took_ns;
	return in_one_go;
}

static __always_inline bool read_group(__u32 first, __u32 count, struct counters_record *record,
				       struct snapshot *last)
{
	record->header.time_ns = bpf_ktime_get_ns();
	for (__u32 i = 0; i < COUNTERS_PER_GROUP && i < count; i++) {
		record->values[i] = bpf_perf_event_read(&events, first + i);
		if (record->values[i] >= (__u64)-MAX_ERRNO)
			return false;
	}
	return !count ||
	       was_in_one_go(bpf_ktime_get_ns() - record->header.time_ns,
			     &last->quickest_reading_ns[(count - 1) % COUNTERS_PER_GROUP]);
}

/* Turns the totals in @record into differences, and moves @last on to them. */
static __always_inline void take_differences(struct counters_record *record, struct snapshot *last)
{
	for (__u32 i = 0; i < COUNTERS_PER_GROUP; i++) {
		__u64 total = record->values[i];

		record->values[i] = total - last->values[i];
		last->values[i] = total;
	}
	record->elapsed_ns = record->header.time_ns - last->time_ns;
	last->time_ns = record->header.time_ns;
}

/* Ends the stretch of the current task, whose target_ids() are @ids. */
static __always_inline void end_stretch(struct snapshot *last, volatile struct counters_cpu *shared,
					__u64 ids)
{
	union counters_turn turn = { .word = shared->turn.word }, last_turn = last->turn;
	struct counters_record record = { .header.size = sizeof(record), .group = turn.group };
	__u32 first = counters_index(bpf_get_smp_processor_id(), turn.group, group_count);
	bool was_valid = last->is_valid;

	last->turn = turn;
	last->is_valid = false;
	for (int tries = 0; tries < 2 && !last->is_valid; tries++)
		last->is_valid = read_group(first, turn.event_count, &record, last);
	take_differences(&record, last);
	if (!ids || !turn.event_count || !last_turn.event_count)
		return;
	if (was_valid && last->is_valid && turn.word == last_turn.word)
		record.count = turn.event_count;
	record.header.pid = ids >> 32;
	record.header.tid = ids;
	send_record(&record, sizeof(record));
}

/* @next is the task that is about to run, or 0. */
static __always_inline void charge_current_task(__u64 next)
{
	__u32 cpu = bpf_get_smp_processor_id(), zero = 0;
	struct snapshot *last = bpf_map_lookup_elem(&snapshots, &zero);
	volatile struct counters_cpu *shared = bpf_map_lookup_elem(&cpus, &cpu);
	__u64 ids = target_ids(bpf_get_current_task());

	if (!last || !shared)
		return;
	if (!ids && !(next && target_ids(next))) {
		/* The snapshot goes stale, and a task can become a target as it runs. */
		last->turn.word = 0;
		return;
	}
	if (!shared->has_run_target)
		shared->has_run_target = true;
	end_stretch(last, shared, ids);
}

/* The task that is leaving is still the current one. */
SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	charge_current_task(context->args[2]);
	return 0;
}

SEC("perf_event")
int on_timer(void *context __attribute__((unused)))
{
	charge_current_task(0);
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct hwsamp_header child;
	bool yes = true;

	set_task_ids(&child, (struct task_struct *)context->args[1]);
	if (target_ids(context->args[0]))
		bpf_map_update_elem(&followed, &child.pid, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(&followed, &child.pid);
	return 0;
}
