#include "base/remove_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/types.h"

/* By descriptors, unlike nftw(), because a command may have made paths of any length. */
static void remove_at(int parent, const char *name, dev_t device)
{
	struct stat status;

	if (!unlinkat(parent, name, 0) || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISDIR(status.st_mode) || status.st_dev != device)
		return;
	if (faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS) &&
	    fchmodat(parent, name, 0700, 0))
		return;
	DIR *directory =
		fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			remove_at(dirfd(directory), entry->d_name, device);
	closedir(directory);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void hs_remove_tree(const char *path)
{
	struct stat status;

	if (!lstat(path, &status))
		remove_at(AT_FDCWD, path, status.st_dev);
}
