/* Finds the file that holds an image's code, and makes sure that it is the one that ran. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "code/image.h"

/* The kernel's generations have 32 bits. Above them, we count how often a file was written over. */
#define NEXT_VERSION (UINT64_C(1) << 32)

/* Its ctime alone also moves when it is linked or renamed, and its mtime can be set at will. */
static u64 written_unix_ns(const struct statx *status)
{
	return MIN(hs_file_time_ns(status->stx_mtime), hs_file_time_ns(status->stx_ctime));
}

/* 0 if the file system does not tell. */
static u32 generation_of(int fd)
{
	long generation = 0;

	return ioctl(fd, FS_IOC_GETVERSION, &generation) ? 0 : generation;
}

/*
 * Without a build id, only the inode tells the file that ran from another of its name. Its number
 * is soon used again, with another generation; and writing over the file changes only its times.
 * Devices are not compared: overlayfs and btrfs give stat() another one.
 */
static enum hs_refusal check_inode(const struct hs_images *images, const struct hs_image_key *key,
				   const struct hs_elf_file *file)
{
	u64 recorded_ns = images->recorded_unix_ns ?: UINT64_MAX;
	u32 generation = (u32)key->generation ? generation_of(file->fd) : 0;
	struct statx status = {};

	statx(file->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status);
	if (key->inode ? status.stx_ino != key->inode : images->is_of_other_host)
		return key->inode ? HS_REFUSED_INODE : HS_REFUSED_HOST;
	if ((generation && generation != (u32)key->generation) ||
	    written_unix_ns(&status) > recorded_ns ||
	    (status.stx_mask & STATX_BTIME && hs_file_time_ns(status.stx_btime) > recorded_ns))
		return HS_REFUSED_REWRITTEN;
	return HS_NOT_REFUSED;
}

static enum hs_refusal check(const struct hs_images *images, const struct hs_image_key *key,
			     const struct hs_elf_file *file, bool is_vouched_for)
{
	if (key->build_id.size && !hs_elf_file_is_build(file, &key->build_id))
		return HS_REFUSED_BUILD_ID;
	if (images->origin != HS_CODE_RECORDED && !hs_elf_file_has_code(file))
		return HS_REFUSED_DEBUG_FILE;
	return key->build_id.size || is_vouched_for ? HS_NOT_REFUSED
						    : check_inode(images, key, file);
}

/* Takes @path. */
static struct hs_elf_file *try_file(const struct hs_images *images, struct hs_image *image,
				    char *path, bool is_vouched_for)
{
	g_autofree char *owned = path;
	hs_auto(hs_elf_file) struct hs_elf_file *file = hs_elf_file_open(path);
	enum hs_refusal refusal = file ? check(images, &image->key, file, is_vouched_for)
				  : !access(path, F_OK) ? HS_REFUSED_UNREADABLE
							: HS_NOT_REFUSED;

	image->refusal = image->refusal ?: refusal;
	return refusal ? NULL : g_steal_pointer(&file);
}

/* /proc reaches a file that was deleted or replaced, or lies in another mount namespace. */
static struct hs_elf_file *open_live(const struct hs_images *images, struct hs_image *image,
				     const struct hs_mapped_at *where)
{
	const struct hs_image_key *key = &image->key;
	struct hs_elf_file *file =
		try_file(images, image,
			 g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, where->pid,
					 where->start, where->end),
			 false);

	if (!file)
		file = try_file(images, image,
				g_strdup_printf("/proc/%u/root%s", where->pid, key->name), false);
	if (!file && (key->build_id.size || key->inode))
		file = try_file(images, image, g_strdup_printf("/proc/%u/exe", where->pid), false);
	image->refusal = HS_NOT_REFUSED; /* the process may since have run another program */
	return file
		       ?: try_file(images, image,
				   g_strconcat(images->search.symfs ?: "", key->name, NULL), false);
}

static struct hs_elf_file *open_under_symfs(const struct hs_images *images, struct hs_image *image,
					    const char *path)
{
	const char *symfs = images->search.symfs;
	/* What now has the path of a deleted file is most likely what replaced it. */
	bool is_successor = strcmp(path, image->key.name) != 0 && hs_is_same_file(symfs, "/");

	return try_file(images, image, g_strconcat(symfs, path, NULL), !is_successor)
		       ?: try_file(images, image, g_strconcat(symfs, strrchr(path, '/'), NULL),
				   true);
}

static struct hs_elf_file *open_afterwards(const struct hs_images *images, struct hs_image *image)
{
	const struct hs_file_search *search = &images->search;
	const struct hs_image_key *key = &image->key;
	g_autofree char *path = hs_path_before_deletion(key->name);
	struct hs_elf_file *file = search->symfs ? open_under_symfs(images, image, path) : NULL;

	if (!file && search->reads_installed_files)
		file = try_file(images, image, g_strdup(path), false);
	/* Where the recording has the code, symbols are enough. */
	if (!file && image->has_code)
		file = hs_search_symbols(search, &key->build_id, key->name);
	return file ?: hs_search_binary(search, &key->build_id);
}

/* A 32-bit process has another vDSO than ours. */
static struct hs_elf_file *open_vdso(const struct hs_images *images, const struct hs_image *image,
				     const struct hs_mapped_at *where)
{
	const struct hs_build_id *id = &image->key.build_id;
	hs_auto(hs_elf_file) struct hs_elf_file *own = hs_elf_file_open_vdso();

	if (own && (id->size ? hs_elf_file_is_build(own, id)
			     : images->origin == HS_CODE_LIVE && where->start > UINT32_MAX))
		return g_steal_pointer(&own);
	return hs_search_binary(&images->search, id);
}

static struct hs_provider *open_kernel(const struct hs_images *images, const struct hs_image *image)
{
	if (images->open_kernel)
		return images->open_kernel();
	g_autofree char *copy = images->kernel_start
					? hs_search_kallsyms(&images->search, &image->key.build_id)
					: NULL;

	return copy ? hs_kernel_names_provider_open(
			      hs_kallsyms_read_copy(copy, images->kernel_start))
		    : NULL;
}

static struct hs_provider *open_provider(const struct hs_images *images, struct hs_image *image,
					 const struct hs_mapped_at *where)
{
	const char *name = image->key.name;
	struct hs_elf_file *file = NULL;

	if (!strcmp(name, HS_KERNEL_NAME))
		return images->origin == HS_CODE_RECORDED ? NULL : open_kernel(images, image);
	if (!strcmp(name, HS_VDSO_NAME))
		file = open_vdso(images, image, where);
	else if (name[0] == '/')
		file = images->origin == HS_CODE_LIVE ? open_live(images, image, where)
						      : open_afterwards(images, image);
	return file ? hs_elf_provider_new(file, name, &images->search) : NULL;
}

static struct hs_image *seek(struct hs_images *images, struct hs_image *image,
			     const struct hs_mapped_at *where)
{
	if (image->provider || image->was_sought)
		return image;
	image->was_sought = images->origin != HS_CODE_LIVE;
	struct hs_provider *provider = open_provider(images, image, where);

	if (!provider)
		return image;
	if (images->origin == HS_CODE_LIVE && !image->key.build_id.size &&
	    provider->build_id.size) {
		struct hs_image_key key = image->key;

		key.build_id = provider->build_id;
		image = image->identified = hs_images_get(images, &key);
	}
	if (image->provider)
		provider->close(provider);
	else
		image->provider = provider;
	image->refusal = HS_NOT_REFUSED;
	return image;
}

/*
 * Live, the version of a file without a build id that ran at @sampled_ns. Samples are taken up
 * after a delay, so @is_gone says whether it has been written over since, perhaps more than once.
 */
static struct hs_image *version_at(struct hs_images *images, struct hs_image *image, u64 sampled_ns,
				   bool *is_gone)
{
	u64 now_unix_ns = hs_clock_ns(CLOCK_REALTIME);
	u64 sampled_unix_ns = now_unix_ns - (hs_now_ns() - sampled_ns);
	struct statx status;

	while (image->successor)
		image = image->successor;
	image->first_sampled_unix_ns = image->first_sampled_unix_ns ?: sampled_unix_ns;
	/* A time in the future is that of a file server's clock. */
	if (statx(AT_FDCWD, image->key.name, 0, STATX_BASIC_STATS, &status) ||
	    status.stx_ino != image->key.inode || written_unix_ns(&status) > now_unix_ns ||
	    written_unix_ns(&status) <= image->first_sampled_unix_ns)
		return image;
	*is_gone = written_unix_ns(&status) > sampled_unix_ns;
	struct hs_image_key key = image->key;

	key.generation += NEXT_VERSION;
	image->successor = hs_images_get(images, &key);
	image->successor->first_sampled_unix_ns = sampled_unix_ns;
	return image->successor;
}

struct hs_image *hs_images_locate(struct hs_images *images, struct hs_image *image,
				  const struct hs_mapped_at *where)
{
	bool is_gone = false;

	if (images->origin == HS_CODE_LIVE && image->key.inode)
		image = version_at(images, image, where->sampled_ns, &is_gone);
	if (is_gone)
		return image;
	if (image->identified)
		return image->identified;
	if (images->origin == HS_CODE_RECORDED && (!images->names_afterwards || image->has_code))
		return image;
	return seek(images, image, where);
}

/* Takes @function. Its code has to be the file's: without a build id, nothing else says so. */
static void add_with_names(struct hs_image *image, struct hs_function *function)
{
	struct hs_provider *provider = image->provider;

	if (!image->key.build_id.size &&
	    (!function->bytes || !provider->may_hold(provider, function))) {
		image->refusal = function->bytes ? HS_REFUSED_CODE : HS_NOT_REFUSED;
		hs_image_add_function(image, function);
		return;
	}
	for (u64 at = function->start; at - function->start < function->size;) {
		struct hs_function *part = provider->complete(provider, function, at);

		at = part->start + part->size;
		hs_image_add_function(image, part);
	}
	hs_function_free(function);
}

void hs_images_add_recorded(struct hs_images *images, struct hs_image *image,
			    struct hs_function *function)
{
	bool is_wanted = images->names_afterwards && (images->search.symfs || !function->name);

	image->has_code = true;
	if (is_wanted && strcmp(image->key.name, HS_KERNEL_NAME) != 0)
		seek(images, image, &(struct hs_mapped_at){});
	if (images->names_afterwards && image->provider && !image->refusal)
		add_with_names(image, function);
	else
		hs_image_add_function(image, function);
}
