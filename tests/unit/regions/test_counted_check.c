/* The check run, on made-up programs: lists of steps that two runs slice differently. */
#include <math.h>

#include "regions/counted/counted_check.h"
#include "regions/counted/counted_markers.h"
#include "unit.h"

#define STEP_NS 10000
#define STEPS 8000
#define INTERVAL_NS (40 * STEP_NS)
#define COUNTERS 6

/* Each counter is a function, but the last two share one. */
static const struct hs_counter COUNTER_TABLE[COUNTERS] = {
	{ .function = 0, .samples = 1 }, { .function = 1, .samples = 1 },
	{ .function = 2, .samples = 1 }, { .function = 3, .samples = 1 },
	{ .function = 4, .samples = 1 }, { .function = 4, .samples = 1 },
};

struct program {
	u32 steps;
	u8 counters[2 * STEPS]; /* the one that each step hits */
	u32 slow_step; /* takes 50 intervals, unless it is 0 */
	bool is_threaded;
};

struct outcome {
	struct hs_counted_run *run;
	u32 drifting;
	double growth;
};

static void play(const struct program *program, u32 seed, struct hs_counted_run *run,
		 struct hs_counted_check *check)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	for (u32 step = 0; step < program->steps;) {
		u32 end = step + g_rand_int_range(random, 1, 10), counts[COUNTERS] = {};
		struct hs_hits hits[COUNTERS];
		struct hs_slice slice = { .thread = program->is_threaded && step % 2,
					  .hits = hits };

		for (; step < MIN(end, program->steps); step++) {
			counts[program->counters[step]]++;
			slice.cpu_ns +=
				step && step == program->slow_step ? 50 * INTERVAL_NS : STEP_NS;
		}
		slice.next_counter = step < program->steps ? program->counters[step] : -1;
		for (u32 i = 0; i < COUNTERS; i++)
			if (counts[i])
				hits[slice.hit_count++] = (struct hs_hits){ i, counts[i] };
		if (check)
			hs_counted_check_add(check, &slice);
		else
			hs_counted_run_add(run, &slice);
	}
}

static struct outcome compare(const struct program *first, const struct program *second, u32 seed)
{
	struct hs_cutting cutting = { .interval_ns = INTERVAL_NS,
				      .warmup_intervals = 2,
				      .max_count = UINT64_MAX };
	struct outcome outcome = { .run = hs_counted_run_new(COUNTER_TABLE, COUNTERS, &cutting) };

	play(first, 2 * seed, outcome.run, NULL);
	hs_counted_run_finish(outcome.run);
	hs_auto(hs_counted_check) struct hs_counted_check *check =
		hs_counted_check_new(outcome.run, 5 * STEP_NS);

	play(second, 2 * seed + 1, NULL, check);
	outcome.growth = hs_counted_check_growth(check);
	outcome.drifting = hs_counted_check_finish(check);
	return outcome;
}

/* Its first @kinds counters are hit in a random order. */
static struct program mixture(u32 seed, u32 kinds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct program program = { .steps = STEPS };

	for (u32 i = 0; i < G_N_ELEMENTS(program.counters); i++)
		program.counters[i] = g_rand_int_range(random, 0, kinds);
	return program;
}

/* The step of a marker, or -1. */
static int step_of(const struct program *program, u32 counter, u64 earlier_hits)
{
	for (u32 step = 0; step < program->steps; step++)
		if (program->counters[step] == counter && !earlier_hits--)
			return step;
	return -1;
}

/* Returns how many intervals could be regions. */
static u32 assert_none_is_lost(const struct hs_counted_run *run, const struct program *program)
{
	u32 usable = 0;

	for (u32 i = 1; i + 1 < run->intervals->len; i++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, i);
		struct hs_marker_choice choice = hs_markers_choose(run, interval);

		if (isinf(choice.risk))
			continue;
		int start = step_of(program, choice.start,
				    interval->start->counters[choice.start].hits);
		int end = step_of(program, choice.end, interval->end->counters[choice.end].hits);

		assert_true(start >= 0 && end > start);
		usable++;
	}
	return usable;
}

TEST(a_program_that_repeats_shows_no_drift_however_it_is_sliced)
{
	for (u32 seed = 0; seed < 20; seed++) {
		struct program program = mixture(seed, COUNTERS);
		struct outcome outcome = compare(&program, &program, seed);
		hs_auto(hs_counted_run) struct hs_counted_run *run = outcome.run;

		assert_int_equal(outcome.drifting, 0);
		assert_true(outcome.growth == 1);
		assert_int_equal(run->work_ns, STEPS * STEP_NS + 1);
		assert_int_equal(assert_none_is_lost(run, &program), run->intervals->len - 2);
	}
}

TEST(work_that_moves_between_the_branches_of_a_function_is_the_same_work)
{
	struct program first = { .steps = STEPS }, second = first;

	for (u32 i = 0; i < STEPS; i++) {
		first.counters[i] = 4 + !(i % 20);
		second.counters[i] = 4 + !(i % 2);
	}
	struct outcome outcome = compare(&first, &second, 1);

	assert_near(outcome.growth, 1, 1e-9);
	hs_counted_run_free(outcome.run);
}

TEST(equal_totals_in_another_order_are_drift)
{
	struct program first = mixture(1, 1), second = first;

	for (u32 i = 0; i < 500; i++) {
		first.counters[1000 + 4 * i] = second.counters[5000 + 4 * i] = 3;
		second.counters[1000 + 4 * i] = first.counters[5000 + 4 * i] = 4;
	}
	struct outcome outcome = compare(&first, &second, 1);
	hs_auto(hs_counted_run) struct hs_counted_run *run = outcome.run;

	assert_int_equal(outcome.drifting, 2);
	assert_true(run->drifts[3].hits > 400 && run->drifts[4].hits > 400);
	assert_true(run->drifts[5].is_suspect && !run->drifts[0].is_suspect);
	assert_int_equal(assert_none_is_lost(run, &second), run->intervals->len - 2);
}

TEST(no_region_spans_two_phases_that_change_places)
{
	struct program first = { .steps = STEPS }, second = first;

	for (u32 i = 0; i < STEPS; i++) {
		first.counters[i] = 4 * i / STEPS;
		second.counters[i] = 3 - first.counters[i];
	}
	hs_auto(hs_counted_run) struct hs_counted_run *run = compare(&first, &second, 1).run;

	assert_int_equal(assert_none_is_lost(run, &second), run->intervals->len - 2 - 3);
}

TEST(phases_that_change_places_once_may_do_so_where_they_agreed)
{
	struct program first = { .steps = STEPS }, second = first, third = first;

	for (u32 i = 0; i < STEPS; i++) {
		first.counters[i] = 8 * i / STEPS % 4;
		third.counters[i] = 3 - first.counters[i];
		second.counters[i] = i < STEPS / 2 ? third.counters[i] : first.counters[i];
	}
	for (u32 seed = 0; seed < 20; seed++) {
		hs_auto(hs_counted_run) struct hs_counted_run *run =
			compare(&first, &second, seed).run;

		assert_true(assert_none_is_lost(run, &third) > 0.9 * run->intervals->len);
	}
}

TEST(a_count_that_falls_short_keeps_a_margin_for_a_third_run)
{
	struct program first = mixture(1, 1), second = first, third = first;

	second.steps -= 50;
	third.steps -= 300;
	hs_auto(hs_counted_run) struct hs_counted_run *run = compare(&first, &second, 1).run;

	assert_int_equal(run->drifts[0].hits, 50);
	assert_true(assert_none_is_lost(run, &third) > 0.9 * run->intervals->len);
}

TEST(growth_is_measured_but_one_threads_waiting_is_none)
{
	for (int is_threaded = 0; is_threaded < 2; is_threaded++) {
		struct program first = mixture(1, 4);

		first.is_threaded = is_threaded;
		struct program longer = first, waiting = first;

		longer.steps = waiting.steps = 2 * STEPS;
		memset(waiting.counters + STEPS, 0, STEPS);
		struct outcome all = compare(&first, &longer, 1),
			       one = compare(&first, &waiting, 1);

		assert_true(fabs(all.growth - 2) < 0.1);
		assert_true(fabs(one.growth - (is_threaded ? 1 : 2)) < 0.1);
		hs_counted_run_free(all.run);
		hs_counted_run_free(one.run);
	}
}

TEST(a_stall_is_taken_out_but_a_silence_that_repeats_stays)
{
	for (u32 seed = 0; seed < 40; seed++) {
		struct program smooth = mixture(seed, 3), slow = smooth;

		slow.slow_step = 3000 + seed;
		hs_auto(hs_counted_run) struct hs_counted_run *stalled =
			compare(&slow, &smooth, seed).run;
		hs_auto(hs_counted_run) struct hs_counted_run *silent =
			compare(&slow, &slow, seed).run;

		assert_in_range(stalled->work_ns, STEPS * STEP_NS - INTERVAL_NS,
				STEPS * STEP_NS + INTERVAL_NS);
		assert_int_equal(silent->work_ns, (STEPS - 1) * STEP_NS + 50 * INTERVAL_NS + 1);
	}
}

RUN_TESTS(cmocka_unit_test(a_program_that_repeats_shows_no_drift_however_it_is_sliced),
	  cmocka_unit_test(work_that_moves_between_the_branches_of_a_function_is_the_same_work),
	  cmocka_unit_test(equal_totals_in_another_order_are_drift),
	  cmocka_unit_test(no_region_spans_two_phases_that_change_places),
	  cmocka_unit_test(phases_that_change_places_once_may_do_so_where_they_agreed),
	  cmocka_unit_test(a_count_that_falls_short_keeps_a_margin_for_a_third_run),
	  cmocka_unit_test(growth_is_measured_but_one_threads_waiting_is_none),
	  cmocka_unit_test(a_stall_is_taken_out_but_a_silence_that_repeats_stays))
