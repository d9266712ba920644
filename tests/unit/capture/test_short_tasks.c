#include "unit.h"

#include "capture/short_tasks.h"
#include "capture/thinning.h"

enum {
	PERIOD = 1000000,
	MAIN_TID = 1
};

/* Plays the kernel: samples tasks at the period that is chosen, each from a whole period on. */
struct run {
	struct hs_sampling sampling;
	struct hs_short_tasks *tasks;
	u32 level, last_tid;
	u64 now_ns, main_unsampled_ns;
	u64 main_samples, other_samples;
};

static struct hs_sampling planned(u64 unit, u64 period, u64 max_rate)
{
	struct hs_sampling sampling = { .count = 1,
					.events[0].stream = { .unit = unit, .period = period } };

	hs_short_tasks_plan(&sampling, max_rate);
	return sampling;
}

static void begin(struct run *run, bool can_shorten)
{
	*run = (struct run){ .sampling = planned(HS_UNIT_NANOSECONDS, PERIOD, 100000),
			     .last_tid = MAIN_TID };
	run->tasks = hs_short_tasks_new(&run->sampling.events[0], can_shorten);
}

static void deliver(struct run *run, enum hs_event_type type, u32 tid, u64 period)
{
	struct hs_event event = { .type = type, .tid = tid, .time_ns = run->now_ns };

	event.sample.period = period;
	const struct hs_event *kept = hs_short_tasks_filter(run->tasks, &event);

	if (type != HS_EVENT_SAMPLE) {
		assert_ptr_equal(kept, &event);
	} else if (kept) {
		assert_int_equal(kept->sample.period, PERIOD);
		++*(tid == MAIN_TID ? &run->main_samples : &run->other_samples);
	}
}

/* Returns the time after the last sample. */
static u64 work(struct run *run, u32 tid, u64 ns)
{
	u64 period = run->level ? run->sampling.events[0].shorter_periods[run->level - 1] : PERIOD;

	for (; ns >= period; ns -= period)
		deliver(run, HS_EVENT_SAMPLE, tid, period);
	return ns;
}

static void take_turns(struct run *run, u64 main_ns, u64 thread_ns)
{
	run->main_unsampled_ns = work(run, MAIN_TID, run->main_unsampled_ns + main_ns);
	deliver(run, HS_EVENT_FORK, ++run->last_tid, 0);
	work(run, run->last_tid, thread_ns);
	run->now_ns += thread_ns;
	deliver(run, HS_EVENT_EXIT, run->last_tid, 0);
	hs_short_tasks_take_change(run->tasks, &run->level);
}

TEST(thinning_keeps_the_total_and_each_share_of_tasks_that_take_turns)
{
	for (u32 seed = 0; seed < 20; seed++) {
		struct hs_thinning thinning;
		u32 kept[4] = {};

		hs_thinning_init(&thinning, 1000, seed);
		for (u32 i = 0; i < 4 * 10000; i++)
			kept[i % 4] += hs_thinning_keeps(&thinning, 100 + i % 4 * 100);
		assert_near(kept[0] + kept[1] + kept[2] + kept[3], 10000.0, 1);
		for (u32 i = 0; i < 4; i++)
			assert_near(kept[i], 1000.0 * (i + 1), 200);
		hs_thinning_release(&thinning);
	}
}

TEST(short_threads_get_their_share_and_the_period_returns_after_them)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u32 mean_ns = 100000; mean_ns <= 800000; mean_ns *= 2) {
		u32 rounds = 4000ULL * PERIOD / mean_ns;
		struct run run;

		begin(&run, true);
		for (u32 i = 0; i < rounds; i++)
			take_turns(&run, mean_ns,
				   g_rand_double_range(random, 0.5, 1.5) * (double)mean_ns);
		assert_near(run.main_samples, 4000.0, 200);
		assert_near(run.other_samples, 4000.0, 200);
		assert_null(hs_short_tasks_take_caveat(run.tasks));
		take_turns(&run, 300ULL * PERIOD, 0);
		assert_int_equal(run.level, 0);
		hs_short_tasks_free(run.tasks);
	}
}

TEST(long_threads_and_rare_short_ones_change_nothing)
{
	struct run run;

	begin(&run, true);
	for (u32 i = 0; i < 1000; i++) {
		take_turns(&run, 0, i % 4 ? 5 * PERIOD : PERIOD / 10);
		assert_int_equal(run.level, 0);
	}
	assert_int_equal(run.other_samples, 750 * 5);
	hs_short_tasks_free(run.tasks);
}

TEST(a_source_with_one_period_tells_what_it_missed)
{
	struct run run;

	begin(&run, false);
	for (u32 i = 0; i < 100; i++)
		take_turns(&run, PERIOD, PERIOD / 4);
	assert_int_equal(run.level, 0);
	assert_string_equal(hs_short_tasks_take_caveat(run.tasks)->note.text,
			    "100 threads or processes ended before their first sample: "
			    "up to 25 ms of CPU time is in no share");
	assert_null(hs_short_tasks_take_caveat(run.tasks));
	hs_short_tasks_free(run.tasks);
}

TEST(shorter_periods_keep_within_the_kernels_rate_and_leave_instructions_alone)
{
	static const struct {
		u64 unit, period, max_rate, shorter[HS_SHORTER_PERIODS];
	} cases[] = {
		{ HS_UNIT_NANOSECONDS, PERIOD, 100000, { 250000, 50000 } },
		{ HS_UNIT_NANOSECONDS, PERIOD, 5000, { 400000 } },
		{ HS_UNIT_NANOSECONDS, PERIOD, 1, {} },
		{ HS_UNIT_NANOSECONDS, 60000, 100000, {} },
		{ HS_UNIT_CYCLES, 4000000, 100000, { 1000000, 500000 } },
		{ HS_UNIT_CYCLES, 0, 100000, {} },
		{ HS_UNIT_INSTRUCTIONS, 4000000, 100000, {} },
	};

	for (u32 i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct hs_sampling sampling =
			planned(cases[i].unit, cases[i].period, cases[i].max_rate);

		assert_memory_equal(sampling.events[0].shorter_periods, cases[i].shorter,
				    sizeof(cases[i].shorter));
	}
}

RUN_TESTS(
	cmocka_unit_test(thinning_keeps_the_total_and_each_share_of_tasks_that_take_turns),
	cmocka_unit_test(short_threads_get_their_share_and_the_period_returns_after_them),
	cmocka_unit_test(long_threads_and_rare_short_ones_change_nothing),
	cmocka_unit_test(a_source_with_one_period_tells_what_it_missed),
	cmocka_unit_test(shorter_periods_keep_within_the_kernels_rate_and_leave_instructions_alone))
