#include "regions/programs/threaded/capture.h"

#include <signal.h>

#include "base/clock.h"
#include "regions/programs/threaded/snapshot.h"
#include "tracee/call_log.h"

#define LEAST_MARGIN_NS (10 * HS_NS_PER_MS) /* for each thread: a time slice or two */

struct capturer {
	const struct hs_program_capture *request;
	struct hs_threaded_build build;
	struct hs_counter_plan plan;
	struct hs_follower *follower;
	struct hs_thread_stopper *stopper;
	struct hs_call_log *log;
	clockid_t cpu_clock;
	GPtrArray *waiting; /* jobs that need a snapshot */
	GPtrArray *open; /* snapshots whose inputs are being logged */
	bool is_outdated; /* since the last pause, the process has done what no program can */

	GThreadPool *builders;
	GAsyncQueue *built; /* snapshots again: only the tracer can wait for their copies */
	u32 workers, building, finished;
	int failure;
	struct hs_err err;
};

static void free_snapshot(struct hs_threads_snapshot *snapshot)
{
	hs_threads_copy_release(&snapshot->copy);
	g_ptr_array_unref(snapshot->answers);
	g_free(snapshot);
}

static void build_one(void *snapshot, void *context)
{
	struct capturer *capturer = context;
	struct hs_err err;
	int ret = g_atomic_int_get(&capturer->failure)
			  ?: hs_threaded_program_build(&capturer->build, snapshot, &err);

	if (ret && g_atomic_int_compare_and_exchange(&capturer->failure, 0, ret))
		capturer->err = err;
	g_async_queue_push(capturer->built, snapshot);
}

static void wait_for_builders(struct capturer *capturer, u32 most_left)
{
	for (; capturer->building > most_left; capturer->building--) {
		free_snapshot(g_async_queue_pop(capturer->built));
		capturer->request->progress((double)++capturer->finished /
					    capturer->request->jobs->len);
	}
}

static void close_snapshot(struct capturer *capturer, u32 index)
{
	wait_for_builders(capturer, capturer->workers);
	capturer->building++;
	g_thread_pool_push(capturer->builders, g_ptr_array_steal_index(capturer->open, index),
			   NULL);
	hs_follower_trace_syscalls(capturer->follower, capturer->open->len);
}

static s64 executions_to(const struct capturer *capturer, struct hs_marker marker)
{
	return (s64)(marker.execution - hs_thread_stopper_hits(capturer->stopper, marker.counter));
}

static bool has_ended(const struct capturer *capturer, const struct hs_program_job *job)
{
	struct hs_marker end = job->stops[ENGINE_END];

	return end.execution && executions_to(capturer, end) <= 0;
}

/* Another interleaving may take any one thread much further than this one did. */
static void close_ended(struct capturer *capturer)
{
	u64 now_ns = hs_clock_ns(capturer->cpu_clock);
	u64 margin_ns = capturer->build.threads * MAX(capturer->build.window_ns, LEAST_MARGIN_NS);

	for (u32 i = 0; i < capturer->open->len;) {
		struct hs_threads_snapshot *snapshot = capturer->open->pdata[i];

		if (!snapshot->ended_cpu_ns && has_ended(capturer, snapshot->job))
			snapshot->ended_cpu_ns = now_ns;
		if (snapshot->ended_cpu_ns && now_ns >= snapshot->ended_cpu_ns + margin_ns)
			close_snapshot(capturer, i);
		else
			i++;
	}
}

static int take_snapshot(struct capturer *capturer, struct hs_program_job *job, struct hs_err *err)
{
	struct hs_patcher *patcher = hs_thread_stopper_patcher(capturer->stopper);
	struct hs_threads_snapshot *snapshot = g_new(struct hs_threads_snapshot, 1);

	*snapshot = (struct hs_threads_snapshot){
		.job = job,
		.realtime_ns = hs_clock_ns(CLOCK_REALTIME),
		.monotonic_ns = hs_now_ns(),
		.cpu_ns = hs_clock_ns(capturer->cpu_clock),
		.answers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
	};
	int ret = hs_thread_stopper_copy(capturer->stopper, &snapshot->copy, err);

	for (int role = 0; role <= ENGINE_END; role++) {
		struct hs_marker stop = job->stops[role];

		snapshot->counts[role] = stop.execution ? executions_to(capturer, stop) : 0;
		job->addresses[role] =
			stop.execution ? hs_patcher_address(patcher, stop.counter) : 0;
	}
	if (ret) {
		free_snapshot(snapshot);
		return ret;
	}
	hs_patcher_locate(patcher, snapshot->copy.mappings, snapshot->counters);
	g_ptr_array_add(capturer->open, snapshot);
	hs_follower_trace_syscalls(capturer->follower, true);
	return 0;
}

/*
 * A program holds only the code of its snapshot, and cpuid would give it other answers. So it
 * begins after the last of those, even if that is within its region.
 */
static int retake_snapshots(struct capturer *capturer, struct hs_err *err)
{
	int ret = 0;

	for (u32 i = capturer->open->len; i-- && !ret;) {
		struct hs_program_job *job =
			((struct hs_threads_snapshot *)capturer->open->pdata[i])->job;

		if (has_ended(capturer, job))
			continue;
		free_snapshot(g_ptr_array_steal_index(capturer->open, i));
		ret = take_snapshot(capturer, job, err);
	}
	return ret;
}

/* If not, the process will pause nearer to it. */
static bool is_due(const struct capturer *capturer, const struct hs_program_job *job)
{
	return hs_thread_stopper_approach(capturer->stopper, job->lookback.counter,
					  job->lookback.execution, job->slack) ||
	       (job->latest.execution &&
		hs_thread_stopper_approach(capturer->stopper, job->latest.counter,
					   job->latest.execution, 0));
}

/* All threads are stopped. Jobs may come due in any order. */
static int go_on(struct capturer *capturer, struct hs_err *err)
{
	int ret = capturer->is_outdated ? retake_snapshots(capturer, err) : 0;

	capturer->is_outdated = false;
	hs_thread_stopper_aim_nowhere(capturer->stopper);
	for (u32 i = 0; !ret && i < capturer->waiting->len;) {
		if (!is_due(capturer, capturer->waiting->pdata[i])) {
			i++;
			continue;
		}
		ret = take_snapshot(capturer, g_ptr_array_steal_index(capturer->waiting, i), err);
		i = 0; /* a copy drops the aims */
	}
	return ret;
}

static int on_found(void *context, struct hs_follower *follower, pid_t pid, struct hs_err *err)
{
	struct capturer *capturer = context;

	capturer->follower = follower;
	clock_getcpuclockid(pid, &capturer->cpu_clock);
	int ret = hs_thread_stopper_open(follower, pid, &capturer->plan, capturer->build.threads,
					 &capturer->stopper, err);

	if (ret)
		return ret;
	capturer->log =
		hs_call_log_new(hs_patcher_remote(hs_thread_stopper_patcher(capturer->stopper)));
	return go_on(capturer, err);
}

static int on_thread(void *context, pid_t tid, struct hs_err *err)
{
	return hs_thread_stopper_add(((struct capturer *)context)->stopper, tid, err);
}

/* The copies may not outlive the command, so all is built before it ends. */
static void finish(struct capturer *capturer)
{
	while (capturer->open->len)
		close_snapshot(capturer, 0);
	wait_for_builders(capturer, 0);
	hs_follower_give_up(capturer->follower);
}

static void on_thread_end(void *context, pid_t tid)
{
	struct capturer *capturer = context;

	if (capturer->stopper && !hs_thread_stopper_remove(capturer->stopper, tid))
		finish(capturer);
}

static void on_fork(void *context, pid_t child, bool is_copy)
{
	struct capturer *capturer = context;

	hs_thread_stopper_exclude(capturer->stopper, child);
	if (is_copy)
		hs_patcher_release_copy(hs_thread_stopper_patcher(capturer->stopper), child, true);
}

static void outdate_snapshots(void *context, pid_t tid)
{
	struct capturer *capturer = context;

	if (!capturer->open->len)
		return;
	capturer->is_outdated = true;
	hs_thread_stopper_pause(capturer->stopper, tid);
}

static int on_signal(void *context, pid_t tid, int *signal, struct hs_err *err)
{
	struct capturer *capturer = context;

	if (*signal != SIGTRAP)
		return 0;
	if (hs_thread_stopper_take_trap(capturer->stopper, tid)) {
		*signal = 0;
		return 0;
	}
	int ret = hs_patcher_handle_trap(hs_thread_stopper_patcher(capturer->stopper), tid, err);

	if (ret > 0) {
		*signal = 0;
		outdate_snapshots(capturer, tid);
	}
	return MIN(ret, 0);
}

static int on_syscall(void *context, pid_t tid, G_GNUC_UNUSED struct hs_err *err)
{
	struct capturer *capturer = context;
	g_autoptr(GBytes) answer = hs_call_log_take(capturer->log, tid);

	if (answer)
		hs_for_each(struct hs_threads_snapshot, snapshot, capturer->open)
			g_ptr_array_add(snapshot->answers, g_bytes_ref(answer));
	return 0;
}

static int on_idle(void *context, G_GNUC_UNUSED int wake_fd, struct hs_err *err)
{
	struct capturer *capturer = context;
	int ret = 0;

	if (!capturer->log ||
	    (hs_follower_is_pausing(capturer->follower) && !hs_follower_pause(capturer->follower)))
		return 0;
	close_ended(capturer);
	if (hs_follower_is_pausing(capturer->follower)) {
		ret = go_on(capturer, err);
		hs_follower_unpause(capturer->follower);
	}
	if (g_atomic_int_get(&capturer->failure) ||
	    (!capturer->waiting->len && !capturer->open->len))
		finish(capturer);
	return ret;
}

int hs_threaded_programs_capture(const struct hs_program_capture *capture,
				 const struct hs_threaded_build *build, u32 workers,
				 struct hs_child *child, struct hs_err *err)
{
	g_autofree struct capturer *capturer = g_new0(struct capturer, 1);
	g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func((GDestroyNotify)free_snapshot);
	g_autoptr(GPtrArray) waiting = g_ptr_array_copy(capture->jobs, NULL, NULL);
	g_autoptr(GAsyncQueue) built = g_async_queue_new();
	hs_auto(hs_follower) struct hs_follower *follower = NULL;
	struct hs_follow_request following = {
		.process = capture->process,
		.mask = capture->mask,
		.client = { capturer, on_found, on_thread, on_thread_end, on_fork, on_signal,
			    on_syscall, outdate_snapshots, on_idle },
	};

	capturer->request = capture;
	capturer->build = *build;
	capturer->plan = *capture->plan;
	capturer->waiting = waiting;
	capturer->open = open;
	capturer->built = built;
	capturer->workers = workers ?: g_get_num_processors();
	hs_jobs_keep_their_counters(capture->jobs, &capturer->plan);
	int ret = hs_follower_attach(child, &following, &follower, err);

	if (ret)
		return ret;
	/* Its threads start now, so that they block SIGCHLD as the follower does. */
	capturer->builders =
		g_thread_pool_new(build_one, capturer, (int)capturer->workers, true, NULL);
	hs_child_let_go(child);
	ret = hs_follower_run(follower, err);
	wait_for_builders(capturer, 0);
	g_thread_pool_free(capturer->builders, false, true);
	if (!ret && capturer->failure)
		*err = capturer->err;
	hs_call_log_free(capturer->log);
	hs_thread_stopper_close(capturer->stopper);
	return ret ?: capturer->failure;
}
