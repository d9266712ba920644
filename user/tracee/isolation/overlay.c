/*
 * An overlay does not reach into the mounts below its directory, and a user namespace may not even
 * make one there (clone_private_mount() in fs/namespace.c). So the directories that lead to mounts
 * are rebuilt in a tmpfs, and each subtree without a mount in it gets an overlay of its own.
 * Whatever can have neither is bound read-only: nothing that is real can be written.
 */
#include "tracee/isolation/overlay.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define COPIED_BYTES (64 << 20) /* in all, of files that lie beside mount points */

struct builder {
	GHashTable *branches; /* directory with a mount below it -> the names that lead there */
	char *const *busy_directories;
	bool has_user_namespace;
	u32 layers;
	off_t copied_bytes;
};

static void add_branches(GHashTable *branches, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	GHashTable *names = g_hash_table_lookup(branches, parent);

	if (!strcmp(parent, path))
		return;
	if (!names) {
		names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		g_hash_table_insert(branches, g_strdup(parent), names);
		add_branches(branches, parent);
	}
	g_hash_table_add(names, g_path_get_basename(path));
}

static GHashTable *read_branches(void)
{
	GHashTable *branches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						     (GDestroyNotify)g_hash_table_unref);
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (struct mntent *entry; mounts && (entry = getmntent(mounts));)
		add_branches(branches, entry->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return branches;
}

/* Leaves an empty directory or file if it fails. */
static void bind_read_only(const char *path, const char *copy)
{
	hs_auto_fd int tree =
		open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	struct mount_attr attributes = { .attr_set = MOUNT_ATTR_RDONLY };

	if (!mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof(attributes)))
		move_mount(tree, "", AT_FDCWD, copy, MOVE_MOUNT_F_EMPTY_PATH);
}

/* If @copy cannot have the same owner it is ours, and gives us the rights that we really have. */
static void imitate(const char *path, const char *copy)
{
	struct stat real;

	if (stat(path, &real))
		return;
	if (chown(copy, real.st_uid, real.st_gid))
		real.st_mode = (real.st_mode & ~S_IRWXU) | (access(path, R_OK) ? 0 : S_IRUSR) |
			       (access(path, W_OK) ? 0 : S_IWUSR) |
			       (access(path, X_OK) ? 0 : S_IXUSR);
	chmod(copy, real.st_mode);
	utimensat(AT_FDCWD, copy, (struct timespec[]){ real.st_atim, real.st_mtim }, 0);
}

/* In a user namespace, other people's directories cannot be copied up (EOVERFLOW), so we do it. */
static void copy_up_busy_directories(const struct builder *builder, const char *path,
				     const char *upper)
{
	size_t length = strlen(path);

	for (char *const *busy = builder->busy_directories; *busy; busy++) {
		if (strncmp(*busy, path, length) != 0 || (*busy)[length] != '/')
			continue;
		g_autofree char *real = g_strdup(*busy);
		g_autofree char *copy = g_strconcat(upper, real + length, NULL);

		g_mkdir_with_parents(copy, 0700);
		for (; strlen(real) > length; *strrchr(real, '/') = *strrchr(copy, '/') = 0)
			imitate(real, copy);
	}
}

static bool mount_overlay(struct builder *builder, const char *path, const char *copy,
			  unsigned long restrictions)
{
	hs_auto_fd int lower = open(path, O_PATH | O_CLOEXEC);
	g_autofree char *upper = g_strdup_printf("layers/upper%u", ++builder->layers);
	g_autofree char *work = g_strdup_printf("layers/work%u", builder->layers);
	/* Volatile: or unmounting would sync the whole disk. */
	g_autofree char *options = g_strdup_printf(
		"lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s,volatile,%s", lower, upper, work,
		builder->has_user_namespace ? "userxattr" : "redirect_dir=on,index=on");

	if (mkdir(upper, 0700) || mkdir(work, 0700))
		return false;
	if (builder->has_user_namespace)
		copy_up_busy_directories(builder, path, upper);
	imitate(path, upper);
	return !mount("hwsamp", copy, "overlay", restrictions, options);
}

static void cover_file(struct builder *builder, const char *path, const char *copy,
		       const struct stat *status)
{
	hs_auto_fd int to = open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	bool is_copied = S_ISREG(status->st_mode) && !access(path, W_OK) &&
			 builder->copied_bytes + status->st_size <= COPIED_BYTES;
	hs_auto_fd int from = is_copied ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (from >= 0 && sendfile(to, from, NULL, status->st_size) == status->st_size) {
		builder->copied_bytes += status->st_size;
		imitate(path, copy);
	} else if (!S_ISSOCK(status->st_mode)) { /* even read-only, it would reach its server */
		bind_read_only(path, copy);
	}
}

static void cover(struct builder *builder, const char *path);

static void cover_entries(struct builder *builder, const char *path, GHashTable *names)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GHashTableIter iterator;
	void *name;

	for (const char *entry; directory && (entry = g_dir_read_name(directory));)
		g_hash_table_add(names, g_strdup(entry));
	g_hash_table_iter_init(&iterator, names);
	while (g_hash_table_iter_next(&iterator, &name, NULL)) {
		g_autofree char *inner = g_build_filename(path, name, NULL);

		cover(builder, inner);
	}
}

static void cover_directory(struct builder *builder, const char *path, const char *copy)
{
	GHashTable *names = g_hash_table_lookup(builder->branches, path);
	struct statfs system = {};

	mkdir(copy, 0700);
	statfs(path, &system);
	bool is_kernels = system.f_type == SYSFS_MAGIC || !strcmp(path, "/dev");
	unsigned long flags = system.f_flags & (ST_RDONLY | ST_NOSUID | ST_NODEV | ST_NOEXEC);

	if (system.f_type == PROC_SUPER_MAGIC) {
		/* The guard keeps writes to the task's own files. */
		mount(path, copy, NULL, MS_BIND | MS_REC, NULL);
	} else if (names && !is_kernels) {
		cover_entries(builder, path, names);
		imitate(path, copy);
	} else if (is_kernels || !mount_overlay(builder, path, copy, flags)) {
		bind_read_only(path, copy);
	}
}

static void cover(struct builder *builder, const char *path)
{
	g_autofree char *copy = g_strconcat("root", path, NULL);
	g_autofree char *link = g_file_read_link(path, NULL);
	struct stat status;

	if (link && !symlink(link, copy))
		return;
	if (lstat(path, &status))
		return;
	if (S_ISDIR(status.st_mode))
		cover_directory(builder, path, copy);
	else
		cover_file(builder, path, copy, &status);
}

/* On the disk, because the command may write a lot. NFS and overlays cannot hold a layer. */
static bool make_room_for_layers(struct builder *builder)
{
	if (mkdir("layers", 0700) || mkdir("trial", 0700))
		return false;
	if (mount_overlay(builder, "trial", "trial", 0) && !mkdir("trial/writable", 0700))
		return true;
	umount("trial");
	return !mount("hwsamp", "layers", "tmpfs", 0, "mode=700") &&
	       mount_overlay(builder, "trial", "trial", 0);
}

/* Whoever joins a namespace gets its root, not ours. So this leaves a chroot first, as they will.
 */
static bool replace_root(const char *path)
{
	hs_auto_fd int root = open(path, O_PATH | O_CLOEXEC);
	hs_auto_fd int own = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	return !setns(own, CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !fchdir(root) && !syscall(SYS_pivot_root, ".", ".") && !umount2(".", MNT_DETACH);
}

int hs_overlay_enter(const char *scratch, char *const *busy_directories, bool has_user_namespace,
		     struct hs_err *err)
{
	g_autoptr(GHashTable) branches = read_branches();
	struct builder builder = { branches, busy_directories, has_user_namespace, 0, 0 };

	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) || chdir(scratch) ||
	    !make_room_for_layers(&builder) || mkdir("root", 0700) ||
	    mount("hwsamp", "root", "tmpfs", 0, NULL) ||
	    mount(NULL, "root", NULL, MS_UNBINDABLE, NULL))
		return hs_fail_errno(err, NULL, "cannot mount an overlay");
	cover(&builder, "/");
	cover(&builder, "/dev/shm");
	mount("mqueue", "root/dev/mqueue", "mqueue", 0, NULL);
	return replace_root("root") ? 0
				    : hs_fail_errno(err, NULL, "cannot make the overlay the root");
}
