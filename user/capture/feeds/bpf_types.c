/* The layout is that of Documentation/bpf/btf.rst. libbpf's reader would copy all 6 MB twice. */
#include "capture/feeds/bpf_types.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/u64map.h"

static const char *const wanted_names[] = {
#include <kernel_types.def>
	NULL,
};

/* What follows a type: a part of fixed size, or a list. */
static const struct {
	u8 fixed, each;
} tail_bytes[BTF_KIND_ENUM64 + 1] = {
	[BTF_KIND_INT] = { .fixed = sizeof(u32) },
	[BTF_KIND_ARRAY] = { .fixed = sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { .each = sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { .each = sizeof(struct btf_enum) },
	[BTF_KIND_FUNC_PROTO] = { .each = sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { .fixed = sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { .each = sizeof(struct btf_var_secinfo) },
	[BTF_KIND_DECL_TAG] = { .fixed = sizeof(struct btf_decl_tag) },
	[BTF_KIND_ENUM64] = { .each = sizeof(struct btf_enum64) },
};

struct extract {
	const u8 *kernel_types;
	const char *kernel_names;
	u32 *offsets; /* in @kernel_types, by id */
	struct hs_u64map new_ids;
	GArray *old_ids; /* of the types to copy, in their new order */
	struct hs_buffer types, names;
};

static size_t size_of(const struct btf_type *type)
{
	return sizeof(*type) + tail_bytes[btf_kind(type)].fixed +
	       (size_t)tail_bytes[btf_kind(type)].each * btf_vlen(type);
}

static u32 new_id_of(struct extract *extract, u32 id)
{
	u64 *new_id = hs_u64map_at(&extract->new_ids, id);

	if (id && !*new_id)
		*new_id = g_array_append_val(extract->old_ids, id)->len;
	return *new_id;
}

static void copy_name(struct extract *extract, u32 *name_offset)
{
	const char *name = extract->kernel_names + *name_offset;

	if (!*name_offset)
		return;
	*name_offset = extract->names.size;
	hs_buffer_string(&extract->names, name);
}

/* Offsets need no pointee, so pointers point to void. */
static void copy_type(struct extract *extract, u32 id)
{
	const struct btf_type *type = (const void *)(extract->kernel_types + extract->offsets[id]);
	struct btf_type *copy = (void *)hs_buffer_reserve(&extract->types, size_of(type));

	hs_buffer_bytes(&extract->types, type, size_of(type));
	copy_name(extract, &copy->name_off);
	if (btf_is_ptr(copy)) {
		copy->type = 0;
	} else if (btf_is_mod(copy) || btf_is_typedef(copy)) {
		copy->type = new_id_of(extract, copy->type);
	} else if (btf_is_array(copy)) {
		btf_array(copy)->type = new_id_of(extract, btf_array(copy)->type);
		btf_array(copy)->index_type = new_id_of(extract, btf_array(copy)->index_type);
	}
	for (u32 i = 0; i < btf_vlen(copy); i++) {
		/* Members and enumerators alike begin with their name. */
		copy_name(extract, (u32 *)((u8 *)(copy + 1) + i * tail_bytes[btf_kind(copy)].each));
		if (btf_is_composite(copy))
			btf_members(copy)[i].type = new_id_of(extract, btf_members(copy)[i].type);
	}
}

/* Fails at a kind of type that is newer than this code. */
static bool find_wanted(struct extract *extract, size_t size)
{
	extract->offsets = g_new(u32, size / sizeof(struct btf_type) + 2);
	for (u32 at = 0, id = 1; at + sizeof(struct btf_type) <= size; id++) {
		const struct btf_type *type = (const void *)(extract->kernel_types + at);

		if (btf_kind(type) >= G_N_ELEMENTS(tail_bytes))
			return false;
		if (btf_is_struct(type) &&
		    g_strv_contains(wanted_names, extract->kernel_names + type->name_off))
			new_id_of(extract, id);
		extract->offsets[id] = at;
		at += size_of(type);
	}
	return extract->old_ids->len;
}

static void assemble(const struct extract *extract, struct hs_buffer *out)
{
	struct btf_header header = { .magic = BTF_MAGIC,
				     .version = BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = extract->types.size,
				     .str_off = extract->types.size,
				     .str_len = extract->names.size };

	hs_buffer_bytes(out, &header, sizeof(header));
	hs_buffer_bytes(out, extract->types.data, extract->types.size);
	hs_buffer_bytes(out, extract->names.data, extract->names.size);
}

GBytes *hs_bpf_extract_types(GBytes *kernel)
{
	const struct btf_header *header = g_bytes_get_region(kernel, sizeof(*header), 0, 1);
	struct hs_buffer out = {};

	if (!header || header->magic != BTF_MAGIC || header->version != BTF_VERSION)
		return NULL;
	struct extract extract = {
		.kernel_types = g_bytes_get_region(kernel, 1, header->hdr_len + header->type_off,
						   header->type_len),
		.kernel_names = g_bytes_get_region(kernel, 1, header->hdr_len + header->str_off,
						   header->str_len),
		.old_ids = g_array_new(FALSE, FALSE, sizeof(u32)),
	};

	if (extract.kernel_types && extract.kernel_names &&
	    find_wanted(&extract, header->type_len)) {
		hs_buffer_string(&extract.names, "");
		for (u32 i = 0; i < extract.old_ids->len; i++)
			copy_type(&extract, g_array_index(extract.old_ids, u32, i));
		assemble(&extract, &out);
	}
	g_free(extract.offsets);
	hs_u64map_release(&extract.new_ids);
	g_array_unref(extract.old_ids);
	hs_buffer_release(&extract.types);
	hs_buffer_release(&extract.names);
	return out.data ? g_bytes_new_take(out.data, out.size) : NULL;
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
