/* The extract of the kernel's types, judged by libbpf's own writer and reader. */
#include "unit.h"

#include <bpf/btf.h>

#include "capture/feeds/bpf_types.h"

/* Types of every kind that has a tail, then `struct pid`, which bpf/kernel.h names. */
static struct btf *made_up_kernel(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int unwanted = btf__add_struct(btf, "inode", 4);

	btf__add_field(btf, "mode", number, 0, 0);
	btf__add_decl_tag(btf, "tag", unwanted, -1);
	btf__add_func_proto(btf, number);
	btf__add_func_param(btf, "argument", number);
	int variable = btf__add_var(btf, "variable", BTF_VAR_STATIC, number);

	btf__add_datasec(btf, ".data", 4);
	btf__add_datasec_var_info(btf, variable, 0, 4);
	int wide = btf__add_enum64(btf, "wide", 8, false);

	btf__add_enum64_value(btf, "FAR", UINT64_C(1) << 40);
	int narrow = btf__add_enum(btf, "narrow", 4);

	btf__add_enum_value(btf, "FIRST", 1);
	btf__add_enum_value(btf, "SECOND", 2);
	int either = btf__add_union(btf, NULL, 8);

	btf__add_field(btf, "wide", wide, 0, 0);
	btf__add_field(btf, "narrow", narrow, 0, 0);
	int pointer = btf__add_ptr(btf, unwanted);
	int array = btf__add_array(btf, number, btf__add_typedef(btf, "either_t", either), 3);

	btf__add_struct(btf, "pid", 32);
	btf__add_field(btf, "inode", pointer, 0, 0);
	btf__add_field(btf, "numbers", array, 64, 0);
	return btf;
}

static GBytes *bytes_of(struct btf *btf)
{
	u32 size;
	const void *data = btf__raw_data(btf, &size);
	GBytes *bytes = g_bytes_new(data, size);

	btf__free(btf);
	return bytes;
}

static const struct btf_type *find(const struct btf *btf, const char *name)
{
	return btf__type_by_id(btf, btf__find_by_name(btf, name));
}

TEST(a_wanted_structure_keeps_its_layout_and_parts_and_nothing_else)
{
	g_autoptr(GBytes) kernel = bytes_of(made_up_kernel()), few = hs_bpf_extract_types(kernel);
	struct btf *btf = btf__new(g_bytes_get_data(few, NULL), g_bytes_get_size(few));
	const struct btf_member *members = btf_members(find(btf, "pid"));

	assert_string_equal(btf__name_by_offset(btf, members[1].name_off), "numbers");
	assert_int_equal(members[1].offset, 64);
	assert_int_equal(btf__resolve_size(btf, members[1].type), 24);
	assert_int_equal(btf__type_by_id(btf, members[0].type)->type, 0);
	assert_string_equal(btf__name_by_offset(btf, btf_enum(find(btf, "narrow"))[1].name_off),
			    "SECOND");
	assert_string_equal(btf__name_by_offset(btf, btf_enum64(find(btf, "wide"))->name_off),
			    "FAR");
	assert_true(btf__find_by_name(btf, "inode") < 0 && btf__find_by_name(btf, "variable") < 0);
	btf__free(btf);
}

TEST(what_is_cut_or_of_an_unknown_kind_gives_no_extract)
{
	g_autoptr(GBytes) kernel = bytes_of(made_up_kernel());
	size_t size = g_bytes_get_size(kernel);
	struct btf_header *header = g_memdup2(g_bytes_get_data(kernel, NULL), size);
	g_autoptr(GBytes) newer = g_bytes_new_take(header, size);

	for (size_t kept = 0; kept < size; kept++) {
		g_autoptr(GBytes) cut = g_bytes_new_from_bytes(kernel, 0, kept);

		assert_null(hs_bpf_extract_types(cut));
	}
	((struct btf_type *)(header + 1))->info = (BTF_KIND_ENUM64 + 1) << 24;
	assert_null(hs_bpf_extract_types(newer));
}

RUN_TESTS(cmocka_unit_test(a_wanted_structure_keeps_its_layout_and_parts_and_nothing_else),
	  cmocka_unit_test(what_is_cut_or_of_an_unknown_kind_gives_no_extract))
