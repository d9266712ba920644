/* The tables that are made from sysfs for a CPU without a model. */
#include "capture/pmu/pmu.h"
#include "mock_sysfs.h"
#include "tma_support.h"
#include "topdown/plain_tables.h"

#define HASWELL "GenuineIntel-6-3C-3"

/* By encoding, so that this is checked too. */
static double count_of(const struct hs_tma_event *event)
{
	switch (hs_tma_term(&event->terms, "cmask") << 24 |
		hs_tma_term(&event->terms, "umask") << 8 | hs_tma_term(&event->terms, "event")) {
	case 0x003c:
		return 1000;
	case 0x00c0:
		return 1500;
	case 0x010e:
		return 1800;
	case 0x02c2:
		return 1600;
	case 0x019c:
		return 500;
	case 0x0100030d:
		return 25;
	default:
		return NAN;
	}
}

static void evaluate(const struct hs_table *table, struct hs_tma_result *result)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = NULL;
	hs_auto_tma_readings struct hs_tma_readings readings = {};
	struct hs_err err;

	assert_ok(hs_tma_model_new(table, NULL, &model, &err));
	hs_tma_readings_init(&readings);
	for (guint i = 0; i < model->units->events->len; i++)
		hs_tma_readings_add(&readings, model->units->events->pdata[i],
				    count_of(model->units->events->pdata[i]), 1);
	hs_tma_evaluate(model, model->units, &readings, HS_TMA_MAX_LEVEL, result);
}

TEST(level_1_follows_the_codes_and_scales_of_sysfs)
{
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(mock_sysfs_haswell(false));
	hs_auto(hs_table) struct hs_table *table = hs_level_one_table(HASWELL, cores);
	hs_auto_tma_result struct hs_tma_result result = {};

	evaluate(table, &result);
	assert_near(hs_tma_find(result.trees, "frontend_bound")->percent, 12.5, 1e-9);
	assert_near(hs_tma_find(result.trees, "bad_speculation")->percent, 7.5, 1e-9);
	assert_near(hs_tma_find(result.trees, "retiring")->percent, 40, 1e-9);
	assert_near(hs_tma_find(result.trees, "backend_bound")->percent, 40, 1e-9);
	assert_near(result.trees->ipc, 1.5, 1e-9);
	assert_string_equal(hs_tma_verdict_name(result.trees), "tma_backend_bound");
}

TEST(events_of_whole_cores_leave_only_the_ipc)
{
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(mock_sysfs_haswell(true));
	hs_auto(hs_table) struct hs_table *table =
		hs_ipc_table(HASWELL, cores, &(struct hs_err){ .cause = "no model" });
	hs_auto_tma_result struct hs_tma_result result = {};

	assert_null(hs_level_one_table(HASWELL, cores));
	evaluate(table, &result);
	assert_near(result.trees->ipc, 1.5, 1e-9);
	assert_string_equal(hs_tma_verdict_name(result.trees), "undetermined");
	assert_contains(result.caveats[0], "no model");
}

RUN_TESTS(cmocka_unit_test(level_1_follows_the_codes_and_scales_of_sysfs),
	  cmocka_unit_test(events_of_whole_cores_leave_only_the_ipc))
