/* The loops, the bisection and the readers that every folder shares. */
#include "unit.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/remove_tree.h"

HS_DEFINE_ORDER(falling, int, HS_COMPARE(*b, *a))

TEST(a_loop_can_skip_stop_and_see_what_is_appended)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int));
	int sum = 0;

	g_array_append_vals(numbers, &(int){ 1 }, 1);
	hs_for_each(int, item, numbers) {
		int number = *item;

		g_array_append_vals(numbers, &(int){ number + 1 }, 1);
		if (number % 2)
			continue;
		if (number == 100)
			break;
		sum += number;
	}
	assert_int_equal(sum, 2450);
	g_array_sort(numbers, falling);
	assert_int_equal(g_array_index(numbers, int, 0), 101);
}

TEST(a_loop_over_a_list_can_skip_and_stop)
{
	int numbers[] = { 1, 2, 4, 8, 16 }, sum = 0;
	g_autoptr(GList) list = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		list = g_list_append(list, &numbers[i]);
	hs_for_each_linked(int, number, list) {
		if (*number == 2)
			continue;
		if (*number == 8)
			break;
		sum += *number;
	}
	assert_int_equal(sum, 5);
}

TEST(bisection_finds_the_first_in_every_range)
{
	for (size_t end = 0; end < 10; end++)
		for (size_t first = 0; first <= end; first++)
			for (size_t turn = 0; turn < 12; turn++)
				assert_int_equal(hs_bisect(i, first, end, i >= turn),
						 CLAMP(turn, first, end));
}

TEST(a_field_of_proc_is_the_last_number_on_its_line)
{
	const char *status = "Name:\ta\nNSpid:\t4242\t7\nSigCgt:\t00000000000000a0";

	assert_int_equal(hs_proc_field(status, "\nNSpid:", 10), 7);
	assert_int_equal(hs_proc_field(status, "\nSigCgt:", 16), 0xa0);
	assert_int_equal(hs_proc_field(status, "\nTgid:", 10), 0);
	assert_int_equal(hs_proc_status(getpid(), "\nPPid:", 10), getppid());
	assert_int_equal(hs_proc_state(getpid()), 'R');
	assert_int_equal(hs_proc_state(-1), 'X');
}

TEST(a_tree_goes_whatever_its_modes_and_what_it_links_to_stays)
{
	g_autofree char *tree = g_dir_make_tmp(NULL, NULL), *other = g_dir_make_tmp(NULL, NULL);
	g_autofree char *inner = g_build_filename(tree, "inner", NULL);
	g_autofree char *link = g_build_filename(inner, "link", NULL);
	g_autofree char *kept = g_build_filename(other, "kept", NULL);
	struct hs_err err;

	assert_int_equal(hs_file_write(inner, "file", "x", 1, &err), 0);
	assert_int_equal(hs_file_write(other, "kept", "x", 1, &err), 0);
	assert_int_equal(symlink(other, link), 0);
	assert_int_equal(chmod(inner, 0), 0);
	hs_remove_tree(tree);
	assert_int_equal(access(tree, F_OK), -1);
	assert_int_equal(access(kept, F_OK), 0);
	hs_remove_tree(other);
}

RUN_TESTS(cmocka_unit_test(a_loop_can_skip_stop_and_see_what_is_appended),
	  cmocka_unit_test(a_loop_over_a_list_can_skip_and_stop),
	  cmocka_unit_test(bisection_finds_the_first_in_every_range),
	  cmocka_unit_test(a_field_of_proc_is_the_last_number_on_its_line),
	  cmocka_unit_test(a_tree_goes_whatever_its_modes_and_what_it_links_to_stays))
