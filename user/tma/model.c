#include "tma/model.h"

#include "tma/binder.h"
#include "tma/cpuid.h"

/* AMD Zen and Arm Neoverse, whose tables do not list counters. */
#define DEFAULT_GENERAL_COUNTERS 6

static void free_metric(void *pointer)
{
	struct hs_tma_metric *metric = pointer;

	hs_expr_free(metric->formula);
	g_ptr_array_unref(metric->events);
	g_ptr_array_unref(metric->nodes);
	g_free(metric);
}

void hs_tma_model_free(struct hs_tma_model *model)
{
	if (!model)
		return;
	for (int i = 0; i < model->unit_count; i++) {
		g_ptr_array_unref(model->units[i].nodes);
		g_ptr_array_unref(model->units[i].metrics);
		g_ptr_array_unref(model->units[i].events);
	}
	json_decref(model->constants);
	json_decref(model->entries);
	g_free(model);
}

void hs_tma_model_caveat(struct hs_tma_model *model, const char *caveat)
{
	guint count = g_strv_length((char **)model->caveats);

	if (caveat && count < HS_TMA_MAX_CAVEATS && !g_strv_contains(model->caveats, caveat))
		model->caveats[count] = caveat;
}

static const char *basis_named_first(const char *text)
{
	const char *slots = strcasestr(text ?: "", "slots"),
		   *cycles = strcasestr(text ?: "", "cycles");

	if (slots && (!cycles || slots < cycles))
		return "slots";
	return cycles || strcasestr(text ?: "", "stalled") ? "cycles" : NULL;
}

static const char *events_to_sample(const char *description)
{
	static const char lead[] = "Sample with: ";
	const char *start = strstr(description ?: "", lead);

	if (!start)
		return NULL;
	g_autofree char *events = g_strdup(start + strlen(lead));

	events[strcspn(events, " ")] = 0;
	if (g_str_has_suffix(events, "."))
		events[strlen(events) - 1] = 0;
	return hs_tma_text("%s", g_strdelimit(events, ";", ' '));
}

static void describe_node(struct hs_tma_binder *binder, struct hs_tma_metric *node,
			  const json_t *entry)
{
	const char *scale_unit = hs_table_text(entry, "ScaleUnit");
	const char *threshold = hs_table_text(entry, "MetricThreshold");

	if (hs_table_text(entry, HS_TABLE_UNAVAILABLE))
		node->fault = hs_tma_text("%s", hs_table_text(entry, HS_TABLE_UNAVAILABLE));
	node->scale = g_ascii_strtod(scale_unit ?: "", NULL) ?: 100;
	node->basis = node->level <= 2 ? "slots" : basis_named_first(scale_unit);
	node->basis = node->basis ?: basis_named_first(hs_table_text(entry, "BriefDescription"));
	node->sample_with = events_to_sample(hs_table_text(entry, "PublicDescription"));
	if (threshold)
		node->threshold = hs_tma_bind_formula(binder, node->name, threshold);
}

/* The deepest node above @node that one of its groups is named after. */
static struct hs_tma_metric *find_parent(const struct hs_tma_metric *node, const json_t *entry,
					 GHashTable *by_group)
{
	g_auto(GStrv) groups = g_strsplit(hs_table_text(entry, "MetricGroup"), ";", 0);
	struct hs_tma_metric *parent = NULL;

	for (char **group = groups; *group; group++) {
		struct hs_tma_metric *named = g_hash_table_lookup(by_group, *group);

		if (named && named->level < node->level &&
		    (!parent || named->level > parent->level))
			parent = named;
	}
	return parent;
}

/* Level 1 follows the pipeline. Nodes without a parent come after it. */
static int rank(const struct hs_tma_metric *node)
{
	static const char *const pipeline[] = { "frontend_bound", "bad_speculation",
						"backend_bound", "retiring" };

	for (size_t i = 0; i < G_N_ELEMENTS(pipeline); i++)
		if (!strcmp(hs_tma_bare_name(node->name), pipeline[i]))
			return i;
	return G_N_ELEMENTS(pipeline) + node->level;
}

static int in_sibling_order(const void *a, const void *b)
{
	const struct hs_tma_metric *left = *(void *const *)a, *right = *(void *const *)b;

	return HS_COMPARE(rank(left), rank(right)) ?: strcmp(left->name, right->name);
}

static void add_depth_first(GPtrArray *ordered, const GPtrArray *nodes,
			    const struct hs_tma_metric *parent)
{
	hs_for_each(struct hs_tma_metric, node, nodes) {
		if (node->parent != parent)
			continue;
		g_ptr_array_add(ordered, node);
		add_depth_first(ordered, nodes, node);
	}
}

static int build_tree(const struct hs_table *table, struct hs_tma_binder *binder,
		      struct hs_tma_unit *unit, struct hs_err *err)
{
	g_autoptr(GHashTable) by_group =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) nodes = g_ptr_array_new(), entries = g_ptr_array_new();
	json_t *entry;
	size_t index;

	json_array_foreach(table->entries, index, entry) {
		struct hs_tma_metric *node =
			hs_table_level(entry) ? hs_tma_bind_entry(binder, entry) : NULL;

		if (!node)
			continue;
		if (nodes->len == HS_TMA_MAX_NODES)
			return hs_fail(err, E2BIG, "check that these are Linux's tables",
				       "the %s has more than %d nodes", table->origin,
				       HS_TMA_MAX_NODES);
		describe_node(binder, node, entry);
		g_hash_table_insert(by_group, g_strconcat(node->name, "_group", NULL), node);
		g_ptr_array_add(nodes, node);
		g_ptr_array_add(entries, entry);
	}
	for (guint i = 0; i < nodes->len; i++) {
		struct hs_tma_metric *node = nodes->pdata[i];

		node->parent = find_parent(node, entries->pdata[i], by_group);
	}
	g_ptr_array_sort(nodes, in_sibling_order);
	add_depth_first(unit->nodes, nodes, NULL);
	return 0;
}

static const char *ipc_formula(const struct hs_tma_binder *binder)
{
	if (hs_tma_binder_has_event(binder, "instructions") &&
	    hs_tma_binder_has_event(binder, "cycles"))
		return "instructions / cycles";
	if (hs_tma_binder_has_event(binder, "ex_ret_instr"))
		return "ex_ret_instr / ls_not_halted_cyc";
	if (hs_tma_binder_has_event(binder, "cpu_cycles"))
		return "INST_RETIRED / CPU_CYCLES";
	if (hs_tma_binder_has_event(binder, "topdown_retiring.all") ||
	    !hs_tma_binder_has_event(binder, "cpu_clk_unhalted.thread"))
		return "INST_RETIRED.ANY / CPU_CLK_UNHALTED.CORE";
	return "INST_RETIRED.ANY / CPU_CLK_UNHALTED.THREAD";
}

static int count_general_counters(const struct hs_tma_unit *unit)
{
	u64 listed = 0;

	hs_for_each(const struct hs_tma_event, event, unit->events)
		if (~event->counters & HS_TMA_GENERAL_COUNTERS)
			listed |= event->counters & HS_TMA_GENERAL_COUNTERS;
	return listed ? (int)g_bit_storage(listed) : DEFAULT_GENERAL_COUNTERS;
}

static int add_unit(const struct hs_table *table, const char *pmu, struct hs_tma_model *model,
		    struct hs_err *err)
{
	struct hs_tma_unit *unit = &model->units[model->unit_count++];

	*unit = (struct hs_tma_unit){
		.pmu = pmu,
		.metrics = g_ptr_array_new_with_free_func(free_metric),
		.events = g_ptr_array_new_with_free_func(g_free),
		.nodes = g_ptr_array_new(),
	};
	hs_auto(hs_tma_binder) struct hs_tma_binder *binder = hs_tma_binder_new(table, model, unit);
	int ret = build_tree(table, binder, unit, err);

	unit->ipc = hs_tma_bind_formula(binder, "IPC", ipc_formula(binder));
	unit->general_counters = count_general_counters(unit);
	return ret;
}

static bool has_tree(const struct hs_table *table, const char *pmu)
{
	json_t *entry;
	size_t index;

	json_array_foreach(table->entries, index, entry)
		if (hs_table_level(entry) == 1 && !strcmp(hs_table_unit(entry), pmu))
			return true;
	return false;
}

static json_t *complete_constants(const char *cpuid, const json_t *given)
{
	json_t *constants = json_pack("{sisisi}", "smt_on", 0, "core_wide", 1, "has_pmem", 0);

	if (hs_cpuid_arm_slots(cpuid))
		json_object_set_new(constants, "slots", json_integer(hs_cpuid_arm_slots(cpuid)));
	json_object_update(constants, (json_t *)given);
	if (json_number_value(json_object_get(constants, "smt_on")) == 0)
		json_object_set_new(constants, "core_wide", json_integer(1));
	return constants;
}

int hs_tma_model_new(const struct hs_table *table, const json_t *constants,
		     struct hs_tma_model **out, struct hs_err *err)
{
	static const char *const pmus[HS_TMA_MAX_TREES] = { "cpu", "cpu_core", "cpu_atom",
							    "cpu_lowpower" };
	hs_auto(hs_tma_model) struct hs_tma_model *model = g_new0(struct hs_tma_model, 1);

	*model = (struct hs_tma_model){
		.cpuid = table->cpuid,
		.cpu = hs_cpuid_name(table->cpuid),
		.origin = table->origin,
		.built_in = table->built_in,
		.caveats = { table->caveat },
		.constants = complete_constants(table->cpuid, constants),
		.entries = json_array(),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(pmus); i++) {
		int ret = has_tree(table, pmus[i]) ? add_unit(table, pmus[i], model, err) : 0;

		if (ret)
			return ret;
	}
	if (!model->unit_count)
		return hs_fail(err, ENOTSUP, "use the tables of a newer kernel",
			       "the %s has no Top-down tree for a core", table->origin);
	*out = g_steal_pointer(&model);
	return 0;
}
