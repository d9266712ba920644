/* Checks plans against the scheduling rules, by exhaustive search and from the tables' own text. */
#include "tma_support.h"

#define DEEPEST_LEVEL 6

static const json_t *entry_of(const struct hs_tma_model *model, const struct hs_tma_unit *unit,
			      const struct hs_tma_event *event)
{
	g_autofree char *name = g_strndup(event->key, strcspn(event->key, ",:"));
	json_t *entry;
	size_t index;

	json_array_foreach(model->entries, index, entry)
		if (!strcmp(hs_table_unit(entry), unit->pmu) &&
		    !g_ascii_strcasecmp(hs_table_text(entry, "EventName") ?: "", name))
			return entry;
	return NULL;
}

static u64 listed_counters(const json_t *entry, const struct hs_tma_event *event)
{
	const char *list = hs_table_text(entry, "Counter");
	u64 code = hs_tma_term(&event->terms, "event"), counters = 0;

	if (!entry || !list)
		return event->counters;
	if (g_str_has_prefix(list, "Fixed"))
		return HS_TMA_FIXED_COUNTER(list[strlen(list) - 1] - '0') |
		       (code == 0xc0 || code == 0x3c ? HS_TMA_GENERAL_COUNTERS : 0);
	for (char *end; *list; list = end + (*end == ','))
		counters |= UINT64_C(1) << strtoul(list, &end, 10);
	return counters;
}

static bool can_assign(const u64 *allowed, int count, u64 free_counters)
{
	for (u64 left = count ? *allowed & free_counters : 0; left; left &= left - 1)
		if (can_assign(allowed + 1, count - 1, free_counters & ~(left & -left)))
			return true;
	return !count;
}

static guint values_of_register(const struct hs_tma_model *model, const struct hs_tma_unit *unit,
				const struct hs_tma_group *group, const char *msr)
{
	g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);

	for (int i = 0; i < group->event_count; i++) {
		const json_t *entry = entry_of(model, unit, group->events[i]);

		if (strcasestr(hs_table_text(entry, "MSRIndex") ?: "", msr))
			g_hash_table_add(values, (void *)hs_table_text(entry, "MSRValue"));
	}
	return g_hash_table_size(values);
}

static void check_group(const struct hs_tma_model *model, const struct hs_tma_unit *unit,
			const struct hs_tma_group *group, const struct hs_tma_capacity *capacity)
{
	u64 allowed[HS_TMA_MAX_GROUP_EVENTS + 1], general = (1 << capacity->general) - 1;
	int count = 0;

	for (int i = 0; i < group->event_count; i++) {
		const struct hs_tma_event *event = group->events[i];

		assert_ptr_equal(unit->events->pdata[event->index], event);
		if (g_str_has_prefix(event->key, "topdown-")) {
			assert_string_equal(group->events[0]->key, "topdown.slots");
			assert_int_equal(event->terms.count, 1);
		} else {
			allowed[count++] = listed_counters(entry_of(model, unit, event), event);
		}
	}
	if (capacity->reserved)
		allowed[count++] = 0xf;
	assert_true(can_assign(allowed, count, general | capacity->fixed));
	assert_in_range(values_of_register(model, unit, group, "0x1a"), 0, 2);
	assert_in_range(values_of_register(model, unit, group, "0x3f7"), 0, 1);
	assert_in_range(values_of_register(model, unit, group, "0x3f6"), 0, 1);
}

/* With the planned groups alone, every node down to the plan's level gets a value. */
static void check_coverage(const struct hs_tma_model *model, const struct hs_tma_plan *plan)
{
	hs_auto_tma_readings struct hs_tma_readings readings = {};
	hs_auto_tma_result struct hs_tma_result result = {};

	hs_tma_readings_init(&readings);
	for (guint i = 0; i < plan->unit->events->len; i++)
		if (!hs_tma_event_is_counted(plan->unit->events->pdata[i]))
			hs_tma_readings_add(&readings, plan->unit->events->pdata[i], 1, 1);
	for (guint g = 0; g < plan->groups->len; g++)
		for (int i = 0; i < hs_tma_plan_group(plan, g)->event_count; i++)
			hs_tma_readings_add(&readings, hs_tma_plan_group(plan, g)->events[i], 1, 1);
	hs_tma_evaluate(model, plan->unit, &readings, plan->max_level, &result);
	assert_false(isnan(result.trees[0].ipc));
	for (int i = 0; i < result.trees[0].node_count; i++)
		if (result.trees[0].nodes[i].status == HS_TMA_NOT_COUNTED)
			fail_msg("%s: %s", model->cpuid, result.trees[0].nodes[i].fault);
}

/* As built with and without a watchdog, and as a guest with four counters would have it. */
static void check_unit(const struct hs_tma_model *model, const struct hs_tma_unit *unit, int level)
{
	struct hs_tma_capacity capacities[3];

	capacities[0] = capacities[1] = capacities[2] = hs_tma_nominal_capacity(unit);
	capacities[1].reserved = 0;
	capacities[2].general = 4;
	capacities[2].fixed = HS_TMA_FIXED_COUNTER(2) | HS_TMA_FIXED_COUNTER(3);
	for (size_t i = 0; i < G_N_ELEMENTS(capacities); i++) {
		hs_auto(hs_tma_plan) struct hs_tma_plan *plan =
			hs_tma_plan_new(unit, &capacities[i], level);

		for (guint g = 0; g < plan->groups->len; g++)
			check_group(model, unit, hs_tma_plan_group(plan, g), &capacities[i]);
		check_coverage(model, plan);
	}
}

static void check_all(const char *tables)
{
	for (const char *const *cpuid = modelled_cpus; *cpuid; cpuid++) {
		for (int scope = 0; scope < SCOPES; scope++) {
			hs_auto(hs_tma_model) struct hs_tma_model *model =
				load_model(tables, *cpuid, scope);

			for (int u = 0; u < model->unit_count; u++)
				for (int level = 1; level <= DEEPEST_LEVEL; level++)
					check_unit(model, &model->units[u], level);
		}
	}
}

TEST(plans_for_built_in_models_obey_the_rules)
{
	check_all(HS_TABLES_BUILT_IN);
}

TEST(plans_for_the_tables_obey_the_rules)
{
	need_shared("tma");
	check_all(SHARED_TABLES);
}

static guint groups_for(const char *cpuid, int level, int reserved)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = load_model(HS_TABLES_BUILT_IN, cpuid, 0);
	struct hs_tma_capacity capacity = hs_tma_nominal_capacity(model->units);

	capacity.reserved = reserved;
	hs_auto(hs_tma_plan) struct hs_tma_plan *plan =
		hs_tma_plan_new(model->units, &capacity, level);

	return plan->groups->len;
}

TEST(what_fits_one_group_is_not_multiplexed)
{
	assert_int_equal(groups_for("GenuineIntel-6-9E-A", 1, 0), 1);
	assert_int_equal(groups_for("GenuineIntel-6-9E-A", 1, 1), 2);
	assert_int_equal(groups_for("GenuineIntel-6-7E-5", 1, 1), 1);
	assert_int_equal(groups_for("GenuineIntel-6-8F-8", 2, 1), 1);
}

TEST(events_move_over_for_one_that_is_more_constrained)
{
	hs_auto(hs_tma_model) struct hs_tma_model *model = model_of(
		"[{'EventName':'A','Counter':'0,1'},{'EventName':'B','Counter':'0'},"
		"{'EventName':'C','Counter':'0,1'},{'EventName':'D','Counter':'0,1,2,3'},"
		"{'MetricName':'m','MetricExpr':'A + B + C + D','MetricGroup':'TopdownL1'}]");
	struct hs_tma_capacity capacity = { .general = 4 };
	void **events = model->units->events->pdata;
	struct hs_tma_group group = {};

	assert_true(hs_tma_group_add(&group, events[0], model->units, &capacity));
	assert_true(hs_tma_group_add(&group, events[1], model->units, &capacity));
	assert_false(hs_tma_group_add(&group, events[2], model->units, &capacity));
	assert_true(hs_tma_group_add(&group, events[3], model->units, &capacity));
	assert_int_equal(group.event_count, 3);
}

RUN_TESTS(cmocka_unit_test(plans_for_built_in_models_obey_the_rules),
	  cmocka_unit_test(plans_for_the_tables_obey_the_rules),
	  cmocka_unit_test(what_fits_one_group_is_not_multiplexed),
	  cmocka_unit_test(events_move_over_for_one_that_is_more_constrained))
