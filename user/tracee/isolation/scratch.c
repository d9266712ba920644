#include "tracee/isolation/scratch.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define FD_PATH "/proc/self/fd/%d"

int hs_scratch_file(void)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "hwsamp-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

int hs_scratch_copy(int fd)
{
	hs_auto_fd int copy = hs_scratch_file();
	off_t offset = 0;
	ssize_t sent = copy;

	while (copy >= 0 && (sent = sendfile(copy, fd, &offset, INT32_MAX)) > 0)
		continue;
	return sent < 0 ? -1 : hs_steal_fd(&copy);
}

int hs_reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), FD_PATH, fd);
	return open(path, (flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW)) | O_CLOEXEC);
}

char *hs_path_of(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), FD_PATH, fd);
	return g_file_read_link(path, NULL);
}
