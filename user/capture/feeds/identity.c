/* Task identity from bpf/tasks.bpf.c. */
#include <bpf/bpf.h>
#include <tasks.skel.h>

#include "base/clock.h"
#include "capture/feed.h"
#include "capture/feeds/bpf_rings.h"
#include "capture/host/cgroups.h"

#define RING_BYTES (64 << 10)

struct identity {
	struct hs_feed feed;
	struct hs_merger *merger;
	struct tasks_bpf *skeleton;
	struct hs_bpf_rings *rings;
	struct hs_cgroup_names *cgroup_names;
	bool has_told_of_overflow;
};

static void consume(void *context, const struct hwsamp_header *record, u32 cpu)
{
	const struct hwsamp_task *task = (const struct hwsamp_task *)record;
	struct identity *identity = context;
	struct hs_event event = {
		.type = HS_EVENT_TASK,
		.cpu = cpu,
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns,
		.task = { .start_ns = task->start_ns,
			  .cgroup = hs_cgroup_name(identity->cgroup_names, task->cgroup_id),
			  .inner_pid = task->inner_pid,
			  .inner_tid = task->inner_tid,
			  .pid_namespace = task->pid_namespace,
			  .moves_process = !!(record->flags & HWSAMP_TASK_MOVES_PROCESS) },
	};

	hs_merger_add(identity->merger, &event);
}

static int open_identity(const struct hs_feed_setup *setup, struct hs_feed **out,
			 struct hs_err *err)
{
	struct identity *identity = g_new0(struct identity, 1);
	struct hs_bpf_rings_spec spec = { RING_BYTES, setup->sink, HS_LOSS_RECORDS, consume,
					  identity };

	*out = &identity->feed;
	identity->merger = setup->sink->merger;
	identity->skeleton = tasks_bpf__open_opts(hs_bpf_prepare());
	if (!identity->skeleton)
		return hs_bpf_explain(errno, "open", err);
	identity->skeleton->rodata->pid_namespace = hs_bpf_pid_namespace();
	identity->skeleton->rodata->follows_all = !setup->scope->pids;
	int ret = hs_bpf_rings_open(identity->skeleton->skeleton, &spec, &identity->rings, err);

	if (ret)
		return ret;
	identity->cgroup_names =
		hs_cgroup_names_new(bpf_map__fd(identity->skeleton->maps.removed_cgroups));
	ret = tasks_bpf__attach(identity->skeleton);
	if (!ret && setup->scope->pids) {
		hs_scope_renew(setup->scope);
		ret = hs_bpf_follow(identity->skeleton->maps.followed, setup->scope->pids);
	}
	return ret ? hs_bpf_explain(-ret, "attach", err) : 0;
}

/* Attached since it was opened, which is when that can fail. */
static void run(struct hs_feed *feed, bool running)
{
	if (!running)
		tasks_bpf__detach(((struct identity *)feed)->skeleton);
}

static void tell_of_overflow(struct identity *identity)
{
	g_autofree char *text = g_strdup_printf(
		"BPF's table of the target's processes was full, at %u: the samples of further ones are kept, but their cgroup and container may be wrong",
		bpf_map__max_entries(identity->skeleton->maps.followed));

	identity->has_told_of_overflow = true;
	hs_merger_add(identity->merger,
		      &(struct hs_event){ .type = HS_EVENT_NOTE,
					  .cpu = HS_NO_CPU,
					  .time_ns = hs_now_ns(),
					  .note = { HS_CAVEAT_TOPIC "tasks", text } });
}

static void drain(struct hs_feed *feed)
{
	struct identity *identity = (struct identity *)feed;

	hs_bpf_rings_drain(identity->rings);
	if (identity->skeleton->bss->has_overflowed && !identity->has_told_of_overflow)
		tell_of_overflow(identity);
}

static int cpu_came_online(struct hs_feed *feed, int cpu, struct hs_err *err)
{
	return hs_bpf_rings_add_cpu(((struct identity *)feed)->rings, cpu, err);
}

static void close_identity(struct hs_feed *feed)
{
	struct identity *identity = (struct identity *)feed;

	hs_bpf_rings_close(identity->rings);
	tasks_bpf__destroy(identity->skeleton);
	hs_cgroup_names_free(identity->cgroup_names);
	g_free(identity);
}

const struct hs_feed_ops hs_identity_feed = { "identity",      open_identity,  run, drain,
					      cpu_came_online, close_identity, NULL };
