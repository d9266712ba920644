/*
 * When tasks leave a CPU and come back, from perf's switch records, which need no privilege. Where
 * BPF is allowed, bpf/off_cpu.bpf.c adds the stacks in which they block, and when they are woken.
 */
#include <bpf/bpf.h>
#include <off_cpu.skel.h>

#include "base/clock.h"
#include "capture/feed.h"
#include "capture/feeds/bpf_rings.h"
#include "capture/feeds/perf_set.h"
#include "capture/host/thread_state.h"

#define SWITCH_RING_BYTES (4 << 20) /* 80,000 times off and on */
#define USERS_SWITCH_RING_BYTES (256 << 10) /* it counts as locked memory */

struct off_cpu {
	struct hs_feed feed;
	struct hs_feed_setup setup;
	struct hs_perf_set *switches;

	struct hs_err why_no_stacks;
	struct off_cpu_bpf *skeleton; /* this and the rest are NULL if there are none */
	struct hs_bpf_rings *rings;
	struct hs_perf_set *blockings;
	struct hs_stack_pieces *pieces;
	GHashTable *links; /* event's descriptor: that of its link */
};

static void deliver(void *context, struct hs_event *event)
{
	const struct off_cpu *feed = context;

	/* A command's events start at its exec, when it is already running. */
	if (event->type == HS_EVENT_COMM && event->comm.is_exec) {
		event->type = HS_EVENT_SWITCH;
		event->task_switch.kind = HS_SWITCH_FOUND_RUNNABLE;
	}
	if (event->type == HS_EVENT_LOSS || (event->type == HS_EVENT_SWITCH && event->tid))
		hs_merger_add(feed->setup.sink->merger, event);
}

static void consume(void *context, const struct hwsamp_header *record, u32 cpu)
{
	const struct off_cpu *feed = context;

	if (hs_stack_pieces_take(feed->pieces, record, cpu))
		return;
	struct hs_event event = {
		.cpu = cpu, .pid = record->pid, .tid = record->tid, .time_ns = record->time_ns
	};

	if (record->type == HWSAMP_RECORD_WAKEUP) {
		event.type = HS_EVENT_SWITCH;
		event.task_switch.kind = HS_SWITCH_WOKEN;
	} else {
		event.sample = (struct hs_sample){ .ip = ((const struct hwsamp_sample *)record)->ip,
						   .flags = HS_SAMPLE_BLOCKS };
		hs_stack_pieces_attach(feed->pieces, &event);
	}
	hs_merger_add(feed->setup.sink->merger, &event);
}

static int attach(void *context, int fd, struct hs_err *err)
{
	const struct off_cpu *feed = context;

	return hs_bpf_link_event(feed->links, feed->skeleton->progs.on_switch, fd, 0, err);
}

static int open_stacks(struct off_cpu *feed, struct hs_err *err)
{
	const struct hs_feed_setup *setup = &feed->setup;
	struct hs_bpf_rings_spec rings = { setup->ring_bytes, setup->sink, HS_LOSS_RECORDS, consume,
					   feed };
	struct hs_perf_set_spec events = { .attr = { .size = sizeof(events.attr),
						     .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
						     .sample_period = 1 },
					   .name = "context switches",
					   .attach = attach,
					   .context = feed };

	feed->skeleton = off_cpu_bpf__open_opts(hs_bpf_prepare());
	if (!feed->skeleton)
		return hs_bpf_explain(errno, "open", err);
	feed->skeleton->rodata->pid_namespace = hs_bpf_pid_namespace();
	feed->skeleton->rodata->stack_bytes = setup->sampling->stack_bytes;
	feed->pieces = hs_stack_pieces_new();
	feed->links = hs_bpf_links_new();
	int ret = hs_bpf_rings_open(feed->skeleton->skeleton, &rings, &feed->rings, err)
			  ?: hs_perf_set_open(&events, setup->scope, setup->sink, &feed->blockings,
					      err);

	if (!ret && (ret = off_cpu_bpf__attach(feed->skeleton)))
		return hs_bpf_explain(-ret, "attach", err);
	return ret;
}

static void close_stacks(struct off_cpu *feed)
{
	g_clear_pointer(&feed->links, g_hash_table_unref);
	g_clear_pointer(&feed->blockings, hs_perf_set_close);
	g_clear_pointer(&feed->rings, hs_bpf_rings_close);
	g_clear_pointer(&feed->skeleton, off_cpu_bpf__destroy);
	g_clear_pointer(&feed->pieces, hs_stack_pieces_free);
}

static int open_off_cpu(const struct hs_feed_setup *setup, struct hs_feed **out, struct hs_err *err)
{
	struct off_cpu *feed = g_new0(struct off_cpu, 1);
	struct hs_perf_set_spec spec = { .attr = { .size = sizeof(spec.attr),
						   .type = PERF_TYPE_SOFTWARE,
						   .config = PERF_COUNT_SW_DUMMY,
						   .exclude_kernel = 1,
						   .context_switch = 1,
						   .comm = 1,
						   .comm_exec = 1 },
					 .name = "context switches",
					 .loss_kind = HS_LOSS_RECORDS,
					 .deliver = deliver,
					 .context = feed };

	*out = &feed->feed;
	feed->setup = *setup;
	if (open_stacks(feed, &feed->why_no_stacks))
		close_stacks(feed);
	spec.ring_bytes = geteuid() ? USERS_SWITCH_RING_BYTES : SWITCH_RING_BYTES;
	int ret = hs_perf_set_open(&spec, setup->scope, setup->sink, &feed->switches, err);

	if (ret != -EPERM || spec.ring_bytes == USERS_SWITCH_RING_BYTES)
		return ret;
	spec.ring_bytes =
		USERS_SWITCH_RING_BYTES; /* root in a container may not lock memory freely */
	return hs_perf_set_open(&spec, setup->scope, setup->sink, &feed->switches, err);
}

static void announce(const struct off_cpu *feed, u64 time_ns)
{
	struct hs_event event = { .type = HS_EVENT_NOTE, .cpu = HS_NO_CPU, .time_ns = time_ns };
	g_autofree char *caveat = g_strdup_printf(
		"blocked time has no stacks, and includes the wait for a CPU after each wake-up: %s (%s)",
		feed->why_no_stacks.cause, feed->why_no_stacks.remedy ?: "see 'hwsamp doctor'");

	event.note = (struct hs_note){ HS_NOTE_OFF_CPU, feed->skeleton ? "stacks" : "times" };
	hs_merger_add(feed->setup.sink->merger, &event);
	event.note = (struct hs_note){ HS_CAVEAT_TOPIC "off-cpu", caveat };
	if (!feed->skeleton)
		hs_merger_add(feed->setup.sink->merger, &event);
}

static void run(struct hs_feed *base, bool running)
{
	struct off_cpu *feed = (struct off_cpu *)base;
	const struct hs_scope *scope = feed->setup.scope;
	/* Dated before any switch, so that those are applied on top. */
	u64 start_ns = hs_now_ns();

	if (feed->blockings)
		hs_perf_set_run(feed->blockings, running);
	hs_perf_set_run(feed->switches, running);
	if (!running && feed->skeleton)
		off_cpu_bpf__detach(feed->skeleton);
	if (!running)
		return;
	announce(feed, start_ns);
	/* A thread that hangs never switches. */
	for (u32 i = 0; scope->tids && !scope->from_exec && i < scope->tids->len; i++)
		hs_thread_state_describe(g_array_index(scope->tids, int, i), feed->skeleton,
					 start_ns, feed->setup.sink->merger);
}

static void drain(struct hs_feed *base)
{
	struct off_cpu *feed = (struct off_cpu *)base;

	if (feed->rings)
		hs_bpf_rings_drain(feed->rings);
	hs_perf_set_drain(feed->switches);
}

static int cpu_came_online(struct hs_feed *base, int cpu, struct hs_err *err)
{
	struct off_cpu *feed = (struct off_cpu *)base;
	int ret = hs_perf_set_reopen_cpu(feed->switches, cpu, err);

	if (ret || !feed->rings)
		return ret;
	return hs_bpf_rings_add_cpu(feed->rings, cpu, err)
		       ?: hs_perf_set_reopen_cpu(feed->blockings, cpu, err);
}

static void close_off_cpu(struct hs_feed *base)
{
	struct off_cpu *feed = (struct off_cpu *)base;

	close_stacks(feed);
	hs_perf_set_close(feed->switches);
	g_free(feed);
}

const struct hs_feed_ops hs_off_cpu_feed = { "off-cpu",	      open_off_cpu,  run, drain,
					     cpu_came_online, close_off_cpu, NULL };
