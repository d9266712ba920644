#include "tma/advice.h"
#include "tma_support.h"

#define ROOT "'MetricGroup':'TopdownL1','ScaleUnit':'100%'"

/* Every event counts @count(key). */
static void evaluate_with(const struct hs_tma_model *model,
			  double (*count)(const char *key, u32 seed), u32 seed,
			  struct hs_tma_result *result)
{
	for (int u = 0; u < model->unit_count; u++) {
		const struct hs_tma_unit *unit = &model->units[u];
		hs_auto_tma_readings struct hs_tma_readings readings = {};

		hs_tma_readings_init(&readings);
		for (guint i = 0; i < unit->events->len; i++) {
			const struct hs_tma_event *event = unit->events->pdata[i];

			if (event->kind != HS_TMA_RETIRE_LATENCY)
				hs_tma_readings_add(&readings, event, count(event->key, seed), 1);
		}
		hs_tma_evaluate(model, unit, &readings, HS_TMA_MAX_LEVEL, result);
	}
}

static double ten(const char *key G_GNUC_UNUSED, u32 seed G_GNUC_UNUSED)
{
	return 10;
}

static double seeded_count(const char *key, u32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(key) + seed);

	return g_rand_double_range(random, 1, 1000) * (strstr(key, "slots") ? 4e6 : 1e6);
}

TEST(a_metric_that_cannot_be_used_fails_alone)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = model_of(
		"[{'EventName':'A','EventCode':'1','RetirementLatencyMean':4},"
		"{'MetricName':'good','MetricExpr':'A / 40 if #SMT_on < 1 else absent'," ROOT "},"
		"{'MetricName':'latency','MetricExpr':'cpu@a@R / A'," ROOT "},"
		"{'MetricName':'clock','MetricExpr':'duration_time / msr@tsc\\\\,cpu=cpu_core@'," ROOT
		"},"
		"{'MetricName':'probe','MetricExpr':'absent if has_event(absent) else 0.5'," ROOT
		"},"
		"{'MetricName':'x_syntax','MetricExpr':'A +'," ROOT "},"
		"{'MetricName':'x_user','MetricExpr':'x_syntax + 1'," ROOT "},"
		"{'MetricName':'x_event','MetricExpr':'absent'," ROOT "},"
		"{'MetricName':'x_uncore','MetricExpr':'cha@event\\\\=1@'," ROOT "},"
		"{'MetricName':'x_literal','MetricExpr':'#future'," ROOT "},"
		"{'MetricName':'x_loop','MetricExpr':'helper'," ROOT "},"
		"{'MetricName':'helper','MetricExpr':'x_loop'}, 7, {'MetricName':3}]");
	hs_auto_tma_result struct hs_tma_result result = {};
	const struct hs_tma_tree *tree = result.trees;

	evaluate_with(model, ten, 0, &result);
	assert_int_equal(tree->node_count, 10);
	assert_near(hs_tma_find(tree, "good")->percent, 25, 1e-9);
	assert_int_equal(hs_tma_find(tree, "latency")->status, HS_TMA_NOT_COUNTED);
	assert_near(hs_tma_find(tree, "clock")->percent, 100, 1e-9);
	assert_near(hs_tma_find(tree, "probe")->percent, 50, 1e-9);
	for (int i = 0; i < tree->node_count; i++)
		assert_int_equal(tree->nodes[i].status == HS_TMA_UNUSABLE,
				 *tree->nodes[i].name == 'x');
	assert_contains(hs_tma_find(tree, "x_literal")->fault, "--const");
}

TEST(helpers_that_double_at_each_step_are_refused)
{
	g_autoptr(GString) table = g_string_new("[{'MetricName':'h0','MetricExpr':'TSC'},");

	for (int i = 1; i <= 30; i++)
		g_string_append_printf(table, "{'MetricName':'h%d','MetricExpr':'h%d + h%d'},", i,
				       i - 1, i - 1);
	g_string_append(table, "{'MetricName':'top','MetricExpr':'h30'," ROOT "}]");
	hs_auto(hs_tma_model) struct hs_tma_model *model = model_of(table->str);

	assert_contains(((struct hs_tma_metric *)model->units[0].nodes->pdata[0])->fault,
			"too large");
}

static void expect_encoding(const struct hs_tma_unit *unit, const char *key, u64 code, u64 umask,
			    u64 cmask)
{
	const struct hs_tma_event *event = hs_tma_unit_event(unit, key);

	assert_non_null(event);
	assert_int_equal(hs_tma_term(&event->terms, "event"), code);
	assert_int_equal(hs_tma_term(&event->terms, "umask"), umask);
	assert_int_equal(hs_tma_term(&event->terms, "cmask"), cmask);
}

TEST(terms_replace_fields_and_fixed_events_get_real_codes)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = model_of(
		"[{'EventName':'A','EventCode':'0xB7, 0xBB','UMask':'0x3','CounterMask':'10',"
		"'MSRIndex':'0x1a6,0x1a7','MSRValue':'0x3FFC400001'},"
		"{'EventName':'CPU_CLK_UNHALTED.THREAD_ANY','UMask':'0x2','AnyThread':'1'},"
		"{'MetricName':'m','MetricExpr':'A + cpu@A\\\\,umask\\\\=0x10\\\\,edge@k + "
		"CPU_CLK_UNHALTED.THREAD_ANY + topdown\\\\-mem\\\\-bound + slots + A@offcore_rsp\\\\=0x7@'," ROOT
		"}]");
	const struct hs_tma_unit *unit = model->units;

	expect_encoding(unit, "a", 0xb7, 3, 10);
	expect_encoding(unit, "a,edge=0x1,umask=0x10:k", 0xb7, 0x10, 10);
	expect_encoding(unit, "cpu_clk_unhalted.thread_any", 0x3c, 0, 0);
	expect_encoding(unit, "inst_retired.any", 0xc0, 0, 0);
	expect_encoding(unit, "topdown-mem-bound", 0, 0x87, 0);
	expect_encoding(unit, "topdown.slots", 0, 4, 0);
	expect_encoding(unit, "a,offcore_rsp=0x7", 0xb7, 3, 10);
	assert_int_equal(hs_tma_unit_event(unit, "a,offcore_rsp=0x7")->config1, 7);
	assert_int_equal(hs_tma_unit_event(unit, "a")->config1, 0x3FFC400001);
	assert_int_equal(
		hs_tma_term(&hs_tma_unit_event(unit, "cpu_clk_unhalted.thread_any")->terms, "any"),
		1);
}

static void expect_same_events(const struct hs_tma_unit *own, const struct hs_tma_unit *full)
{
	for (guint i = 0; i < own->events->len; i++) {
		const struct hs_tma_event *event = own->events->pdata[i];
		const struct hs_tma_event *other = hs_tma_unit_event(full, event->key);

		if (other && (!hs_tma_event_same_encoding(event, other) ||
			      event->counters != other->counters))
			fail_msg("%s is encoded differently", event->label);
	}
}

static void expect_same_nodes(const struct hs_tma_tree *own, const struct hs_tma_tree *full)
{
	for (int i = 0; i < own->node_count; i++) {
		const struct hs_tma_node *node = &own->nodes[i],
					 *other = hs_tma_find(full, node->name);

		assert_non_null(other);
		assert_int_equal(node->level, other->level);
		assert_near(node->percent, other->percent, 1e-9 * MAX(1, fabs(other->percent)));
		assert_int_equal(node->over, other->over);
	}
}

TEST(built_in_models_agree_with_the_tables)
{
	need_shared("tma");
	for (const char *const *cpuid = modelled_cpus; *cpuid; cpuid++) {
		for (int scope = 0; scope < SCOPES; scope++) {
			hs_auto(hs_tma_model) struct hs_tma_model *own =
				load_model(HS_TABLES_BUILT_IN, *cpuid, scope);
			hs_auto(hs_tma_model) struct hs_tma_model *full = load_model(
				g_getenv("HWSAMP_TEST_TABLES") ?: SHARED_TABLES, *cpuid, scope);

			assert_int_equal(own->unit_count, full->unit_count);
			for (u32 seed = 0; seed < 10; seed++) {
				hs_auto_tma_result struct hs_tma_result ours = {}, theirs = {};

				evaluate_with(own, seeded_count, seed, &ours);
				evaluate_with(full, seeded_count, seed, &theirs);
				for (int u = 0; u < own->unit_count; u++) {
					expect_same_events(&own->units[u], &full->units[u]);
					expect_same_nodes(&ours.trees[u], &theirs.trees[u]);
					assert_near(ours.trees[u].ipc, theirs.trees[u].ipc, 0);
				}
			}
		}
	}
}

TEST(every_node_of_the_tables_is_usable_and_has_advice)
{
	need_shared("tma");
	for (const char *const *cpuid = modelled_cpus; *cpuid; cpuid++) {
		hs_auto(hs_tma_model) struct hs_tma_model *model =
			load_model(SHARED_TABLES, *cpuid, 2);

		for (int u = 0; u < model->unit_count; u++) {
			for (guint i = 0; i < model->units[u].nodes->len; i++) {
				const struct hs_tma_metric *node = model->units[u].nodes->pdata[i];

				if (node->fault || !hs_tma_advice(node->name))
					fail_msg("%s of %s: %s", node->name, *cpuid,
						 node->fault ?: "no advice");
				assert_int_equal(node->parent ? node->parent->level : 0,
						 node->level - 1);
			}
		}
	}
}

static const char *verdict_of(double first, double second, double other_root)
{
	static struct hs_tma_node nodes[4];
	struct hs_tma_tree tree = { .nodes = nodes, .node_count = G_N_ELEMENTS(nodes) };
	const char *names[] = { "root", "first", "second", "other" };
	double values[] = { 50, first, second, other_root };

	for (int i = 0; i < tree.node_count; i++)
		nodes[i] = (struct hs_tma_node){ .name = names[i],
						 .level = i % 3 ? 2 : 1,
						 .parent = i % 3 ? 0 : HS_TMA_NO_NODE,
						 .percent = values[i],
						 .has_threshold = true,
						 .over = values[i] > 20 };
	hs_tma_judge(&tree);
	return hs_tma_verdict_name(&tree);
}

TEST(the_walk_stops_at_ties_below_level_one)
{
	assert_string_equal(verdict_of(22, 28, 0), "second");
	assert_string_equal(verdict_of(23, 27, 0), "root");
	assert_string_equal(verdict_of(21, 19, 0), "first");
	assert_string_equal(verdict_of(10, 10, 0), "root");
	assert_string_equal(verdict_of(40, 10, 51), "other");
	assert_string_equal(verdict_of(40, 10, NAN), "undetermined");
}

RUN_TESTS(cmocka_unit_test(a_metric_that_cannot_be_used_fails_alone),
	  cmocka_unit_test(helpers_that_double_at_each_step_are_refused),
	  cmocka_unit_test(terms_replace_fields_and_fixed_events_get_real_codes),
	  cmocka_unit_test(built_in_models_agree_with_the_tables),
	  cmocka_unit_test(every_node_of_the_tables_is_usable_and_has_advice),
	  cmocka_unit_test(the_walk_stops_at_ties_below_level_one))
