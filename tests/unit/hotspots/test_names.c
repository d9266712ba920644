/* Long names made short, and found again from what a user types. */
#include "hotspots/names.h"
#include "unit.h"

#define MAP "std::map<std::basic_string<char, traits<char> >, std::vector<int, alloc<int> > >::find"

static void assert_short(const char *name, size_t columns, const char *expected)
{
	g_autofree char *text = hs_short_name(name, columns);

	assert_string_equal(text, expected);
}

TEST(arguments_go_from_the_inside_out_and_then_scopes)
{
	assert_short(MAP, 200, MAP);
	assert_short(MAP, 70, "std::map<std::basic_string<...>, std::vector<...> >::find");
	assert_short(MAP, 20, "std::map<...>::find");
	assert_short(MAP, 17, "...map<...>::find");
	assert_short(MAP "+0x4a  (app)", 0, "...find+0x4a  (app)");
	assert_short("a_plain_name_with_nothing_to_leave_out", 5,
		     "a_plain_name_with_nothing_to_leave_out");
}

TEST(operators_and_other_signs_are_no_brackets)
{
	assert_short("ns::T<long, long>::operator<", 24, "ns::T<...>::operator<");
	assert_short("ns::operator<< <long, long>", 24, "ns::operator<< <...>");
	assert_short("ns::T<long, long>::operator->", 24, "ns::T<...>::operator->");
	assert_short("f(long, long)::{lambda(long, long)#1}::operator()", 40,
		     "f(...)::{lambda(...)#1}::operator()");
	assert_short("(anonymous namespace)::T<long, long>::f", 35,
		     "(anonymous namespace)::T<...>::f");
	assert_short("<vec::Vec<long, long> as ops::Drop>::drop", 38,
		     "<vec::Vec<...> as ops::Drop>::drop");
	assert_short("main.(*Tree).Insert", 10, "main.(*Tree).Insert");
	assert_short("never<closed, and_long", 5, "never<closed, and_long");
}

TEST(a_whole_name_fits_best)
{
	assert_int_equal(hs_name_fit("find", "find"), HS_FITS_WHOLE);
	assert_int_equal(hs_name_fit(MAP, "find"), HS_FITS_UNQUALIFIED);
	assert_int_equal(hs_name_fit("std::sort<int*>", "std::sort"), HS_FITS_UNQUALIFIED);
	assert_int_equal(hs_name_fit("finder", "find"), HS_FITS_PART);
	assert_int_equal(hs_name_fit(MAP, "find...map"), HS_FITS_NOT);
}

TEST(any_name_shrinks_and_is_found_by_its_short_form)
{
	static const char *const pieces[] = { "<",	  ">",	  "(", ")",  "::",
					      "operator", "name", " ", "->", "é" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) name = g_string_new(NULL);

		for (int i = g_rand_int_range(random, 1, 40); i; i--)
			g_string_append(name,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		g_autofree char *text = hs_short_name(name->str, g_rand_int_range(random, 0, 60));

		assert_true(strlen(text) <= name->len && g_utf8_validate(text, -1, NULL));
		if (hs_name_fit(name->str, text) == HS_FITS_NOT)
			fail_msg("'%s' does not find '%s'", text, name->str);
	}
}

RUN_TESTS(cmocka_unit_test(arguments_go_from_the_inside_out_and_then_scopes),
	  cmocka_unit_test(operators_and_other_signs_are_no_brackets),
	  cmocka_unit_test(a_whole_name_fits_best),
	  cmocka_unit_test(any_name_shrinks_and_is_found_by_its_short_form))
