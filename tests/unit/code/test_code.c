/* Basic blocks, function extents and address spaces. */
#include "unit.h"

#include "code/extents.h"
#include "profile/address_space.h"

static void assert_block(struct hs_function *function, u64 offset, struct hs_block expected)
{
	assert_memory_equal(hs_function_block_at(function, offset), &expected, sizeof(expected));
}

TEST(blocks_end_at_branches_and_before_their_targets)
{
	static const u8 code[] = {
		0x31, 0xc0, /* 0: xor %eax,%eax */
		0x62, 0xf1, 0x7c, 0x48, 0x58, 0xc1, /* 2: vaddps %zmm1,%zmm0,%zmm0 */
		0xff, 0xc0, /* 8: inc %eax */
		0x75, 0xf6, /* 10: jne 2 */
		0xe8, 0x00, 0x10, 0x00, 0x00, /* 12: call elsewhere */
		0x90, /* 17: nop */
		0xc3, /* 18: ret */
	};
	struct hs_function *function = g_new0(struct hs_function, 1);

	*function = (struct hs_function){ .start = 100,
					  .size = sizeof(code),
					  .bytes = g_memdup2(code, sizeof(code)) };
	assert_block(function, 100, (struct hs_block){ 100, 2, 1 });
	assert_block(function, 110, (struct hs_block){ 102, 10, 3 });
	assert_block(function, 112, (struct hs_block){ 112, 5, 1 });
	assert_block(function, 118, (struct hs_block){ 117, 2, 2 });
	assert_null(hs_function_block_at(function, 119));
	hs_function_free(function);
}

static void assert_extent(const GArray *extents, u64 address, u64 start, u64 end, const char *name)
{
	struct hs_extent found = hs_extents_find(extents, address);

	assert_int_equal(found.start, start);
	assert_int_equal(found.end, end);
	assert_int_equal(g_strcmp0(found.name, name), 0);
}

TEST(overlapping_symbols_settle_into_functions_and_gaps)
{
	static const struct hs_extent raw[] = {
		{ 300, 300, "unsized", 0 }, { 100, 200, "__alias", 2 }, { 100, 200, "plain", 1 },
		{ 150, 150, "label", 0 },   { 100, 120, NULL, 9 },	{ 400, 450, NULL, 9 },
	};
	g_autoptr(GArray) extents = g_array_append_vals(hs_extents_new(), raw, G_N_ELEMENTS(raw));

	hs_extents_settle(extents);
	assert_extent(extents, 99, 0, 100, NULL);
	assert_extent(extents, 199, 100, 200, "plain");
	assert_extent(extents, 200, 200, 300, NULL);
	assert_extent(extents, 399, 300, 400, "unsized");
	assert_extent(extents, 400, 400, 450, NULL);
	assert_int_equal(hs_extents_find(extents, 450).rank, HS_EXTENT_GAP);
}

TEST(the_newest_mapping_of_an_address_wins)
{
	enum {
		ADDRESSES = 300
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct hs_address_space space = {};
	u64 expected_offsets[ADDRESSES] = {}; /* 0 where nothing is mapped */

	for (u64 round = 1; round < 300; round++) {
		struct hs_mapping mapping = { .start = g_rand_int_range(random, 0, ADDRESSES - 40),
					      .offset = round * 1000 };

		mapping.end = mapping.start + g_rand_int_range(random, 0, 40);
		hs_address_space_map(&space, &mapping);
		for (u64 address = mapping.start; address < mapping.end; address++)
			expected_offsets[address] = mapping.offset + address - mapping.start;
		for (u64 address = 0; address < ADDRESSES; address++) {
			const struct hs_mapping *found = hs_address_space_find(&space, address);

			assert_int_equal(found ? found->offset + address - found->start : 0,
					 expected_offsets[address]);
		}
	}
	hs_address_space_clear(&space);
}

RUN_TESTS(cmocka_unit_test(blocks_end_at_branches_and_before_their_targets),
	  cmocka_unit_test(overlapping_symbols_settle_into_functions_and_gaps),
	  cmocka_unit_test(the_newest_mapping_of_an_address_wins))
