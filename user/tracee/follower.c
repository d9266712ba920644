#include "tracee/follower.h"

#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "tracee/markers/arch.h"
#include "tracee/remote.h"

#define OPTIONS                                                                                  \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | \
	 PTRACE_O_TRACEVFORK | PTRACE_O_TRACESECCOMP)
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define OWN_TASKS (__WALL | __WNOTHREAD) /* other threads of ours may have children too */
#define IDLE_MS 8
#define KEY(tid) GINT_TO_POINTER(tid)
#define TELL(follower, function, ...)                                                   \
	((follower)->client.function                                                    \
		 ? (follower)->client.function((follower)->client.context, __VA_ARGS__) \
		 : (typeof((follower)->client.function(NULL, __VA_ARGS__)))0)

struct hs_follower {
	struct hs_child *child;
	struct hs_follower_client client;
	struct hs_process_start *start;
	struct hs_cpu_mask *mask;
	struct hs_process_finder *finder;
	pid_t target; /* 0 until it is found */
	GHashTable *threads; /* of the target */
	GHashTable *known; /* every task whose first stop has been dealt with */
	GHashTable *early; /* tasks that stopped before their parent's event was seen */
	GHashTable *paused;
	GHashTable *mapping_code; /* tasks in a system call whose result the mask must see */
	bool is_pausing, traces_syscalls, has_given_up;
	sigset_t signals_before;
	int child_signals;
};

static bool is_of_target(const struct hs_follower *follower, pid_t tid)
{
	return g_hash_table_contains(follower->threads, KEY(tid));
}

/* Once the target is found, other tasks are let go as they come by, unless they need the mask. */
static void resume(struct hs_follower *follower, pid_t tid, int signal)
{
	bool is_target = is_of_target(follower, tid);

	if (follower->target && !is_target && !follower->mask) {
		g_hash_table_remove(follower->known, KEY(tid));
		ptrace(PTRACE_DETACH, tid, 0, signal);
		return;
	}
	if (follower->is_pausing && is_target) /* any stop uses up the request to pause */
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	ptrace((is_target && follower->traces_syscalls) ||
			       g_hash_table_contains(follower->mapping_code, KEY(tid))
		       ? PTRACE_SYSCALL
		       : PTRACE_CONT,
	       tid, 0, signal);
}

static void remove_thread(struct hs_follower *follower, pid_t tid)
{
	g_hash_table_remove(follower->paused, KEY(tid));
	if (g_hash_table_remove(follower->threads, KEY(tid)))
		TELL(follower, thread_ended, tid);
}

static int on_found(struct hs_follower *follower, pid_t pid, bool is_forked, struct hs_err *err)
{
	follower->target = pid;
	g_hash_table_add(follower->threads, KEY(pid));
	ptrace(PTRACE_SETOPTIONS, pid, 0,
	       OPTIONS | PTRACE_O_TRACEEXIT |
		       (follower->child->is_disposable ? PTRACE_O_EXITKILL : 0));
	if (follower->start)
		hs_process_start_read(follower->start, pid, is_forked);
	return TELL(follower, found, follower, pid, err);
}

static int on_exec(struct hs_follower *follower, pid_t pid, struct hs_err *err)
{
	if (pid == follower->target) { /* its program is gone, with all its threads */
		g_autoptr(GList) threads = g_hash_table_get_keys(follower->threads);

		for (GList *thread = threads; thread; thread = thread->next)
			remove_thread(follower, GPOINTER_TO_INT(thread->data));
	}
	bool is_wanted = follower->finder && !follower->target &&
			 hs_process_finder_exec(follower->finder, pid);

	if ((is_wanted || follower->mask) && hs_step_to_syscall(pid)) /* out of execve */
		return is_wanted ? hs_fail(err, ESRCH, NULL, "process %d was killed as it started",
					   pid)
				 : 0;
	if (follower->mask)
		hs_cpu_mask_after_exec(follower->mask, pid);
	return is_wanted ? on_found(follower, pid, false, err) : 0;
}

static bool is_thread_of(pid_t task, pid_t other)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d", other, task);

	return access(path, F_OK) == 0;
}

static int on_new_task(struct hs_follower *follower, pid_t parent, int event, struct hs_err *err)
{
	unsigned long child;
	int status, ret = 0;

	if (ptrace(PTRACE_GETEVENTMSG, parent, 0, &child))
		return 0;
	if (!g_hash_table_remove(follower->early, KEY(child)) &&
	    (waitpid(child, &status, __WALL) < 0 || !WIFSTOPPED(status)))
		return 0;
	g_hash_table_add(follower->known, KEY(child));
	bool is_thread = is_thread_of(child, parent);

	if (is_thread && is_of_target(follower, parent)) {
		g_hash_table_add(follower->threads, KEY(child));
		ret = TELL(follower, thread_started, child, err);
	} else if (is_of_target(follower, parent)) {
		TELL(follower, forked, child, event == PTRACE_EVENT_FORK);
	} else if (!is_thread && follower->finder && !follower->target &&
		   hs_process_finder_fork(follower->finder, parent, child)) {
		ret = on_found(follower, child, true, err);
	}
	resume(follower, child, 0);
	return ret;
}

/* A stop that we asked for, or the start or end of a stop by job control. */
static void on_pause(struct hs_follower *follower, pid_t tid, int signal)
{
	if (signal != SIGTRAP) {
		ptrace(PTRACE_LISTEN, tid, 0, 0);
		return;
	}
	hs_arch_restart_interrupted_call(tid);
	if (follower->is_pausing && is_of_target(follower, tid))
		g_hash_table_add(follower->paused, KEY(tid));
	else
		resume(follower, tid, 0);
}

static int on_syscall(struct hs_follower *follower, pid_t tid, struct hs_err *err)
{
	if (g_hash_table_remove(follower->mapping_code, KEY(tid)))
		hs_cpu_mask_after_mapping(tid);
	return follower->traces_syscalls && is_of_target(follower, tid)
		       ? TELL(follower, at_syscall, tid, err)
		       : 0;
}

static int on_signal(struct hs_follower *follower, pid_t tid, int *signal, struct hs_err *err)
{
	bool is_target = is_of_target(follower, tid);

	if (follower->mask && hs_cpu_mask_answer(follower->mask, tid, *signal)) {
		*signal = 0;
		if (is_target)
			TELL(follower, asked_cpu, tid);
		return 0;
	}
	hs_arch_restart_interrupted_call(tid); /* an ignored signal wakes only a traced thread */
	return is_target ? TELL(follower, signalled, tid, signal, err) : 0;
}

static int on_stop(struct hs_follower *follower, pid_t tid, int event, int signal,
		   struct hs_err *err)
{
	int ret = 0;

	if (event == PTRACE_EVENT_STOP) {
		if (g_hash_table_contains(follower->known, KEY(tid)))
			on_pause(follower, tid, signal);
		else
			g_hash_table_add(follower->early, KEY(tid));
		return 0;
	}
	if (event == PTRACE_EVENT_EXEC)
		ret = on_exec(follower, tid, err);
	else if (event == PTRACE_EVENT_EXIT)
		remove_thread(follower, tid);
	else if (event == PTRACE_EVENT_SECCOMP)
		g_hash_table_add(follower->mapping_code, KEY(tid));
	else if (event)
		ret = on_new_task(follower, tid, event, err);
	else if (signal == SYSCALL_STOP)
		ret = on_syscall(follower, tid, err);
	else
		ret = on_signal(follower, tid, &signal, err);
	resume(follower, tid, event || signal == SYSCALL_STOP ? 0 : signal);
	return ret;
}

static int on_status(struct hs_follower *follower, pid_t tid, int status, struct hs_err *err)
{
	if (WIFSTOPPED(status))
		return on_stop(follower, tid, status >> 16, WSTOPSIG(status), err);
	remove_thread(follower, tid);
	g_hash_table_remove(follower->known, KEY(tid));
	if (tid == follower->child->pid)
		hs_child_note_exit(follower->child, status);
	return 0;
}

static int idle(struct hs_follower *follower, struct hs_err *err)
{
	struct signalfd_siginfo taken;
	int ret = TELL(follower, idle, follower->child_signals, err);

	if (!follower->child->is_reaped || g_hash_table_size(follower->threads))
		poll(&(struct pollfd){ follower->child_signals, POLLIN, 0 }, 1, IDLE_MS);
	while (read(follower->child_signals, &taken, sizeof(taken)) > 0)
		continue;
	return ret;
}

static void kill_command(struct hs_follower *follower)
{
	int status;

	if (g_hash_table_size(follower->threads))
		kill(follower->target, SIGKILL);
	if (!follower->child->is_reaped)
		kill(follower->child->pid, SIGKILL);
	for (pid_t tid; (!follower->child->is_reaped || g_hash_table_size(follower->threads)) &&
			(tid = waitpid(-1, &status, OWN_TASKS)) > 0;) {
		g_hash_table_remove(follower->threads, KEY(tid));
		if (WIFSTOPPED(status))
			ptrace(PTRACE_DETACH, tid, 0, 0);
		else if (tid == follower->child->pid)
			hs_child_note_exit(follower->child, status);
	}
}

int hs_follower_run(struct hs_follower *follower, struct hs_err *err)
{
	int ret = 0, status;

	while (!follower->child->is_reaped || g_hash_table_size(follower->threads)) {
		struct hs_err later, *first = ret ? &later : err;
		pid_t tid = waitpid(-1, &status, OWN_TASKS | WNOHANG);

		if (tid < 0)
			return ret ?: hs_fail_errno(err, NULL, "lost track of the command");
		int failure = tid ? on_status(follower, tid, status, first) : idle(follower, first);

		ret = ret ?: failure;
		if ((ret || follower->has_given_up) && follower->child->is_disposable) {
			kill_command(follower);
			break;
		}
	}
	return ret;
}

int hs_follower_attach(struct hs_child *child, const struct hs_follow_request *request,
		       struct hs_follower **out, struct hs_err *err)
{
	struct hs_follower *follower = *out = g_new(struct hs_follower, 1);
	sigset_t child_signal;

	*follower = (struct hs_follower){
		.child = child,
		.client = request->client,
		.start = request->start,
		.mask = request->mask,
		.finder = request->process ? hs_process_finder_new(request->process, child->pid)
					   : NULL,
		.threads = g_hash_table_new(NULL, NULL),
		.known = g_hash_table_new(NULL, NULL),
		.early = g_hash_table_new(NULL, NULL),
		.paused = g_hash_table_new(NULL, NULL),
		.mapping_code = g_hash_table_new(NULL, NULL),
	};
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &child_signal, &follower->signals_before);
	follower->child_signals = signalfd(-1, &child_signal, SFD_NONBLOCK | SFD_CLOEXEC);
	if (ptrace(PTRACE_SEIZE, child->pid, 0, OPTIONS))
		return hs_fail_errno(err,
				     "allow ptrace of a child (kernel.yama.ptrace_scope 0 or 1), "
				     "and run hwsamp outside a debugger",
				     "cannot trace %s", child->name);
	if (follower->start)
		hs_process_start_note_root(follower->start, child->pid);
	g_hash_table_add(follower->known, KEY(child->pid));
	return 0;
}

void hs_follower_free(struct hs_follower *follower)
{
	if (!follower)
		return;
	hs_close_fd(&follower->child_signals);
	pthread_sigmask(SIG_SETMASK, &follower->signals_before, NULL);
	g_clear_pointer(&follower->finder, hs_process_finder_free);
	g_hash_table_unref(follower->threads);
	g_hash_table_unref(follower->known);
	g_hash_table_unref(follower->early);
	g_hash_table_unref(follower->paused);
	g_hash_table_unref(follower->mapping_code);
	g_free(follower);
}

bool hs_follower_has_found(const struct hs_follower *follower)
{
	return follower->target;
}

void hs_follower_trace_syscalls(struct hs_follower *follower, bool traces)
{
	follower->traces_syscalls = traces;
}

void hs_follower_give_up(struct hs_follower *follower)
{
	follower->has_given_up = true;
}

static void interrupt(void *tid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
	ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), 0, 0);
}

bool hs_follower_pause(struct hs_follower *follower)
{
	if (!follower->is_pausing)
		g_hash_table_foreach(follower->threads, interrupt, NULL);
	follower->is_pausing = true;
	return g_hash_table_size(follower->paused) == g_hash_table_size(follower->threads);
}

bool hs_follower_is_pausing(const struct hs_follower *follower)
{
	return follower->is_pausing;
}

static gboolean unpause(void *tid, G_GNUC_UNUSED void *value, void *follower)
{
	resume(follower, GPOINTER_TO_INT(tid), 0);
	return true;
}

void hs_follower_unpause(struct hs_follower *follower)
{
	follower->is_pausing = false;
	g_hash_table_foreach_remove(follower->paused, unpause, follower);
}
