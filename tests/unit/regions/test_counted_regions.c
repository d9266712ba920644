/* Selection and the hit budget, on made-up runs whose totals are known. */
#include <math.h>

#include "regions/counted/counted_features.h"
#include "regions/counted/counted_markers.h"
#include "regions/counted/counted_regions.h"
#include "regions/counted/marker_drift.h"
#include "regions/programs/threaded/calibration.h"
#include "tracee/markers/throttle.h"
#include "unit.h"

#define SLICE_NS 125000

enum {
	OUTER,
	INNER,
	OTHER,
	SPIN,
	COUNTERS
};

static const struct hs_counter COUNTER_TABLE[COUNTERS] = {
	{ .address = OUTER, .samples = 10, .instructions = 10 },
	{ .address = INNER, .samples = 100, .instructions = 10 },
	{ .address = OTHER, .samples = 100, .instructions = 10 },
	{ .address = SPIN, .use = HS_COUNTER_SPIN },
};
static const struct hs_selection USUAL = { .budget_percent = 5, .most_regions = 80, .seed = 1 };

static void add(struct hs_counted_run *run, u64 ns, struct hs_hits first, struct hs_hits second)
{
	struct hs_hits hits[] = { first, second };

	hs_counted_run_add(run, &(struct hs_slice){ .cpu_ns = ns,
						    .next_counter = first.counter,
						    .hit_count = second.count ? 2 : 1,
						    .hits = hits });
}

/* Two phases take turns. The machine's speed wanders by a factor of two, as a cloud's does. */
static struct hs_counted_run *two_phases(struct hs_cutting cutting, u32 slices, u32 seed)
{
	struct hs_counted_run *run = hs_counted_run_new(COUNTER_TABLE, COUNTERS, &cutting);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	double speed = 1;

	for (u32 i = 0; i < slices; i++) {
		speed = i % 200 ? speed : g_rand_double_range(random, 1, 2);
		if (i / (slices / 10) % 3)
			add(run, SLICE_NS, (struct hs_hits){ OUTER, 100 * speed },
			    (struct hs_hits){ INNER, 5000 * speed * g_rand_double(random) + 1 });
		else
			add(run, SLICE_NS, (struct hs_hits){ OTHER, 900 * speed },
			    (struct hs_hits){});
	}
	hs_counted_run_finish(run);
	return run;
}

static struct hs_regions *choose(const struct hs_counted_run *run)
{
	g_autoptr(GArray) busiest = g_array_new(false, false, sizeof(u32));
	struct hs_regions *regions = hs_regions_new();
	struct hs_err err;

	assert_ok(hs_counted_regions_choose(run, &USUAL, regions, busiest, &err));
	return regions;
}

static void assert_totals_within(const struct hs_counted_run *run, const struct hs_regions *regions,
				 double share)
{
	for (u32 counter = OUTER; counter <= OTHER; counter++) {
		double sum = 0;

		for (u32 i = 0; i < regions->regions->len; i++) {
			const struct hs_region *region = hs_region_at(regions, i);

			assert_true(region->multiplier > 0);
			sum += region->multiplier *
			       hs_counted_hits(hs_counted_interval_at(run, region->interval),
					       counter);
		}
		assert_near(sum / run->totals[counter], 1, share);
	}
}

TEST(multipliers_reproduce_the_totals_whatever_the_machines_speed)
{
	for (u32 seed = 0; seed < 3; seed++) {
		hs_auto(hs_counted_run) struct hs_counted_run *run =
			two_phases(hs_cutting_for(&USUAL, HS_NS_PER_S, 1), 8000, seed);
		hs_auto(hs_regions) struct hs_regions *regions = choose(run);

		assert_in_range(regions->regions->len, 40, 80);
		assert_true(hs_regions_simulated_percent(regions) <= 5);
		assert_totals_within(run, regions, 0.01);
	}
}

TEST(a_sliver_that_preemption_leaves_does_not_start_an_interval)
{
	struct hs_cutting cutting = { .interval_ns = 8 * SLICE_NS,
				      .slice_ns = SLICE_NS,
				      .max_count = UINT64_MAX };
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(COUNTER_TABLE, COUNTERS, &cutting);

	for (u32 i = 0; i < 800; i++) {
		add(run, SLICE_NS / 50, (struct hs_hits){ INNER, 100 }, (struct hs_hits){});
		add(run, SLICE_NS, (struct hs_hits){ OUTER, 10 }, (struct hs_hits){ INNER, 5000 });
	}
	hs_counted_run_finish(run);
	assert_int_equal(run->intervals->len, 100);
	for (u32 i = 1; i < run->intervals->len; i++)
		assert_true(isfinite(hs_counted_interval_at(run, i)->start->counters[OUTER].slack));
}

TEST(a_long_run_keeps_a_bounded_sample_that_still_adds_up)
{
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		two_phases(hs_cutting_for(&USUAL, HS_NS_PER_S, 1), 500000, 1);
	hs_auto(hs_regions) struct hs_regions *regions = choose(run);

	assert_in_range(run->intervals->len, HS_MAX_STRETCHES / 2, HS_MAX_STRETCHES);
	assert_int_equal(hs_regions_run_length(regions), run->work_ns);
	assert_totals_within(run, regions, 0.02);
}

TEST(threaded_programs_add_up_though_their_markers_enclose_other_work)
{
	for (u32 seed = 0; seed < 3; seed++) {
		hs_auto(hs_counted_run) struct hs_counted_run *run =
			two_phases(hs_cutting_for(&USUAL, HS_NS_PER_S, 1), 8000, seed);
		hs_auto(hs_regions) struct hs_regions *regions = choose(run);
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		u64 hits[80][COUNTERS] = {};
		const u64 *rows[80];

		for (u32 i = 0; i < regions->regions->len; i++) {
			const struct hs_counted_interval *native =
				hs_counted_interval_at(run, hs_region_at(regions, i)->interval);
			double stretch = g_rand_double_range(random, 0.5, 4);

			for (u32 counter = OUTER; counter <= OTHER; counter++)
				hits[i][counter] = stretch * hs_counted_hits(native, counter);
			hits[i][OTHER] += g_rand_int_range(random, 0, 1000); /* by another thread */
			rows[i] = hits[i];
		}
		hs_calibrate_by_counters(regions, rows, run);
		const struct hs_region *middle = hs_region_at(regions, regions->regions->len / 2);

		assert_int_equal(middle->start.address, middle->end.address);
		assert_int_equal(middle->end.count - middle->start.count,
				 hits[middle->id - 1][middle->end.address]);
		assert_int_equal(middle->end.since_start, middle->end.count - middle->start.count);
		for (u32 counter = INNER; counter <= OTHER; counter++) {
			double sum = 0;

			for (u32 i = 0; i < regions->regions->len; i++)
				sum += hs_region_at(regions, i)->multiplier * hits[i][counter];
			assert_near(sum / run->totals[counter], 1, 0.01);
		}
	}
}

TEST(no_error_is_expected_when_all_is_simulated)
{
	struct hs_selection all = { .budget_percent = 100,
				    .most_regions = 1000,
				    .interval = HS_NS_PER_S };
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		two_phases(hs_cutting_for(&all, HS_NS_PER_S, 1), 1000, 1);
	hs_auto(hs_regions) struct hs_regions *regions = choose(run);

	assert_near(hs_regions_simulated_percent(regions), 100, 1e-6);
	assert_near(regions->expected_error_percent, 0, 0.01);
}

TEST(passing_the_budget_by_time_in_the_kernel_is_noted)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, HS_NS_PER_S / 10, 1);
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(COUNTER_TABLE, COUNTERS, &cutting);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u32 i = 0; i < 800; i++) {
		bool is_paging = i >= 400 && i < 402;
		u64 kernel_ns = is_paging ? 10 * HS_NS_PER_MS : 0;
		struct hs_hits hits = { is_paging ? OTHER : INNER,
					g_rand_int_range(random, 900, 1100) };

		hs_counted_run_add(run, &(struct hs_slice){ .cpu_ns = SLICE_NS + kernel_ns,
							    .kernel_ns = kernel_ns,
							    .next_counter = hits.counter,
							    .hit_count = 1,
							    .hits = &hits });
	}
	hs_counted_run_finish(run);
	hs_auto(hs_regions) struct hs_regions *regions = choose(run);

	assert_true(hs_regions_simulated_percent(regions) > USUAL.budget_percent);
	assert_true(g_ptr_array_find_with_equal_func(
		regions->notes, "the regions pass the budget only by their time in the kernel",
		g_str_equal, NULL));
}

TEST(intervals_suit_two_seconds_and_two_hours)
{
	assert_int_equal(hs_cutting_for(&USUAL, 2 * HS_NS_PER_S, 1).interval_ns, 1250000);
	assert_int_equal(hs_cutting_for(&USUAL, 7200 * HS_NS_PER_S, 1).interval_ns,
			 25 * HS_NS_PER_MS);
	assert_int_equal(hs_cutting_for(&USUAL, 7200 * HS_NS_PER_S, 8).interval_ns,
			 200 * HS_NS_PER_MS);
}

TEST(markers_stay_below_the_consumers_limit_and_count_from_the_warm_up)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, HS_NS_PER_S, 1);

	cutting.max_count = 6000000; /* only INNER passes it */
	hs_auto(hs_counted_run) struct hs_counted_run *run = two_phases(cutting, 8000, 1);
	hs_auto(hs_regions) struct hs_regions *regions = choose(run);
	u32 compared = 0;

	assert_true(run->totals[INNER] > cutting.max_count);
	for (u32 i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);

		assert_true(MAX(region->start.count, region->end.count) <= cutting.max_count);
		if (region->warmup.kind != HS_AT_MARKER || region->end.kind != HS_AT_MARKER ||
		    region->warmup.address != region->end.address)
			continue;
		assert_int_equal(region->end.since_warmup,
				 region->end.count - region->warmup.count);
		compared++;
	}
	assert_true(compared > 20);
}

TEST(markers_in_the_start_up_alone_give_no_regions)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, HS_NS_PER_S, 1);
	struct hs_counter counters[COUNTERS] = {};
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	struct hs_err err;

	for (int i = 0; i < 8000; i++)
		add(run, SLICE_NS, (struct hs_hits){ i < 20 ? OUTER : INNER, 100 },
		    (struct hs_hits){});
	hs_counted_run_finish(run);
	counters[INNER].use = HS_COUNTER_FEATURE;
	assert_int_equal(hs_counted_regions_choose(run, &USUAL, regions, NULL, &err), -ENOENT);
}

TEST(a_converging_loop_is_not_paired_with_another_counter)
{
	struct hs_cutting cutting = { .interval_ns = SLICE_NS, .max_count = UINT64_MAX };
	struct hs_counter counters[COUNTERS] = {};
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);

	for (int i = 0; i < 2; i++)
		add(run, SLICE_NS, (struct hs_hits){ OTHER, 100 }, (struct hs_hits){});
	add(run, SLICE_NS, (struct hs_hits){ INNER, 100 }, (struct hs_hits){ OUTER, 10 });
	hs_counted_run_finish(run);
	assert_int_equal(hs_markers_choose(run, hs_counted_interval_at(run, 1)).end, INNER);
	counters[INNER].converges = true;
	assert_int_equal(hs_markers_choose(run, hs_counted_interval_at(run, 1)).end, OUTER);
}

/* OUTER is hit all along, and INNER from the 900th interval on. */
static struct hs_counted_run *late_burst(const struct hs_counter *counters)
{
	struct hs_cutting cutting = { .interval_ns = SLICE_NS, .max_count = UINT64_MAX };
	struct hs_counted_run *run = hs_counted_run_new(counters, COUNTERS, &cutting);

	for (int i = 0; i < 1000; i++)
		add(run, SLICE_NS, (struct hs_hits){ i < 900 ? OUTER : INNER, 100 },
		    (struct hs_hits){ OUTER, i < 900 ? 0 : 100 });
	hs_counted_run_finish(run);
	return run;
}

TEST(a_burst_that_follows_the_layout_is_no_boundary_while_another_counter_can_be)
{
	struct hs_counter counters[COUNTERS] = { [OUTER] = { .function = 1 } };
	hs_auto(hs_counted_run) struct hs_counted_run *run = late_burst(counters);
	const struct hs_counted_interval *interval = hs_counted_interval_at(run, 950);

	assert_int_equal(hs_markers_choose(run, interval).start, INNER);
	counters[INNER].follows_layout = true;
	assert_int_equal(hs_markers_choose(run, interval).start, OUTER);
}

TEST(a_quiet_branch_may_drift_by_a_share_of_its_functions_busy_path)
{
	struct hs_counter counters[COUNTERS] = {};
	hs_auto(hs_counted_run) struct hs_counted_run *run = late_burst(counters);
	const struct hs_edge *edge = hs_counted_interval_at(run, 950)->start;

	/* Two hits and 0.5% of 95,000, or 1% of its own 5,000, at 100 hits an interval. */
	assert_near(hs_drift_risk(run, INNER, edge, NULL), 0.02 * (1 + 4.77), 1e-4);
	counters[OUTER].function = 1;
	assert_near(hs_drift_risk(run, INNER, edge, NULL), 0.02 * (1 + 0.52), 1e-4);
}

/* As with free(), which a uniform program calls only at its start and in its clean-up. */
TEST(an_odd_interval_gets_no_region_if_its_marker_may_land_across_the_run)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, HS_NS_PER_S, 1);
	const struct hs_counter counters[COUNTERS] = {
		[INNER] = { .samples = 100, .instructions = 10 },
		[OTHER] = { .use = HS_COUNTER_DOUBTFUL, .function = 1, .instructions = 10 },
	};
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);

	add(run, SLICE_NS, (struct hs_hits){ OTHER, 2000 }, (struct hs_hits){});
	for (int i = 0; i < 8000; i++)
		add(run, SLICE_NS, (struct hs_hits){ INNER, 1000 }, (struct hs_hits){});
	for (int i = 0; i < 20; i++)
		add(run, SLICE_NS, (struct hs_hits){ OTHER, 1 }, (struct hs_hits){});
	hs_counted_run_finish(run);
	hs_auto(hs_regions) struct hs_regions *regions = choose(run);
	const struct hs_region *last = hs_region_at(regions, regions->regions->len - 1);

	assert_true(regions->regions->len > 10);
	assert_in_range(last->interval, 1, run->intervals->len - 3);
}

TEST(the_last_hits_of_a_rare_branch_are_avoided)
{
	struct hs_cutting cutting = { .interval_ns = 4 * SLICE_NS, .max_count = UINT64_MAX };
	const struct hs_counter counters[COUNTERS] = { [OUTER] = { .function = 1 } };
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);

	for (int i = 0; i < 40; i++)
		add(run, SLICE_NS, (struct hs_hits){ INNER, 1 }, (struct hs_hits){ OUTER, 2 });
	hs_counted_run_finish(run);
	assert_int_equal(hs_markers_choose(run, hs_counted_interval_at(run, 4)).start, INNER);
	assert_int_equal(hs_markers_choose(run, hs_counted_interval_at(run, 9)).start, OUTER);
}

TEST(a_counter_that_wakes_after_a_long_silence_is_no_boundary_while_another_can_be)
{
	struct hs_cutting cutting = { .interval_ns = SLICE_NS, .max_count = UINT64_MAX };
	const struct hs_counter counters[COUNTERS] = { [OTHER] = { .at_entry = true } };
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);

	for (int i = 0; i <= 1000; i++)
		add(run, SLICE_NS, (struct hs_hits){ INNER, 1 },
		    (struct hs_hits){ OTHER, i % 1000 ? 0 : 300 });
	hs_counted_run_finish(run);
	const struct hs_counted_interval *last = hs_counted_interval_at(run, 1000);

	/* Five hits too many move it back by 999 intervals, and five too few by next to nothing. */
	assert_near(hs_drift_risk(run, OTHER, last->start, NULL), 0.005 * (1 + 999 / 2.0), 0.001);
	assert_int_equal(hs_markers_choose(run, last).start, INNER);
	last = hs_counted_interval_at(run, 500);
	assert_near(hs_drift_risk(run, INNER, last->start, last->end), 0.02, 1e-6);
}

TEST(spinning_is_not_work)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, HS_NS_PER_S, 2);
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(COUNTER_TABLE, COUNTERS, &cutting);

	add(run, 100000, (struct hs_hits){ SPIN, 1000 }, (struct hs_hits){});
	add(run, 100000, (struct hs_hits){ SPIN, 300 }, (struct hs_hits){ OUTER, 5 });
	assert_int_equal(run->work_ns, 70000);
	assert_int_equal(run->spin_ns, 130000);
}

static void throttle_loop(struct hs_counter *counters, const struct hs_hits *hits, u32 count)
{
	struct hs_throttle *throttle = hs_throttle_new(counters, COUNTERS, HS_NS_PER_S);

	for (int i = 0; i < 4000; i++) {
		hs_throttle_observe(
			throttle,
			&(struct hs_slice){ .cpu_ns = SLICE_NS, .hit_count = count, .hits = hits });
		hs_throttle_decide(throttle);
	}
	hs_throttle_free(throttle);
}

TEST(a_hot_counter_is_retired_only_if_another_can_stand_for_it)
{
	const struct hs_hits hits[] = { { INNER, 100000 }, { SPIN, 100000 }, { OUTER, 100 } };
	struct hs_counter counters[COUNTERS];

	memcpy(counters, COUNTER_TABLE, sizeof(counters));
	throttle_loop(counters, hits, 2);
	assert_false(counters[INNER].retired);
	throttle_loop(counters, hits, 3);
	assert_true(counters[INNER].retired);
	assert_false(counters[OUTER].retired || counters[SPIN].retired);
	assert_near(counters[OUTER].instructions, 10 + 10 * 1000, 1e-6);
}

/* One window of two threads that take turns. INNER is hot in those of @hot, and alone there. */
static bool retires_inner(u32 slices, bool (*hot)(u32 slice))
{
	const struct hs_hits inner = { INNER, 10000000 }, other = { OTHER, 10 };
	struct hs_counter counters[COUNTERS];

	memcpy(counters, COUNTER_TABLE, sizeof(counters));
	struct hs_throttle *throttle = hs_throttle_new(counters, COUNTERS, 0);

	for (u32 i = 0; i < slices; i++)
		hs_throttle_observe(throttle,
				    &(struct hs_slice){ .thread = i % 2,
							.cpu_ns = SLICE_NS,
							.hit_count = 1,
							.hits = hot(i) ? &inner : &other });
	hs_throttle_decide(throttle);
	hs_throttle_free(throttle);
	return counters[INNER].retired;
}

static bool in_short_bursts(u32 slice)
{
	return slice % 16 >= 4 && slice % 16 < 10;
}

static bool in_a_phase(u32 slice)
{
	return slice % 512 >= 10 && slice % 512 < 40;
}

static bool in_one_thread(u32 slice)
{
	return slice % 2 && slice > 2 && slice < 28;
}

static bool at_the_start(u32 slice)
{
	return slice < 2;
}

static bool at_the_end(u32 slice)
{
	return slice == 31;
}

TEST(the_only_counter_of_a_phase_or_a_thread_stays)
{
	for (u32 slices = 64; slices <= 2048; slices += 64) {
		assert_true(retires_inner(slices, in_short_bursts));
		assert_false(retires_inner(slices, in_a_phase));
	}
	assert_false(retires_inner(32, in_one_thread));
	assert_false(retires_inner(32, at_the_start));
	assert_false(retires_inner(32, at_the_end));
}

static u32 hottest_of(const struct hs_counter *counters)
{
	struct hs_cutting cutting = hs_cutting_for(&USUAL, 100 * SLICE_NS, 1);
	hs_auto(hs_counted_run) struct hs_counted_run *run =
		hs_counted_run_new(counters, COUNTERS, &cutting);

	for (u32 i = 0; i < 100; i++)
		add(run, SLICE_NS, (struct hs_hits){ OUTER, 100 }, (struct hs_hits){ INNER, 100 });
	hs_counted_run_finish(run);
	hs_auto(hs_counted_features) struct hs_counted_features *features =
		hs_counted_features_new(run);

	return hs_hottest_function(run, features, hs_counted_interval_at(run, 5));
}

TEST(the_hottest_function_may_be_one_whose_counters_were_all_retired)
{
	struct hs_counter counters[COUNTERS] = {
		[OUTER] = { .function = 1, .samples = 10 + 70 },
		[INNER] = { .function = 2, .samples = 50 },
		[OTHER] = { .function = 3, .samples = 40 + 30, .retired = true, .heir = OUTER + 1 },
		[SPIN] = { .function = 3, .samples = 30, .retired = true, .heir = OTHER + 1 },
	};

	assert_int_equal(hottest_of(counters), OTHER);
	counters[SPIN].function = 4;
	assert_int_equal(hottest_of(counters), INNER);
}

RUN_TESTS(cmocka_unit_test(the_hottest_function_may_be_one_whose_counters_were_all_retired),
	  cmocka_unit_test(multipliers_reproduce_the_totals_whatever_the_machines_speed),
	  cmocka_unit_test(a_sliver_that_preemption_leaves_does_not_start_an_interval),
	  cmocka_unit_test(a_long_run_keeps_a_bounded_sample_that_still_adds_up),
	  cmocka_unit_test(threaded_programs_add_up_though_their_markers_enclose_other_work),
	  cmocka_unit_test(no_error_is_expected_when_all_is_simulated),
	  cmocka_unit_test(passing_the_budget_by_time_in_the_kernel_is_noted),
	  cmocka_unit_test(intervals_suit_two_seconds_and_two_hours),
	  cmocka_unit_test(markers_stay_below_the_consumers_limit_and_count_from_the_warm_up),
	  cmocka_unit_test(markers_in_the_start_up_alone_give_no_regions),
	  cmocka_unit_test(a_converging_loop_is_not_paired_with_another_counter),
	  cmocka_unit_test(an_odd_interval_gets_no_region_if_its_marker_may_land_across_the_run),
	  cmocka_unit_test(the_last_hits_of_a_rare_branch_are_avoided),
	  cmocka_unit_test(
		  a_burst_that_follows_the_layout_is_no_boundary_while_another_counter_can_be),
	  cmocka_unit_test(a_quiet_branch_may_drift_by_a_share_of_its_functions_busy_path),
	  cmocka_unit_test(
		  a_counter_that_wakes_after_a_long_silence_is_no_boundary_while_another_can_be),
	  cmocka_unit_test(spinning_is_not_work),
	  cmocka_unit_test(a_hot_counter_is_retired_only_if_another_can_stand_for_it),
	  cmocka_unit_test(the_only_counter_of_a_phase_or_a_thread_stays))
