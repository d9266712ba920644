#include "tracee/isolation/guard.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "tracee/isolation/descendants.h"
#include "tracee/isolation/file_calls.h"
#include "tracee/isolation/outside_calls.h"
#include "tracee/isolation/worker.h"

#define LOOK_EVERY_MS 50
/* A command that was refused something is stuck once it idles this long, or asks this often. */
#define PATIENCE_NS (3 * HS_NS_PER_S)
#define MOST_REFUSALS 20000

enum treatment {
	OPEN,
	CONNECT,
	PROCESS,
	FORBID,
	/* A sandbox contains the rest. */
	UNLINK,
	MKDIR,
	SOCKET,
	UNCONTAINED,
	PRETEND, /* to have done it: nothing but attributes would change */
	ABSENT,
	TREATMENTS
};

static const char *const calls[TREATMENTS] = {
	[OPEN] = "open creat openat openat2",
	[CONNECT] = "connect sendto",
	[PROCESS] = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal ptrace "
		    "process_vm_writev prlimit64 setpriority sched_setaffinity sched_setscheduler "
		    "sched_setattr sched_setparam",
	[FORBID] =
		"reboot kexec_load kexec_file_load init_module finit_module delete_module swapon "
		"swapoff settimeofday clock_settime acct quotactl add_key open_by_handle_at "
		"setns mount mount_setattr fspick",
	[UNLINK] = "unlink unlinkat",
	[MKDIR] = "mkdir mkdirat",
	[SOCKET] = "socket",
	[UNCONTAINED] =
		"rename renameat renameat2 link linkat symlink symlinkat rmdir mknod mknodat "
		"truncate bind shmget msgget semget msgsnd msgrcv semop semtimedop mq_open "
		"mq_unlink sethostname setdomainname umount2 move_mount",
	[PRETEND] = "chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat "
		    "utimensat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr",
	[ABSENT] = "io_uring_setup",
};

#define NEWEST_KNOWN_CALL 450 /* set_mempolicy_home_node, of Linux 5.17 */
#define LAST_POSSIBLE_CALL 511

struct hs_guard {
	enum hs_guard_scope scope;
	u8 treatments[NEWEST_KNOWN_CALL + 1];
	struct sock_fprog filter;
	int sockets[2]; /* by which the child sends the listener */
	int listener;
	struct hs_file_calls files;
	const volatile sig_atomic_t *interrupted;
	struct hs_worker worker;
	char *first_refusal;
	u32 refusals;
	u64 idle_ns, cpu_ns;
};

static void add_rule(scmp_filter_ctx filter, enum treatment treatment, int number)
{
	/* Spare the usual uses: a connected socket, and a thread that acts on itself. */
	bool spares_zero = number == SYS_sendto ||
			   (treatment == PROCESS && number != SYS_kill &&
			    number != SYS_setpriority && number != SYS_pidfd_send_signal);
	u32 action = treatment == PRETEND  ? SCMP_ACT_ERRNO(0)
		     : treatment == ABSENT ? SCMP_ACT_ERRNO(ENOSYS)
					   : SCMP_ACT_NOTIFY;

	seccomp_rule_add_array(filter, action, number, spares_zero,
			       &SCMP_CMP64(number == SYS_sendto ? 4 : 0, SCMP_CMP_NE, 0));
}

static int compile_filter(struct hs_guard *guard, struct hs_err *err)
{
	static const enum treatment ends[] = { CONNECT, UNLINK, TREATMENTS };
	bool guards_all = guard->scope == HS_GUARD_EVERYTHING;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	hs_auto_fd int file = memfd_create("filter", MFD_CLOEXEC);

	if (seccomp_api_get() < 5) {
		seccomp_release(filter);
		return hs_fail(err, ENOSYS, NULL, "this kernel cannot pass system calls on to us");
	}
	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH,
			 guards_all ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW);
	for (enum treatment treatment = 0; treatment < ends[guard->scope]; treatment++) {
		g_auto(GStrv) names = g_strsplit(calls[treatment], " ", 0);

		for (char **name = names; *name; name++) {
			int number = seccomp_syscall_resolve_name(*name);

			if (number < 0)
				continue;
			guard->treatments[number] = treatment;
			add_rule(filter, treatment, number);
		}
	}
	for (int number = NEWEST_KNOWN_CALL + 1; guards_all && number <= LAST_POSSIBLE_CALL;
	     number++)
		add_rule(filter, ABSENT, number);
	int ret = seccomp_export_bpf(filter, file);
	off_t size = lseek(file, 0, SEEK_END);

	seccomp_release(filter);
	guard->filter =
		(struct sock_fprog){ size / sizeof(struct sock_filter), g_malloc(MAX(size, 1)) };
	if (ret || pread(file, guard->filter.filter, size, 0) != size)
		return hs_fail(err, -ret, NULL, "cannot compile a seccomp filter");
	return 0;
}

struct descriptor_message {
	struct msghdr header;
	struct iovec payload;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *init_message(struct descriptor_message *message)
{
	*message = (struct descriptor_message){ .header = { .msg_iov = &message->payload,
							    .msg_iovlen = 1,
							    .msg_control = message->control,
							    .msg_controllen =
								    sizeof(message->control) },
						.payload = { &message->byte, 1 } };
	return (struct cmsghdr *)message->control;
}

int hs_guard_install(const struct hs_guard *guard)
{
	/* Without SPEC_ALLOW, older kernels turn off speculative store bypass, and so change
	 * timing. */
	const int flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
	struct descriptor_message message;
	struct cmsghdr *rights = init_message(&message);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -1;
	/* From Linux 5.19 on, a signal need not interrupt a call that we are answering. */
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			       flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &guard->filter);

	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &guard->filter);
	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &listener, sizeof(int));
	return listener < 0 || sendmsg(guard->sockets[1], &message.header, 0) < 0 ? -1 : 0;
}

static bool receive_listener(struct hs_guard *guard)
{
	struct descriptor_message message;
	const struct cmsghdr *rights = init_message(&message);

	if (!hs_worker_wait(&guard->worker, guard->sockets[0], POLLIN, -1) ||
	    recvmsg(guard->sockets[0], &message.header, MSG_CMSG_CLOEXEC) <= 0 || !rights->cmsg_len)
		return false;
	memcpy(&guard->listener, CMSG_DATA(rights), sizeof(int));
	return true;
}

static struct hs_answer answer_to(struct hs_guard *guard, const struct hs_call *call)
{
	switch (guard->treatments[call->number]) {
	case OPEN:
		return hs_answer_open(&guard->files, call);
	case CONNECT:
		return hs_answer_connect(call);
	case PROCESS:
		return hs_answer_process(call);
	case UNLINK:
		return hs_answer_unlink(&guard->files, call);
	case MKDIR:
		return hs_answer_mkdir(call);
	case SOCKET:
		return hs_answer_socket(call);
	default: {
		g_autofree char *name =
			seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call->number);

		return HS_REFUSE(-EPERM, "call %s()", name);
	}
	}
}

static void serve_call(struct hs_guard *guard)
{
	struct seccomp_notif request = {};

	if (ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_RECV, &request))
		return;
	struct hs_call call = { .tid = request.pid,
				.number = request.data.nr,
				.is_sandboxed = guard->scope == HS_GUARD_SANDBOX };

	memcpy(call.arguments, request.data.args, sizeof(call.arguments));
	struct hs_answer answer = answer_to(guard, &call);

	if (answer.kind == HS_CALL_OPENS) {
		hs_auto_fd int ours = answer.value;
		struct seccomp_notif_addfd addition = {
			.id = request.id,
			.srcfd = ours,
			.newfd_flags = answer.closes_on_exec ? O_CLOEXEC : 0,
		};
		int theirs = ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);

		answer.value = theirs < 0 ? -errno : theirs;
	}
	ioctl(guard->listener, SECCOMP_IOCTL_NOTIF_SEND,
	      &(struct seccomp_notif_resp){
		      .id = request.id,
		      .val = MAX(answer.value, 0),
		      .error = MIN(answer.value, 0),
		      .flags = answer.kind ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	guard->refusals += !!answer.refusal;
	if (!guard->first_refusal)
		guard->first_refusal = g_steal_pointer(&answer.refusal);
	g_free(answer.refusal);
}

/*
 * Sleep counts against the command, and CPU time for it. Waiting for a CPU is neither: on a busy
 * machine, one that retries with pauses in between spends most of its time so.
 */
static bool is_stuck(struct hs_guard *guard)
{
	if (!guard->first_refusal)
		return false;
	u64 cpu_ns = hs_descendants_cpu_ns();

	if (cpu_ns > guard->cpu_ns)
		guard->idle_ns -= MIN(guard->idle_ns, cpu_ns - guard->cpu_ns);
	guard->cpu_ns = cpu_ns;
	if (!hs_descendant_runs())
		guard->idle_ns += LOOK_EVERY_MS * HS_NS_PER_MS;
	return guard->idle_ns > PATIENCE_NS || guard->refusals > MOST_REFUSALS;
}

static void *serve(void *context)
{
	struct hs_guard *guard = context;
	struct pollfd ready = { .events = POLLIN };
	u64 next_look_ns = 0;

	if (!receive_listener(guard))
		return NULL;
	ready.fd = guard->listener;
	while (hs_worker_wait(&guard->worker, guard->listener, POLLIN, LOOK_EVERY_MS)) {
		if (poll(&ready, 1, 0) > 0 && !(ready.revents & POLLIN))
			break; /* the last process has gone */
		if (ready.revents)
			serve_call(guard);
		if (guard->scope == HS_GUARD_FIFOS || hs_now_ns() < next_look_ns)
			continue;
		next_look_ns = hs_now_ns() + LOOK_EVERY_MS * HS_NS_PER_MS;
		if (*guard->interrupted || is_stuck(guard))
			hs_kill_guarded_descendants();
	}
	return NULL;
}

int hs_guard_start(enum hs_guard_scope scope, struct hs_fifos *fifos,
		   const volatile sig_atomic_t *interrupted, struct hs_guard **out,
		   struct hs_err *err)
{
	struct hs_guard *guard = *out = g_new(struct hs_guard, 1);

	*guard = (struct hs_guard){
		.scope = scope, .sockets = { -1, -1 }, .listener = -1, .interrupted = interrupted
	};
	hs_file_calls_init(&guard->files, fifos, scope != HS_GUARD_FIFOS);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, guard->sockets))
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot make a socket");
	return compile_filter(guard, err) ?: hs_worker_start(&guard->worker, serve, guard, err);
}

char *hs_guard_stop(struct hs_guard *guard)
{
	if (!guard)
		return NULL;
	hs_worker_stop(&guard->worker);
	char *refusal = guard->first_refusal;

	hs_file_calls_release(&guard->files);
	hs_close_fd(&guard->listener);
	hs_close_fd(&guard->sockets[0]);
	hs_close_fd(&guard->sockets[1]);
	g_free(guard->filter.filter);
	g_free(guard);
	return refusal;
}
