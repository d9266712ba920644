#include "tracee/isolation/file_calls.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "tracee/isolation/descendants.h"
#include "tracee/isolation/scratch.h"

#define DELETED (-1)
#define TERMINAL_DEVICE makedev(TTYAUX_MAJOR, 0)
#define TERMINAL_MULTIPLEXER makedev(TTYAUX_MAJOR, 2)

/* What a path leads to. */
struct file {
	int fd; /* O_PATH; of the directory, if the file does not exist */
	bool exists;
	struct stat status;
	char *path; /* without links */
};

static void release_file(struct file *file)
{
	hs_close_fd(&file->fd);
	g_free(file->path);
}

#define auto_file __attribute__((cleanup(release_file)))

static void close_shadow(void *fd)
{
	if (GPOINTER_TO_INT(fd) != DELETED)
		close(GPOINTER_TO_INT(fd));
}

void hs_file_calls_init(struct hs_file_calls *files, struct hs_fifos *fifos, bool is_rehearsal)
{
	*files = (struct hs_file_calls){
		fifos, is_rehearsal,
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_shadow), time(NULL)
	};
}

void hs_file_calls_release(struct hs_file_calls *files)
{
	g_clear_pointer(&files->shadows, g_hash_table_unref);
}

/* Returns 0 or a negative errno. */
static int find(const struct hs_call *call, const char *path, int flags, struct file *file)
{
	file->fd = hs_call_resolve(call, path, flags);
	file->exists = file->fd >= 0;
	if (file->exists) {
		file->path = hs_path_of(file->fd);
		return file->path && !fstat(file->fd, &file->status) ? 0 : -ENAMETOOLONG;
	}
	if (errno != ENOENT)
		return -errno;
	g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);

	file->fd = hs_call_resolve(call, parent, O_DIRECTORY);
	g_autofree char *directory = file->fd < 0 ? NULL : hs_path_of(file->fd);

	file->path = directory ? g_build_filename(directory, name, NULL) : NULL;
	return file->path ? 0 : -ENOENT;
}

static bool has_type(int fd, long type)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == type;
}

static struct hs_answer opened(int fd)
{
	return fd < 0 ? HS_RETURN(-errno)
		      : (struct hs_answer){ .kind = HS_CALL_OPENS, .value = fd };
}

/* Those that keep no state, and accelerators, whose state ends with the process. */
static bool is_harmless_device(const struct file *file)
{
	static const char *const prefixes[] = { "/dev/null",   "/dev/zero",    "/dev/full",
						"/dev/random", "/dev/urandom", "/dev/dri/",
						"/dev/nvidia", "/dev/kfd",     "/dev/kvm" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(file->path, prefixes[i]))
			return true;
	return file->status.st_rdev == TERMINAL_MULTIPLEXER;
}

static struct hs_answer open_device(const struct file *file, int flags, time_t started)
{
	bool is_own_terminal =
		has_type(file->fd, DEVPTS_SUPER_MAGIC) && file->status.st_ctime >= started;

	if (is_harmless_device(file) || is_own_terminal ||
	    (S_ISBLK(file->status.st_mode) && (flags & O_ACCMODE) == O_RDONLY))
		return HS_PROCEED;
	if (file->status.st_rdev != TERMINAL_DEVICE)
		return HS_REFUSE(-EACCES, "use the device %s", file->path);
	/* Shells try it at every start, and do without. */
	if ((flags & O_ACCMODE) != O_WRONLY)
		return HS_RETURN(-ENXIO);
	return opened(open("/dev/null", O_WRONLY | O_CLOEXEC));
}

/* An overlay cannot copy up what belongs to a user or group that the namespace does not map. */
static bool overlay_takes(const struct file *file)
{
	hs_auto_fd int trial = file->exists
				       ? hs_reopen(file->fd, O_WRONLY | O_NONBLOCK)
				       : openat(file->fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0);

	return trial >= 0 || (errno != EOVERFLOW && errno != EROFS);
}

static struct hs_answer open_shadow(struct hs_file_calls *files, const struct file *file, int flags,
				    bool starts_empty)
{
	hs_auto_fd int original = starts_empty ? -1 : hs_reopen(file->fd, O_RDONLY);
	int shadow = original < 0 ? hs_scratch_file() : hs_scratch_copy(original);

	if (shadow < 0)
		return HS_REFUSE(-errno, "write %s, for whose copy %s has no room", file->path,
				 g_get_tmp_dir());
	g_hash_table_insert(files->shadows, g_strdup(file->path), GINT_TO_POINTER(shadow));
	return opened(hs_reopen(shadow, flags));
}

static struct hs_answer open_kernel_file(const struct file *file)
{
	const char *below = g_str_has_prefix(file->path, "/proc/") ? file->path + 6 : "";
	int pid = strtol(below, NULL, 10);

	/* Our own pid is how /proc/self looks from here. */
	if (pid && (pid == getpid() || hs_is_guarded_descendant(pid)))
		return HS_PROCEED;
	return HS_REFUSE(-EACCES, "write %s", file->path);
}

static struct hs_answer open_regular(struct hs_file_calls *files, const struct hs_call *call,
				     const struct file *file, int flags)
{
	void *shadow;
	bool is_shadowed = g_hash_table_lookup_extended(files->shadows, file->path, NULL, &shadow);
	bool exists = is_shadowed ? GPOINTER_TO_INT(shadow) != DELETED : file->exists;
	bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC || !exists;

	if (!exists && !(flags & O_CREAT))
		return is_shadowed ? HS_RETURN(-ENOENT) : HS_PROCEED;
	if (exists && flags & O_CREAT && flags & O_EXCL)
		return HS_RETURN(-EEXIST);
	if (exists && is_shadowed)
		return opened(hs_reopen(GPOINTER_TO_INT(shadow), flags));
	if (!writes)
		return HS_PROCEED;
	if (has_type(file->fd, PROC_SUPER_MAGIC) || g_str_has_prefix(file->path, "/sys/"))
		return open_kernel_file(file);
	if (call->is_sandboxed && overlay_takes(file))
		return HS_PROCEED;
	g_autofree char *directory = g_path_get_dirname(file->path);

	if (access(exists ? file->path : directory, W_OK))
		return HS_RETURN(-errno);
	return open_shadow(files, file, flags, !exists || flags & O_TRUNC);
}

static bool is_outside_fifo(const char *path)
{
	struct stat outside;

	return !stat(path, &outside) && S_ISFIFO(outside.st_mode);
}

static struct hs_answer open_path(struct hs_file_calls *files, const struct hs_call *call,
				  const char *path, int flags)
{
	auto_file struct file file = { .fd = -1 };
	int ret = path ? find(call, path, flags & O_NOFOLLOW, &file) : -EFAULT;
	mode_t mode = file.exists ? file.status.st_mode : S_IFREG;
	bool may_write = (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC);

	if (!ret && S_ISFIFO(mode) && is_outside_fifo(file.path))
		return hs_fifos_open(files->fifos, file.path, flags);
	if (!files->is_rehearsal)
		return HS_PROCEED;
	/* /dev/stdout and its like reopen a stand-in. */
	if (ret == -ELOOP || (ret && (call->is_sandboxed || !may_write)) ||
	    (!file.exists && !ret && g_str_has_prefix(file.path, "/proc/")))
		return HS_PROCEED;
	if (ret)
		return HS_RETURN(ret);
	g_assert(file.path);
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return open_device(&file, flags, files->started);
	return S_ISREG(mode) ? open_regular(files, call, &file, flags) : HS_PROCEED;
}

struct hs_answer hs_answer_open(struct hs_file_calls *files, const struct hs_call *call)
{
	bool has_directory = call->number == SYS_openat || call->number == SYS_openat2;
	const u64 *arguments = call->arguments + has_directory;
	u64 flags = call->number == SYS_creat ? O_WRONLY | O_CREAT | O_TRUNC : arguments[1];

	if (call->number == SYS_openat2 && !hs_call_read(call, arguments[1], &flags, sizeof(flags)))
		return HS_RETURN(-EFAULT);
	if (flags & (O_PATH | O_DIRECTORY)) /* O_TMPFILE too */
		return HS_PROCEED;
	g_autofree char *path =
		hs_call_path(call, has_directory ? call->arguments[0] : AT_FDCWD, arguments[0]);
	struct hs_answer answer = open_path(files, call, path, flags);

	answer.closes_on_exec = flags & O_CLOEXEC;
	return answer;
}

static int find_first_argument(const struct hs_call *call, bool has_directory, struct file *file)
{
	g_autofree char *path = hs_call_path(call, has_directory ? call->arguments[0] : AT_FDCWD,
					     call->arguments[has_directory]);

	return path ? find(call, path, O_NOFOLLOW, file) : -EFAULT;
}

struct hs_answer hs_answer_unlink(struct hs_file_calls *files, const struct hs_call *call)
{
	auto_file struct file file = { .fd = -1 };
	int ret = find_first_argument(call, call->number == SYS_unlinkat, &file);
	void *shadow;

	if (ret)
		return HS_RETURN(ret);
	if (g_hash_table_lookup_extended(files->shadows, file.path, NULL, &shadow)
		    ? GPOINTER_TO_INT(shadow) == DELETED
		    : !file.exists)
		return HS_RETURN(-ENOENT);
	if (file.exists && !S_ISREG(file.status.st_mode))
		return HS_REFUSE(-EROFS, "remove %s", file.path);
	g_hash_table_insert(files->shadows, g_strdup(file.path), GINT_TO_POINTER(DELETED));
	return HS_RETURN(0);
}

struct hs_answer hs_answer_mkdir(const struct hs_call *call)
{
	auto_file struct file file = { .fd = -1 };
	int ret = find_first_argument(call, call->number == SYS_mkdirat, &file);

	if (ret || file.exists)
		return HS_RETURN(ret ?: -EEXIST);
	return HS_REFUSE(-EROFS, "make the directory %s", file.path);
}
