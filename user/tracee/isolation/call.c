#include "tracee/isolation/call.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/proc.h"

size_t hs_call_read(const struct hs_call *call, u64 address, void *bytes, size_t size)
{
	hs_auto_fd int memory = hs_proc_open(O_RDONLY, "/proc/%d/mem", call->tid);
	ssize_t got = pread(memory, bytes, size, address);

	return MAX(got, 0);
}

char *hs_call_path(const struct hs_call *call, int directory, u64 address)
{
	char name[PATH_MAX];

	if (!memchr(name, 0, hs_call_read(call, address, name, sizeof(name))))
		return NULL;
	if (*name == '/')
		return g_strdup(name);
	g_autofree char *link = directory == AT_FDCWD
					? g_strdup_printf("/proc/%d/cwd", call->tid)
					: g_strdup_printf("/proc/%d/fd/%d", call->tid, directory);
	g_autofree char *base = g_file_read_link(link, NULL);

	return base ? g_build_filename(base, name, NULL) : NULL;
}

/* /proc/self would mean us, so the links of /proc are not followed: they give ELOOP. */
int hs_call_resolve(const struct hs_call *call, const char *path, int flags)
{
	hs_auto_fd int root = hs_proc_open(O_PATH, "/proc/%d/root", call->tid);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd;

	/* EAGAIN: a rename or mount somewhere raced with a "..". */
	while ((fd = syscall(SYS_openat2, root, path, &how, sizeof(how))) < 0 && errno == EAGAIN)
		continue;
	return fd;
}
