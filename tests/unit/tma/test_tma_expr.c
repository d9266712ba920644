#include "tma/cpuid.h"
#include "tma_support.h"

static double two_or_unknown(const struct hs_expr *leaf, void *asked)
{
	if (asked)
		g_string_append_printf(asked, "[%s]", leaf->text);
	return !strcmp(leaf->text, "unknown") ? NAN : 2;
}

static double value_of(const char *text, GString *asked)
{
	hs_auto(hs_expr) struct hs_expr *expr = NULL;
	struct hs_err err;

	assert_ok(hs_expr_parse(text, &expr, &err));
	return hs_expr_evaluate(expr, two_or_unknown, asked);
}

TEST(operators_bind_as_in_perf)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "1 + 2 * 3 - 4 / 2", 5 },
		{ "8 - 3 - 2", 3 },
		{ "-2 * -3", 6 },
		{ "7.9 % 4", 3 },
		{ "1 | 1 ^ 1", 1 },
		{ "1 ^ 1 & 0", 1 },
		{ "2 & 4", 1 },
		{ "3 > 1 + 1 & 1 < 2", 1 },
		{ "1 if 0 else 2 if 0 else 3", 3 },
		{ "1 + 1 if 0 | 1 else 5", 2 },
		{ "100e3 / 1e9 + .5", 0.5001 },
		{ "d_ratio(3, 0)", 0 },
		{ "min(x, 1) + max(x, 5)", 6 },
		{ "unknown > 0 | unknown < 0", 0 },
		{ "iffy + 4k + minimum", 6 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_near(value_of(cases[i].text, NULL), cases[i].value, 1e-12);
}

TEST(no_value_is_never_turned_into_one)
{
	static const char *const cases[] = {
		"1 / 0",	 "5 % 0",	"max(unknown, 0)",
		"min(1, 0 / 0)", "0 * unknown", "d_ratio(1, unknown)"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_true(isnan(value_of(cases[i], NULL)));
}

TEST(names_lose_their_escapes_and_only_taken_branches_are_read)
{
	g_autoptr(GString) asked = g_string_new(NULL);

	value_of(
		"topdown\\-fe\\-bound-cpu@X.1\\,cmask\\=1@k * msr@tsc\\,cpu=cpu_core@ if Y:R else Z",
		asked);
	assert_string_equal(asked->str,
			    "[Y:R][topdown-fe-bound][cpu/X.1,cmask=1/k][msr/tsc,cpu=cpu_core/]");
}

TEST(malformed_and_oversized_formulas_are_refused)
{
	g_autofree char *deep = g_strnfill(5000, '('),
			*huge = g_strnfill(HS_EXPR_MAX_LENGTH + 1, '1');
	g_autoptr(GString) chain = g_string_new("1");

	while (chain->len < 5000)
		g_string_append(chain, "+1");
	const char *cases[] = { "",	 "1 +", "(1",	 "1 2", "a if b", "min(1)",
				"cpu@x", "#",	"1 $ 2", deep,	huge,	  chain->str };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct hs_expr *expr;
		struct hs_err err;

		assert_true(hs_expr_parse(cases[i], &expr, &err) < 0);
	}
}

TEST(cpu_ids_match_as_in_a_mapfile)
{
	assert_true(hs_cpuid_matches("GenuineIntel-6-9E-A", "GenuineIntel-6-(4E|9E)"));
	assert_false(hs_cpuid_matches("GenuineIntel-6-9E-A", "GenuineIntel-6-9"));
	assert_true(hs_cpuid_matches("GenuineIntel-6-55-7", "GenuineIntel-6-55-[56789ABCDEF]"));
	assert_false(hs_cpuid_matches("GenuineIntel-6-55-4", "GenuineIntel-6-55-[56789ABCDEF]"));
	assert_true(
		hs_cpuid_matches("AuthenticAMD-23-1-2", "AuthenticAMD-23-([12][0-9A-F]|[0-9A-F])"));
	assert_true(hs_cpuid_matches("AuthenticAMD-26-44-0", "AuthenticAMD-26-[[:xdigit:]]+"));
	assert_true(hs_cpuid_matches("0x00000000411fd490", "0x410fd493"));
	assert_false(hs_cpuid_matches("0x00000000410fd492", "0x410fd493"));
	assert_false(hs_cpuid_matches("0x00000000410fd4f3", "0x410fd490"));
}

TEST(cpu_ids_are_taken_as_typed_and_named_as_sold)
{
	const char *cpuid;
	struct hs_err err;

	assert_ok(hs_cpuid_parse("genuineintel-06-09e-0a", &cpuid, &err));
	assert_string_equal(cpuid, "GenuineIntel-6-9E-A");
	assert_string_equal(hs_cpuid_name(cpuid), "Coffee Lake");
	assert_string_equal(hs_cpuid_name("GenuineIntel-6-9E-9"), "Kaby Lake");
	assert_ok(hs_cpuid_parse("0X410FD4F1", &cpuid, &err));
	assert_string_equal(hs_cpuid_name(cpuid), "Neoverse V2");
	assert_true(hs_cpuid_parse("GenuineIntel-6-158-10", &cpuid, &err) < 0);
}

RUN_TESTS(cmocka_unit_test(operators_bind_as_in_perf),
	  cmocka_unit_test(no_value_is_never_turned_into_one),
	  cmocka_unit_test(names_lose_their_escapes_and_only_taken_branches_are_read),
	  cmocka_unit_test(malformed_and_oversized_formulas_are_refused),
	  cmocka_unit_test(cpu_ids_match_as_in_a_mapfile),
	  cmocka_unit_test(cpu_ids_are_taken_as_typed_and_named_as_sold))
