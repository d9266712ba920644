#include "cli/top_output.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "cli/command.h"

#define KEPT_BYTES (1 << 20)

static int leave_terminal(void *context)
{
	const struct hs_held_output *held = context;

	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (isatty(stream) &&
		    dup2(stream == STDIN_FILENO ? held->nothing_fd : held->fd, stream) < 0)
			return -1;
	return 0;
}

int hs_held_output_open(struct hs_held_output *held, struct hs_err *err)
{
	held->nothing_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	held->fd = memfd_create("output", MFD_CLOEXEC);
	if (held->nothing_fd < 0 || held->fd < 0 || fcntl(held->fd, F_SETFL, O_APPEND))
		return hs_fail_errno(err, "use -b",
				     "cannot keep the command's output off the screen");
	held->setup = (struct hs_child_setup){ .context = held, .prepare = leave_terminal };
	return 0;
}

static off_t dropped_bytes(const struct hs_held_output *held)
{
	struct stat status;

	return held->fd < 0 || fstat(held->fd, &status) ? 0 : MAX(status.st_size - KEPT_BYTES, 0);
}

void hs_held_output_trim(const struct hs_held_output *held)
{
	off_t dropped = dropped_bytes(held);

	if (dropped)
		fallocate(held->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, dropped);
}

void hs_held_output_show(struct hs_held_output *held)
{
	g_autofree char *text = g_malloc(KEPT_BYTES);
	off_t dropped = dropped_bytes(held);
	ssize_t size = pread(held->fd, text, KEPT_BYTES, dropped);

	if (dropped)
		hs_say("this is the last MiB of the command's output; redirect it to keep all");
	if (size > 0)
		fwrite(text, 1, size, stdout);
	fflush(stdout);
	hs_close_fd(&held->fd);
	hs_close_fd(&held->nothing_fd);
}
