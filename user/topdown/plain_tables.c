#include "topdown/plain_tables.h"

#include "base/file.h"
#include "capture/pmu/pmu.h"
#include "tma/event.h"
#include "tma/tree.h"

#define ROOTS 4
#define MOST_EVENTS 5

static const struct {
	const char *name;
	int threshold_percent;
} roots[ROOTS] = {
	{ "tma_frontend_bound", 15 },
	{ "tma_bad_speculation", 15 },
	{ "tma_backend_bound", 20 },
	{ "tma_retiring", 70 },
};

/* One way in which Linux offers level 1. The formulas give slots; NAME_SCALE is sysfs's. */
struct scheme {
	struct {
		const char *in_sysfs, *name; /* no name for one that every table knows */
	} events[MOST_EVENTS + 1];
	const char *all_slots, *formulas[ROOTS];
};

static const struct scheme schemes[] = {
	/* P-cores from Ice Lake on */
	{ { { "slots", NULL },
	    { "topdown-fe-bound", NULL },
	    { "topdown-bad-spec", NULL },
	    { "topdown-be-bound", NULL },
	    { "topdown-retiring", NULL } },
	  "topdown\\-fe\\-bound + topdown\\-bad\\-spec + topdown\\-be\\-bound + topdown\\-retiring + 0 * TOPDOWN.SLOTS",
	  { "topdown\\-fe\\-bound", "topdown\\-bad\\-spec", "topdown\\-be\\-bound",
	    "topdown\\-retiring" } },
	/* E-cores, on general counters. sysfs does not tell their width, but these four fill it. */
	{ { { "topdown-fe-bound", "TOPDOWN_FE_BOUND.ALL" },
	    { "topdown-bad-spec", "TOPDOWN_BAD_SPECULATION.ALL" },
	    { "topdown-be-bound", "TOPDOWN_BE_BOUND.ALL" },
	    { "topdown-retiring", "TOPDOWN_RETIRING.ALL" } },
	  "TOPDOWN_FE_BOUND.ALL + TOPDOWN_BAD_SPECULATION.ALL + TOPDOWN_BE_BOUND.ALL + TOPDOWN_RETIRING.ALL",
	  { "TOPDOWN_FE_BOUND.ALL", "TOPDOWN_BAD_SPECULATION.ALL", "TOPDOWN_BE_BOUND.ALL",
	    "TOPDOWN_RETIRING.ALL" } },
	/* Sandy Bridge to Broadwell, and Goldmont. The back end has what is left. */
	{ { { "topdown-total-slots", "TOTAL_SLOTS" },
	    { "topdown-fetch-bubbles", "FETCH_BUBBLES" },
	    { "topdown-slots-issued", "SLOTS_ISSUED" },
	    { "topdown-slots-retired", "SLOTS_RETIRED" },
	    { "topdown-recovery-bubbles", "RECOVERY_BUBBLES" } },
	  "TOTAL_SLOTS_SCALE * TOTAL_SLOTS",
	  { "FETCH_BUBBLES",
	    "SLOTS_ISSUED - SLOTS_RETIRED + RECOVERY_BUBBLES_SCALE * RECOVERY_BUBBLES",
	    "all_slots - FETCH_BUBBLES - SLOTS_ISSUED - RECOVERY_BUBBLES_SCALE * RECOVERY_BUBBLES",
	    "SLOTS_RETIRED" } },
};

static void add_entry(struct hs_table *table, const struct hs_pmu *pmu, json_t *entry)
{
	json_object_set_new(entry, "Unit",
			    json_string(g_str_has_prefix(pmu->name, "cpu_") ? pmu->name : "cpu"));
	json_array_append_new(table->entries, entry);
}

static json_t *term_text(const struct hs_tma_event_name *event, const char *term)
{
	return json_sprintf("%#" PRIx64, hs_tma_term(&event->terms, term));
}

/*
 * NULL if sysfs lacks it; if it is no general counter's, whose codes are not 0; or if it counts
 * both threads of a core, and so says nothing of one task.
 */
static json_t *event_entry(const struct hs_pmu *pmu, const char *in_sysfs, const char *name)
{
	g_autofree char *terms = hs_file_line("%s/events/%s", pmu->path, in_sysfs);
	struct hs_tma_event_name parsed;

	if (!terms || !hs_tma_event_name_parse(terms, &parsed) ||
	    !hs_tma_term(&parsed.terms, "event") || hs_tma_term(&parsed.terms, "any"))
		return NULL;
	return json_pack("{ss so so so}", "EventName", name, "EventCode",
			 term_text(&parsed, "event"), "UMask", term_text(&parsed, "umask"),
			 "CounterMask", term_text(&parsed, "cmask"));
}

static void add_event(struct hs_table *table, const struct hs_pmu *pmu, const char *in_sysfs,
		      const char *name)
{
	g_autofree char *scale = hs_file_line("%s/events/%s.scale", pmu->path, in_sysfs);

	add_entry(table, pmu, event_entry(pmu, in_sysfs, name));
	add_entry(table, pmu,
		  json_pack("{so ss}", "MetricName", json_sprintf("%s_SCALE", name), "MetricExpr",
			    scale ?: "1"));
}

static json_t *root_entry(int root)
{
	return json_pack("{ss ss ss}", "MetricName", roots[root].name, "MetricGroup", "TopdownL1",
			 "ScaleUnit", "100%slots");
}

static bool offers(const struct hs_pmu *pmu, const struct scheme *scheme)
{
	for (int i = 0; scheme->events[i].in_sysfs; i++) {
		const char *in_sysfs = scheme->events[i].in_sysfs, *name = scheme->events[i].name;
		json_auto_t *entry = name ? event_entry(pmu, in_sysfs, name) : NULL;

		if (name ? !entry : !hs_pmu_has_event(pmu, in_sysfs))
			return false;
	}
	return true;
}

static void add_scheme(struct hs_table *table, const struct hs_pmu *pmu,
		       const struct scheme *scheme)
{
	for (int i = 0; scheme->events[i].in_sysfs; i++)
		if (scheme->events[i].name)
			add_event(table, pmu, scheme->events[i].in_sysfs, scheme->events[i].name);
	add_entry(table, pmu,
		  json_pack("{ss ss}", "MetricName", "all_slots", "MetricExpr", scheme->all_slots));
	for (int root = 0; root < ROOTS; root++) {
		json_t *entry = root_entry(root);

		json_object_set_new(entry, "MetricExpr",
				    json_sprintf("(%s) / all_slots", scheme->formulas[root]));
		json_object_set_new(entry, "MetricThreshold",
				    json_sprintf("%s > %d / 100", roots[root].name,
						 roots[root].threshold_percent));
		add_entry(table, pmu, entry);
	}
}

static struct hs_table *new_table(const char *cpuid, const char *origin)
{
	const struct hs_table table = { .cpuid = g_intern_string(cpuid),
					.origin = origin,
					.built_in = true,
					.entries = json_array() };

	return g_memdup2(&table, sizeof(table));
}

struct hs_table *hs_level_one_table(const char *cpuid, const GPtrArray *cores)
{
	hs_auto(hs_table) struct hs_table *table = new_table(cpuid, "level 1 from the kernel");

	for (guint i = 0; i < cores->len; i++) {
		const struct scheme *scheme = schemes;

		while (scheme < schemes + G_N_ELEMENTS(schemes) && !offers(cores->pdata[i], scheme))
			scheme++;
		if (scheme < schemes + G_N_ELEMENTS(schemes))
			add_scheme(table, cores->pdata[i], scheme);
	}
	return json_array_size(table->entries) ? g_steal_pointer(&table) : NULL;
}

struct hs_table *hs_ipc_table(const char *cpuid, const GPtrArray *cores, const struct hs_err *why)
{
	hs_auto(hs_table) struct hs_table *table = new_table(cpuid, "cycles and instructions only");

	table->caveat = hs_tma_text("No tree was counted: %s%s%s.", why->cause,
				    why->remedy ? "; try: " : "", why->remedy ?: "");
	hs_for_each(const struct hs_pmu, pmu, cores) {
		json_auto_t *cycles = event_entry(pmu, "cpu-cycles", "cycles");
		json_auto_t *instructions = event_entry(pmu, "instructions", "instructions");

		if (!cycles || !instructions)
			continue;
		add_entry(table, pmu, json_incref(cycles));
		add_entry(table, pmu, json_incref(instructions));
		for (int root = 0; root < ROOTS; root++) {
			json_t *entry = root_entry(root);

			json_object_set_new(
				entry, HS_TABLE_UNAVAILABLE,
				json_string("only cycles and instructions were counted"));
			json_object_set_new(entry, "MetricThreshold", json_string("0"));
			add_entry(table, pmu, entry);
		}
	}
	return json_array_size(table->entries) ? g_steal_pointer(&table) : NULL;
}
