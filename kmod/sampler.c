// SPDX-License-Identifier: GPL-2.0
/* The overflow handler. It runs in NMI context: no locks, no allocation, no waiting for a page. */
#include <linux/cgroup.h>
#include <linux/timekeeping.h>

#include "watch.h"

static_assert(sizeof(struct hwsamp_branch) == sizeof(struct perf_branch_entry));

static bool is_wanted(const struct hwsamp_client *client)
{
	bool inside;

	if (!client->cgroup)
		return true;
	rcu_read_lock();
	inside = task_under_cgroup_hierarchy(current, client->cgroup);
	rcu_read_unlock();
	return inside;
}

void hwsamp_fill_header(const struct hwsamp_client *client, struct hwsamp_header *header, u16 type,
			u16 size)
{
	struct pid_namespace *ids = client->pid_namespace;

	/* A task that has been reaped still runs for a moment, and then only it knows its ids. */
	*header = (struct hwsamp_header){
		.type = type,
		.size = size,
		.time_ns = ktime_get_mono_fast_ns(),
		.pid = ids->level ? task_tgid_nr_ns(current, ids) : current->tgid,
		.tid = ids->level ? task_pid_nr_ns(current, ids) : current->pid,
	};
}

static u32 count_branches(const struct perf_event *event, const struct perf_sample_data *data)
{
	if (!event->attr.branch_sample_type ||
	    !(hwsamp_perf_fields(data) & PERF_SAMPLE_BRANCH_STACK) || !data->br_stack)
		return 0;
	return min_t(u64, data->br_stack->nr, HWSAMP_MAX_BRANCHES);
}

static void copy_memory_fields(struct hwsamp_sample *sample, const struct perf_sample_data *data)
{
	if (hwsamp_perf_fields(data) & PERF_SAMPLE_ADDR) {
		sample->header.flags |= HWSAMP_SAMPLE_ADDRESS;
		sample->address = data->addr;
	}
	if (hwsamp_perf_fields(data) & (HWSAMP_PERF_WEIGHT | PERF_SAMPLE_WEIGHT)) {
		sample->header.flags |= HWSAMP_SAMPLE_WEIGHT;
		/* Linux 6.1 leaves the third part unset. */
		sample->weight = hwsamp_perf_weight(data) & GENMASK_ULL(47, 0);
	}
	if (hwsamp_perf_fields(data) & PERF_SAMPLE_DATA_SRC) {
		sample->header.flags |= HWSAMP_SAMPLE_DATA_SOURCE;
		sample->data_source = data->data_src.val;
	}
}

void hwsamp_on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const struct hwsamp_source *source = event->overflow_handler_context;
	struct hwsamp_ring *ring = this_cpu_ptr(source->client->rings);
	u32 branch_count = count_branches(event, data);
	u16 size = sizeof(struct hwsamp_sample) + branch_count * sizeof(struct hwsamp_branch);
	struct hwsamp_sample *sample;
	struct hwsamp_header header;

	if (!READ_ONCE(source->client->running) || !is_wanted(source->client))
		return;
	/* Pairs with the release in hwsamp_watch_set_up(). */
	if (smp_load_acquire(&source->client->watchers)) {
		hwsamp_watch_notice(source->client->watchers);
		return;
	}
	/* Hardware events ignore exclude_idle. Only a sample can tell of a throttling, though. */
	if (is_idle_task(current) && !hwsamp_is_throttled(event))
		return;
	hwsamp_fill_header(source->client, &header, HWSAMP_RECORD_SAMPLE, size);
	if (source->request.stack_bytes)
		hwsamp_send_stack(ring, &header, regs, source->request.stack_bytes);
	sample = hwsamp_ring_reserve(ring, size);
	if (!sample)
		return;

	*sample = (struct hwsamp_sample){
		.header = header,
		.ip = instruction_pointer(regs),
		.period = data->period,
		.stream = source->request.stream,
		.branch_count = branch_count,
	};
#ifdef PERF_EFLAGS_EXACT
	if (regs->flags & PERF_EFLAGS_EXACT)
		sample->header.flags |= HWSAMP_SAMPLE_EXACT;
#endif
	if (hwsamp_is_throttled(event))
		sample->header.flags |= HWSAMP_SAMPLE_THROTTLED;
	if (source->request.flags & HWSAMP_COUNT_MEMORY)
		copy_memory_fields(sample, data);
	if (branch_count)
		memcpy((u8 *)sample + sizeof(*sample), data->br_stack->entries,
		       size - sizeof(*sample));
	hwsamp_ring_commit(ring);
}
