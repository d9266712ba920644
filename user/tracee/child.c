#include "tracee/child.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define EXEC_FAILED 127
#define PATIENCE_MS 1000
#define CHECK_EVERY_MS 5

static int redirect_output(G_GNUC_UNUSED void *context)
{
	dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

const struct hs_child_setup hs_output_to_stderr = { .prepare = redirect_output };

/* The socket carries errno: after the setup, and if exec fails. It closes on exec. */
__attribute__((noreturn)) static void
run_when_released(char *const *argv, const struct hs_child_setup *setup, int socket_fd)
{
	int errnum = setup && setup->prepare(setup->context) ? errno : 0;
	char go;

	send(socket_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	if (!errnum && TEMP_FAILURE_RETRY(read(socket_fd, &go, 1)) == 1) {
		execvp(argv[0], argv);
		send(socket_fd, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXEC_FAILED);
}

static int await_setup(int pid, int socket_fd, const char *name, struct hs_err *err)
{
	int errnum = ECHILD;

	if (TEMP_FAILURE_RETRY(read(socket_fd, &errnum, sizeof(errnum))) > 0 && !errnum)
		return 0;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return hs_fail(err, errnum, NULL, "cannot prepare a process for %s: %s", name,
		       g_strerror(errnum));
}

int hs_program_check(const char *name, struct hs_err *err)
{
	g_autofree char *path = g_find_program_in_path(name);

	if (!path && !access(name, F_OK) && strchr(name, '/'))
		return hs_fail(err, EACCES, "name a program, and check that it is executable",
			       "cannot run %s: it is not an executable file", name);
	if (!path)
		return hs_fail(err, ENOENT, "check its name, or give its path, such as ./program",
			       "cannot run %s: command not found", name);
	return 0;
}

int hs_child_spawn(char *const *argv, const struct hs_child_setup *setup, struct hs_child **out,
		   struct hs_err *err)
{
	const char *name = argv[0];
	/* Found out now, before an earlier recording is moved aside for nothing. */
	int ret = hs_program_check(name, err), sockets[2];

	if (ret)
		return ret;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot start %s", name);
	hs_auto_fd int ours = sockets[0], theirs = sockets[1];
	int pid = fork();

	if (pid < 0)
		return hs_fail_errno(err, "check 'ulimit -u' and free memory", "cannot start %s",
				     name);
	if (!pid) {
		close(ours);
		run_when_released(argv, setup, theirs);
	}
	signal(SIGCHLD, SIG_DFL); /* were it ignored, the exit status would be thrown away */
	hs_close_fd(&theirs);
	ret = await_setup(pid, ours, name, err);
	if (ret)
		return ret;
	if (setup && setup->spawned)
		setup->spawned(setup->context, pid);
	*out = g_new(struct hs_child, 1);
	**out = (struct hs_child){ .pid = pid,
				   .socket_fd = hs_steal_fd(&ours),
				   .name = name,
				   .is_disposable = setup && setup->is_disposable };
	return 0;
}

void hs_child_let_go(struct hs_child *child)
{
	child->is_released = true;
	send(child->socket_fd, "", 1, MSG_NOSIGNAL);
}

int hs_child_release(struct hs_child *child, struct hs_err *err)
{
	int errnum;

	hs_child_let_go(child);
	if (TEMP_FAILURE_RETRY(read(child->socket_fd, &errnum, sizeof(errnum))) == sizeof(errnum))
		return hs_fail(err, errnum, "check that it runs without hwsamp",
			       "cannot run %s: %s", child->name, g_strerror(errnum));
	return 0;
}

void hs_child_note_exit(struct hs_child *child, int status)
{
	child->is_reaped = true;
	child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool reap(struct hs_child *child, int options)
{
	int status;

	if (!child->is_reaped && TEMP_FAILURE_RETRY(waitpid(child->pid, &status, options)) > 0)
		hs_child_note_exit(child, status);
	return child->is_reaped;
}

void hs_child_end(struct hs_child *child)
{
	if (child->was_ended_by_us || reap(child, WNOHANG))
		return;
	child->was_ended_by_us = true;
	kill(child->pid, child->is_released ? SIGTERM : SIGKILL);
	for (int waited = 0; waited < PATIENCE_MS && !reap(child, child->is_released ? WNOHANG : 0);
	     waited += CHECK_EVERY_MS)
		g_usleep(CHECK_EVERY_MS * 1000);
}

void hs_child_wait(struct hs_child *child)
{
	reap(child, 0);
}

bool hs_child_lives(struct hs_child *child)
{
	return !reap(child, WNOHANG);
}

void hs_child_free(struct hs_child *child)
{
	if (!child)
		return;
	hs_child_end(child);
	hs_close_fd(&child->socket_fd);
	g_free(child);
}
