/* Where counters may go, on code whose every byte is known. */
#include "code/extents.h"
#include "tracee/markers/places.h"
#include "unit.h"

#define START 0x1000
#define PADDING 256 /* of traps, before and after */

#define PLACES(code, is_function, sampled) \
	places_in(code, sizeof(code) - 1, is_function, sampled, "", 0)

/* @far_code lies out of the reach of a short jump. */
static GArray *places_in(const char *code, size_t size, bool is_function, u64 sampled,
			 const char *far_code, size_t far_size)
{
	u8 text[4 * PADDING];
	g_autoptr(GArray) functions = hs_extents_new();
	struct hs_extent extent = { .start = START, .end = START + size };
	struct hs_code_segment segment = { .address = START - PADDING,
					   .size = sizeof(text),
					   .code = text };
	struct hs_binary binary = { .segments = &segment,
				    .segment_count = 1,
				    .functions = functions };

	memset(text, 0xcc, sizeof(text));
	memcpy(text + PADDING, code, size);
	memcpy(text + 3 * PADDING, far_code, far_size);
	if (is_function)
		g_array_append_val(functions, extent);
	return hs_places_find(&binary, &(struct hs_pair){ START + sampled, 10 }, 1);
}

static const struct hs_place *only_place(const GArray *places)
{
	assert_int_equal(places->len, 1);
	return &g_array_index(places, struct hs_place, 0);
}

#define ADD "\x48\x01\xf8" /* add %rdi, %rax */
#define MOVE "\xb9\x01\0\0\0" /* mov $1, %ecx */
#define RETURN "\xc3"

TEST(short_instructions_are_replaced_together_only_where_no_table_can_lead)
{
	g_autoptr(GArray) known = PLACES(ADD ADD RETURN, true, 0);
	g_autoptr(GArray) unknown = PLACES(ADD ADD RETURN, false, 0);
	g_autoptr(GArray) with_branch = PLACES(ADD "\x75\xfb" RETURN, false, 0);
	g_autoptr(GArray) one_long = PLACES(ADD MOVE ADD RETURN, false, 0);

	assert_int_equal(only_place(known)->size, 6);
	assert_true(only_place(known)->at_entry);
	assert_int_equal(unknown->len, 0);
	assert_int_equal(only_place(with_branch)->size, 5);
	assert_int_equal(only_place(one_long)->address, START + 3);
}

TEST(no_counter_goes_where_flags_may_be_read)
{
	g_autoptr(GArray) carry = PLACES(MOVE "\x48\x11\xf8" /* adc */ RETURN, false, 0);
	g_autoptr(GArray) partly =
		PLACES(MOVE "\xff\xc0" /* inc */ "\x48\x11\xf8" RETURN, false, 0);
	g_autoptr(GArray) shift = PLACES(MOVE "\xd3\xe0" /* shl %cl */ RETURN, false, 0);
	g_autoptr(GArray) returned = PLACES(MOVE RETURN, false, 0);

	assert_int_equal(carry->len + partly->len + shift->len + returned->len, 0);
}

TEST(nothing_can_jump_into_a_place)
{
	/* The loop's head is the second addition. */
	g_autoptr(GArray) loop = PLACES(ADD ADD "\x75\xfb" RETURN, true, 0);
	g_autoptr(GArray) table = PLACES(ADD ADD "\xff\xe0" /* jmp *%rax */, true, 0);
	g_autoptr(GArray) cold = places_in(ADD ADD RETURN, 7, true, 0, "\xe9\xfe\xfd\xff\xff", 5);

	assert_int_equal(only_place(loop)->address, START + 3);
	assert_int_equal(table->len + cold->len, 0);
}

TEST(a_sample_inside_an_instruction_shows_that_a_function_was_misread)
{
	g_autoptr(GArray) places = PLACES("\xb9" ADD RETURN ADD RETURN, true, 1);

	assert_int_equal(places->len, 0);
}

TEST(wait_loops_are_told_from_loops_that_work)
{
	/* mov (%rdi), %eax; test %eax, %eax; jz back */
	g_autoptr(GArray) waits = PLACES("\x8b\x07\x85\xc0\x74\xfa" RETURN, true, 0);
	/* mov (%rdi), %rdi; test %edi, %edi; jnz back */
	g_autoptr(GArray) chases = PLACES("\x48\x8b\x3f\x85\xff\x75\xf9" RETURN, true, 0);
	/* pause; sub $1, %eax; jnz back */
	g_autoptr(GArray) pauses = PLACES("\xf3\x90\x83\xe8\x01\x75\xf9" RETURN, true, 0);

	assert_true(only_place(waits)->spins);
	assert_false(only_place(chases)->spins);
	assert_true(only_place(pauses)->spins);
}

#define COMPARE "\x66\x0f\x2f\xc1" /* comisd %xmm1, %xmm0 */

TEST(loops_that_end_on_a_floating_point_value_are_told_from_counted_ones)
{
	g_autoptr(GArray) at_end = PLACES(MOVE COMPARE "\x77\xf5" /* ja back */ RETURN, true, 0);
	/* jb out; sub $1, %eax; jnz back */
	g_autoptr(GArray) leaves =
		PLACES(MOVE COMPARE "\x72\x05\x83\xe8\x01\x75\xf0" RETURN, true, 0);
	/* jb to the subtraction */
	g_autoptr(GArray) counted =
		PLACES(MOVE COMPARE "\x72\x00\x83\xe8\x01\x75\xf0" RETURN, true, 0);

	assert_true(only_place(at_end)->converges);
	assert_int_equal(leaves->len + counted->len, 4);
	for (u32 i = 0; i < 2; i++) {
		assert_true(g_array_index(leaves, struct hs_place, i).converges);
		assert_false(g_array_index(counted, struct hs_place, i).converges);
	}
}

#define COPY "\x48\x89\xf8" /* mov %rdi, %rax */
#define SHIFT "\x48\xc1\xe8\x14" /* shr $20, %rax */
#define STORE "\x48\x89\x17" /* mov %rdx, (%rdi) */
/* jz over the move, which is the sampled block */
#define FOLLOWS_LAYOUT(before, after) \
	last_follows_layout(          \
		PLACES(before "\x74\x05" MOVE ADD after RETURN, true, sizeof(before) + 1))

static bool last_follows_layout(GArray *found)
{
	g_autoptr(GArray) places = found;
	const struct hs_place *last = &g_array_index(places, struct hs_place, places->len - 1);

	assert_false(g_array_index(places, struct hs_place, 0).at_entry &&
		     g_array_index(places, struct hs_place, 0).follows_layout);
	assert_int_equal(last->samples, 10);
	return last->follows_layout;
}

TEST(branches_on_the_bits_of_a_pointer_are_told_from_those_on_numbers_and_tags)
{
	assert_true(FOLLOWS_LAYOUT(COPY SHIFT, STORE));
	assert_true(FOLLOWS_LAYOUT(STORE COPY SHIFT, ""));
	assert_true(FOLLOWS_LAYOUT("\x40\xf6\xc7\x3f" /* test $63, %dil */, STORE));
	assert_false(FOLLOWS_LAYOUT("\x40\xf6\xc7\x07" /* test $7, %dil */, STORE));
	assert_false(FOLLOWS_LAYOUT(COPY "\x48\x83\xe0\xc0" /* and $-64, %rax */, STORE));
	assert_false(FOLLOWS_LAYOUT(COPY SHIFT, ""));
	assert_false(FOLLOWS_LAYOUT("\x48\x8b\x07" /* mov (%rdi), %rax */ SHIFT, STORE));
	assert_false(FOLLOWS_LAYOUT(COPY SHIFT, "\x48\x8d\x57\x08" /* lea 8(%rdi), %rdx */));
	assert_false(FOLLOWS_LAYOUT(COPY SHIFT, "\x8a\x97\0\0\x40\0" /* mov table(%rdi), %dl */));
	assert_false(FOLLOWS_LAYOUT(COPY SHIFT, "\xff\xd3" /* call *%rbx */ STORE));
	assert_false(FOLLOWS_LAYOUT(COPY SHIFT, RETURN STORE));
}

TEST(one_rare_instruction_marks_its_whole_function)
{
	g_autoptr(GArray) places = PLACES(
		MOVE ADD RETURN "\x62\xf1\x75\x48\xfe\xc2" /* vpaddd %zmm */ RETURN, true, 0);

	assert_int_equal(only_place(places)->isa, HS_ISA_RARE);
}

TEST(code_that_is_sampled_for_asking_about_the_cpu_depends_on_it)
{
	g_autoptr(GArray) asks = PLACES("\x0f\xa2" /* cpuid */ MOVE ADD RETURN, true, 2);
	g_autoptr(GArray) works = PLACES("\x0f\xa2" MOVE ADD RETURN, true, 7);

	assert_int_equal(only_place(asks)->isa, HS_ISA_RARE);
	assert_int_equal(only_place(works)->isa, HS_ISA_BASE);
}

TEST(random_bytes_give_places_that_are_apart_and_whose_stubs_fit)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) functions = hs_extents_new();
	u8 text[1 << 16], patch[HS_ARCH_MAX_PATCH];
	struct hs_code_segment segment = { .address = START, .size = sizeof(text), .code = text };
	struct hs_binary binary = { .segments = &segment,
				    .segment_count = 1,
				    .functions = functions };
	struct hs_pair samples[sizeof(text) / 64];
	u64 reached = 0;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = g_rand_int(random);
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		struct hs_extent extent = { .start = START + 64 * i, .end = START + 64 * i + 12 };

		samples[i] = (struct hs_pair){ extent.start, 100 };
		g_array_append_val(functions, extent);
	}
	g_autoptr(GArray) places = hs_places_find(&binary, samples, G_N_ELEMENTS(samples));

	assert_true(places->len > 50);
	for (u32 i = 0; i < places->len; i++) {
		const struct hs_place *place = &g_array_index(places, struct hs_place, i);
		struct hs_patch_site site = { &binary, 0, place->address, place->size, i % 1000 };
		struct hs_buffer page = {};

		assert_true(place->address >= reached);
		assert_in_range(place->size, HS_ARCH_JUMP_SIZE, HS_ARCH_MAX_PATCH);
		hs_arch_emit_stub(&page, 0, &site, patch);
		assert_true(page.size <= HS_ARCH_MAX_STUB);
		hs_buffer_release(&page);
		reached = place->address + place->size;
	}
}

TEST(a_jump_from_another_segment_keeps_a_counter_out)
{
	u8 hot[] = ADD ADD RETURN, cold[] = "\xe9\xfe\xef\xff\xff"; /* jmp to the second add */
	struct hs_code_segment segments[] = { { START, 0, sizeof(hot) - 1, hot },
					      { 2 * START, START, sizeof(cold) - 1, cold } };
	g_autoptr(GArray) functions = hs_extents_new();
	struct hs_extent extent = { .start = START, .end = START + sizeof(hot) - 1 };
	struct hs_binary binary = { .segments = segments, .functions = functions };

	g_array_append_val(functions, extent);
	for (binary.segment_count = 1; binary.segment_count <= 2; binary.segment_count++) {
		g_autoptr(GArray) places =
			hs_places_find(&binary, &(struct hs_pair){ START, 10 }, 1);

		assert_int_equal(places->len, binary.segment_count == 1);
	}
}

RUN_TESTS(
	cmocka_unit_test(a_jump_from_another_segment_keeps_a_counter_out),
	cmocka_unit_test(short_instructions_are_replaced_together_only_where_no_table_can_lead),
	cmocka_unit_test(no_counter_goes_where_flags_may_be_read),
	cmocka_unit_test(nothing_can_jump_into_a_place),
	cmocka_unit_test(a_sample_inside_an_instruction_shows_that_a_function_was_misread),
	cmocka_unit_test(wait_loops_are_told_from_loops_that_work),
	cmocka_unit_test(loops_that_end_on_a_floating_point_value_are_told_from_counted_ones),
	cmocka_unit_test(branches_on_the_bits_of_a_pointer_are_told_from_those_on_numbers_and_tags),
	cmocka_unit_test(one_rare_instruction_marks_its_whole_function),
	cmocka_unit_test(code_that_is_sampled_for_asking_about_the_cpu_depends_on_it),
	cmocka_unit_test(random_bytes_give_places_that_are_apart_and_whose_stubs_fit))
