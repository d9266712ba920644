#include "capture/pmu/perf_open.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "capture/host/machine.h"

int hs_perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
		 unsigned long flags)
{
	struct perf_event_attr copy = *attr; /* the kernel may write to it */
	int fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd,
			 flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int explain_refusal(int errnum, const char *event, int tid, struct hs_err *err)
{
	int paranoid = hs_kernel_setting("perf_event_paranoid", 2);

	if (paranoid > 2 && geteuid())
		return hs_fail(
			err, errnum, "run as root, or 'sudo sysctl kernel.perf_event_paranoid=2'",
			"not allowed to sample anything: kernel.perf_event_paranoid is %d, which lets only root do so",
			paranoid);
	if (errnum == EPERM || !geteuid())
		return hs_fail(
			err, errnum,
			"in a container, add CAP_PERFMON and let seccomp pass perf_event_open",
			"not allowed to sample %s: a security policy or a missing capability forbids it",
			event);
	if (tid < 0)
		return hs_fail(
			err, errnum,
			"run as root, or 'sudo sysctl kernel.perf_event_paranoid=0'; or sample your own program with -p PID or -- COMMAND",
			"not allowed to sample whole CPUs: kernel.perf_event_paranoid is %d",
			paranoid);
	return hs_fail(err, errnum, "run as root, or as the user who owns the process",
		       "not allowed to sample %s of process %d (kernel.perf_event_paranoid is %d)",
		       event, tid ?: getpid(), paranoid);
}

int hs_perf_explain(int errnum, const char *event, int tid, struct hs_err *err)
{
	struct rlimit files;

	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_refusal(errnum, event, tid, err);
	case ENOENT:
	case EOPNOTSUPP:
		return hs_fail(err, errnum,
			       "in a virtual machine, enable the virtual PMU; or use -e cpu-clock",
			       "this machine cannot sample %s", event);
	case ESRCH:
		return hs_fail(err, errnum, "look the pid up with ps or pgrep",
			       "process %d has exited", tid);
	case ENOSYS:
		return hs_fail(err, errnum, "use a kernel built with CONFIG_PERF_EVENTS",
			       "this kernel has no perf events");
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &files);
		return hs_fail(err, errnum, "raise the limit with 'ulimit -n'",
			       "too many open files for %s: the limit is %" PRIu64, event,
			       (u64)files.rlim_cur);
	default:
		return hs_fail(err, errnum, "see what this machine can do with 'hwsamp doctor'",
			       "cannot sample %s: %s", event, g_strerror(errnum));
	}
}
