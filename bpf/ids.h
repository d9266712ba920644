/* SPDX-License-Identifier: GPL-2.0 */
/* Pids as hwsamp's own pid namespace numbers them, which is what perf records and /proc use. */
#pragma once

#include "hwsamp.h"
#include "kernel.h"

#define MAX_PID_NAMESPACE_DEPTH 32

/* Its inode number, or 0 for the initial namespace. */
const volatile __u32 pid_namespace;

static __always_inline struct upid *pid_at_level(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 number_at_level(struct pid *pid, __u32 level)
{
	struct upid *upid = pid_at_level(pid, level);

	return BPF_CORE_READ(upid, nr);
}

/* bpf_get_ns_current_pid_tgid() fails for tasks in nested namespaces, so walk the levels. */
static __always_inline void set_task_ids(struct hwsamp_header *header, struct task_struct *task)
{
	/* These outlast the struct pid, which a task loses when it is reaped. */
	if (!pid_namespace) {
		header->pid = BPF_CORE_READ(task, tgid);
		header->tid = BPF_CORE_READ(task, pid);
		return;
	}
	struct pid *thread = BPF_CORE_READ(task, thread_pid);
	__u32 depth = BPF_CORE_READ(thread, level);

	header->pid = header->tid = 0;
	for (__u32 level = 0; level <= MAX_PID_NAMESPACE_DEPTH && level <= depth; level++) {
		struct upid *upid = pid_at_level(thread, level);

		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace) {
			header->tid = number_at_level(thread, level);
			header->pid = number_at_level(BPF_CORE_READ(task, group_leader, thread_pid),
						      level);
			return;
		}
	}
}

/* In the initial namespace a helper knows them, which costs less. */
static __always_inline void set_current_ids(struct hwsamp_header *header)
{
	if (pid_namespace) {
		set_task_ids(header, (struct task_struct *)bpf_get_current_task());
	} else {
		__u64 ids = bpf_get_current_pid_tgid();

		header->pid = ids >> 32;
		header->tid = ids;
	}
}
