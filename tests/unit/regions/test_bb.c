#include "unit.h"

#include <math.h>
#include <zlib.h>

#include "cluster/vector_math.h"
#include "regions/model/bb.h"
#include "regions/sampled/bb_regions.h"

static void rewrite_row(const struct hs_bb_row *row, G_GNUC_UNUSED void *item, void *context)
{
	g_string_append_c(context, 'T');
	for (size_t i = 0; i < row->count; i++)
		hs_bb_append_block(context, row->blocks[i], row->values[i]);
	g_string_append_c(context, '\n');
}

/* What the reader makes of @text, written back in the usual form; or its error. */
static char *reread(const void *text, size_t size)
{
	g_autoptr(GBytes) contents = g_bytes_new(text, size);
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GArray) items = NULL;
	struct hs_bb_reading reading = { "x.bb", 1, rewrite_row, out, .threads = 1 };
	struct hs_err err;

	return g_strdup(hs_bb_read(contents, &reading, &items, &err) ? err.cause : out->str);
}

TEST(files_as_tools_and_editors_leave_them_read_alike)
{
	static const char *const forms[] = {
		"T:1:900   :2:100   \nT:3:2.5   \n\n# Thread 1\n#   Total intervals: 2\n",
		"T:1:900 :2:100\r\nT:3:2.5\r\n",
		"T:1:900 :2:100\rT:3:2.5",
		"\xef\xbb\xbfT:1:900\t:2:100\n  t : 3 : 25e-1 # the last\n",
		"Title\nS: 0x1140 101 demo\nT:1:900:2:0100\nS: 0x1140 102\nT:3:2.50\nBlock id: 1\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autofree char *read = reread(forms[i], strlen(forms[i]));

		assert_string_equal(read, "T:1:900 :2:100 \nT:3:2.5 \n");
	}
}

TEST(damage_is_an_error_with_its_line)
{
	static const char *const cases[][2] = {
		{ "T:1:9\r\nT:1:9 :2\r\n", "line 2, at ':2'" },
		{ "T:1:-9\n", "line 1, at ':1:-9'" },
		{ "T:1:nan\n", "line 1" },
		{ "T:1:1,000 :2:3 :3:4 :5:6 :7:8 :9:10\n", "at ':1:1,000" },
		{ "\n\nT:1:9\n:2:4\n", "line 4, at ':2:4': an interval must be on one line" },
		{ "T1:9\n", "line 1" },
		{ "T:18446744073709551616:1\n", "line 1" },
		{ "# nothing\n", "holds no intervals" },
		{ "", "holds no intervals" },
	};
	g_autofree char *wide = reread("\xff\xfeT\0:\0", 6);
	g_autofree char *endless = g_strnfill(HS_BB_LONGEST_LINE + 1, 'x');
	g_autofree char *refusal = reread(endless, HS_BB_LONGEST_LINE + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *read = reread(cases[i][0], strlen(cases[i][0]));

		assert_contains(read, cases[i][1]);
	}
	assert_contains(wide, "not ASCII or UTF-8");
	assert_contains(refusal, "longer than the limit");
}

static GBytes *gzipped_twice(const GString *text)
{
	const char *path = scratch_path("twice.gz");
	size_t half = text->len / 2, size;
	char *data;

	for (size_t part = 0; part < 2; part++) {
		gzFile file = gzopen(path, part ? "a0" : "w0");

		gzwrite(file, text->str + part * half, part ? text->len - half : half);
		gzclose(file);
	}
	assert_true(g_file_get_contents(path, &data, &size, NULL));
	return g_bytes_new_take(data, size);
}

TEST(numbers_of_every_width_survive_batches_and_gzip)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GString) text = g_string_new("");

	while (text->len < HS_BB_LONGEST_LINE + 100000) {
		struct hs_pair pairs[300];
		size_t count = g_rand_int_range(random, 0, 300);

		for (size_t i = 0; i < count; i++)
			pairs[i] = (struct hs_pair){ pow(10, g_rand_double_range(random, -1, 19)),
						     pow(10, g_rand_double_range(random, -1, 15)) };
		hs_bb_append(text, pairs, count);
	}
	g_autoptr(GBytes) packed = gzipped_twice(text);
	const void *data = g_bytes_get_data(packed, NULL);
	g_autofree char *plain = reread(text->str, text->len);
	g_autofree char *unpacked = reread(data, g_bytes_get_size(packed));
	g_autofree char *cut = reread(data, 5000);

	assert_true(!strcmp(plain, text->str));
	assert_true(!strcmp(unpacked, text->str));
	assert_contains(cut, "its end is missing");
}

TEST(projection_is_the_same_on_every_vector_unit_and_keeps_distances)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	const double byte_variance = 256.0 * 256 / 12;
	double stretch = 0;

	for (u64 seed = 0; seed < 500; seed++) {
		float plain[HS_PROJECTED], fast[HS_PROJECTED];
		double values[40], before = 0, after = 0;
		u64 keys[G_N_ELEMENTS(values)];

		for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
			keys[i] = i + 1;
			values[i] = g_rand_double(random);
			before += values[i] * values[i];
		}
		hs_scalar_math.project(keys, values, G_N_ELEMENTS(keys), hs_mix64(seed), plain);
		hs_vector_math_best()->project(keys, values, G_N_ELEMENTS(keys), hs_mix64(seed),
					       fast);
		assert_memory_equal(plain, fast, sizeof(plain));
		for (size_t d = 0; d < HS_PROJECTED; d++)
			after += plain[d] * plain[d];
		stretch += after / before / byte_variance / HS_PROJECTED / 500;
	}
	assert_near(stretch, 1, 0.1);
}

static struct hs_regions *choose(const char *text, struct hs_selection selection)
{
	g_autoptr(GBytes) contents = g_bytes_new(text, strlen(text));
	struct hs_regions *regions = NULL;
	struct hs_err err;

	selection.most_regions = 80;
	assert_ok(hs_regions_from_bb(contents, "x.bb", &selection, &regions, &err));
	return regions;
}

/* 200 intervals of a million instructions, give or take a block: 100 of A, 60 of B, 40 of C. */
static char *three_phases(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	GString *text = g_string_new("");

	for (int i = 0; i < 200; i++) {
		int first = i < 50 || i >= 150 ? 1 : i < 110 ? 11 : 21, left = 1000000;

		g_string_append_c(text, 'T');
		for (int block = 0; block < 9; block++) {
			int work = g_rand_int_range(random, 99000, 101000);

			hs_bb_append_block(text, first + block, work);
			left -= work;
		}
		g_string_append_printf(text, ":%d:%d\n", first + 9, left + i % 7);
	}
	return g_string_free(text, FALSE);
}

TEST(the_score_finds_the_number_of_phases)
{
	g_autofree char *text = three_phases();
	hs_auto(hs_regions) struct hs_regions *regions =
		choose(text, (struct hs_selection){ .max_k = 20 });
	double weights[3] = {};

	assert_int_equal(regions->regions->len, 3);
	assert_int_equal(regions->interval_length, 1000000);
	for (size_t i = 0; i < 3; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		u64 at = region->interval;

		weights[at < 50 || at >= 150 ? 0 : at < 110 ? 1 : 2] = region->weight;
		assert_int_equal(region->start.count, at * 1000000);
		assert_int_equal(region->end.count, (at + 1) * 1000000);
		assert_near(region->multiplier, 200 * region->weight, 1e-6);
	}
	assert_near(weights[0], 0.5, 1e-6);
	assert_near(weights[1], 0.3, 1e-6);
	assert_near(weights[2], 0.2, 1e-6);
}

TEST(the_budget_is_used_and_kept)
{
	g_autofree char *text = three_phases();
	hs_auto(hs_regions) struct hs_regions *even =
		choose(text, (struct hs_selection){ .budget_percent = 5 });
	hs_auto(hs_regions) struct hs_regions *uneven =
		choose("T:1:400\nT:2:390\nT:1:100\nT:3:10\nT:4:50\nT:5:50\n",
		       (struct hs_selection){ .budget_percent = 70 });

	assert_int_equal(even->regions->len, 10);
	assert_int_equal(uneven->interval_length, 0);
	assert_true(hs_regions_simulated_percent(uneven) <= 70);
}

TEST(lengths_follow_the_file)
{
	static const struct {
		const char *text;
		u64 stated, interval, run;
	} cases[] = {
		{ "T:1:1048577\nT:1:1048576\nT:2:1048576\nT:2:500\n", 0, 1048576,
		  3 * 1048576 + 500 },
		{ "T:1:1000\nT\nT:1:0\nT:2:1000\n", 0, 1000, 4000 },
		{ "T:1:0.25 :2:0.75\nT:2:1\n", 5000, 5000, 10000 },
		{ "T:1:100\nT:2:300\nT:1:50\n", 0, 0, 450 },
		{ "T:0:7", 0, 7, 7 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		hs_auto(hs_regions) struct hs_regions *regions =
			choose(cases[i].text,
			       (struct hs_selection){ .max_k = 5, .interval = cases[i].stated });
		double covered = 0;

		assert_int_equal(regions->interval_length, cases[i].interval);
		assert_int_equal(hs_regions_run_length(regions), cases[i].run);
		for (size_t r = 0; r < regions->regions->len; r++)
			covered += hs_region_at(regions, r)->multiplier *
				   hs_region_at(regions, r)->length;
		assert_near(covered / cases[i].run, 1, 1e-6);
	}
}

RUN_TESTS(cmocka_unit_test(files_as_tools_and_editors_leave_them_read_alike),
	  cmocka_unit_test(damage_is_an_error_with_its_line),
	  cmocka_unit_test(numbers_of_every_width_survive_batches_and_gzip),
	  cmocka_unit_test(projection_is_the_same_on_every_vector_unit_and_keeps_distances),
	  cmocka_unit_test(the_score_finds_the_number_of_phases),
	  cmocka_unit_test(the_budget_is_used_and_kept), cmocka_unit_test(lengths_follow_the_file))
