#include "tma/setup.h"

#include "tma/cpuid.h"

#define MAX_NOTE_SIZE (4 << 20)

/* Stands in for the prose that the model left out: only these words of it are ever read. */
static void restore_descriptions(const struct hs_tma_unit *unit, json_t *entry)
{
	hs_for_each(const struct hs_tma_metric, node, unit->nodes) {
		if (g_strcmp0(node->name, hs_table_text(entry, "MetricName")) != 0 ||
		    strcmp(unit->pmu, hs_table_unit(entry)) != 0)
			continue;
		g_autofree char *events = g_strdelimit(g_strdup(node->sample_with ?: ""), " ", ';');

		json_object_set_new(entry, "BriefDescription", json_string(node->basis));
		if (*events)
			json_object_set_new(entry, "PublicDescription",
					    json_sprintf("Sample with: %s", events));
	}
}

static void append_groups(json_t *groups, const struct hs_tma_plan *plan)
{
	for (guint g = 0; g < plan->groups->len; g++) {
		const struct hs_tma_group *group = hs_tma_plan_group(plan, g);
		json_t *events = json_array();

		for (int i = 0; i < group->event_count; i++)
			json_array_append_new(events, json_string(group->events[i]->key));
		json_array_append_new(
			groups, json_pack("{ssso}", "pmu", plan->unit->pmu, "events", events));
	}
}

char *hs_tma_setup_note(const struct hs_tma_model *model, struct hs_tma_plan *const *plans,
			int count)
{
	json_t *entries = json_deep_copy(model->entries), *entry;
	json_t *groups = json_array(), *caveats = json_array();
	size_t index;

	for (int i = 0; i < count; i++) {
		json_array_foreach(entries, index, entry)
			restore_descriptions(plans[i]->unit, entry);
		append_groups(groups, plans[i]);
	}
	for (const char *const *caveat = model->caveats; *caveat; caveat++)
		json_array_append_new(caveats, json_string(*caveat));
	json_auto_t *note = json_pack("{ss ss sb si sO so so so}", "cpuid", model->cpuid, "model",
				      model->origin, "built_in", model->built_in, "level",
				      plans[0]->max_level, "constants", model->constants, "caveats",
				      caveats, "groups", groups, "table", entries);

	return json_dumps(note, JSON_COMPACT);
}

char *hs_tma_absence_note(const struct hs_err *why)
{
	json_auto_t *note = json_pack("{soso}", "cause", hs_json_text(why->cause), "remedy",
				      hs_json_text(why->remedy));

	return json_dumps(note, JSON_COMPACT);
}

void hs_tma_setup_free(struct hs_tma_setup *setup)
{
	if (!setup)
		return;
	hs_tma_model_free(setup->model);
	g_array_unref(setup->groups);
	g_free(setup);
}

static int refuse_note(struct hs_err *err)
{
	return hs_fail(err, EINVAL, "record again",
		       "the recording's account of its counters is damaged");
}

static bool parse_group(const struct hs_tma_model *model, const json_t *text,
			struct hs_tma_counted_group *counted)
{
	const json_t *events = json_object_get(text, "events");
	struct hs_tma_group *group = &counted->group;

	for (int i = 0; i < model->unit_count; i++)
		if (!g_strcmp0(model->units[i].pmu, hs_table_text(text, "pmu")))
			counted->unit = &model->units[i];
	if (!counted->unit || json_array_size(events) > HS_TMA_MAX_GROUP_EVENTS)
		return false;
	for (size_t i = 0; i < json_array_size(events); i++) {
		const char *key = json_string_value(json_array_get(events, i));

		group->events[group->event_count++] = hs_tma_unit_event(counted->unit, key ?: "");
		if (!group->events[i])
			return false;
	}
	return true;
}

static int parse_model(const json_t *note, struct hs_tma_model **model, struct hs_err *err)
{
	struct hs_table table = {
		.origin = hs_tma_text("%s", hs_table_text(note, "model") ?: ""),
		.built_in = json_is_true(json_object_get(note, "built_in")),
		.entries = json_object_get(note, "table"),
	};
	json_t *caveat;
	size_t index;

	if (hs_cpuid_parse(hs_table_text(note, "cpuid") ?: "", &table.cpuid, err) ||
	    hs_tma_model_new(&table, json_object_get(note, "constants"), model, err))
		return refuse_note(err);
	json_array_foreach(json_object_get(note, "caveats"), index, caveat)
		hs_tma_model_caveat(*model, hs_tma_text("%s", json_string_value(caveat) ?: ""));
	return 0;
}

int hs_tma_setup_parse(const char *text, struct hs_tma_setup **out, struct hs_err *err)
{
	json_auto_t *note = strlen(text) <= MAX_NOTE_SIZE ? json_loads(text, 0, NULL) : NULL;
	const json_t *groups = json_object_get(note, "groups");

	if (hs_table_text(note, "cause"))
		return hs_fail(err, ENODATA,
			       hs_table_text(note, "remedy")
				       ? hs_tma_text("%s", hs_table_text(note, "remedy"))
				       : NULL,
			       "%s", hs_tma_text("%s", hs_table_text(note, "cause")));
	if (json_array_size(groups) > HS_TMA_MAX_GROUPS)
		return refuse_note(err);
	hs_auto(hs_tma_setup) struct hs_tma_setup *setup = g_new0(struct hs_tma_setup, 1);

	setup->groups = g_array_new(FALSE, TRUE, sizeof(struct hs_tma_counted_group));
	setup->max_level =
		CLAMP(json_integer_value(json_object_get(note, "level")), 1, HS_TMA_MAX_LEVEL);
	int ret = parse_model(note, &setup->model, err);

	if (ret)
		return ret;
	g_array_set_size(setup->groups, json_array_size(groups));
	for (guint i = 0; i < setup->groups->len; i++)
		if (!parse_group(setup->model, json_array_get(groups, i),
				 &g_array_index(setup->groups, struct hs_tma_counted_group, i)))
			return refuse_note(err);
	*out = g_steal_pointer(&setup);
	return 0;
}
