// SPDX-License-Identifier: GPL-2.0
/* What perf's switch records do not say: in which stack a task blocks, and when it is woken. */
#include "ids.h"
#include "stacks.h"

#define TASK_DEAD 0x80

char LICENSE[] SEC("license") = "GPL";

/* The target's tasks that are blocked. If it is full, the wait for a CPU counts as being blocked.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, bool);
} blocked SEC(".maps");

/* Attached to an event that counts context switches, so it runs as the task leaves its CPU. */
SEC("perf_event")
int on_switch(struct bpf_perf_event_data *context)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u32 state = BPF_CORE_READ(task, __state), tid = bpf_get_current_pid_tgid();
	struct hwsamp_sample sample = { .header = { .type = HWSAMP_RECORD_SAMPLE,
						    .size = sizeof(sample) },
					.ip = context->regs.rip };
	bool yes = true;

	if (!state || state & TASK_DEAD || !tid)
		return 0;
	sample.header.time_ns = bpf_ktime_get_ns();
	set_current_ids(&sample.header);
	if (!sample.header.tid)
		return 0;
	bpf_map_update_elem(&blocked, &tid, &yes, BPF_ANY);
	send_stack(context, &sample.header);
	send_record(&sample, sizeof(sample));
	return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)context->args[0];
	struct hwsamp_header record = { .type = HWSAMP_RECORD_WAKEUP, .size = sizeof(record) };
	__u32 tid = BPF_CORE_READ(task, pid);

	/* It runs for every task of the machine, and looking takes no lock. */
	if (!bpf_map_lookup_elem(&blocked, &tid))
		return 0;
	bpf_map_delete_elem(&blocked, &tid);
	record.time_ns = bpf_ktime_get_ns();
	set_task_ids(&record, task);
	send_record(&record, sizeof(record));
	return 0;
}
