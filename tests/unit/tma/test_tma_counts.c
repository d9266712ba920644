/* From counts events to trees, and drill-down, on a simulated PMU. */
#include "tma/schedule.h"
#include "tma/setup.h"
#include "tma_support.h"

#define COFFEE_LAKE "GenuineIntel-6-9E-A"
#define TURN_NS (10 * HS_NS_PER_MS)
#define TURNS_PER_STEERING 20

/* Events per cycle; a cycle is a nanosecond. Ends with a NULL key. */
struct rate {
	const char *key;
	double per_cycle;
};

static const struct rate pausing[] = {
	{ "cpu_clk_unhalted.thread", 1 },
	{ "inst_retired.any", 0.02 },
	{ "idq_uops_not_delivered.core", 0.04 },
	{ "uops_issued.any", 0.08 },
	{ "uops_retired.retire_slots", 0.08 },
	{ "cycle_activity.stalls_total", 0.9 },
	{ "partial_rat_stalls.scoreboard", 0.95 },
	{ "rob_misc_events.pause_inst", 0.006 },
	{},
};

static const struct rate retiring[] = {
	{ "cpu_clk_unhalted.thread", 1 },
	{ "inst_retired.any", 3.6 },
	{ "uops_issued.any", 3.6 },
	{ "uops_retired.retire_slots", 3.6 },
	{ "cycle_activity.stalls_total", 0.05 },
	{},
};

struct rig {
	struct hs_tma_model *model;
	struct hs_tma_plan *plan;
	struct hs_tma_schedule schedule;
	struct hs_tma_setup *setup; /* as read back from its note */
};

static void rig_init(struct rig *rig, const char *tables)
{
	struct hs_tma_capacity four = { .general = 4, .kernel = true, .shared_registers = true };
	struct hs_err err;

	rig->model = load_model(tables, COFFEE_LAKE, 0);
	rig->plan = hs_tma_plan_new(rig->model->units, &four, HS_TMA_MAX_LEVEL);
	hs_tma_schedule_init(&rig->schedule, rig->plan);
	g_autofree char *note = hs_tma_setup_note(rig->model, &rig->plan, 1);

	assert_ok(hs_tma_setup_parse(note, &rig->setup, &err));
}

static void rig_release(struct rig *rig)
{
	hs_tma_setup_free(rig->setup);
	hs_tma_schedule_release(&rig->schedule);
	hs_tma_plan_free(rig->plan);
	hs_tma_model_free(rig->model);
}

#define auto_rig __attribute__((cleanup(rig_release)))
#define auto_tally __attribute__((cleanup(hs_u64map_release)))

static void count_turn(struct rig *rig, const struct rate *rates, struct hs_u64map *tally)
{
	struct hs_counts counts = {
		hs_tma_schedule_next(&rig->schedule), TURN_NS, TURN_NS * 0.8, {}
	};
	const struct hs_tma_group *group = hs_tma_plan_group(rig->plan, counts.group);

	counts.counts.count = group->event_count;
	for (int i = 0; i < group->event_count; i++)
		for (const struct rate *rate = rates; rate->key; rate++)
			if (!strcmp(rate->key, group->events[i]->key))
				counts.counts.values[i] =
					llround(rate->per_cycle * counts.running_ns);
	hs_tma_tally(tally, &counts);
}

static void evaluate(const struct rig *rig, const struct hs_u64map *tallies, size_t count,
		     struct hs_tma_result *result)
{
	const struct hs_u64map *pointers[] = { tallies, tallies + 1 };
	struct hs_err err;

	assert_ok(hs_tma_setup_evaluate(rig->setup, pointers, count, result, &err));
}

static void run_steered(struct rig *rig, const struct rate *rates, int turns,
			struct hs_u64map *tally)
{
	for (int turn = 1; turn <= turns; turn++) {
		hs_auto_tma_result struct hs_tma_result result = {};

		count_turn(rig, rates, tally);
		if (turn % TURNS_PER_STEERING)
			continue;
		evaluate(rig, tally, 1, &result);
		memset(rig->schedule.wanted, false, rig->schedule.group_count);
		hs_tma_plan_focus(rig->plan, result.trees, rig->schedule.wanted);
		rig->schedule.focus_turn = rig->schedule.turn;
	}
}

TEST(drill_down_reaches_the_leaf_and_stays_on_its_path)
{
	need_shared("tma");
	auto_rig struct rig rig = {};
	auto_tally struct hs_u64map tally = {};
	hs_auto_tma_result struct hs_tma_result early = {}, late = {};

	rig_init(&rig, SHARED_TABLES);
	run_steered(&rig, pausing, 2 * TURNS_PER_STEERING, &tally);
	evaluate(&rig, &tally, 1, &early);
	assert_string_equal(hs_tma_verdict_name(early.trees), "tma_slow_pause");
	run_steered(&rig, pausing, 1000, &tally);
	evaluate(&rig, &tally, 1, &late);
	assert_near(hs_tma_find(late.trees, "slow_pause")->percent, 84, 1e-6);
	assert_true(hs_tma_find(late.trees, "slow_pause")->measured >
		    10 * hs_tma_find(late.trees, "port_0")->measured);
	assert_string_equal(hs_tma_find(late.trees, "divider")->sample_with,
			    "ARITH.DIVIDER_ACTIVE");
	assert_string_equal(hs_tma_find(late.trees, "divider")->basis, "cycles");
}

/* Slow_Pause is counted mostly while it is high. A plain sum would put it far above 21%. */
TEST(steering_does_not_bias_the_tree_of_a_whole_run)
{
	auto_rig struct rig rig = {};
	struct hs_u64map tallies[2] = {};
	hs_auto_tma_result struct hs_tma_result result = {};

	rig_init(&rig, HS_TABLES_BUILT_IN);
	run_steered(&rig, pausing, 200, &tallies[0]);
	run_steered(&rig, retiring, 600, &tallies[1]);
	evaluate(&rig, tallies, 2, &result);
	assert_near(hs_tma_find(result.trees, "slow_pause")->percent, 84 * 0.25, 1e-6);
	assert_near(hs_tma_find(result.trees, "retiring")->percent, 2 * 0.25 + 90 * 0.75, 1e-6);
	assert_near(result.trees[0].ipc, 0.02 * 0.25 + 3.6 * 0.75, 1e-6);
	assert_near(result.trees[0].time_ns, 800.0 * TURN_NS, 0);
	hs_u64map_release(&tallies[0]);
	hs_u64map_release(&tallies[1]);
}

TEST(the_edges_of_a_phase_count_as_time_only)
{
	auto_rig struct rig rig = {};
	auto_tally struct hs_u64map steady = {}, all = {}, tally = {};
	hs_auto_tma_result struct hs_tma_result result = {};

	rig_init(&rig, HS_TABLES_BUILT_IN);
	run_steered(&rig, pausing, 100, &steady);
	hs_u64map_add_all(&all, &steady);
	run_steered(&rig, retiring, 6, &all);
	hs_tma_tally_of_phase(&tally, &all, &steady);
	evaluate(&rig, &tally, 1, &result);
	assert_near(hs_tma_find(result.trees, "retiring")->percent, 2, 1e-6);
	assert_near(result.trees[0].time_ns, 106.0 * TURN_NS, 0);
}

TEST(every_group_gets_turns_when_steering_stalls)
{
	auto_rig struct rig rig = {};
	auto_tally struct hs_u64map tally = {};

	rig_init(&rig, HS_TABLES_BUILT_IN);
	for (guint turn = 0; turn < HS_TMA_TURNS_TO_STALE + 2 * rig.schedule.group_count; turn++)
		count_turn(&rig, pausing, &tally);
	for (guint i = 0; i < rig.schedule.group_count; i++)
		assert_true(rig.schedule.last_turn[i] > 0);
}

TEST(time_without_counts_is_explained_and_gives_no_tree)
{
	auto_rig struct rig rig = {};
	auto_tally struct hs_u64map tally = {};
	const struct hs_u64map *pointer = &tally;
	struct hs_tma_result result = {};
	struct hs_err err;

	rig_init(&rig, HS_TABLES_BUILT_IN);
	assert_int_equal(hs_tma_setup_evaluate(rig.setup, &pointer, 1, &result, &err), -ENODATA);
	hs_tma_tally(&tally, &(struct hs_counts){ .enabled_ns = HS_NS_PER_S });
	assert_int_equal(hs_tma_setup_evaluate(rig.setup, &pointer, 1, &result, &err), -EBUSY);
	assert_int_equal(result.tree_count, 0);
}

TEST(a_note_carries_the_reason_for_no_counts)
{
	g_autofree char *note = hs_tma_absence_note(&(struct hs_err){ "no PMU", "get one" });
	struct hs_tma_setup *setup;
	struct hs_err err;

	assert_true(hs_tma_setup_parse(note, &setup, &err) < 0);
	assert_string_equal(err.cause, "no PMU");
	assert_string_equal(err.remedy, "get one");
	assert_true(hs_tma_setup_parse("{\"groups\": [", &setup, &err) < 0);
	assert_contains(err.cause, "damaged");
}

RUN_TESTS(cmocka_unit_test(drill_down_reaches_the_leaf_and_stays_on_its_path),
	  cmocka_unit_test(steering_does_not_bias_the_tree_of_a_whole_run),
	  cmocka_unit_test(the_edges_of_a_phase_count_as_time_only),
	  cmocka_unit_test(every_group_gets_turns_when_steering_stalls),
	  cmocka_unit_test(time_without_counts_is_explained_and_gives_no_tree),
	  cmocka_unit_test(a_note_carries_the_reason_for_no_counts))
