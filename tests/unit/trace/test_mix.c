/* Which files a mix takes for parts of one recording. */
#include "synthetic.h"
#include "trace/mix.h"
#include "unit.h"

#define BOOT_NS (UINT64_C(1700000000) * HS_NS_PER_S)

/* A file with one workload. */
struct file {
	u32 second, workload;
	u64 run_id, clock_offset_ns;
};

static int add_file(struct hs_mix *mix, struct file file)
{
	struct synthetic recording = synthetic_begin();
	hs_auto(hs_input) struct hs_input *input = NULL;
	struct hs_event event = EVENT(SESSION, 0, .workload = file.workload);
	struct hs_err err;

	event.time_ns = file.second * HS_NS_PER_S;
	event.session.run_id = file.run_id;
	if (file.clock_offset_ns)
		event.session.unix_time_ns = event.time_ns + file.clock_offset_ns;
	hs_writer_add(recording.writer, &event);
	g_autoptr(GBytes) contents = synthetic_finish(&recording);

	assert_ok(hs_input_open_bytes("file", contents, &input, &err));
	return hs_mix_add(mix, input, NULL, &err);
}

static void check_pair(struct file first, struct file second, bool can_be_joined, bool is_one_run)
{
	hs_auto(hs_mix) struct hs_mix *joined = hs_mix_new(HS_ALIGN_PARTS);
	hs_auto(hs_mix) struct hs_mix *apart = hs_mix_new(HS_ALIGN_START);

	assert_int_equal(add_file(joined, first), 1);
	assert_int_equal(add_file(joined, second), can_be_joined ? 1 : -EINVAL);
	assert_int_equal(add_file(apart, first), 1);
	assert_int_equal(add_file(apart, second), 1);
	assert_int_equal(hs_mix_splits_a_run(apart), is_one_run);
}

static const struct file beginning = { 1, 0, 7, BOOT_NS };

TEST(parts_of_one_run_are_known_as_such)
{
	check_pair(beginning, (struct file){ 2, 0, 7, BOOT_NS }, true, true);
}

TEST(two_runs_with_the_same_clock_offset_are_not_parts)
{
	check_pair(beginning, (struct file){ 2, 0, 8, BOOT_NS }, false, false);
}

TEST(a_copy_is_no_part_even_if_it_was_moved_in_time)
{
	check_pair(beginning, beginning, false, false);
	check_pair(beginning, (struct file){ 2, 0, 7, BOOT_NS - HS_NS_PER_S }, false, false);
}

TEST(files_of_a_mix_may_hold_different_workloads)
{
	check_pair(beginning, (struct file){ 2, 1, 8, BOOT_NS + 5 }, true, false);
}

TEST(without_an_id_the_clock_offset_decides)
{
	struct file first = { 1, 0, 0, BOOT_NS };

	check_pair(first, (struct file){ 2, 0, 0, BOOT_NS }, true, true);
	check_pair(first, (struct file){ 2, 0, 0, BOOT_NS + 5 }, false, false);
	check_pair((struct file){ .second = 1 }, (struct file){ .second = 2 }, true, false);
}

RUN_TESTS(cmocka_unit_test(parts_of_one_run_are_known_as_such),
	  cmocka_unit_test(two_runs_with_the_same_clock_offset_are_not_parts),
	  cmocka_unit_test(a_copy_is_no_part_even_if_it_was_moved_in_time),
	  cmocka_unit_test(files_of_a_mix_may_hold_different_workloads),
	  cmocka_unit_test(without_an_id_the_clock_offset_decides))
