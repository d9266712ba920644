#include "tma/event_match.h"

/* perf's generic names. Each stands for the first of its events that the unit has. */
static const struct {
	const char *name, *keys[4];
} generic_events[] = {
	{ "cycles",
	  { "cpu_clk_unhalted.thread", "cpu_clk_unhalted.core", "ls_not_halted_cyc",
	    "cpu_cycles" } },
	{ "cpu-cycles",
	  { "cpu_clk_unhalted.thread", "cpu_clk_unhalted.core", "ls_not_halted_cyc",
	    "cpu_cycles" } },
	{ "instructions", { "inst_retired.any", "ex_ret_instr", "inst_retired" } },
	{ "ref-cycles", { "cpu_clk_unhalted.ref_tsc" } },
	{ "branches", { "br_inst_retired.all_branches" } },
	{ "branch-instructions", { "br_inst_retired.all_branches" } },
	{ "branch-misses", { "br_misp_retired.all_branches", "ex_ret_brn_misp" } },
};

/* A match that holds if the mode is right. */
struct candidate {
	struct hs_tma_match match;
	guint file_event;
	unsigned int mode; /* 0 if it serves every mode: a clock, or what a formula wants with :k */
	bool by_own_name;
};

/* A hybrid CPU with its E-cores off calls its PMU "cpu". Arm's have many names. */
static bool is_on_unit(const char *pmu, const struct hs_tma_unit *unit)
{
	if (!g_str_has_prefix(pmu, "cpu_"))
		return !strcmp(unit->pmu, "cpu") || !strcmp(unit->pmu, "cpu_core");
	return !strcmp(pmu, unit->pmu);
}

static void propose(GArray *candidates, struct candidate candidate,
		    const struct hs_tma_event *event)
{
	if (!event)
		return;
	candidate.match.event = event;
	if (event->kernel_only || !hs_tma_event_is_counted(event))
		candidate.mode = 0;
	g_array_append_val(candidates, candidate);
}

static const struct hs_tma_event *by_generic_name(const struct hs_tma_unit *unit, const char *key)
{
	const struct hs_tma_event *found = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(generic_events); i++)
		for (int k = 0; k < 4 && !found && !strcmp(key, generic_events[i].name); k++)
			found = hs_tma_unit_event(unit, generic_events[i].keys[k] ?: "");
	return found;
}

static void propose_for_name(GArray *candidates, struct candidate candidate,
			     const struct hs_tma_unit *unit, const struct hs_tma_event_name *name)
{
	g_autofree char *key = hs_tma_event_name_key(name);
	const struct hs_tma_event *named = hs_tma_unit_event(unit, key);
	bool is_clock = named && (named->kind == HS_TMA_TSC || named->kind == HS_TMA_DURATION);
	struct hs_tma_event raw;
	struct hs_err ignored;

	if (!is_clock && !is_on_unit(name->pmu, unit))
		return;
	candidate.by_own_name = named;
	propose(candidates, candidate, named ?: by_generic_name(unit, key));
	if (*name->base || hs_tma_event_encode(name, NULL, &raw, &ignored))
		return;
	candidate.by_own_name = false;
	hs_for_each(const struct hs_tma_event, event, unit->events) {
		/* The code of slots or of one of its fractions does not tell that it is one. */
		raw.kind = hs_tma_event_is_counted(event) ? event->kind : HS_TMA_COUNTER;
		if (event != named && hs_tma_event_same_encoding(event, &raw))
			propose(candidates, candidate, event);
	}
}

static void propose_for_event(GArray *candidates, const struct hs_tma_model *model,
			      const char *text, guint file_event)
{
	struct hs_tma_event_name name;
	bool is_arm = g_str_has_prefix(model->cpuid, "0x");

	if (!hs_tma_event_name_parse(text, &name) || !name.mode ||
	    !hs_tma_event_name_expand_raw(&name, is_arm))
		return;
	bool kernel_only = name.kernel_only;

	for (int unit = 0; unit < model->unit_count; unit++) {
		struct candidate candidate = { .match.unit = unit,
					       .file_event = file_event,
					       .mode = name.mode };

		name.kernel_only = false;
		propose_for_name(candidates, candidate, &model->units[unit], &name);
		name.kernel_only = kernel_only;
		if (kernel_only)
			propose_for_name(candidates, candidate, &model->units[unit], &name);
	}
}

/* What @candidate gives to a tree of @mode; HS_TMA_PARTS if nothing. */
static enum hs_tma_part part_in(const struct candidate *candidate, unsigned int mode)
{
	if (!candidate->mode || candidate->mode == mode)
		return HS_TMA_WHOLE;
	if ((candidate->mode | HS_TMA_KERNEL_MODE) == mode)
		return HS_TMA_USER_PART;
	return (candidate->mode | HS_TMA_USER_MODE) == mode ? HS_TMA_KERNEL_PART : HS_TMA_PARTS;
}

/* For each event of the model that has a candidate, a bit for each part that has one. */
static GHashTable *parts_present(const GArray *candidates, unsigned int mode, bool by_own_name)
{
	GHashTable *parts = g_hash_table_new(NULL, NULL);

	hs_for_each(const struct candidate, candidate, candidates) {
		void *event = (void *)candidate->match.event;
		guint bits = GPOINTER_TO_UINT(g_hash_table_lookup(parts, event));

		if (candidate->by_own_name || !by_own_name)
			g_hash_table_insert(parts, event,
					    GUINT_TO_POINTER(bits | 1 << part_in(candidate, mode)));
	}
	return parts;
}

static bool has_part(GHashTable *parts, const struct hs_tma_event *event, enum hs_tma_part part)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(parts, event)) & 1 << part;
}

static bool is_covered(GHashTable *parts, const struct hs_tma_event *event)
{
	return has_part(parts, event, HS_TMA_WHOLE) || (has_part(parts, event, HS_TMA_USER_PART) &&
							has_part(parts, event, HS_TMA_KERNEL_PART));
}

static void choose_mode(struct hs_tma_matches *matches)
{
	static const unsigned int modes[] = {
		HS_TMA_BOTH_MODES,
		HS_TMA_USER_MODE,
		HS_TMA_KERNEL_MODE,
		HS_TMA_GUEST_ONLY | HS_TMA_BOTH_MODES,
		HS_TMA_GUEST_ONLY | HS_TMA_USER_MODE,
		HS_TMA_GUEST_ONLY | HS_TMA_KERNEL_MODE,
	};

	matches->mode = modes[0];
	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		g_autoptr(GHashTable) parts = parts_present(matches->candidates, modes[i], false);
		g_autoptr(GList) events = g_hash_table_get_keys(parts);
		int covered = 0;

		for (const GList *link = events; link; link = link->next)
			covered += hs_tma_event_is_counted(link->data) &&
				   is_covered(parts, link->data);
		if (covered > matches->covered) {
			matches->covered = covered;
			matches->mode = modes[i];
		}
	}
}

/* An event's own name outranks its generic name and its raw encoding. */
static void accept_candidates(struct hs_tma_matches *matches, const struct hs_perf_stat *stat)
{
	g_autoptr(GHashTable) present = parts_present(matches->candidates, matches->mode, false);
	g_autoptr(GHashTable) named = parts_present(matches->candidates, matches->mode, true);

	hs_for_each(struct candidate, candidate, matches->candidates) {
		struct hs_tma_match *match = &candidate->match;

		match->part = part_in(candidate, matches->mode);
		if (!is_covered(present, match->event)) {
			matches->of_other_mode = stat->events->pdata[candidate->file_event];
		} else if (match->part != HS_TMA_PARTS &&
			   (candidate->by_own_name ||
			    !has_part(named, match->event, match->part))) {
			match->next = matches->of_event[candidate->file_event];
			matches->of_event[candidate->file_event] = match;
		}
	}
}

struct hs_tma_matches *hs_tma_matches_new(const struct hs_tma_model *model,
					  const struct hs_perf_stat *stat)
{
	struct hs_tma_matches *matches = g_new0(struct hs_tma_matches, 1);

	matches->of_event = g_new0(struct hs_tma_match *, stat->events->len);
	matches->candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	for (guint i = 0; i < stat->events->len; i++)
		propose_for_event(matches->candidates, model, stat->events->pdata[i], i);
	choose_mode(matches);
	accept_candidates(matches, stat);
	return matches;
}

void hs_tma_matches_free(struct hs_tma_matches *matches)
{
	if (!matches)
		return;
	g_free(matches->of_event);
	g_array_unref(matches->candidates);
	g_free(matches);
}
