#include "capture/input_replay.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/file.h"

struct hs_input_replay {
	char *copy_path;
	bool is_stream, is_file, is_copied;
	off_t offset; /* of a file, at the start */
	int copy, copy_errno;
	int pipe[2], stop;
	GThread *pump;
};

struct hs_input_replay *hs_input_replay_new(const char *copy_path)
{
	struct hs_input_replay *replay = g_new(struct hs_input_replay, 1);
	struct stat status = {};

	fstat(STDIN_FILENO, &status);
	*replay = (struct hs_input_replay){
		.copy_path = g_strdup(copy_path),
		.is_stream = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
			     isatty(STDIN_FILENO),
		.is_file = S_ISREG(status.st_mode),
		.offset = lseek(STDIN_FILENO, 0, SEEK_CUR),
		.copy = -1,
		.pipe = { -1, -1 },
		.stop = -1,
	};
	return replay;
}

bool hs_input_replay_copies(const struct hs_input_replay *replay)
{
	return replay->is_stream;
}

/* False if the run has ended first. */
static bool wait_for(const struct hs_input_replay *replay, int fd, short events)
{
	struct pollfd fds[] = { { replay->stop, POLLIN, 0 }, { fd, events, 0 } };

	return TEMP_FAILURE_RETRY(poll(fds, 2, -1)) > 0 && !fds[0].revents;
}

static bool pass_on(const struct hs_input_replay *replay, const char *bytes, size_t size)
{
	while (size && wait_for(replay, replay->pipe[1], POLLOUT)) {
		ssize_t written = write(replay->pipe[1], bytes, size);

		bytes += MAX(written, 0);
		size -= MAX(written, 0);
	}
	return !size;
}

static void *pump(void *context)
{
	struct hs_input_replay *replay = context;
	int source = replay->is_copied ? replay->copy : STDIN_FILENO;
	char bytes[1 << 16];
	ssize_t size;
	sigset_t all;

	/* Also makes reading a terminal from the background fail, rather than stop hwsamp. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (wait_for(replay, source, POLLIN) &&
	       (size = read(source, bytes, sizeof(bytes))) > 0) {
		if (!replay->is_copied && hs_write_all(replay->copy, bytes, size))
			replay->copy_errno = errno;
		if (!pass_on(replay, bytes, size))
			break;
	}
	hs_close_fd(&replay->pipe[1]);
	return NULL;
}

int hs_input_replay_begin(struct hs_input_replay *replay, int *fd, struct hs_err *err)
{
	*fd = STDIN_FILENO;
	if (replay->is_file)
		lseek(STDIN_FILENO, replay->offset, SEEK_SET);
	if (!replay->is_stream)
		return 0;
	if (!replay->is_copied) {
		unlink(replay->copy_path); /* the pipe may be fed from an earlier copy */
		replay->copy = open(replay->copy_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	if (replay->copy < 0 || lseek(replay->copy, 0, SEEK_SET) ||
	    pipe2(replay->pipe, O_CLOEXEC) || fcntl(replay->pipe[1], F_SETFL, O_NONBLOCK) ||
	    (replay->stop = eventfd(0, EFD_CLOEXEC)) < 0)
		return hs_fail_errno(err, "redirect it from a file", "cannot keep the input in %s",
				     replay->copy_path);
	replay->pump = g_thread_new("input", pump, replay);
	*fd = replay->pipe[0];
	return 0;
}

static void stop_pump(struct hs_input_replay *replay)
{
	if (replay->pump) {
		eventfd_write(replay->stop, 1);
		g_thread_join(g_steal_pointer(&replay->pump));
		replay->is_copied = true;
	}
	hs_close_fd(&replay->stop);
	hs_close_fd(&replay->pipe[0]);
	hs_close_fd(&replay->pipe[1]);
}

int hs_input_replay_end(struct hs_input_replay *replay, struct hs_err *err)
{
	stop_pump(replay);
	if (replay->copy_errno)
		return hs_fail(err, replay->copy_errno, "make room, or redirect it from a file",
			       "cannot keep the input in %s: %s", replay->copy_path,
			       g_strerror(replay->copy_errno));
	return 0;
}

static bool has_copy(const struct hs_input_replay *replay)
{
	struct stat status;

	return replay->copy >= 0 && !fstat(replay->copy, &status) && status.st_size;
}

char *hs_input_replay_file(const struct hs_input_replay *replay)
{
	if (replay->is_file)
		return g_file_read_link("/proc/self/fd/0", NULL);
	return has_copy(replay) ? g_canonicalize_filename(replay->copy_path, NULL) : NULL;
}

void hs_input_replay_free(struct hs_input_replay *replay)
{
	if (!replay)
		return;
	stop_pump(replay);
	if (replay->copy >= 0 && !has_copy(replay))
		unlink(replay->copy_path);
	hs_close_fd(&replay->copy);
	g_free(replay->copy_path);
	g_free(replay);
}
