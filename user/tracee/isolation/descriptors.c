#include "tracee/isolation/descriptors.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/major.h>
#include <pty.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "tracee/isolation/input_replay.h"
#include "tracee/isolation/scratch.h"

enum role {
	HARMLESS, /* /dev/null and its like: every run shares it */
	DUPLICATE, /* of an earlier descriptor, as after 2>&1 */
	STREAM_IN,
	PIPE_OUT,
	PIPE_LOOP, /* both ends are inherited, as with make's job tokens */
	SOCKET,
	TERMINAL_OUT,
	DEVICE_OUT,
	FILE_IN, /* or a directory */
	FILE_OUT,
};

struct descriptor {
	int fd, flags;
	struct stat status;
	enum role role;
	const struct descriptor *twin; /* an earlier one, for DUPLICATE and PIPE_LOOP */
	char *path; /* FILE_IN, unless it was deleted */
	off_t offset;
	struct hs_input_replay *replay;
	int stand_in; /* -1 if the run gets @fd itself */
};

struct hs_descriptors {
	GPtrArray *all;
	bool is_rehearsal;
};

static bool is_same_file(const struct descriptor *a, const struct descriptor *b)
{
	return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

static enum role role_of(const struct descriptor *at)
{
	int access = at->flags & O_ACCMODE;
	mode_t mode = at->status.st_mode;

	if (S_ISREG(mode) || S_ISDIR(mode))
		return access == O_RDONLY ? FILE_IN : FILE_OUT;
	if (at->flags & O_PATH)
		return HARMLESS;
	if (S_ISFIFO(mode) && access == O_RDWR && at->fd > STDERR_FILENO)
		return PIPE_LOOP;
	if (S_ISFIFO(mode))
		return access == O_RDONLY || at->fd == STDIN_FILENO ? STREAM_IN : PIPE_OUT;
	if (S_ISSOCK(mode))
		return at->fd == STDIN_FILENO ? STREAM_IN : SOCKET;
	if (isatty(at->fd))
		return access == O_RDONLY || at->fd == STDIN_FILENO ? STREAM_IN : TERMINAL_OUT;
	if (S_ISBLK(mode) && access == O_RDONLY)
		return FILE_IN;
	if (S_ISBLK(mode) ||
	    (S_ISCHR(mode) && access != O_RDONLY && major(at->status.st_rdev) != MEM_MAJOR))
		return DEVICE_OUT;
	return HARMLESS;
}

static void find_twin(const GPtrArray *earlier, struct descriptor *at)
{
	for (u32 i = 0; i < earlier->len && !at->twin; i++) {
		struct descriptor *other = earlier->pdata[i];
		bool are_both_ends = S_ISFIFO(at->status.st_mode) && other->fd > STDERR_FILENO &&
				     (at->flags & O_ACCMODE) != (other->flags & O_ACCMODE);

		if (!is_same_file(at, other))
			continue;
		if (are_both_ends) {
			at->role = other->role = PIPE_LOOP;
			at->twin = other;
		} else if (at->role == other->role &&
			   (at->role == STREAM_IN ||
			    !syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, at->fd, other->fd))) {
			at->role = DUPLICATE;
			at->twin = other;
		}
	}
}

static void free_descriptor(void *data)
{
	struct descriptor *at = data;

	hs_input_replay_free(at->replay);
	hs_close_fd(&at->stand_in);
	g_free(at->path);
	g_free(at);
}

struct hs_descriptors *hs_descriptors_new(void)
{
	struct hs_descriptors *descriptors = g_new0(struct hs_descriptors, 1);
	g_autoptr(GDir) open_now = g_dir_open("/proc/self/fd", 0, NULL);

	descriptors->all = g_ptr_array_new_with_free_func(free_descriptor);
	for (const char *name; open_now && (name = g_dir_read_name(open_now));) {
		struct descriptor at = { .fd = strtol(name, NULL, 10), .stand_in = -1 };

		if (fcntl(at.fd, F_GETFD) || fstat(at.fd, &at.status))
			continue;
		at.flags = fcntl(at.fd, F_GETFL);
		at.role = role_of(&at);
		at.path = at.role == FILE_IN && at.status.st_nlink ? hs_path_of(at.fd) : NULL;
		find_twin(descriptors->all, &at);
		g_ptr_array_add(descriptors->all, g_memdup2(&at, sizeof(at)));
	}
	hs_for_each(struct descriptor, at, descriptors->all)
		if (at->role == STREAM_IN)
			at->replay = hs_input_replay_new(fcntl(at->fd, F_DUPFD_CLOEXEC, 0));
	return descriptors;
}

void hs_descriptors_free(struct hs_descriptors *descriptors)
{
	if (descriptors)
		g_ptr_array_unref(descriptors->all);
	g_free(descriptors);
}

/* These return the stand-in, or -1 with errno set. */

static int drained(const struct descriptor *at, struct hs_drain *drain, GByteArray *kept)
{
	struct winsize size = {};
	struct termios modes;
	int ends[2] = { -1, -1 };

	if (at->role == PIPE_OUT && pipe2(ends, O_CLOEXEC))
		return -1;
	if (at->role == SOCKET && (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
				   shutdown(ends[0], SHUT_WR)))
		return -1;
	if (at->role == TERMINAL_OUT) {
		ioctl(at->fd, TIOCGWINSZ, &size);
		if (tcgetattr(at->fd, &modes) || openpty(&ends[0], &ends[1], NULL, &modes, &size))
			return -1;
		fcntl(ends[0], F_SETFD, FD_CLOEXEC);
		fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	}
	hs_drain_add(drain, ends[0], kept);
	return ends[1];
}

static int pipe_with_same_contents(const struct descriptor *at)
{
	if (at->twin)
		return hs_reopen(at->twin->stand_in, at->flags);
	hs_auto_fd int source = hs_reopen(at->fd, O_RDONLY | O_NONBLOCK);
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	hs_auto_fd int reading = ends[0], writing = ends[1];

	tee(source, writing, INT32_MAX, SPLICE_F_NONBLOCK);
	return hs_reopen(reading, at->flags);
}

static int file_of_same_size(const struct descriptor *at)
{
	bool is_readable = (at->flags & O_ACCMODE) == O_RDWR;
	hs_auto_fd int copy = is_readable ? hs_scratch_copy(at->fd) : hs_scratch_file();

	if (copy < 0 || (!is_readable && ftruncate(copy, at->status.st_size)))
		return -1;
	return hs_reopen(copy, at->flags);
}

static int make_stand_in(struct descriptor *at, struct hs_drain *drain, GByteArray *kept)
{
	switch (at->role) {
	case PIPE_LOOP:
		return pipe_with_same_contents(at);
	case DEVICE_OUT:
		return open("/dev/zero", O_RDWR | O_CLOEXEC);
	case FILE_OUT:
		return file_of_same_size(at);
	default:
		return drained(at, drain, kept);
	}
}

static struct descriptor *behind(const struct hs_descriptors *descriptors, int fd)
{
	hs_for_each(struct descriptor, at, descriptors->all)
		if (at->fd == fd)
			return at->role == DUPLICATE ? (struct descriptor *)at->twin : at;
	return NULL;
}

int hs_descriptors_begin(struct hs_descriptors *descriptors, struct hs_drain *drain,
			 GByteArray *errors, struct hs_err *err)
{
	const struct descriptor *error_output = behind(descriptors, STDERR_FILENO);

	descriptors->is_rehearsal = drain;
	hs_for_each(struct descriptor, at, descriptors->all) {
		int ret = at->replay ? hs_input_replay_begin(at->replay, !drain, &at->stand_in, err)
				     : 0;

		if (ret)
			return ret;
		at->offset = lseek(at->fd, 0, SEEK_CUR);
		if (!drain || at->role <= STREAM_IN || at->role == FILE_IN)
			continue;
		fstat(at->fd, &at->status);
		at->stand_in = make_stand_in(at, drain, at == error_output ? errors : NULL);
		if (at->stand_in < 0)
			return hs_fail_errno(err, at->role == FILE_OUT ? HS_SCRATCH_REMEDY : NULL,
					     "cannot make a stand-in for descriptor %d in %s",
					     at->fd, g_get_tmp_dir());
		if (at->role == FILE_OUT)
			lseek(at->stand_in, at->offset, SEEK_SET);
	}
	return 0;
}

/*
 * By its path if possible: the sandbox's copy is the one that the command may change, and a
 * directory from outside would lead out of it. A file that we may not open is shared, and rewound.
 */
static int reopen_input(const struct descriptor *at)
{
	hs_auto_fd int again = at->path ? open(at->path, at->flags | O_CLOEXEC) : -1;

	if (again < 0 && !S_ISDIR(at->status.st_mode) && (again = hs_reopen(at->fd, at->flags)) < 0)
		return 0;
	lseek(again, at->offset, SEEK_SET);
	return again < 0 ? close(at->fd) : dup2(again, at->fd);
}

int hs_descriptors_install(const struct hs_descriptors *descriptors)
{
	hs_for_each(const struct descriptor, at, descriptors->all) {
		int replacement = at->role == DUPLICATE ? at->twin->fd : at->stand_in;

		if (replacement >= 0 && dup2(replacement, at->fd) < 0)
			return -1;
		if (at->role == FILE_IN && descriptors->is_rehearsal && reopen_input(at) < 0)
			return -1;
	}
	return 0;
}

static void keep_end_of_file(const struct descriptor *at, GByteArray *kept)
{
	hs_auto_fd int file = hs_reopen(at->stand_in, O_RDONLY);
	off_t end = lseek(file, 0, SEEK_END);
	off_t size = CLAMP(end - at->status.st_size, 0, HS_DRAIN_KEPT_BYTES);
	g_autofree u8 *bytes = g_malloc(size);

	if (pread(file, bytes, size, end - size) == size)
		g_byte_array_append(kept, bytes, size);
}

int hs_descriptors_end(struct hs_descriptors *descriptors, GByteArray *errors, struct hs_err *err)
{
	const struct descriptor *error_output = behind(descriptors, STDERR_FILENO);
	int ret = 0;

	hs_for_each(struct descriptor, at, descriptors->all) {
		if (at == error_output && at->role == FILE_OUT && at->stand_in >= 0)
			keep_end_of_file(at, errors);
		if (at->role == FILE_IN && descriptors->is_rehearsal)
			lseek(at->fd, at->offset, SEEK_SET);
		if (at->replay)
			ret = hs_input_replay_end(at->replay, err) ?: ret;
		hs_close_fd(&at->stand_in);
	}
	return ret;
}

int hs_descriptors_input_copy(const struct hs_descriptors *descriptors)
{
	const struct descriptor *input = behind(descriptors, STDIN_FILENO);

	return input && input->replay ? hs_input_replay_copy(input->replay) : -1;
}
