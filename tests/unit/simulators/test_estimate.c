#include "unit.h"

#include <math.h>

#include "simulators/estimate/cell.h"
#include "simulators/estimate/results.h"

#define auto_estimate __attribute__((cleanup(hs_estimate_release)))

/* Region 1 stands for a quarter of the run, and region 2 for the rest. */
static struct hs_regions *two_regions(void)
{
	struct hs_region list[] = { { .id = 1, .weight = 0.25, .multiplier = 10 },
				    { .id = 2, .weight = 0.75, .multiplier = 30 } };
	struct hs_regions *regions = hs_regions_new();

	g_array_append_vals(regions->regions, list, G_N_ELEMENTS(list));
	return regions;
}

/* "NAME=VALUE ... cpi=VALUE", or the error. */
static char *estimate_of(const char *text)
{
	hs_auto(hs_regions) struct hs_regions *regions = two_regions();
	hs_auto(hs_results) struct hs_results *results = hs_results_new(regions);
	auto_estimate struct hs_estimate estimate = {};
	struct hs_err err;
	int ret = hs_simulator_of(text)
			  ? hs_results_add_output(results, "x", text, 1, NULL, &err)
			  : hs_results_add_sheet(results, "x", text, strlen(text), &err);

	if (ret || hs_estimate(results, &estimate, &err))
		return g_strdup(err.cause);
	GString *out = g_string_new("");

	for (size_t i = 0; i < estimate.figures->len; i++) {
		const struct hs_figure *figure =
			&g_array_index(estimate.figures, struct hs_figure, i);

		g_string_append_printf(out, "%s=%.10g ", figure->name, figure->value);
	}
	g_string_append_printf(out, "cpi=%g", estimate.cpi);
	return g_string_free(out, FALSE);
}

static void expect(const char *text, const char *part)
{
	g_autofree char *outcome = estimate_of(text);

	assert_contains(outcome, part);
}

TEST(tables_as_spreadsheets_save_them_read_alike)
{
	static const char *const forms[] = {
		"region,instructions,cycles\n1,1000000,4000\n2,1000000,2000\n",
		"\xef\xbb\xbf\"Region\",\"INSTRUCTIONS\",\"Cycles\"\r\n2,1E+06,2000\r\n1,1e6,4000",
		"sep=;\nRegion;Instructions;Cycles\r1;1.000.000;4.000\r;;\r2;1.000.000;2.000\r",
		"Region, results\n\n,region id,insts,cycles,\n,1,\"1,000,000\",\"4,000\",\n"
		",2,\"10,00,000\",\"2,000\",\n,Total,2000000,6000,\n# a note\nSource: simulator\n",
		"name\tregion\tinstructions\tcycles\nfirst\t region-1 \t1 000 000\t4'000\n"
		"name\tregion\tinstructions\tcycles\nsecond\t2.0\t1\u202f000\u202f000\t2000,0\n",
		"region|weight|instructions|cycles\n(id)|share|count|count\n1|0.25|1000000|4000\n2|0.75|1000000|2000\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autofree char *outcome = estimate_of(forms[i]);

		assert_string_equal(outcome, "instructions=40000000 cycles=100000 cpi=0.0025");
	}
}

TEST(doubt_and_damage_name_the_cell)
{
	expect("region;cycles\n1;1,234\n", "row 2: '1,234' under 'cycles' could be 1.234 or 1234");
	expect("region,cycles\n\r\n1,12x\n", "row 3: '12x' under 'cycles' is not a count");
	expect("region,cycles\n1,-5\n", "is not a count");
	expect("region,misses\n1,5\n2,#DIV/0!\n",
	       "row 3: '#DIV/0!' under 'misses' is not a number");
	expect("region,cycles\n1,1,234,567\n", "'234' is in a column with no name");
	expect("region,cycles\n1,5\n1,6\n", "row 3: region 1 already has a result, from x, row 2");
	expect("region,cycles\n0,5\n", "there is no region 0");
	expect("region,cycles\n1.5,5\n", "'1.5' is not a region id");
	expect("region,cycles,Cycles\n1,5,6\n", "two columns");
	expect("region,cycles\n1,\"5\n2,6\n", "row 2: a quote is never closed");
	expect("1,1000,2000\n", "no header");
}

TEST(ratios_are_averaged_over_instructions)
{
	expect("region,IPC,L2 missRate,generated\n1,0.5,0.4,1\n2,2,0,1\n",
	       "IPC=1.142857143 L2 missRate=0.1 generated=40 ");
	expect("region,instructions,mpki\n1,300,4\n2,100,2\n", "mpki=3 ");
}

TEST(missing_regions_are_taken_to_be_average)
{
	expect("region,instructions,cycles\n1,100,300\n2,n/a,\n",
	       "instructions=4000 cycles=12000 cpi=3");
}

TEST(statistics_of_several_cores_and_of_older_versions)
{
#define DUMP(lines) "-- Begin Simulation Statistics --\n" lines "-- End Simulation Statistics --\n"
	expect(DUMP("simInsts 999\nb.c0.numCycles 100\nb.c0.commitStats0.numInsts 30 # x\n"
		    "b.c1.numCycles 100\r\nb.c1.commitStats0.numInsts 20\n"),
	       "cpi=4");
	expect(DUMP("sim_insts 999\nsystem.cpu.numCycles 100\nsystem.cpu.committedInsts 50\n"
		    "system.cpu.commit.committedInsts 51\n"),
	       "cpi=2");
	expect(DUMP("simInsts 200\nsystem.cpu.numCycles 100\nbad\xf0 1\n"), "cpi=0.5");
	expect(DUMP("simInsts 200\nsystem.cpu.numCycles 0\n"), "shows no cycles");
}

static char *grouped(u64 number, const char *mark)
{
	GString *text = g_string_new("");

	g_string_printf(text, "%" PRIu64, number);
	for (ssize_t at = (ssize_t)text->len - 3; at > 0; at -= 3)
		g_string_insert(text, at, mark);
	return g_string_free(text, FALSE);
}

TEST(random_numbers_read_back_in_every_style)
{
	static const char *const styles[][2] = {
		{ "", "." },  { ",", "." }, { ".", "," },
		{ " ", "," }, { "'", "." }, { "\u00a0", "," },
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 3000; i++) {
		const char *const *style = styles[i % G_N_ELEMENTS(styles)];
		u64 whole = pow(10, g_rand_double_range(random, -1, 12));
		int hundredths = g_rand_int_range(random, 0, 100);
		g_autofree char *digits = grouped(whole, style[0]);
		g_autofree char *text = g_strdup_printf("%s%s%02d", digits, style[1], hundredths);
		struct hs_cell cell = hs_cell_parse(text);

		assert_int_equal(cell.kind, HS_CELL_NUMBER);
		assert_int_equal(cell.mark, *style[1]);
		assert_int_equal(llround(100 * cell.value), 100 * whole + hundredths);
	}
	assert_int_equal(hs_cell_parse("0,125").kind, HS_CELL_NUMBER);
	assert_int_equal(hs_cell_parse("12,34,5").kind, HS_CELL_TEXT);
	assert_int_equal(hs_cell_parse("inf").kind, HS_CELL_TEXT);
}

RUN_TESTS(cmocka_unit_test(tables_as_spreadsheets_save_them_read_alike),
	  cmocka_unit_test(doubt_and_damage_name_the_cell),
	  cmocka_unit_test(ratios_are_averaged_over_instructions),
	  cmocka_unit_test(missing_regions_are_taken_to_be_average),
	  cmocka_unit_test(statistics_of_several_cores_and_of_older_versions),
	  cmocka_unit_test(random_numbers_read_back_in_every_style))
