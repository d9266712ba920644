#include "tracee/isolation/descendants.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/proc.h"

static bool is_guarded(int tid)
{
	return hs_proc_status(tid, "\nSeccomp_filters:", 10) >
	       hs_proc_status(getpid(), "\nSeccomp_filters:", 10);
}

bool hs_is_guarded_descendant(int tid)
{
	int ancestor = tid;

	while (ancestor > 0 && ancestor != getpid())
		ancestor = hs_proc_status(ancestor, "\nPPid:", 10);
	return ancestor > 0 && is_guarded(tid);
}

/* Appends the children of @pid to @children, and its threads to @threads unless that is NULL. */
static void list_family(int pid, GArray *children, GArray *threads)
{
	g_autoptr(GArray) tids = hs_proc_threads(pid);

	hs_for_each(int, tid, tids)
		hs_proc_add_children(children, pid, *tid);
	if (threads)
		g_array_append_vals(threads, tids->data, tids->len);
}

/* The threads of all descendants, for g_array_unref(). */
static GArray *all_threads(void)
{
	g_autoptr(GArray) processes = g_array_new(false, false, sizeof(int));
	GArray *threads = g_array_new(false, false, sizeof(int));

	list_family(getpid(), processes, NULL);
	for (u32 i = 0; i < processes->len; i++)
		list_family(g_array_index(processes, int, i), processes, threads);
	return threads;
}

void hs_kill_guarded_descendants(void)
{
	g_autoptr(GArray) threads = all_threads();

	for (u32 i = 0; i < threads->len; i++)
		if (is_guarded(g_array_index(threads, int, i)))
			kill(g_array_index(threads, int, i), SIGKILL);
}

bool hs_descendant_runs(void)
{
	g_autoptr(GArray) threads = all_threads();

	hs_for_each(int, tid, threads)
		if (strchr("RD", hs_proc_state(*tid)))
			return true;
	return false;
}

static u64 cpu_ticks(int pid)
{
	enum {
		UTIME = 12,
		CSTIME = 15
	}; /* fields of proc_pid_stat(5), counted from the name */
	g_autofree char *stat = hs_file_line("/proc/%d/stat", pid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", 0);
	u64 ticks = 0;

	for (u32 i = UTIME; i <= CSTIME && i < g_strv_length(fields); i++)
		ticks += strtoull(fields[i], NULL, 10);
	return ticks;
}

u64 hs_descendants_cpu_ns(void)
{
	g_autoptr(GArray) threads = all_threads();
	u64 ticks = 0;

	for (u32 i = 0; i < threads->len; i++) {
		int tid = g_array_index(threads, int, i);

		if ((int)hs_proc_status(tid, "\nTgid:", 10) == tid)
			ticks += cpu_ticks(tid);
	}
	return ticks * (HS_NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* Children only, whose pids cannot be reused before we reap them. Their own then become ours. */
void hs_end_guarded_descendants(void)
{
	for (bool found = true; found;) {
		g_autoptr(GArray) children = g_array_new(false, false, sizeof(int));

		found = false;
		list_family(getpid(), children, NULL);
		for (u32 i = 0; i < children->len; i++) {
			int child = g_array_index(children, int, i);

			found |= is_guarded(child) && !kill(child, SIGKILL);
		}
		/* Any child, for a leader is not reported before the threads that we trace. */
		if (found)
			TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL));
		while (found && waitpid(-1, NULL, __WALL | WNOHANG) > 0)
			continue;
	}
}

static bool has_open(int tid, int fd, const struct stat *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
	struct stat theirs;

	return !stat(path, &theirs) && theirs.st_dev == file->st_dev &&
	       theirs.st_ino == file->st_ino;
}

bool hs_descendant_awaits(int fd)
{
	g_autoptr(GArray) threads = all_threads();
	bool polls = false, runs = false;
	struct stat pipe;

	fstat(fd, &pipe);
	for (u32 i = 0; i < threads->len; i++) {
		int tid = g_array_index(threads, int, i);
		g_autofree char *call = hs_file_line("/proc/%d/syscall", tid);
		char *arguments;

		if (!call)
			continue;
		long number = strtol(call, &arguments, 10);

		runs |= arguments == call;
		if (arguments != call &&
		    (number == SYS_read || number == SYS_readv || number == SYS_splice) &&
		    has_open(tid, strtol(arguments, NULL, 16), &pipe))
			return true;
		polls |= number == SYS_poll || number == SYS_ppoll || number == SYS_select ||
			 number == SYS_pselect6 || number == SYS_epoll_wait ||
			 number == SYS_epoll_pwait;
	}
	return polls && !runs;
}
