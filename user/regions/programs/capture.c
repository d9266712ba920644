#include "regions/programs/capture.h"

#include <signal.h>

#include "regions/programs/engine.h"
#include "tracee/input_log.h"
#include "tracee/isolation/scratch.h"
#include "tracee/markers/stopper.h"

struct capturer {
	struct hs_program_capture *request;
	struct hs_counter_plan plan;
	struct hs_follower *follower;
	struct hs_stopper *stopper;
	pid_t pid;
	u32 first, next; /* the jobs of the stretch */
	/* While there is a stretch. */
	struct hs_input_log *log;
	struct hs_process_copy copy;
	u64 executions[HS_MAX_COUNTERS]; /* before it */
	bool is_from_start;
	int failure;
	struct hs_err err;
};

static struct hs_program_job *job_at(const struct capturer *capturer, u32 index)
{
	return capturer->request->jobs->pdata[index];
}

/* The one at which the process is stopped counts too. */
static bool is_reached(const struct capturer *capturer, struct hs_marker marker)
{
	return hs_stopper_is_reached(capturer->stopper, marker.counter, marker.execution);
}

static int begin_stretch(struct capturer *capturer, bool is_from_start, struct hs_err *err)
{
	const struct hs_remote *process = hs_patcher_remote(hs_stopper_patcher(capturer->stopper));

	capturer->first = capturer->next;
	capturer->is_from_start = is_from_start;
	for (u32 i = 0; i < capturer->plan.count; i++)
		capturer->executions[i] = hs_stopper_executions(capturer->stopper, i);
	hs_follower_trace_syscalls(capturer->follower, true);
	return hs_stopper_copy(capturer->stopper, &capturer->copy, err)
		       ?: hs_input_log_begin(process, &capturer->copy.registers,
					     hs_stopper_counts_address(capturer->stopper),
					     &capturer->log, err);
}

static bool lies_in_stretch(const struct capturer *capturer, const struct hs_program_job *job)
{
	for (int role = 0; role <= ENGINE_END; role++) {
		struct hs_marker marker = job->stops[role];

		if (marker.execution ? marker.execution <= capturer->executions[marker.counter] ||
					       !is_reached(capturer, marker)
				     : role != ENGINE_END && !capturer->is_from_start)
			return false;
	}
	return true;
}

static void add_window(const struct capturer *capturer, struct hs_program_job *job,
		       GArray *mappings, struct hs_engine_job *replay)
{
	job->window_fd = hs_scratch_file();
	job->mappings = job->mappings ?: g_array_ref(mappings);
	job->unseen_bytes = capturer->is_from_start ? 0 : capturer->copy.resident_bytes;
	g_array_append_val(replay->files, job->window_fd);
	for (int role = 0; role <= ENGINE_END; role++) {
		struct hs_marker marker = job->stops[role];
		struct engine_stop stop = { ENGINE_AT_BEGINNING, role, 0, job->window_fd, 0 };

		job->addresses[role] = role == ENGINE_END ? 0 : capturer->copy.registers.pc;
		if (marker.execution) {
			job->addresses[role] = hs_patcher_address(
				hs_stopper_patcher(capturer->stopper), marker.counter);
			stop.site = hs_engine_site(replay, &job->addresses[role], 1);
			stop.count = marker.execution - capturer->executions[marker.counter];
		}
		if (job->addresses[role])
			g_array_append_val(replay->stops, stop);
		else
			replay->header.runs_to_exit = true;
	}
}

static int run_replay(struct capturer *capturer, struct hs_engine_job *replay, struct hs_err *err)
{
	const GArray *files = hs_input_log_files(capturer->log);
	g_autoptr(GBytes) report = NULL;
	struct engine_record record;
	const u8 *totals;
	int status;

	replay->header.log_fd = hs_input_log_fd(capturer->log);
	replay->header.memory_fd = capturer->copy.remote.memory;
	replay->header.reach_lines = capturer->request->reach_bytes / ENGINE_LINE;
	replay->cpu_seconds = capturer->request->cpu_seconds;
	g_array_append_vals(replay->files,
			    (int[]){ replay->header.log_fd, replay->header.memory_fd }, 2);
	g_array_append_vals(replay->files, files->data, files->len);
	int ret = hs_engine_run(replay, capturer->request->empty_program, &report, &status, err);

	if (ret)
		return ret;
	if (status == ENOSPC || status == EDQUOT || status == EFBIG)
		return hs_fail(err, status, HS_SCRATCH_REMEDY,
			       "cannot keep the regions' memory in %s: %s", g_get_tmp_dir(),
			       g_strerror(status));
	struct hs_cursor records =
		hs_cursor_over(g_bytes_get_data(report, NULL), g_bytes_get_size(report));

	if (capturer->is_from_start && !status &&
	    hs_engine_next_record(&records, &record, &totals) && record.a)
		memcpy(&capturer->request->totals, totals, sizeof(capturer->request->totals));
	return 0;
}

/* @gap is why the process cannot be followed further, or NULL. */
static int end_stretch(struct capturer *capturer, bool has_exited, const char *gap,
		       struct hs_err *err)
{
	g_autoptr(GArray) mappings = hs_remote_mappings(capturer->pid);
	hs_auto_engine_job struct hs_engine_job replay;
	int ret = hs_input_log_end(capturer->log, !has_exited, err);

	hs_engine_job_init(&replay);
	replay.header.runs_to_exit = has_exited && capturer->request->follows_to_exit;
	for (u32 i = capturer->first; i < capturer->next; i++) {
		struct hs_program_job *job = job_at(capturer, i);

		if (lies_in_stretch(capturer, job) &&
		    (job->stops[ENGINE_END].execution || has_exited))
			add_window(capturer, job, mappings, &replay);
		else
			hs_job_fail(job, "%s",
				    gap ?: "its markers came in another order, or not at all");
	}
	if (!ret && replay.stops->len)
		ret = run_replay(capturer, &replay, err);
	hs_follower_trace_syscalls(capturer->follower, false);
	hs_input_log_free(g_steal_pointer(&capturer->log));
	hs_process_copy_release(&capturer->copy);
	capturer->request->progress((double)capturer->next / capturer->request->jobs->len);
	return ret;
}

static bool can_join(const struct capturer *capturer, u32 index)
{
	return index < capturer->request->jobs->len &&
	       (index == capturer->first ||
		!(job_at(capturer, index)->is_alone || job_at(capturer, index - 1)->is_alone)) &&
	       is_reached(capturer, job_at(capturer, index)->lookback);
}

static void join_jobs(struct capturer *capturer)
{
	while (can_join(capturer, capturer->next))
		capturer->next++;
}

/* Returns whether the stretch goes on. */
static bool aim_at_end(struct capturer *capturer)
{
	join_jobs(capturer);
	for (u32 i = capturer->next; i-- > capturer->first;) {
		struct hs_marker end = job_at(capturer, i)->stops[ENGINE_END];

		if (end.execution && is_reached(capturer, end))
			continue;
		if (end.execution)
			hs_stopper_aim(capturer->stopper, end.counter, end.execution);
		return true;
	}
	return capturer->request->follows_to_exit;
}

/* The process is stopped at a marker, or at its start. */
static int go_on(struct capturer *capturer, bool is_at_start, struct hs_err *err)
{
	for (int ret;;) {
		if (capturer->log && aim_at_end(capturer))
			return 0;
		if (capturer->log && (ret = end_stretch(capturer, false, NULL, err)))
			return ret;
		if (capturer->next == capturer->request->jobs->len) {
			hs_follower_give_up(capturer->follower);
			return 0;
		}
		struct hs_marker lookback = job_at(capturer, capturer->next)->lookback;

		if (!is_reached(capturer, lookback)) {
			hs_stopper_aim(capturer->stopper, lookback.counter, lookback.execution);
			return 0;
		}
		if ((ret = begin_stretch(capturer, is_at_start, err)))
			return ret;
	}
}

static int on_found(void *context, struct hs_follower *follower, pid_t pid, struct hs_err *err)
{
	struct capturer *capturer = context;

	capturer->follower = follower;
	capturer->pid = pid;
	return hs_stopper_open(pid, &capturer->plan, &capturer->stopper, err)
		       ?: go_on(capturer, true, err);
}

/* The jobs that are not over by then are left for another run. */
static int end_at_gap(struct capturer *capturer, const char *gap, struct hs_err *err)
{
	join_jobs(capturer);
	int ret = end_stretch(capturer, false, gap, err);

	capturer->request->follows_to_exit = false;
	if (capturer->next == capturer->request->jobs->len) {
		hs_follower_give_up(capturer->follower);
		return ret;
	}
	struct hs_marker lookback = job_at(capturer, capturer->next)->lookback;

	hs_stopper_aim(capturer->stopper, lookback.counter, lookback.execution);
	return ret;
}

static int on_signal(void *context, pid_t tid, int *signal, struct hs_err *err)
{
	struct capturer *capturer = context;
	int ret = 0;

	if (*signal == SIGTRAP && tid == capturer->pid &&
	    hs_stopper_has_arrived(capturer->stopper)) {
		ret = go_on(capturer, false, err) ?: 1;
		hs_stopper_leave(capturer->stopper);
	} else if (*signal == SIGTRAP) {
		ret = hs_patcher_handle_trap(hs_stopper_patcher(capturer->stopper), tid, err);
	}
	if (ret || !capturer->log || tid != capturer->pid) {
		*signal = ret ? 0 : *signal;
		return MIN(ret, 0);
	}
	*signal = hs_input_log_signal(capturer->log, *signal);
	return hs_input_log_gap(capturer->log)
		       ? end_at_gap(capturer, hs_input_log_gap(capturer->log), err)
		       : 0;
}

/* By the stretch's end, a library that names a region's code may have been unloaded. */
static void keep_mappings(struct capturer *capturer)
{
	for (u32 i = capturer->first; i < capturer->request->jobs->len; i++) {
		struct hs_program_job *job = job_at(capturer, i);

		if (job->mappings)
			continue;
		if (!job->stops[ENGINE_END].execution ||
		    !is_reached(capturer, job->stops[ENGINE_END]))
			return;
		job->mappings = hs_remote_mappings(capturer->pid);
	}
}

static int on_syscall(void *context, pid_t tid, G_GNUC_UNUSED struct hs_err *err)
{
	struct capturer *capturer = context;

	if (!capturer->log || tid != capturer->pid)
		return 0;
	hs_input_log_syscall(capturer->log);
	keep_mappings(capturer);
	return 0;
}

static void on_cpu_answer(void *context, pid_t tid)
{
	struct capturer *capturer = context;

	if (capturer->log && tid == capturer->pid)
		hs_input_log_cpu_answer(capturer->log);
}

static int on_thread(G_GNUC_UNUSED void *context, G_GNUC_UNUSED pid_t tid, struct hs_err *err)
{
	return hs_fail(err, ECANCELED, "make the program repeat itself",
		       "the runs diverged: this one started a thread");
}

static void on_fork(void *context, pid_t child, bool is_copy)
{
	struct capturer *capturer = context;

	hs_stopper_exclude(capturer->stopper, child);
	if (is_copy)
		hs_patcher_release_copy(hs_stopper_patcher(capturer->stopper), child, true);
}

static void on_exit_of_process(void *context, pid_t tid)
{
	struct capturer *capturer = context;

	if (capturer->log && tid == capturer->pid) {
		capturer->next = capturer->request->jobs->len;
		capturer->failure = end_stretch(capturer, true, NULL, &capturer->err);
	}
	hs_follower_give_up(capturer->follower);
}

static int on_idle(void *context, G_GNUC_UNUSED int wake_fd, G_GNUC_UNUSED struct hs_err *err)
{
	struct capturer *capturer = context;

	if (capturer->log)
		hs_input_log_gap(
			capturer->log); /* lets a signal through that has waited too long */
	return 0;
}

void hs_jobs_keep_their_counters(const GPtrArray *jobs, struct hs_counter_plan *plan)
{
	struct hs_counter *counters = plan->counters;

	for (u32 i = 0; i < plan->count; i++)
		counters[i].retired = true;
	for (u32 i = 0; i < jobs->len; i++) {
		struct hs_program_job *job = jobs->pdata[i];

		hs_job_fail(job, "the run did not come to it");
		counters[job->lookback.counter].retired &= !job->lookback.execution;
		counters[job->latest.counter].retired &= !job->latest.execution;
		for (int role = 0; role <= ENGINE_END; role++)
			counters[job->stops[role].counter].retired &= !job->stops[role].execution;
	}
}

int hs_programs_capture(struct hs_program_capture *capture, struct hs_child *child,
			struct hs_err *err)
{
	g_autofree struct capturer *capturer = g_new0(struct capturer, 1);
	hs_auto(hs_follower) struct hs_follower *follower = NULL;
	struct hs_follow_request following = {
		.process = capture->process,
		.mask = capture->mask,
		.client = { capturer, on_found, on_thread, on_exit_of_process, on_fork, on_signal,
			    on_syscall, on_cpu_answer, on_idle },
	};

	capturer->request = capture;
	capturer->plan = *capture->plan;
	hs_jobs_keep_their_counters(capture->jobs, &capturer->plan);
	int ret = hs_follower_attach(child, &following, &follower, err);

	if (!ret) {
		hs_child_let_go(child);
		ret = hs_follower_run(follower, err);
	}
	if (!ret && capturer->failure)
		*err = capturer->err;
	hs_input_log_free(capturer->log);
	hs_process_copy_release(&capturer->copy);
	hs_stopper_close(capturer->stopper);
	return ret ?: capturer->failure;
}
