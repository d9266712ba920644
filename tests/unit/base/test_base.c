#include "unit.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "base/u64map.h"

TEST(map_agrees_with_an_array)
{
	enum {
		KEYS = 5000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree u64 *expected = g_new0(u64, KEYS);
	struct hs_u64map map = {}, doubled = {};

	for (int i = 0; i < 20000; i++) {
		u64 key = g_rand_int_range(random, 0, KEYS), value = g_rand_int(random);

		expected[key] += value;
		*hs_u64map_at(&map, key << 40) += value;
	}
	hs_u64map_add_all(&doubled, &map);
	hs_u64map_add_all(&doubled, &map);
	for (u64 key = 0; key < KEYS; key++)
		assert_int_equal(hs_u64map_get(&doubled, key << 40), 2 * expected[key]);
	g_autofree struct hs_pair *pairs = hs_u64map_by_falling_value(&map);

	for (u32 i = 1; i < map.count; i++)
		assert_true(pairs[i - 1].value >= pairs[i].value);
	hs_u64map_release(&map);
	hs_u64map_release(&doubled);
}

TEST(a_map_that_was_once_crowded_shrinks_as_it_is_cleared)
{
	struct hs_u64map map = {};

	for (u64 round = 0; round < 20; round++) {
		for (u64 key = 0; key < (round ? 10 : 10000); key++)
			assert_int_equal((*hs_u64map_at(&map, key * (round + 1)))++, 0);
		hs_u64map_clear(&map);
	}
	assert_int_equal(map.capacity, 64);
	hs_u64map_release(&map);
}

TEST(integers_of_every_width_read_back)
{
	for (int bits = 0; bits < 64; bits++) {
		for (u64 value = (UINT64_C(1) << bits) - 1, n = 0; n < 3; value++, n++) {
			struct hs_buffer buffer = {};

			hs_buffer_varint(&buffer, value);
			hs_buffer_delta(&buffer, -value);
			struct hs_cursor cursor = hs_cursor_over(buffer.data, buffer.size);

			assert_int_equal(hs_cursor_varint(&cursor), value);
			assert_int_equal(hs_cursor_delta(&cursor), -value);
			assert_false(cursor.overrun);
			assert_int_equal(hs_cursor_u8(&cursor), 0);
			assert_true(cursor.overrun);
			hs_buffer_release(&buffer);
		}
	}
}

static void assert_text(char *actual, const char *expected)
{
	assert_string_equal(actual, expected);
	g_free(actual);
}

TEST(hostile_text_stays_text)
{
	assert_text(hs_text_safe("a\033[2J\xff\xc2\x9b\n\xe2\x80\xae\xc3\xa9"),
		    "a?[2J????\xc3\xa9");
	assert_text(hs_text_fit("\xe6\x97\xa5\xe6\x9c\xac", 3), "\xe6\x97\xa5 ");
	assert_text(hs_text_csv("=cmd(\"a\",1)"), "\"'=cmd(\"\"a\"\",1)\"");
	assert_text(hs_text_csv("plain"), "plain");
}

TEST(endless_input_is_refused)
{
	struct hs_err err;
	char *data;

	assert_int_equal(hs_file_read("/dev/zero", 1 << 20, &data, NULL, &err), -EFBIG);
	assert_contains(err.cause, "larger than the limit");
}

RUN_TESTS(cmocka_unit_test(map_agrees_with_an_array),
	  cmocka_unit_test(a_map_that_was_once_crowded_shrinks_as_it_is_cleared),
	  cmocka_unit_test(integers_of_every_width_read_back),
	  cmocka_unit_test(hostile_text_stays_text), cmocka_unit_test(endless_input_is_refused))
