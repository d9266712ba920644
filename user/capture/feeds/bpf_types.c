#include "capture/feeds/bpf_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/u64map.h"

static const char *const wanted_names[] = {
#include <kernel_types.def>
	NULL,
};

struct extract {
	struct hs_u64map new_ids;
	GArray *old_ids; /* of the types to copy, in their new order */
};

static u32 new_id_of(struct extract *extract, u32 id)
{
	u64 *new_id = hs_u64map_at(&extract->new_ids, id);

	if (id && !*new_id)
		*new_id = g_array_append_val(extract->old_ids, id)->len;
	return *new_id;
}

/* Makes @copy refer to copies. Offsets need no pointee, so pointers point to void. */
static void renumber(struct extract *extract, struct btf_type *copy)
{
	if (btf_is_ptr(copy)) {
		copy->type = 0;
	} else if (btf_is_mod(copy) || btf_is_typedef(copy)) {
		copy->type = new_id_of(extract, copy->type);
	} else if (btf_is_array(copy)) {
		btf_array(copy)->type = new_id_of(extract, btf_array(copy)->type);
		btf_array(copy)->index_type = new_id_of(extract, btf_array(copy)->index_type);
	}
	for (u32 i = 0; btf_is_composite(copy) && i < btf_vlen(copy); i++)
		btf_members(copy)[i].type = new_id_of(extract, btf_members(copy)[i].type);
}

static GBytes *copy_wanted(struct extract *extract, const struct btf *all, struct btf *few)
{
	u32 size;

	for (u32 id = 1; id < btf__type_cnt(all); id++) {
		const struct btf_type *type = btf__type_by_id(all, id);

		if (btf_is_struct(type) &&
		    g_strv_contains(wanted_names, btf__name_by_offset(all, type->name_off)))
			new_id_of(extract, id);
	}
	hs_for_each(u32, old_id, extract->old_ids) {
		int id = btf__add_type(few, all, btf__type_by_id(all, *old_id));

		if (id < 0)
			return NULL;
		renumber(extract, (struct btf_type *)btf__type_by_id(few, id));
	}
	const void *data = extract->old_ids->len ? btf__raw_data(few, &size) : NULL;

	return data ? g_bytes_new(data, size) : NULL;
}

GBytes *hs_bpf_extract_types(GBytes *kernel)
{
	struct btf *all = btf__new(g_bytes_get_data(kernel, NULL), g_bytes_get_size(kernel));
	struct btf *few = btf__new_empty();
	g_autoptr(GArray) old_ids = g_array_new(FALSE, FALSE, sizeof(u32));
	struct extract extract = { .old_ids = old_ids };
	GBytes *bytes = all && few ? copy_wanted(&extract, all, few) : NULL;

	hs_u64map_release(&extract.new_ids);
	btf__free(few);
	btf__free(all);
	return bytes;
}

/* `ulimit -f` holds for a file in memory too, and kills whoever passes it. */
static bool may_write(size_t size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

/* The file stays open for as long as the process lives. */
static char *make_file(void)
{
	g_autoptr(GBytes) kernel = NULL;
	struct hs_err ignored;

	if (hs_file_load(HS_KERNEL_TYPES_PATH, NULL, &kernel, &ignored))
		return NULL;
	g_autoptr(GBytes) few = hs_bpf_extract_types(kernel);
	hs_auto_fd int fd = memfd_create("kernel-types", MFD_CLOEXEC);

	if (!few || !may_write(g_bytes_get_size(few)) ||
	    hs_write_all(fd, g_bytes_get_data(few, NULL), g_bytes_get_size(few)))
		return NULL;
	return g_strdup_printf("/proc/self/fd/%d", hs_steal_fd(&fd));
}

const char *hs_bpf_kernel_types(void)
{
	static char *path;

	/* Other users will nearly always be refused BPF, and should not pay for finding out. */
	if (!path && !geteuid())
		path = make_file();
	return path;
}
