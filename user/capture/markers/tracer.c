#include "capture/markers/tracer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "capture/markers/arch.h"
#include "capture/markers/patcher.h"
#include "capture/markers/throttle.h"

#define OPTIONS                                                                                  \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | \
	 PTRACE_O_TRACEVFORK)
#define DRAIN_NS (8 * HS_NS_PER_MS)
#define KEY(tid) GINT_TO_POINTER(tid)

struct tracer {
	struct hs_count_request request;
	pid_t root, target; /* root is 0 once it has ended, and target until it is found */
	int root_status;
	struct hs_process_finder *finder;
	u64 attached_ns, attached_ticks;
	struct hs_patcher *patcher;
	struct hs_slot_reader *reader;
	struct hs_throttle *throttle;
	GHashTable *threads; /* of the target */
	GHashTable *known; /* every task whose first stop has been dealt with */
	GHashTable *early; /* tasks that stopped before their parent's event was seen */
	GHashTable *paused; /* threads held while counters are taken out */
	bool pausing;
	bool is_disposable; /* else it must finish unharmed, whatever fails here */
};

static bool is_counted(const struct tracer *tracer, pid_t tid)
{
	return g_hash_table_contains(tracer->threads, KEY(tid));
}

/* Once the target is found, other tasks are let go as they come by. */
static void resume(struct tracer *tracer, pid_t tid, int signal)
{
	if (tracer->target && !is_counted(tracer, tid)) {
		g_hash_table_remove(tracer->known, KEY(tid));
		ptrace(PTRACE_DETACH, tid, 0, signal);
		return;
	}
	if (tracer->pausing) /* any stop uses up the request to pause */
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	ptrace(PTRACE_CONT, tid, 0, signal);
}

static void take_slice(void *context, const struct hs_slice *slice)
{
	struct tracer *tracer = context;

	hs_throttle_observe(tracer->throttle, slice);
	tracer->request.sink.take(tracer->request.sink.context, slice);
}

static int add_thread(struct tracer *tracer, pid_t tid, struct hs_err *err)
{
	u64 slot = hs_slot_reader_add(tracer->reader, tid);

	g_hash_table_add(tracer->threads, KEY(tid));
	if (hs_arch_set_slot(tid, slot ?: hs_slot_reader_spare(tracer->reader)) && errno != ESRCH)
		return hs_fail_errno(err, NULL, "cannot give thread %d its counters", tid);
	if (!slot)
		return hs_fail(err, EAGAIN, "give the program a fixed number of threads",
			       "it started far more threads than in the sampling run");
	return 0;
}

static void remove_thread(struct tracer *tracer, pid_t tid)
{
	g_hash_table_remove(tracer->paused, KEY(tid));
	if (g_hash_table_remove(tracer->threads, KEY(tid)))
		hs_slot_reader_remove(tracer->reader, tid);
}

static int begin_counting(struct tracer *tracer, pid_t pid, struct hs_err *err)
{
	const struct hs_count_request *request = &tracer->request;
	double ticks_per_ns = (double)(hs_arch_ticks() - tracer->attached_ticks) /
			      MAX(hs_now_ns() - tracer->attached_ns, 1);
	struct hs_slot_layout layout = { 2 * request->threads + 64, request->plan->count,
					 request->slice_ns * ticks_per_ns };
	hs_auto_fd int fd = -1;
	u64 address;

	tracer->target = pid;
	ptrace(PTRACE_SETOPTIONS, pid, 0,
	       OPTIONS | PTRACE_O_TRACEEXIT | (tracer->is_disposable ? PTRACE_O_EXITKILL : 0));
	return hs_patcher_open(pid, request->plan, hs_slots_size(&layout), &fd, &address,
			       &tracer->patcher, err) ?:
	       hs_slot_reader_open(fd, address, &layout, (struct hs_slice_sink){ take_slice, tracer },
				   &tracer->reader, err) ?:
		       add_thread(tracer, pid, err) ?: hs_patcher_start(tracer->patcher, err);
}

static int on_exec(struct tracer *tracer, pid_t pid, struct hs_err *err)
{
	if (pid == tracer->target) { /* the counted program is gone, with all its threads */
		g_autoptr(GList) threads = g_hash_table_get_keys(tracer->threads);

		for (GList *thread = threads; thread; thread = thread->next)
			remove_thread(tracer, GPOINTER_TO_INT(thread->data));
	}
	if (tracer->target || !hs_process_finder_exec(tracer->finder, pid))
		return 0;
	hs_process_start_read(tracer->request.start, pid, false);
	if (hs_step_to_syscall(pid)) /* out of execve */
		return hs_fail(err, ESRCH, NULL, "process %d was killed as it started", pid);
	return begin_counting(tracer, pid, err);
}

static bool is_thread_of(pid_t task, pid_t other)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d", other, task);

	return access(path, F_OK) == 0;
}

static int on_new_task(struct tracer *tracer, pid_t parent, int event, struct hs_err *err)
{
	unsigned long child;
	int status, ret = 0;

	if (ptrace(PTRACE_GETEVENTMSG, parent, 0, &child))
		return 0;
	if (!g_hash_table_remove(tracer->early, KEY(child)) &&
	    (waitpid(child, &status, __WALL) < 0 || !WIFSTOPPED(status)))
		return 0;
	g_hash_table_add(tracer->known, KEY(child));
	if (is_thread_of(child, parent)) {
		ret = is_counted(tracer, parent) ? add_thread(tracer, child, err) : 0;
	} else if (is_counted(tracer, parent)) {
		hs_arch_set_slot(child, hs_slot_reader_spare(tracer->reader));
		if (event == PTRACE_EVENT_FORK)
			hs_patcher_release_copy(tracer->patcher, child);
	} else if (!tracer->target && hs_process_finder_fork(tracer->finder, parent, child)) {
		hs_process_start_read(tracer->request.start, child, true);
		ret = begin_counting(tracer, child, err);
	}
	resume(tracer, child, 0);
	return ret;
}

/* A stop that hwsamp asked for, or the start or end of a stop by job control. */
static void on_pause(struct tracer *tracer, pid_t tid, int signal)
{
	if (signal != SIGTRAP) {
		ptrace(PTRACE_LISTEN, tid, 0, 0);
		return;
	}
	hs_arch_restart_interrupted_call(tid);
	if (tracer->pausing && is_counted(tracer, tid))
		g_hash_table_add(tracer->paused, KEY(tid));
	else
		resume(tracer, tid, 0);
}

static int on_stop(struct tracer *tracer, pid_t tid, int event, int signal, struct hs_err *err)
{
	int ret = 0;

	if (event == PTRACE_EVENT_STOP) {
		if (g_hash_table_contains(tracer->known, KEY(tid)))
			on_pause(tracer, tid, signal);
		else
			g_hash_table_add(tracer->early, KEY(tid));
		return 0;
	}
	if (event == PTRACE_EVENT_EXEC)
		ret = on_exec(tracer, tid, err);
	else if (event == PTRACE_EVENT_EXIT)
		remove_thread(tracer, tid);
	else if (event)
		ret = on_new_task(tracer, tid, event, err);
	else if (signal == SIGTRAP && is_counted(tracer, tid))
		ret = hs_patcher_handle_trap(tracer->patcher, tid, err);
	else /* an ignored signal wakes only a traced thread */
		hs_arch_restart_interrupted_call(tid);
	resume(tracer, tid, event || ret ? 0 : signal);
	return MIN(ret, 0);
}

static int on_status(struct tracer *tracer, pid_t tid, int status, struct hs_err *err)
{
	if (WIFSTOPPED(status))
		return on_stop(tracer, tid, status >> 16, WSTOPSIG(status), err);
	remove_thread(tracer, tid);
	g_hash_table_remove(tracer->known, KEY(tid));
	if (tid == tracer->root) {
		tracer->root = 0;
		tracer->root_status = status;
	}
	return 0;
}

static void interrupt(void *tid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
	ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), 0, 0);
}

static gboolean unpause(void *tid, G_GNUC_UNUSED void *value, void *tracer)
{
	resume(tracer, GPOINTER_TO_INT(tid), 0);
	return true;
}

/* Code may only change while no thread can be fetching it. */
static void read_and_throttle(struct tracer *tracer)
{
	hs_slot_reader_drain(tracer->reader);
	if (!tracer->pausing && !tracer->request.keeps_counters &&
	    hs_throttle_decide(tracer->throttle)) {
		tracer->pausing = true;
		g_hash_table_foreach(tracer->threads, interrupt, NULL);
	}
	if (tracer->pausing &&
	    g_hash_table_size(tracer->paused) == g_hash_table_size(tracer->threads)) {
		hs_patcher_remove_retired(tracer->patcher);
		tracer->pausing = false;
		g_hash_table_foreach_remove(tracer->paused, unpause, tracer);
	}
}

static int follow(struct tracer *tracer, const sigset_t *child_signal, struct hs_err *err)
{
	int ret = 0, status;

	while (!(ret && tracer->is_disposable) &&
	       (tracer->root || g_hash_table_size(tracer->threads))) {
		pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);

		if (tid < 0)
			return hs_fail_errno(err, NULL, "lost track of the command");
		if (tid) {
			struct hs_err later;
			int failure = on_status(tracer, tid, status, ret ? &later : err);

			ret = ret ?: failure;
			continue;
		}
		if (tracer->reader)
			read_and_throttle(tracer);
		sigtimedwait(child_signal, NULL, &(struct timespec){ .tv_nsec = DRAIN_NS });
	}
	return ret;
}

static void kill_command(struct tracer *tracer)
{
	int status;

	if (g_hash_table_size(tracer->threads) || (tracer->target && !tracer->reader))
		kill(tracer->target, SIGKILL);
	if (!tracer->root)
		return;
	kill(tracer->root, SIGKILL);
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		if (WIFSTOPPED(status))
			ptrace(PTRACE_DETACH, tid, 0, 0);
		else if (tid == tracer->root)
			break;
	}
}

static void release_tracer(struct tracer *tracer)
{
	hs_process_finder_free(tracer->finder);
	hs_patcher_close(tracer->patcher);
	hs_slot_reader_close(tracer->reader);
	hs_throttle_free(tracer->throttle);
	g_hash_table_unref(tracer->threads);
	g_hash_table_unref(tracer->known);
	g_hash_table_unref(tracer->early);
	g_hash_table_unref(tracer->paused);
}

int hs_count_in_child(struct hs_child *child, const struct hs_count_request *request, bool *found,
		      struct hs_err *err)
{
	__attribute__((cleanup(release_tracer))) struct tracer tracer = {
		.request = *request,
		.root = child->pid,
		.is_disposable = child->is_disposable,
		.finder = hs_process_finder_new(&request->process, child->pid),
		.attached_ns = hs_now_ns(),
		.attached_ticks = hs_arch_ticks(),
		.throttle = hs_throttle_new(request->plan->counters, request->plan->count,
					    request->expected_ns),
		.threads = g_hash_table_new(NULL, NULL),
		.known = g_hash_table_new(NULL, NULL),
		.early = g_hash_table_new(NULL, NULL),
		.paused = g_hash_table_new(NULL, NULL),
	};
	sigset_t child_signal, before;

	if (ptrace(PTRACE_SEIZE, child->pid, 0, OPTIONS))
		return hs_fail_errno(err,
				     "allow ptrace of a child (kernel.yama.ptrace_scope 0 or 1), "
				     "and run hwsamp outside a debugger",
				     "cannot trace %s", child->name);
	hs_process_start_note_root(request->start, child->pid);
	g_hash_table_add(tracer.known, KEY(child->pid));
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_signal, &before);
	hs_child_let_go(child);
	int ret = follow(&tracer, &child_signal, err);

	if (ret && child->is_disposable)
		kill_command(&tracer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	hs_child_note_exit(child, tracer.root_status);
	*found = tracer.target;
	return ret;
}
