/* Online phases, from samples drawn at random out of known stretches of code. */
#include "unit.h"

#include "phases/timeline.h"

enum {
	INTERVAL_SAMPLES = 64
};

/* Each letter names the code at (letter << @shift); a sample falls evenly on @places of it. */
struct program {
	const char *letters;
	u32 samples_each, places, shift;
	double common; /* the share of samples in code that all letters call */
};

/* The letters of the spans: as they stand just before the task ends, or else afterwards. */
static char *phases_of(struct program program, u32 seed, bool online)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	hs_auto(hs_timeline) struct hs_timeline *timeline = hs_timeline_new();
	u64 total = strlen(program.letters) * program.samples_each, placed = 0;
	GString *labels = g_string_new(NULL);
	struct hs_interval interval = {};
	struct hs_images images;
	struct hs_sites sites;

	hs_images_init(&images, HS_CODE_RECORDED, NULL);
	hs_sites_init(&sites);
	struct hs_image *image =
		hs_images_get(&images, &(struct hs_image_key){ .name = "program" });

	for (u64 i = 0; i < total; i++) {
		bool is_common = program.common && g_rand_double(random) < program.common;
		u64 letter = is_common ? 0 : program.letters[i / program.samples_each];
		u64 offset =
			(letter << program.shift) + 4 * g_rand_int_range(random, 0, program.places);

		interval.start_ns = interval.samples++ ? interval.start_ns : i;
		interval.end_ns = i;
		hs_interval_tally(&interval, HS_TALLY_VECTOR,
				  hs_sites_get(&sites, image, offset)->id, 1000);
		hs_interval_tally(&interval, HS_TALLY_COUNTS, 0, 1);
		if (interval.samples == INTERVAL_SAMPLES) {
			hs_timeline_add(timeline, &interval, &sites);
			hs_interval_clear(&interval);
		}
	}
	if (!online)
		hs_timeline_finish(timeline, &interval, &sites);
	for (u32 i = 0; i < timeline->spans->len; i++) {
		const struct hs_span *span = &g_array_index(timeline->spans, struct hs_span, i);

		assert_int_equal(span->start_ns, placed);
		placed += span->samples;
		g_string_append_c(labels, span->phase->label);
	}
	if (!online) {
		assert_int_equal(placed, total);
		hs_interval_clear(&interval);
		hs_task_sum(&(struct hs_task){ .timeline = timeline }, &interval);
		assert_int_equal(interval.samples, total);
		assert_int_equal(hs_u64map_get(&interval.tallies[HS_TALLY_COUNTS], 0), total);
	}
	hs_interval_release(&interval);
	hs_sites_release(&sites);
	hs_images_release(&images);
	return g_string_free(labels, FALSE);
}

static void assert_phases(struct program program, const char *expected)
{
	for (u32 seed = 1; seed <= 20; seed++) {
		struct program varied = program;

		varied.samples_each += 7 * seed; /* moves the transitions through the interval */
		g_autofree char *labels = phases_of(varied, seed, false);
		g_autofree char *online = phases_of(varied, seed, true);

		assert_string_equal(labels, expected);
		assert_string_equal(online, expected);
	}
}

TEST(tight_loops_are_told_apart_and_recognised)
{
	assert_phases((struct program){ "xyxz", 250, 3, 12, 0 }, "ABAC");
}

TEST(so_are_loops_of_one_function)
{
	assert_phases((struct program){ "abac", 300, 4, 4, 0 }, "ABAC");
}

TEST(so_are_flat_profiles_in_different_code)
{
	assert_phases((struct program){ "xyxz", 400, 16000, 20, 0 }, "ABAC");
}

TEST(noise_makes_no_phase)
{
	for (u32 places = 1; places < 100000; places *= 3)
		assert_phases((struct program){ "x", 3000, places, 24, 0 }, "A");
}

TEST(a_gradual_return_gets_the_old_letter)
{
	static const int strays[] = { 0, 0, 0, 0, 26, 26, 16, 16, 16, 0, 0, 0, 0 };
	char letters[G_N_ELEMENTS(strays) * INTERVAL_SAMPLES + 1] = {};

	for (size_t i = 0; i < sizeof(letters) - 1; i++)
		letters[i] = (int)i % INTERVAL_SAMPLES < strays[i / INTERVAL_SAMPLES] ? 'y' : 'x';
	g_autofree char *labels = phases_of((struct program){ letters, 1, 1, 16, 0 }, 1, true);

	assert_string_equal(labels, "ABA");
}

TEST(past_the_last_letter_intervals_join_the_nearest_phase)
{
	char letters[HS_MAX_PHASES + 9] = {};

	for (size_t i = 0; i < sizeof(letters) - 1; i++)
		letters[i] = 1 + i;
	g_autofree char *labels = phases_of((struct program){ letters, 256, 2, 16, 0 }, 1, false);

	assert_string_equal(labels, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
}

static void assert_every_run_ends_as(struct program program, u32 runs, const char *expected)
{
	for (u32 seed = 1; seed <= runs; seed++) {
		struct program varied = program;

		varied.samples_each += 7 * seed;
		g_autofree char *labels = phases_of(varied, seed, false);

		assert_string_equal(labels, expected);
	}
}

/* Online, intervals that differ by about 35% of their samples fall either way. */
TEST(phases_with_much_common_code_are_the_same_in_every_run)
{
	assert_every_run_ends_as((struct program){ "xyxz", 1500, 3, 12, 0.58 }, 20, "ABAC");
	assert_every_run_ends_as((struct program){ "xyxz", 300, 3, 12, 0.68 }, 20, "A");
}

TEST(a_short_phase_of_its_own_code_is_kept)
{
	assert_every_run_ends_as((struct program){ "xxxxxxxxxxxxyxxxxxxxxxxxx", 200, 3, 12, 0 }, 10,
				 "ABA");
}

TEST(a_run_too_long_for_the_log_keeps_its_phases_and_its_sums)
{
	u32 samples_each = HS_MAX_LOGGED_INTERVALS * INTERVAL_SAMPLES / 3;

	assert_every_run_ends_as((struct program){ "xyxz", samples_each, 3, 12, 0.3 }, 3, "ABAC");
}

TEST(any_order_of_distinct_loops_is_found)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int trial = 0; trial < 30; trial++) {
		char letters[13] = {}, expected[13] = {}, label_of[5] = {}, next = 'A';

		for (int i = 0, loop = 0; i < 12; i++) {
			loop = (loop + g_rand_int_range(random, 1, 5)) % 5;
			label_of[loop] = label_of[loop] ?: next++;
			letters[i] = 'a' + loop;
			expected[i] = label_of[loop];
		}
		struct program program = { letters, g_rand_int_range(random, 250, 600),
					   g_rand_int_range(random, 1, 30), 12, 0.2 };

		assert_every_run_ends_as(program, 1, expected);
	}
}

RUN_TESTS(cmocka_unit_test(tight_loops_are_told_apart_and_recognised),
	  cmocka_unit_test(so_are_loops_of_one_function),
	  cmocka_unit_test(so_are_flat_profiles_in_different_code),
	  cmocka_unit_test(noise_makes_no_phase),
	  cmocka_unit_test(a_gradual_return_gets_the_old_letter),
	  cmocka_unit_test(past_the_last_letter_intervals_join_the_nearest_phase),
	  cmocka_unit_test(phases_with_much_common_code_are_the_same_in_every_run),
	  cmocka_unit_test(a_short_phase_of_its_own_code_is_kept),
	  cmocka_unit_test(a_run_too_long_for_the_log_keeps_its_phases_and_its_sums),
	  cmocka_unit_test(any_order_of_distinct_loops_is_found))
