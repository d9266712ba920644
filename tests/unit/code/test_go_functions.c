/* Go's function table in each of its layouts, whole and damaged. */
#include "unit.h"

#include "base/buffer.h"
#include "code/extents.h"
#include "code/go_functions.h"

#define TEXT 0x401000
#define FUNCTIONS 3

static const char names[] = "main.a\0main.b\0main.c";
static const u64 starts[FUNCTIONS + 1] = { 0, 0x20, 0x60, 0x100 };

static const struct version {
	u32 magic, header_words, names_word, field_bytes;
} versions[] = {
	{ 0xfffffffb, 1, 0, 8 },
	{ 0xfffffffa, 7, 2, 8 },
	{ 0xfffffff0, 8, 3, 4 },
	{ 0xfffffff1, 8, 3, 4 },
};

static void put(struct hs_buffer *table, u64 value, size_t size)
{
	hs_buffer_bytes(table, &value, size);
}

/* The header, the list, a record for each function, and the names. */
static struct hs_buffer make_table(const struct version *version)
{
	u64 field = version->field_bytes, base = field == 8 ? TEXT : 0;
	u64 list_at = 8 + 8 * (u64)version->header_words;
	u64 records_at = list_at + (2 * FUNCTIONS + 1) * field;
	u64 names_at = records_at + FUNCTIONS * (field + 4);
	struct hs_buffer table = {};

	put(&table, version->magic | UINT64_C(0x0801) << 48, 8);
	put(&table, FUNCTIONS, 8);
	for (u32 word = 1; word < version->header_words; word++)
		put(&table, word == version->names_word ? names_at : list_at, 8);
	for (u64 i = 0; i <= FUNCTIONS; i++) {
		put(&table, base + starts[i], field);
		if (i < FUNCTIONS)
			put(&table,
			    records_at + i * (field + 4) - (version->names_word ? list_at : 0),
			    field);
	}
	for (u64 i = 0; i < FUNCTIONS; i++) {
		put(&table, base + starts[i], field);
		put(&table, i * sizeof("main.a") + (version->names_word ? 0 : names_at), 4);
	}
	hs_buffer_bytes(&table, names, sizeof(names));
	return table;
}

TEST(every_layout_gives_its_functions_and_a_cut_one_gives_none)
{
	for (size_t v = 0; v < G_N_ELEMENTS(versions); v++) {
		struct hs_buffer table = make_table(&versions[v]);
		g_autoptr(GArray) extents = hs_extents_new();

		for (size_t size = 0; size <= table.size; size++)
			assert_int_equal(hs_go_table_add_functions(hs_cursor_over(table.data, size),
								   TEXT, extents),
					 size == table.size);
		assert_int_equal(extents->len, FUNCTIONS);
		for (size_t i = 0; i < FUNCTIONS; i++) {
			const struct hs_extent *extent =
				&g_array_index(extents, struct hs_extent, i);

			assert_int_equal(extent->start, TEXT + starts[i]);
			assert_int_equal(extent->end, TEXT + starts[i + 1]);
			assert_string_equal(extent->name, names + i * sizeof("main.a"));
		}
		hs_buffer_release(&table);
	}
}

TEST(a_changed_byte_never_moves_a_function_or_leads_outside_the_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t round = 0; round < 4000; round++) {
		struct hs_buffer table = make_table(&versions[round % G_N_ELEMENTS(versions)]);
		g_autoptr(GArray) extents = hs_extents_new();

		table.data[g_rand_int_range(random, 0, table.size)] = g_rand_int(random);
		hs_go_table_add_functions(hs_cursor_over(table.data, table.size), TEXT, extents);
		for (u32 i = 0; i < extents->len; i++) {
			const struct hs_extent *extent =
				&g_array_index(extents, struct hs_extent, i);
			u64 start = extent->start - TEXT;

			assert_true(start == starts[0] || start == starts[1] || start == starts[2]);
			assert_in_range((const u8 *)extent->name + strlen(extent->name) -
						table.data,
					0, table.size - 1);
		}
		hs_buffer_release(&table);
	}
}

RUN_TESTS(cmocka_unit_test(every_layout_gives_its_functions_and_a_cut_one_gives_none),
	  cmocka_unit_test(a_changed_byte_never_moves_a_function_or_leads_outside_the_table))
