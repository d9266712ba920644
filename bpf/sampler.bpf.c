// SPDX-License-Identifier: GPL-2.0
/* The sampler when there is no module: runs at each overflow, and sends the same records. */
#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>

#include "ids.h"
#include "stacks.h"

#define EFLAGS_EXACT (1UL << 3) /* the kernel's PERF_EFLAGS_EXACT */
#define THROTTLED (~0ULL) /* the kernel's MAX_INTERRUPTS */
#define WEIGHT_MASK ((1ULL << 48) - 1) /* Linux 6.1 leaves the third part unset */

char LICENSE[] SEC("license") = "GPL";

const volatile bool wants_branches;
const volatile bool wants_memory;
const volatile __u32 streams_with_stacks; /* a bit for each */
const volatile bool filters_cgroup;
const volatile bool has_several_streams;

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} wanted_cgroup SEC(".maps");

struct full_sample {
	struct hwsamp_sample sample;
	struct hwsamp_branch branches[HWSAMP_MAX_BRANCHES];
};

/* Too large for the stack. The kernel never nests these programs on one CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct full_sample);
} scratch SEC(".maps");

/* The context lacks these, and its addr is rubbish unless the PMU set it. */
static __always_inline void copy_memory_fields(struct hwsamp_sample *sample, void *context)
{
	struct perf_sample_data *data =
		BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, data);
	/* Before Linux 6.1 all are set, if only to zero or "not available". */
	__u64 present = bpf_core_field_exists(data->sample_flags)
				? BPF_CORE_READ(data, sample_flags)
				: ~0ULL;

	if (present & PERF_SAMPLE_ADDR) {
		sample->header.flags |= HWSAMP_SAMPLE_ADDRESS;
		sample->address = BPF_CORE_READ(data, addr);
	}
	if (present & PERF_SAMPLE_WEIGHT_TYPE) {
		sample->header.flags |= HWSAMP_SAMPLE_WEIGHT;
		sample->weight = BPF_CORE_READ(data, weight.full) & WEIGHT_MASK;
	}
	if (present & PERF_SAMPLE_DATA_SRC) {
		sample->header.flags |= HWSAMP_SAMPLE_DATA_SOURCE;
		sample->data_source = BPF_CORE_READ(data, data_src.val);
	}
}

/* Only a perf ring is told of throttling, but it is decided before this program runs. */
static __always_inline bool is_throttled(void *context)
{
	return BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event, hw.interrupts) ==
	       THROTTLED;
}

/* The attach cookie. A child's event inherits the program, but not its cookie. */
static __always_inline __u32 stream_of(void *context)
{
	struct perf_event *parent =
		BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event, parent);

	return parent ? BPF_CORE_READ(parent, bpf_cookie) : bpf_get_attach_cookie(context);
}

/* Returns 0, which keeps the sample out of the perf ring. */
SEC("perf_event")
int on_overflow(struct bpf_perf_event_data *context)
{
	__u32 zero = 0;
	struct full_sample *record = bpf_map_lookup_elem(&scratch, &zero);
	__u64 branch_bytes = 0;

	if (!record || (filters_cgroup && bpf_current_task_under_cgroup(&wanted_cgroup, 0) != 1))
		return 0;
	/* Hardware events ignore exclude_idle. Only a sample can tell of a throttling, though. */
	if (!bpf_get_current_pid_tgid() && !is_throttled(context))
		return 0;
	struct hwsamp_sample *sample = &record->sample;

	*sample = (struct hwsamp_sample){
		.header = { .type = HWSAMP_RECORD_SAMPLE,
			    .flags = context->regs.eflags & EFLAGS_EXACT ? HWSAMP_SAMPLE_EXACT : 0,
			    .time_ns = bpf_ktime_get_ns() },
		.ip = context->regs.rip,
		.period = context->sample_period,
		.stream = has_several_streams ? stream_of(context) : 0,
	};
	set_current_ids(&sample->header);
	if (is_throttled(context))
		sample->header.flags |= HWSAMP_SAMPLE_THROTTLED;
	if (wants_memory)
		copy_memory_fields(sample, context);
	if (wants_branches)
		branch_bytes = bpf_read_branch_records(context, record->branches,
						       sizeof(record->branches), 0);
	if (branch_bytes > sizeof(record->branches))
		branch_bytes = 0; /* an error: this event has no branch stack */
	sample->branch_count = branch_bytes / sizeof(struct hwsamp_branch);
	sample->header.size = sizeof(*sample) + branch_bytes;
	if (streams_with_stacks && streams_with_stacks >> sample->stream & 1)
		send_stack(context, &sample->header);
	send_record(record, sizeof(*sample) + branch_bytes);
	return 0;
}
