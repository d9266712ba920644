#include "unit.h"

#include "base/file.h"
#include "regions/model/regions_directory.h"
#include "regions/model/regions_json.h"

#define ODD_PATH "/opt/a \"b\",\xff/solver"

static int save(const struct hs_regions *regions, const char *name, struct hs_err *err)
{
	hs_auto(hs_draft) struct hs_draft *draft = NULL;

	return hs_regions_open_draft(scratch_path(name), "", &draft, err)
		       ?: hs_regions_save(regions, draft, err);
}

static struct hs_regions *example(void)
{
	struct hs_regions *regions = hs_regions_new();
	struct hs_region_image image = { ODD_PATH, "libwork.so.1", hs_build_id_from("\x01\xab", 2),
					 0x400000, 0x401020,	   true };
	struct hs_region_metric metric = { "Backend_Bound", 41.5 };
	struct hs_region_interval intervals[] = { { 10, 0, 0 }, { 20, 1, 0.5 }, { 10, 1, 0.25 } };
	struct hs_region list[] = {
		{ .id = 1,
		  .end = { HS_AT_MARKER, 5000000000, .address = 0x401140 },
		  .length = 10,
		  .weight = 0.25,
		  .multiplier = 1 },
		{ .id = 2,
		  .interval = 2,
		  .has_warmup = true,
		  .warmup = { HS_AT_INSTRUCTIONS, .count = 7 },
		  .start = { HS_AT_MARKER, 9, 0, 0x401200, .since_warmup = 4 },
		  .end = { .kind = HS_AT_EXIT },
		  .length = 10,
		  .weight = 0.75,
		  .multiplier = 3,
		  .function = "main",
		  .top_down = g_array_new(FALSE, FALSE, sizeof(metric)) },
	};
	char *environment[] = { "OMP_NUM_THREADS=2", "API_TOKEN=hidden", "BY_WRAPPER=1", NULL };

	assert_int_equal(setenv("API_TOKEN", "hidden", 1), 0);
	g_array_append_val(list[1].top_down, metric);
	g_array_append_val(regions->images, image);
	g_array_append_vals(regions->regions, list, G_N_ELEMENTS(list));
	g_array_append_vals(regions->intervals, intervals, G_N_ELEMENTS(intervals));
	regions->provenance.command = g_strsplit(ODD_PATH "|two\nlines|", "|", 0);
	hs_regions_keep_environment(regions, environment);
	hs_regions_note(regions, "%d samples were lost", 3);
	return regions;
}

TEST(a_result_comes_back_whole)
{
	hs_auto(hs_regions) struct hs_regions *saved = example();
	hs_auto(hs_regions) struct hs_regions *loaded = NULL;
	struct hs_err err;

	assert_ok(save(saved, "whole", &err));
	assert_ok(hs_regions_load(scratch_path("whole"), &loaded, &err));
	json_auto_t *before = hs_regions_to_json(saved), *after = hs_regions_to_json(loaded);

	assert_true(json_equal(before, after));
	assert_string_equal(hs_region_image_at(loaded, 0)->path, ODD_PATH);
	assert_string_equal(loaded->provenance.command[1], "two\nlines");
	assert_string_equal(loaded->provenance.environment[0], "OMP_NUM_THREADS=2");
	assert_string_equal(loaded->provenance.environment[1], "BY_WRAPPER=1");
	assert_null(loaded->provenance.environment[2]);
	assert_int_equal(hs_region_at(loaded, 0)->end.count, 5000000000);
	assert_near(hs_regions_simulated_percent(loaded), 50, 0);
}

TEST(the_csv_is_there_only_for_counted_boundaries)
{
	hs_auto(hs_regions) struct hs_regions *regions = example();
	g_autofree char *csv = NULL;
	struct hs_err err;

	assert_ok(save(regions, "csv", &err));
	assert_ok(hs_file_read(scratch_path("csv/regions.csv"), 4096, &csv, NULL, &err));
	assert_string_equal(strchr(csv, '\n'),
			    "\n,,,\"/opt/a \"\"b\"\",\xff/solver\",0x401140,5000000000,1"
			    "\n\"/opt/a \"\"b\"\",\xff/solver\",0x401200,9,,,,3\n");
	hs_region_at(regions, 0)->end = (struct hs_boundary){ .kind = HS_AT_ESTIMATE, .count = 10 };
	assert_ok(save(regions, "csv", &err));
	assert_false(g_file_test(scratch_path("csv/regions.csv"), G_FILE_TEST_EXISTS));
}

TEST(faults_are_named)
{
	static const char *const cases[][3] = {
		{ "\"version\": 1", "\"version\": 2", "format version 2" },
		{ "\"weight\": 0.75", "\"weight\": 7", "entry 2 of \"regions\": \"weight\"" },
		{ "\"image\": 0", "\"image\": 1", "an index into" },
		{ "\"count\": 9", "\"count\": -9", "\"count\" must be" },
		{ "\"id\": 2", "\"id\": 1", "\"id\" must be" },
		{ "\"0x401140\"", "\"401140\"", "an address" },
		{ "\"exit\"", "\"start\"", "after \"start\"" },
		{ "{", "[", "line 1" },
	};
	hs_auto(hs_regions) struct hs_regions *regions = example();
	json_auto_t *json = hs_regions_to_json(regions);
	g_autofree char *good = json_dumps(json, 0);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) text = g_string_new(good);
		struct hs_regions *parsed = NULL;
		struct hs_err err;

		assert_int_equal(g_string_replace(text, cases[i][0], cases[i][1], 1), 1);
		assert_int_equal(hs_regions_parse(text->str, text->len, "x", &parsed, &err),
				 -EINVAL);
		assert_contains(err.cause, cases[i][2]);
	}
}

RUN_TESTS(cmocka_unit_test(a_result_comes_back_whole),
	  cmocka_unit_test(the_csv_is_there_only_for_counted_boundaries),
	  cmocka_unit_test(faults_are_named))
