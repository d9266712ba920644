#include "regions/sampled/region_counts.h"

#include "hotspots/hot_code.h"
#include "topdown/top_down.h"

/* A function with less of a phase says little about it. */
#define LEAST_PERCENT_OF_PHASE 10

void hs_region_counts_release(struct hs_region_counts *counts)
{
	g_clear_pointer(&counts->events, g_array_unref);
	g_clear_pointer(&counts->ends_ns, g_array_unref);
}

void hs_region_counts_add(struct hs_region_counts *counts, const struct hs_event *event,
			  size_t closed_intervals)
{
	if (!counts->events) {
		counts->events = g_array_new(FALSE, FALSE, sizeof(struct hs_event));
		counts->ends_ns = g_array_new(FALSE, FALSE, sizeof(u64));
	}
	while (counts->ends_ns->len < closed_intervals)
		g_array_append_vals(counts->ends_ns, &event->time_ns, 1);
	if (event->type == HS_EVENT_COUNTS)
		g_array_append_vals(counts->events, event, 1);
}

static u32 cluster_at(const struct hs_region_counts *counts, const struct hs_regions *regions,
		      u64 time_ns)
{
	size_t last = MIN(counts->ends_ns->len, regions->intervals->len - 1);
	size_t index = hs_bisect(i, 0, last, g_array_index(counts->ends_ns, u64, i) >= time_ns);

	return hs_region_interval_at(regions, index)->cluster;
}

static void describe(struct hs_region *region, const struct hs_tma_result *result)
{
	const struct hs_tma_tree *tree = hs_tma_main_tree(result);

	region->bottleneck = tree->verdict == HS_TMA_BOTTLENECK ? hs_tma_verdict_name(tree) : NULL;
	region->top_down = g_array_new(FALSE, FALSE, sizeof(struct hs_region_metric));
	for (int i = 0; i < tree->node_count; i++) {
		struct hs_region_metric metric = { tree->nodes[i].name, tree->nodes[i].percent };

		if (tree->nodes[i].status == HS_TMA_MEASURED)
			g_array_append_val(region->top_down, metric);
	}
}

void hs_region_counts_describe(const struct hs_region_counts *counts,
			       const struct hs_aggregator *aggregator, struct hs_regions *regions)
{
	const struct hs_tma_setup *setup;
	struct hs_err ignored;

	if (!counts->events || !counts->events->len ||
	    hs_top_down_setup(aggregator,
			      g_array_index(counts->events, struct hs_event, 0).workload, &setup,
			      &ignored))
		return;
	g_autofree struct hs_u64map *tallies = g_new0(struct hs_u64map, regions->regions->len);

	hs_for_each(const struct hs_event, event, counts->events) {
		u32 cluster =
			cluster_at(counts, regions, event->time_ns - event->counts.enabled_ns / 2);

		if (cluster < regions->regions->len)
			hs_tma_tally(&tallies[cluster], &event->counts);
	}
	for (guint i = 0; i < regions->regions->len; i++) {
		hs_auto_tma_result struct hs_tma_result result = {};
		const struct hs_u64map *tally = &tallies[i];

		if (!hs_tma_setup_evaluate(setup, &tally, 1, &result, &ignored))
			describe(hs_region_at(regions, i), &result);
		hs_u64map_release(&tallies[i]);
	}
}

struct match {
	const struct hs_task *task;
	const struct hs_phase *phase;
	double samples; /* of the function in that phase */
};

/* Code whose function is unknown can be told only by its file. */
static bool holds(const struct hs_site *site, const struct hs_region_code *code)
{
	const struct hs_image_key *key = &site->image->key;
	const struct hs_function *function = hs_site_function(site);

	if (key->build_id.size && code->build_id.size
		    ? !hs_build_id_equal(&key->build_id, &code->build_id)
		    : strcmp(key->name, code->path) != 0)
		return false;
	return !function || code->offset - function->start < function->size;
}

static void match_phase(const struct hs_profile *profile, const struct hs_region_code *code,
			struct match candidate, struct match *best)
{
	g_autoptr(GArray) hot =
		hs_hot_code_of(&profile->sites, &candidate.phase->sum, HS_FUNCTIONS);

	hs_for_each(const struct hs_hot_place, place, hot) {
		if (place->percent < LEAST_PERCENT_OF_PHASE)
			return;
		candidate.samples = candidate.phase->sum.samples * place->percent / 100;
		if (holds(place->site, code) && candidate.samples > best->samples)
			*best = candidate;
	}
}

static bool describe_by_phase(const struct hs_aggregator *run, u32 pid, struct hs_region *region)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	struct match best = {};
	struct hs_err ignored;

	for (const GList *link = run->profile->tasks.all.head; link && region->code.path;
	     link = link->next) {
		const struct hs_task *task = link->data;

		for (guint i = 0;
		     task->key.pid == pid && task->timeline && i < task->timeline->phases->len; i++)
			match_phase(run->profile, &region->code,
				    (struct match){ task, task->timeline->phases->pdata[i], 0 },
				    &best);
	}
	if (!best.task || hs_top_down_of(run, best.task, best.phase, &result, &ignored))
		return false;
	describe(region, &result);
	return true;
}

void hs_regions_describe_by_phases(const struct hs_aggregator *live, const char *recording,
				   struct hs_regions *regions)
{
	const struct hs_aggregator_options analysis = { .finds_phases = true, .lacks_code = true };
	const struct hs_tma_setup *setup;
	hs_auto(hs_aggregator) struct hs_aggregator *run = NULL;
	struct hs_err ignored;
	bool any = false;

	if (hs_top_down_setup(live, 0, &setup, &ignored) ||
	    hs_aggregator_open_file(recording, &analysis, &run, &ignored))
		return;
	hs_top_down_attach(run, 0);
	if (hs_aggregator_finish(run, &ignored))
		return;
	for (guint i = 0; i < regions->regions->len; i++)
		any |= describe_by_phase(run, regions->provenance.pid, hs_region_at(regions, i));
	if (any)
		hs_regions_note(
			regions,
			"each region's Top-down tree is that of the first run's phase in which its function ran most");
}
