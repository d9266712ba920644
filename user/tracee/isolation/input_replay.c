/*
 * The command reads from a pipe that holds one piece, and so becomes writable just when that has
 * been read. Each piece is peeked at in the source, kept, passed on, and only then consumed.
 */
#include "tracee/isolation/input_replay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "tracee/isolation/descendants.h"
#include "tracee/isolation/scratch.h"
#include "tracee/isolation/worker.h"

#define PIECE 4096
#define LOOK_FOR_READER_MS 20

struct hs_input_replay {
	int source;
	bool is_terminal, is_socket, has_ended;
	int copy, copy_errno;
	off_t copied;
	GArray *pieces; /* the size of each, as u16 */
	bool is_last_run;
	int feed[2], peek[2];
	struct hs_worker worker;
};

struct hs_input_replay *hs_input_replay_new(int source)
{
	struct hs_input_replay *replay = g_new(struct hs_input_replay, 1);
	struct stat status = {};

	fstat(source, &status);
	*replay = (struct hs_input_replay){
		.source = source,
		.is_terminal = isatty(source),
		.is_socket = S_ISSOCK(status.st_mode),
		.copy = -1,
		.pieces = g_array_new(false, false, sizeof(u16)),
		.feed = { -1, -1 },
		.peek = { -1, -1 },
	};
	return replay;
}

/* Returns how much the command has read: all, unless the run has ended. */
static ssize_t pass_on(const struct hs_input_replay *replay, const char *bytes, ssize_t size)
{
	int unread = 0;

	if (write(replay->feed[1], bytes, size) != size)
		return 0;
	if (!hs_worker_wait(&replay->worker, replay->feed[1], POLLOUT, -1))
		ioctl(replay->feed[1], FIONREAD, &unread);
	return size - MIN(unread, size);
}

static bool replay_copy(const struct hs_input_replay *replay)
{
	char bytes[PIECE];
	off_t offset = 0;

	for (u32 i = 0; i < replay->pieces->len; i++) {
		ssize_t size = g_array_index(replay->pieces, u16, i);

		if (pread(replay->copy, bytes, size, offset) != size ||
		    pass_on(replay, bytes, size) != size)
			return false;
		offset += size;
	}
	return true;
}

/* A terminal cannot be peeked at, so what is typed ahead stays there until it is awaited. */
static ssize_t read_terminal(const struct hs_input_replay *replay, char *bytes)
{
	while (!hs_descendant_awaits(replay->feed[0])) {
		if (!hs_worker_wait(&replay->worker, -1, 0, LOOK_FOR_READER_MS)) {
			errno = EAGAIN;
			return -1;
		}
	}
	if (poll(&(struct pollfd){ replay->source, POLLIN, 0 }, 1, 0) > 0)
		return read(replay->source, bytes, PIECE);
	errno = EAGAIN;
	return -1;
}

static ssize_t peek(const struct hs_input_replay *replay, char *bytes)
{
	if (replay->is_terminal)
		return read_terminal(replay, bytes);
	if (replay->is_socket)
		return recv(replay->source, bytes, PIECE, MSG_PEEK | MSG_DONTWAIT);
	ssize_t size = tee(replay->source, replay->peek[1], PIECE, SPLICE_F_NONBLOCK);

	return size > 0 ? read(replay->peek[0], bytes, size) : size;
}

static bool write_copy(struct hs_input_replay *replay, const char *bytes, ssize_t size)
{
	if (replay->copy < 0)
		replay->copy = hs_scratch_file();
	for (ssize_t done = 0, written; done < size; done += written) {
		written = replay->copy < 0 ? -1
					   : pwrite(replay->copy, bytes + done, size - done,
						    replay->copied + done);
		if (written < 0) {
			replay->copy_errno = errno;
			return false;
		}
	}
	return true;
}

static void follow_source(struct hs_input_replay *replay)
{
	char bytes[PIECE];

	while (!replay->has_ended && hs_worker_wait(&replay->worker, replay->source, POLLIN, -1)) {
		ssize_t size = peek(replay, bytes);

		if (size < 0 && errno == EAGAIN)
			continue;
		replay->has_ended = size <= 0;
		if (size <= 0 || (!replay->is_last_run && !write_copy(replay, bytes, size)))
			return;
		u16 used = pass_on(replay, bytes, size);

		if (replay->is_terminal)
			used = size;
		else if (used && read(replay->source, bytes, used) != used)
			return;
		if (used && !replay->is_last_run) {
			g_array_append_val(replay->pieces, used);
			replay->copied += used;
		}
	}
}

static void *feed(void *context)
{
	struct hs_input_replay *replay = context;

	if (replay_copy(replay))
		follow_source(replay);
	hs_close_fd(&replay->feed[1]);
	return NULL;
}

int hs_input_replay_begin(struct hs_input_replay *replay, bool is_last_run, int *fd,
			  struct hs_err *err)
{
	bool is_untouched_pipe = !replay->copied && !replay->is_terminal && !replay->is_socket;

	replay->is_last_run = is_last_run;
	replay->copy_errno = 0;
	/* The pipe itself will do, and it outlasts us if the command leaves a daemon. */
	if (is_last_run && is_untouched_pipe && !replay->has_ended) {
		*fd = fcntl(replay->source, F_DUPFD_CLOEXEC, 0);
		return *fd < 0 ? hs_fail_errno(err, "raise 'ulimit -n'", "cannot pass input on")
			       : 0;
	}
	if (pipe2(replay->feed, O_CLOEXEC) || pipe2(replay->peek, O_CLOEXEC) ||
	    fcntl(replay->feed[1], F_SETPIPE_SZ, PIECE) < 0 ||
	    fcntl(replay->feed[1], F_SETFL, O_NONBLOCK) ||
	    (*fd = fcntl(replay->feed[0], F_DUPFD_CLOEXEC, 0)) < 0)
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot make a pipe for the input");
	return hs_worker_start(&replay->worker, feed, replay, err);
}

int hs_input_replay_end(struct hs_input_replay *replay, struct hs_err *err)
{
	hs_worker_stop(&replay->worker);
	for (int i = 0; i < 2; i++) {
		hs_close_fd(&replay->feed[i]);
		hs_close_fd(&replay->peek[i]);
	}
	if (replay->copy >= 0 && ftruncate(replay->copy, replay->copied))
		replay->copy_errno = errno;
	if (!replay->copy_errno)
		return 0;
	return hs_fail(err, replay->copy_errno,
		       HS_SCRATCH_REMEDY "; or redirect the input from a file",
		       "cannot keep the command's input in %s: %s", g_get_tmp_dir(),
		       g_strerror(replay->copy_errno));
}

int hs_input_replay_copy(const struct hs_input_replay *replay)
{
	return replay->copied ? replay->copy : -1;
}

void hs_input_replay_free(struct hs_input_replay *replay)
{
	struct hs_err ignored;

	if (!replay)
		return;
	hs_input_replay_end(replay, &ignored);
	hs_close_fd(&replay->source);
	hs_close_fd(&replay->copy);
	g_array_unref(replay->pieces);
	g_free(replay);
}
