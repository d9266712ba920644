#include "capture/host/cgroups.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

#include "capture/host/unpreempted.h"
#include "hwsamp.h"

#define FILEID_KERNFS 0xfe /* linux/exportfs.h: the handle is the 64-bit id */
#define MAX_CACHED_NAMES 4096

struct hs_cgroup_names {
	char *mount_path;
	int mount_fd, removed_fd;
	GHashTable *by_id;
};

static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *path = NULL;

	while (mounts && !path && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			path = g_strdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return path;
}

static int open_if_cgroup(const char *path)
{
	hs_auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	if (fd < 0 || fstatfs(fd, &filesystem) || filesystem.f_type != CGROUP2_SUPER_MAGIC)
		return -1;
	return hs_steal_fd(&fd);
}

int hs_cgroup_open(const char *path, struct hs_err *err)
{
	g_autofree char *mount = find_mount();
	g_autofree char *below_mount = g_build_filename(mount ?: "/sys/fs/cgroup", path, NULL);
	int fd = open_if_cgroup(path);

	if (fd < 0)
		fd = open_if_cgroup(below_mount);
	return fd >= 0 ? fd
		       : hs_fail(err, ENOENT,
				 "give its directory, or the name after '0::' in /proc/PID/cgroup",
				 "%s is not a cgroup of version 2", path);
}

struct hs_cgroup_names *hs_cgroup_names_new(int removed_fd)
{
	struct hs_cgroup_names *names = g_new(struct hs_cgroup_names, 1);

	names->removed_fd = removed_fd;
	names->mount_path = find_mount();
	names->mount_fd = names->mount_path ? open_if_cgroup(names->mount_path) : -1;
	names->by_id = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return names;
}

void hs_cgroup_names_free(struct hs_cgroup_names *names)
{
	if (!names)
		return;
	g_free(names->mount_path);
	hs_close_fd(&names->mount_fd);
	g_hash_table_unref(names->by_id);
	g_free(names);
}

static char *look_up_name(const struct hs_cgroup_names *names, u64 id)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(id));

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	hs_auto_fd int fd = open_by_handle_at(names->mount_fd, handle, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct hwsamp_cgroup_path removed;
	bool was_raised = hs_unpreempted_begin();
	bool was_removed = !bpf_map_lookup_elem(names->removed_fd, &id, &removed);

	hs_unpreempted_end(was_raised);
	if (was_removed)
		return g_strndup(removed.text, sizeof(removed.text));
	/* Any name at all, or the task would seem to have stayed where it was. */
	if (!path || !g_str_has_prefix(path, names->mount_path))
		return g_strdup_printf("/[cgroup %" PRIu64 "]", id);
	return g_build_filename("/", path + strlen(names->mount_path), NULL);
}

const char *hs_cgroup_name(struct hs_cgroup_names *names, u64 id)
{
	char *name = g_hash_table_lookup(names->by_id, GSIZE_TO_POINTER(id));

	if (name)
		return name;
	if (g_hash_table_size(names->by_id) >= MAX_CACHED_NAMES)
		g_hash_table_remove_all(names->by_id);
	name = look_up_name(names, id);
	g_hash_table_insert(names->by_id, GSIZE_TO_POINTER(id), name);
	return name;
}
