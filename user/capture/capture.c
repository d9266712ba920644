#include "capture/capture.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "capture/feeds/bpf_rings.h"
#include "capture/host/cpus.h"
#include "capture/host/machine.h"
#include "capture/host/suspend.h"
#include "capture/session.h"
#include "capture/short_tasks.h"
#include "capture/target_end.h"

#define LEAST_SHRUNK_RING_BYTES (64 << 10)
#define LEAST_SETTLING_NS (5 * HS_NS_PER_MS) /* one drain can follow another at once */
#define MOST_PLACES_FOR_SHORTER_PERIODS 1024 /* threads times CPUs */
#define MOST_RATE_WITH_STACKS 8000 /* Hz, of which short tasks use half */
#define FILES_PER_PLACE 8 /* with room to spare for counters */

static const struct hs_feed_ops *const sources[] = { &hs_kmod_source, &hs_bpf_source,
						     &hs_perf_source };

struct hs_capture {
	struct hs_capture_config config;
	struct hs_child *child;
	struct hs_scope scope;
	struct hs_sampling sampling;
	struct hs_sink sink;
	struct hs_feed_setup setup;
	GPtrArray *feeds; /* in the order in which they start */
	const char *source;
	struct hs_feed *source_feed;
	struct hs_short_tasks *short_tasks; /* NULL unless new tasks inherit their events */
	GArray *warnings;
	struct hs_target_end target_end;
	int hotplug_fd;
	struct hs_suspend_watch suspend_watch;
	u64 last_drain_ns, settled_ns, stop_ns;
	bool has_stopped;
};

const char *hs_capture_source_name(size_t index)
{
	return index < G_N_ELEMENTS(sources) ? sources[index]->name : NULL;
}

static void close_feed(void *data)
{
	struct hs_feed *feed = data;

	feed->ops->close(feed);
}

int hs_capture_add_feed(struct hs_capture *capture, const struct hs_feed_ops *ops,
			struct hs_feed **out, struct hs_err *err)
{
	struct hs_feed *feed;
	int ret = ops->open(&capture->setup, &feed, err);

	if (ret) {
		ops->close(feed);
		return ret;
	}
	feed->ops = ops;
	g_ptr_array_add(capture->feeds, feed);
	if (out)
		*out = feed;
	return 0;
}

/* Rings for branch stacks or several events can pass a user's limit on locked memory. */
static int add_source(struct hs_capture *capture, const struct hs_feed_ops *source,
		      struct hs_err *err)
{
	int ret = hs_capture_add_feed(capture, source, &capture->source_feed, err);

	if (ret != -EPERM || source != &hs_perf_source || capture->config.ring_bytes ||
	    capture->setup.ring_bytes <= LEAST_SHRUNK_RING_BYTES)
		return ret;
	capture->setup.ring_bytes /= 2;
	return add_source(capture, source, err);
}

/* Then the nth sample tells where its task is, and one that vanishes moves all that follow. */
static bool samples_count_instructions(const struct hs_sampling *sampling)
{
	const struct hs_stream *stream = &sampling->events[0].stream;

	return stream->unit == HS_UNIT_INSTRUCTIONS && !stream->frequency &&
	       stream->flags & HS_STREAM_PER_TASK;
}

/* The kernel skips a BPF sampler during anyone's map call on its CPU, and keeps no count. */
static bool is_candidate(const struct hs_capture *capture, const struct hs_feed_ops *source)
{
	if (capture->config.source)
		return !strcmp(capture->config.source, source->name);
	return source != &hs_bpf_source || !samples_count_instructions(&capture->sampling);
}

/* One that was asked for by name never falls back. */
static int open_source(struct hs_capture *capture, struct hs_err *err)
{
	const char *wanted = capture->config.source;
	int ret = hs_fail(err, EINVAL, "choose kmod, bpf or perf", "there is no such source");

	for (size_t i = 0; ret && i < G_N_ELEMENTS(sources); i++) {
		if (!is_candidate(capture, sources[i]))
			continue;
		capture->source = sources[i]->name;
		ret = add_source(capture, sources[i], err);
		if (ret == -EPROTO && !wanted)
			g_array_append_vals(capture->warnings, err, 1);
	}
	return ret;
}

/* Every period needs its own descriptors, which a target with many threads cannot spare. */
static void plan_for_short_tasks(struct hs_capture *capture)
{
	g_autoptr(GArray) cpus = hs_cpus_read("present");
	long places = (long)capture->scope.tids->len * cpus->len;
	u64 max_rate = hs_kernel_setting("perf_event_max_sample_rate", 100000);

	if (capture->config.stack_bytes)
		max_rate = MIN(max_rate, MOST_RATE_WITH_STACKS);
	if (places <= MIN(MOST_PLACES_FOR_SHORTER_PERIODS, sysconf(_SC_OPEN_MAX) / FILES_PER_PLACE))
		hs_short_tasks_plan(&capture->sampling, max_rate);
}

static int open_feeds(struct hs_capture *capture, struct hs_err *err)
{
	struct hs_feed *sideband;
	struct hs_err ignored;
	int ret = hs_capture_add_feed(capture, &hs_sideband_feed, &sideband, err);

	/* Before the source, whose rings take what memory there is left to lock. */
	if (!ret && capture->config.off_cpu)
		ret = hs_capture_add_feed(capture, &hs_off_cpu_feed, NULL, err);
	if (ret)
		return ret;
	ret = open_source(capture, err);
	if (!ret && (!strcmp(capture->source, hs_perf_source.name) ||
		     hs_capture_add_feed(capture, &hs_identity_feed, NULL, &ignored)))
		hs_sideband_read_identities_from_proc(sideband);
	return ret;
}

/* An event for each thread and CPU soon passes the usual soft limit. */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static int open_watches(struct hs_capture *capture, struct hs_err *err)
{
	capture->sink.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (capture->sink.epoll_fd < 0)
		return hs_fail_errno(err,
				     errno == EMFILE ? "raise the limit with 'ulimit -n'" : NULL,
				     "cannot watch the target");
	capture->hotplug_fd = hs_cpus_watch();
	hs_sink_watch(&capture->sink, capture->hotplug_fd);
	hs_suspend_watch_renew(&capture->suspend_watch);
	return hs_target_end_open(&capture->target_end, &capture->scope,
				  capture->child ? capture->child->pid : 0, &capture->sink, err);
}

static struct hs_capture *allocate(const struct hs_capture_config *config)
{
	struct hs_capture *capture = g_new0(struct hs_capture, 1);

	capture->config = *config;
	capture->scope.cgroup_fd = capture->hotplug_fd = capture->suspend_watch.fd = -1;
	capture->sink = (struct hs_sink){ hs_merger_new(), -1, !hs_bpf_pid_namespace(),
					  config->stack_bytes ? hs_stack_pieces_new() : NULL };
	capture->setup =
		(struct hs_feed_setup){ &capture->sampling, &capture->scope, &capture->sink, 0 };
	capture->feeds = g_ptr_array_new_with_free_func(close_feed);
	capture->warnings = g_array_new(FALSE, FALSE, sizeof(struct hs_err));
	return capture;
}

int hs_capture_open(const struct hs_capture_config *config, struct hs_capture **out,
		    struct hs_err *err)
{
	hs_auto(hs_capture) struct hs_capture *capture = allocate(config);
	const struct hs_target *target = &config->target;
	/* First, so that the program inherits none of what follows. */
	int ret = target->program
			  ? hs_child_spawn(target->program, target->setup, &capture->child, err)
			  : 0;

	raise_file_limit();
	ret = ret
		      ?: hs_scope_init(&capture->scope, target,
				       capture->child ? capture->child->pid : 0, err);
	ret = ret ?: hs_sampling_choose(config, &capture->sampling, capture->warnings, err);
	ret = ret ?: open_watches(capture, err);
	if (ret)
		return ret;
	capture->setup.ring_bytes =
		config->ring_bytes ?: hs_sampling_ring_bytes(&capture->sampling);
	if (hs_scope_inherits(&capture->scope))
		plan_for_short_tasks(capture);
	ret = open_feeds(capture, err);
	if (!ret && hs_scope_inherits(&capture->scope))
		capture->short_tasks = hs_short_tasks_new(&capture->sampling.events[0],
							  capture->source_feed->ops->choose_period);
	hs_scope_warn_of_doubts(&capture->scope, capture->warnings);
	if (!ret)
		*out = g_steal_pointer(&capture);
	return ret;
}

void hs_capture_free(struct hs_capture *capture)
{
	if (!capture)
		return;
	g_ptr_array_unref(capture->feeds);
	hs_short_tasks_free(capture->short_tasks);
	hs_child_free(capture->child);
	hs_scope_release(&capture->scope);
	hs_sampling_release(&capture->sampling);
	hs_merger_free(capture->sink.merger);
	hs_stack_pieces_free(capture->sink.stack_pieces);
	hs_close_fd(&capture->sink.epoll_fd);
	hs_target_end_close(&capture->target_end);
	hs_close_fd(&capture->suspend_watch.fd);
	hs_close_fd(&capture->hotplug_fd);
	g_array_unref(capture->warnings);
	g_free(capture);
}

#define FEED(capture, index) ((struct hs_feed *)(capture)->feeds->pdata[index])

int hs_capture_start(struct hs_capture *capture, struct hs_err *err)
{
	hs_session_announce(&capture->config.target, capture->source, &capture->sampling,
			    capture->sink.merger);
	for (u32 i = 0; i < capture->feeds->len; i++)
		FEED(capture, i)->ops->run(FEED(capture, i), true);
	return capture->child ? hs_child_release(capture->child, err) : 0;
}

void hs_capture_wait(struct hs_capture *capture, u64 until_ns, int wake_fd)
{
	struct pollfd fds[] = { { capture->sink.epoll_fd, POLLIN, 0 }, { wake_fd, POLLIN, 0 } };
	u64 now_ns = hs_now_ns(), wait_ns = until_ns > now_ns ? until_ns - now_ns : 0;
	struct timespec timeout = { wait_ns / HS_NS_PER_S, wait_ns % HS_NS_PER_S };
	struct epoll_event signalled[64];

	if (ppoll(fds, G_N_ELEMENTS(fds), &timeout, NULL) < 0)
		return;
	while (fds[0].revents && epoll_wait(fds[0].fd, signalled, G_N_ELEMENTS(signalled), 0) ==
					 G_N_ELEMENTS(signalled))
		continue;
}

static int reopen_cpu(struct hs_capture *capture, int cpu, struct hs_err *err)
{
	int ret = 0;

	for (u32 i = 0; !ret && i < capture->feeds->len; i++)
		if (FEED(capture, i)->ops->cpu_came_online)
			ret = FEED(capture, i)->ops->cpu_came_online(FEED(capture, i), cpu, err);
	return ret;
}

static int follow_hotplug(struct hs_capture *capture, struct hs_err *err)
{
	int cpu, ret = 0;
	bool online;

	while (!ret && hs_cpus_next_change(capture->hotplug_fd, &cpu, &online)) {
		hs_merger_add(capture->sink.merger,
			      &(struct hs_event){ .type = HS_EVENT_CPU,
						  .cpu = cpu,
						  .time_ns = hs_now_ns(),
						  .cpu_state.online = online });
		ret = online ? reopen_cpu(capture, cpu, err) : 0;
		/* With one CPU there was nothing to watch. */
		if (capture->suspend_watch.fd < 0)
			hs_suspend_watch_renew(&capture->suspend_watch);
	}
	return ret;
}

/* The watch also fires when only its own CPU is switched off. Reopening then does no harm. */
static int follow_suspend(struct hs_capture *capture, struct hs_err *err)
{
	if (!hs_suspend_watch_has_fired(&capture->suspend_watch))
		return 0;
	g_autoptr(GArray) online = hs_cpus_read("online");
	int ret = 0;

	hs_suspend_watch_renew(&capture->suspend_watch);
	for (u32 i = 0; !ret && i < online->len; i++)
		ret = reopen_cpu(capture, g_array_index(online, int, i), err);
	return ret;
}

static void drain_feeds(struct hs_capture *capture)
{
	u64 none_reported = 0;

	for (u32 i = 0; i < capture->feeds->len; i++)
		FEED(capture, i)->ops->drain(FEED(capture, i));
	hs_sink_report_loss(&capture->sink, HS_LOSS_LATE, HS_NO_CPU,
			    hs_merger_take_late_count(capture->sink.merger), &none_reported);
}

int hs_capture_drain(struct hs_capture *capture, struct hs_err *err)
{
	if (capture->has_stopped)
		return 0;
	if (hs_target_end_has_come(&capture->target_end)) {
		hs_capture_stop(capture);
		return 0;
	}
	/* An event stamped before the previous drain began has reached its ring by now. */
	capture->settled_ns = MIN(capture->last_drain_ns, hs_now_ns() - LEAST_SETTLING_NS);
	capture->last_drain_ns = hs_now_ns();
	drain_feeds(capture);
	return follow_hotplug(capture, err) ?: follow_suspend(capture, err);
}

const struct hs_event *hs_capture_next(struct hs_capture *capture)
{
	const struct hs_event *event;
	u32 level;

	if (!capture->short_tasks)
		return hs_merger_next(capture->sink.merger, capture->settled_ns);
	while ((event = hs_merger_next(capture->sink.merger, capture->settled_ns))) {
		event = hs_short_tasks_filter(capture->short_tasks, event);
		if (event)
			return event;
	}
	if (capture->has_stopped)
		return hs_short_tasks_take_caveat(capture->short_tasks);
	if (hs_short_tasks_take_change(capture->short_tasks, &level))
		capture->source_feed->ops->choose_period(capture->source_feed, level);
	return NULL;
}

u64 hs_capture_settled_ns(const struct hs_capture *capture)
{
	return capture->settled_ns;
}

u64 hs_capture_covered_ns(const struct hs_capture *capture)
{
	return capture->stop_ns ?: capture->settled_ns;
}

void hs_capture_stop(struct hs_capture *capture)
{
	if (capture->has_stopped)
		return;
	capture->has_stopped = true;
	capture->stop_ns = hs_now_ns();
	for (u32 i = capture->feeds->len; i-- > 0;)
		FEED(capture, i)->ops->run(FEED(capture, i), false);
	/* Before the last drain, because a JIT compiler may name its code as it exits. */
	if (capture->child)
		hs_child_end(capture->child);
	drain_feeds(capture);
	capture->settled_ns = UINT64_MAX;
}

bool hs_capture_has_stopped(const struct hs_capture *capture)
{
	return capture->has_stopped;
}

const char *hs_capture_source(const struct hs_capture *capture)
{
	return capture->source;
}

const struct hs_sampling *hs_capture_sampling(const struct hs_capture *capture)
{
	return &capture->sampling;
}

struct hs_child *hs_capture_child(const struct hs_capture *capture)
{
	return capture->child;
}

GArray *hs_capture_warnings(const struct hs_capture *capture)
{
	return capture->warnings;
}
