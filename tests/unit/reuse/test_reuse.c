#include <math.h>

#include "aggregator/history.h"
#include "hotspots/reuse_profile.h"
#include "phases/timeline.h"
#include "regions/sampled/reuse_warmup.h"
#include "reuse/curve.h"
#include "reuse/statstack.h"
#include "unit.h"
#include "watch_model.h"

#define auto_tally __attribute__((cleanup(hs_u64map_release))) struct hs_u64map

static void tally_reuse(void *tally, const struct hs_reuse *reuse)
{
	hs_reuse_tally(tally, reuse, (struct hs_reuse_places){});
}

static void add(struct hs_u64map *tally, u64 outcome, u64 use_clock, u64 end_clock)
{
	tally_reuse(tally, &(struct hs_reuse){ .outcome = outcome,
					       .period = 1,
					       .weight = 1,
					       .use_clock = use_clock,
					       .end_clock = end_clock });
}

TEST(every_distance_lies_in_its_bin)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 10000; i++) {
		u64 distance = exp2(g_rand_double_range(random, -1, 48));
		u32 bin = hs_histogram_bin(distance);

		assert_in_range(distance, hs_histogram_bin_start(bin),
				hs_histogram_bin_start(bin + 1) - 1);
		assert_true(fabs(hs_histogram_bin_middle(bin) - distance) <= distance / 64.0);
	}
	assert_int_equal(hs_histogram_bin(UINT64_MAX), HS_REUSE_BINS - 1);
}

TEST(the_footprint_is_the_mean_of_the_lesser_distance)
{
	struct hs_histogram distances = { .bins = { [0] = 1, [2] = 2, [10] = 1 } };
	struct hs_footprint footprint;

	hs_footprint_init(&footprint, &distances);
	assert_near(hs_footprint_lines(&footprint, 2), 1.5, 1e-6);
	assert_near(hs_footprint_lines(&footprint, 10), 3.5, 1e-6);
	distances.beyond = 4;
	hs_footprint_init(&footprint, &distances);
	assert_near(hs_footprint_lines(&footprint, 100), 51.75, 1e-6);
}

TEST(a_loop_fits_a_cache_of_its_size_and_no_smaller)
{
	for (u64 lines = 2; lines <= 1 << 20; lines += lines < 64 ? 1 : lines) {
		struct hs_histogram distances = {};
		struct hs_reuse_summary summary = {};

		distances.bins[hs_histogram_bin(lines - 1)] = 3;
		hs_statstack_add(&summary.stack, &distances);
		assert_true(hs_reuse_miss_ratio(&summary, lines) == 0);
		assert_true(hs_reuse_miss_ratio(&summary, lines - 1) == 1);
	}
}

TEST(an_unfinished_sample_tells_only_that_it_is_older_than_its_age)
{
	auto_tally tally = {};
	struct hs_histogram distances;

	add(&tally, HWSAMP_REUSE_REUSED, 0, 3);
	add(&tally, HWSAMP_REUSE_UNFINISHED, 0, 5);
	add(&tally, HWSAMP_REUSE_REUSED, 0, 11);
	add(&tally, HWSAMP_REUSE_NEVER, 0, 7);
	hs_reuse_tally_distances(&tally, &distances);
	assert_near(distances.bins[2], 1, 1e-6);
	assert_near(distances.bins[10], 1.5, 1e-6);
	assert_near(distances.beyond, 1.5, 1e-6);
}

TEST(a_reuse_that_does_not_end_after_it_begins_is_only_counted)
{
	auto_tally tally = {};

	add(&tally, HWSAMP_REUSE_REUSED, 7, 7);
	add(&tally, HWSAMP_REUSE_REUSED, 7, 3);
	add(&tally, HWSAMP_REUSE_DISORDERED, 7, 7);
	assert_int_equal(hs_reuse_tally_count(&tally, HWSAMP_REUSE_DISORDERED), 3);
	assert_int_equal(hs_reuse_tally_accesses(&tally), 0);
}

/* Half of the accesses go to one word, a quarter round a long loop, and a quarter never return. */
static void run_mixture(struct watch_model *model, u64 accesses, u64 loop_words)
{
	for (u64 i = 0; i < accesses / 4; i++) {
		watch_model_access(model, 0);
		watch_model_access(model, (1 + i % loop_words) * 8);
		watch_model_access(model, 0);
		watch_model_access(model, (1 + loop_words + i) * 8);
	}
	watch_model_exit(model);
}

TEST(reuses_a_hundred_periods_long_keep_their_share_with_few_watchpoints)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (u32 slots = 2; slots <= HWSAMP_MAX_WATCHPOINTS; slots++) {
		auto_tally tally = {};
		struct hs_histogram distances;

		for (int run = 0; run < 400; run++)
			run_mixture(&(struct watch_model){ slots, 3, 4, random, tally_reuse,
							   .context = &tally },
				    8000, 100);
		hs_reuse_tally_distances(&tally, &distances);
		double total = hs_histogram_total(&distances);

		assert_near(distances.bins[1] / total, 0.5, 0.01);
		assert_near(distances.bins[hs_histogram_bin(399)] / total, 0.2375, 0.04);
		assert_near(distances.beyond / total, 0.2625, 0.04);
	}
}

static u64 reuses_in(const struct hs_interval *interval)
{
	return hs_reuse_tally_count(&interval->tallies[HS_TALLY_REUSE], HWSAMP_REUSE_REUSED);
}

static void reuse_from(struct hs_task *task, u64 use_ns)
{
	struct hs_event event = { .type = HS_EVENT_REUSE,
				  .time_ns = 1000,
				  .reuse = { .end_clock = 1, .elapsed_ns = 1000 - use_ns } };

	hs_history_add(NULL, &event, &(struct hs_attribution){ .task = task });
}

TEST(a_reuse_counts_in_the_phase_of_its_use_however_late_it_ends)
{
	hs_auto(hs_timeline) struct hs_timeline *timeline = hs_timeline_new();
	struct hs_task task = { .timeline = timeline };
	struct hs_phase a = {}, b = {};
	const struct hs_span spans[] = { { .start_ns = 100, .end_ns = 199, .phase = &a },
					 { .start_ns = 200, .end_ns = 299, .phase = &b },
					 { .start_ns = 300, .end_ns = 399, .phase = &a } };
	const u64 uses_ns[] = { 50, 150, 250, 299, 350, 450, 550, 560 };

	g_array_append_vals(timeline->spans, spans, G_N_ELEMENTS(spans));
	timeline->held = (struct hs_interval){ .start_ns = 400, .end_ns = 499, .samples = 1 };
	for (size_t i = 0; i < G_N_ELEMENTS(uses_ns); i++)
		reuse_from(&task, uses_ns[i]);
	assert_int_equal(reuses_in(&a.sum), 3);
	assert_int_equal(reuses_in(&b.sum), 2);
	assert_int_equal(reuses_in(&timeline->held), 1);
	assert_int_equal(reuses_in(&task.interval), 2);

	timeline->held.samples = 0;
	task.exit_ns = 600;
	reuse_from(&task, 590);
	assert_int_equal(reuses_in(&a.sum), 4);
	hs_interval_release(&a.sum);
	hs_interval_release(&b.sum);
	hs_interval_release(&task.interval);
}

/* Each interval has 10,000 instructions and 2,500 accesses, and is a region. */
static void add_region(struct hs_regions *regions, struct hs_warmup_survey *survey,
		       struct hs_task *task, u64 distance)
{
	struct hs_region_interval interval = { .length = 10000, .cluster = regions->regions->len };
	struct hs_region region = { .id = interval.cluster + 1, .interval = interval.cluster };
	struct hs_event event = {
		.type = HS_EVENT_REUSE,
		.reuse = { .period = 2500, .weight = 2500, .end_clock = distance + 1 }
	};

	hs_warmup_survey_add(survey, &event, &(struct hs_attribution){ .task = task });
	g_array_append_val(regions->intervals, interval);
	g_array_append_val(regions->regions, region);
}

TEST(a_warm_up_spans_the_reuses_of_its_cluster_but_no_more_than_the_run_so_far)
{
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	const struct hs_surveyed_process surveyed = { .serial = 1, .threads = 1 };
	struct hs_interval_cutter cutter = { .process = &surveyed,
					     .intervals = regions->intervals };
	struct hs_warmup_survey survey = { .cutter = &cutter };
	struct hs_task task = { .process = &(struct hs_process){ .serial = 1 } };
	const u64 distances[] = { 9, 49, 1023, 1000000 }, warmups[] = { 0, 200, 4096, 30000 };

	regions->unit = HS_UNIT_INSTRUCTIONS;
	for (size_t i = 0; i < G_N_ELEMENTS(distances); i++)
		add_region(regions, &survey, &task, distances[i]);
	hs_warmup_suggest(&survey, regions);
	hs_warmup_survey_release(&survey);
	for (size_t i = 0; i < G_N_ELEMENTS(warmups); i++)
		assert_int_equal(hs_region_at(regions, i)->suggested_warmup, warmups[i]);
}

RUN_TESTS(
	cmocka_unit_test(a_warm_up_spans_the_reuses_of_its_cluster_but_no_more_than_the_run_so_far),
	cmocka_unit_test(every_distance_lies_in_its_bin),
	cmocka_unit_test(the_footprint_is_the_mean_of_the_lesser_distance),
	cmocka_unit_test(a_loop_fits_a_cache_of_its_size_and_no_smaller),
	cmocka_unit_test(an_unfinished_sample_tells_only_that_it_is_older_than_its_age),
	cmocka_unit_test(a_reuse_that_does_not_end_after_it_begins_is_only_counted),
	cmocka_unit_test(reuses_a_hundred_periods_long_keep_their_share_with_few_watchpoints),
	cmocka_unit_test(a_reuse_counts_in_the_phase_of_its_use_however_late_it_ends))
