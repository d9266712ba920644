/* Fork, exec, exit and mappings, for every source: kernel counters and BPF get none of them. */
#include "base/clock.h"
#include "capture/feed.h"
#include "capture/feeds/jit_watch.h"
#include "capture/feeds/perf_set.h"
#include "capture/feeds/run_times.h"
#include "capture/host/proc.h"

#define TASK_RING_BYTES (128 << 10) /* with the samples' ring, within perf_event_mlock_kb */
#define CPU_RING_BYTES (512 << 10)
#define TASK_WAKE_BYTES (2 << 10) /* 20 forks and exits, so that short tasks are soon noticed */
#define REPAIR_INTERVAL_NS HS_NS_PER_S

struct sideband {
	struct hs_feed feed;
	struct hs_feed_setup setup;
	struct hs_perf_set *set;
	struct hs_jit_watch *jit_watch;
	struct hs_run_times *run_times; /* NULL if they are not needed */
	bool is_running, can_read_proc, reads_identities;
	bool needs_repair; /* records were lost */
	u64 next_repair_ns;
};

static void deliver(void *context, struct hs_event *event)
{
	struct sideband *sideband = context;
	struct hs_merger *merger = sideband->setup.sink->merger;
	g_autofree char *path = NULL;

	/* Tasks outside our pid namespace all have pid 0, and would share their mappings. */
	if (event->type != HS_EVENT_LOSS && !event->pid)
		return;
	sideband->needs_repair |= event->type == HS_EVENT_LOSS;
	if (event->type == HS_EVENT_MAP)
		event->map.path = path =
			g_strndup(event->map.path, hs_proc_path_length(event->map.path));
	hs_run_times_notice(sideband->run_times, event);
	hs_merger_add(merger, event);
	hs_jit_watch_notice(sideband->jit_watch, event);
	if (sideband->reads_identities && event->type == HS_EVENT_COMM && event->comm.is_exec)
		hs_proc_describe_after_exec(event, merger);
}

static bool samples_tell_cpu_time(const struct hs_sampling *sampling)
{
	const struct hs_stream *stream = &sampling->events[0].stream;

	return stream->unit == HS_UNIT_NANOSECONDS && stream->flags & HS_STREAM_USER &&
	       stream->flags & HS_STREAM_KERNEL;
}

static int open_sideband(const struct hs_feed_setup *setup, struct hs_feed **out,
			 struct hs_err *err)
{
	struct sideband *sideband = g_new0(struct sideband, 1);
	struct hs_perf_set_spec spec = {
		.attr = { .size = sizeof(spec.attr),
			  .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = 1,
			  .task = 1,
			  .comm = 1,
			  .comm_exec = 1,
			  .mmap = 1,
			  .mmap2 = 1,
			  .build_id = 1 },
		.name = "the mappings",
		/* A task can join the cgroup with mappings that it made outside. */
		.ignores_cgroup = true,
		.ring_bytes = setup->scope->tids ? TASK_RING_BYTES : CPU_RING_BYTES,
		.wake_bytes = setup->sampling->events[0].shorter_periods[0] ? TASK_WAKE_BYTES : 0,
		.loss_kind = HS_LOSS_RECORDS,
		.deliver = deliver,
		.context = sideband,
	};

	*out = &sideband->feed;
	sideband->setup = *setup;
	sideband->setup.scope = hs_scope_of_processes(setup->scope);
	sideband->can_read_proc = hs_proc_is_ours();
	sideband->jit_watch = hs_jit_watch_new(setup->sink->merger);
	if (setup->scope->tids && sideband->can_read_proc &&
	    !samples_tell_cpu_time(setup->sampling))
		sideband->run_times =
			hs_run_times_new(setup->sink->merger, setup->scope->from_exec);
	return hs_perf_set_open(&spec, sideband->setup.scope, setup->sink, &sideband->set, err);
}

void hs_sideband_read_identities_from_proc(struct hs_feed *feed)
{
	struct sideband *sideband = (struct sideband *)feed;

	sideband->reads_identities = sideband->can_read_proc;
}

static void scan_proc(struct sideband *sideband, u64 time_ns, bool is_repair)
{
	hs_auto(hs_merger) struct hs_merger *found = hs_merger_new();
	struct hs_proc_scan scan = { found, time_ns, is_repair };

	if (sideband->setup.scope->pids)
		hs_proc_describe_processes(sideband->setup.scope->pids, &scan);
	else
		hs_proc_describe_all(&scan);
	for (const struct hs_event *event; (event = hs_merger_next(found, UINT64_MAX));) {
		hs_merger_add(sideband->setup.sink->merger, event);
		hs_jit_watch_notice(sideband->jit_watch, event);
		hs_run_times_notice(sideband->run_times, event);
	}
}

static void run(struct hs_feed *feed, bool running)
{
	struct sideband *sideband = (struct sideband *)feed;
	/* Dated before any record, so that whatever changes during the scan is applied on top. */
	u64 scan_ns = hs_now_ns();

	hs_perf_set_run(sideband->set, running);
	sideband->is_running = running;
	if (running && !sideband->setup.scope->from_exec)
		scan_proc(sideband, scan_ns, false);
}

static void drain(struct hs_feed *feed)
{
	struct sideband *sideband = (struct sideband *)feed;

	hs_perf_set_drain(sideband->set);
	if (sideband->needs_repair && sideband->can_read_proc &&
	    hs_now_ns() >= sideband->next_repair_ns) {
		scan_proc(sideband, hs_now_ns(), true);
		sideband->needs_repair = false;
		sideband->next_repair_ns = hs_now_ns() + REPAIR_INTERVAL_NS;
	}
	hs_run_times_poll(sideband->run_times, !sideband->is_running);
	hs_jit_watch_poll(sideband->jit_watch, !sideband->is_running);
}

static int cpu_came_online(struct hs_feed *feed, int cpu, struct hs_err *err)
{
	struct sideband *sideband = (struct sideband *)feed;

	/* What that CPU has run since it came online went unrecorded. */
	sideband->needs_repair |= !sideband->setup.scope->tids;
	return hs_perf_set_reopen_cpu(sideband->set, cpu, err);
}

static void close_sideband(struct hs_feed *feed)
{
	hs_perf_set_close(((struct sideband *)feed)->set);
	hs_jit_watch_free(((struct sideband *)feed)->jit_watch);
	hs_run_times_free(((struct sideband *)feed)->run_times);
	g_free(feed);
}

const struct hs_feed_ops hs_sideband_feed = { "sideband",      open_sideband,  run, drain,
					      cpu_came_online, close_sideband, NULL };
