#include "base/json.h"
#include "code/lines.h"
#include "hotspots/hotspots.h"
#include "report/hotspots.h"

#define ROWS 1000
#define ROWS_PER_PHASE 5

/* Adds where @site is to @row, and returns that. */
static json_t *at_site(const struct hs_site *site, json_t *row)
{
	const struct hs_function *function = hs_site_function(site);
	struct hs_source_line line = {};
	bool has_line = function && hs_function_line_at(function, site->offset, &line);
	json_t *place = json_pack("{so so so so so}", "object", hs_json_text(site->image->key.name),
				  "offset", hs_json_address(site->offset), "function",
				  hs_json_text(function ? function->name : NULL), "file",
				  hs_json_text(has_line ? line.file : NULL), "line",
				  hs_json_known_count(has_line ? line.line : 0));

	json_object_update_new(place, row);
	return place;
}

static json_t *blocks_json(const struct hs_profile *profile, const struct hs_interval *interval,
			   u32 most)
{
	g_autoptr(GArray) blocks = hs_hot_blocks(profile, interval, most);
	json_t *list = json_array();

	hs_for_each(const struct hs_hot_block, block, blocks) {
		json_t *row = json_pack("{so so so}", "instructions",
					hs_json_known_count(block->site->block_instructions),
					"weight", hs_json_count(block->weight), "percent",
					hs_json_real(block->percent));

		json_array_append_new(list, at_site(block->site, row));
	}
	return list;
}

static json_t *mispredicting_json(const struct hs_profile *profile,
				  const struct hs_interval *interval, u32 most)
{
	g_autoptr(GArray) branches = hs_mispredicted_branches(profile, interval, most);
	json_t *list = json_array();

	hs_for_each(const struct hs_branch_count, branch, branches) {
		json_t *row =
			json_pack("{so so}", "mispredicted", hs_json_count(branch->mispredicts),
				  "taken", hs_json_known_count(branch->taken));

		json_array_append_new(list, at_site(branch->site, row));
	}
	return list;
}

static void put_ranges(struct hs_json_stream *stream, const struct hs_profile *profile)
{
	g_autoptr(GArray) ranges = hs_hot_ranges(profile);

	hs_json_open_list(stream, "ranges");
	hs_for_each(const struct hs_range_count, range, ranges)
		hs_json_put(stream, NULL,
			    json_pack("{so so so so}", "object", hs_json_text(range->object),
				      "start", hs_json_address(range->start), "end",
				      hs_json_address(range->end), "count",
				      hs_json_count(range->count)));
	hs_json_close(stream);
}

static json_t *branches_json(const struct hs_profile *profile)
{
	const struct hs_branch_totals *totals = &profile->branches.totals;
	json_t *object = json_object(), *pairs = json_object();

	for (int kind = 0; kind < HS_PAIR_CLASSES; kind++)
		json_object_set_new(pairs, hs_pair_class_name(kind),
				    hs_json_count(totals->pairs[kind]));
	json_object_set_new(object, "entries", hs_json_count(totals->entries));
	json_object_set_new(object, "stacks", hs_json_count(totals->stacks));
	json_object_set_new(object, "empty_stacks", hs_json_count(totals->empty_stacks));
	json_object_set_new(object, "max_depth", hs_json_count(totals->max_depth));
	json_object_set_new(object, "zero_entries", hs_json_count(totals->zero_entries));
	json_object_set_new(object, "wrong_path_entries",
			    hs_json_count(totals->wrong_path_entries));
	json_object_set_new(object, "handler_stacks", hs_json_count(totals->handler_stacks));
	json_object_set_new(object, "mispredicted",
			    totals->has_predictions ? hs_json_count(totals->mispredicts)
						    : json_null());
	json_object_set_new(object, "cycles", hs_json_known_count(totals->cycles));
	json_object_set_new(object, "pairs", pairs);
	json_object_set_new(object, "left_out_of_vectors",
			    json_pack("{so so}", "duplicate", hs_json_count(totals->duplicates),
				      "impossible", hs_json_count(totals->impossible)));
	json_object_set_new(object, "mispredicting", mispredicting_json(profile, NULL, ROWS));
	return object;
}

static json_t *load_count_json(const struct hs_load_count *count)
{
	return json_pack("{so so so}", "samples", hs_json_count(count->samples), "loads",
			 hs_json_count(count->loads), "mean_cycles",
			 hs_json_real(hs_load_mean_cycles(count)));
}

static json_t *sources_json(const struct hs_load_summary *summary)
{
	json_t *list = json_array();

	for (int source = 0; source < HS_LOAD_SOURCES; source++) {
		if (!summary->by_source[source].samples)
			continue;
		json_t *row = json_pack("{ss}", "source", hs_load_source_name(source));

		json_object_update_new(row, load_count_json(&summary->by_source[source]));
		json_array_append_new(list, row);
	}
	return list;
}

static json_t *loads_json(const struct hs_profile *profile, const struct hs_interval *interval,
			  u32 most)
{
	struct hs_load_summary summary;

	hs_load_summary_of(interval, &summary);
	if (!summary.all.samples)
		return json_null();
	g_autoptr(GArray) loads = hs_slow_loads(profile, interval, most);
	json_t *object = load_count_json(&summary.all), *slowest = json_array();

	hs_for_each(const struct hs_load_count, load, loads)
		json_array_append_new(slowest, at_site(load->site, load_count_json(load)));
	json_object_set_new(object, "median_cycles", hs_json_known_count(summary.median_cycles));
	json_object_set_new(object, "p90_cycles", hs_json_known_count(summary.p90_cycles));
	json_object_set_new(object, "p99_cycles", hs_json_known_count(summary.p99_cycles));
	json_object_set_new(object, "sources", sources_json(&summary));
	json_object_set_new(object, "costliest", slowest);
	return object;
}

void hs_export_put_hotspots(struct hs_json_stream *stream, const struct hs_profile *profile)
{
	struct hs_interval all = {};

	hs_hotspots_sum_all(profile, &all);
	hs_json_put(stream, "weight", hs_json_text(hs_hotspots_weight_name(profile)));
	hs_json_put(stream, "blocks", blocks_json(profile, &all, ROWS));
	hs_json_open_object(stream, "branches");
	hs_json_put_members(stream, branches_json(profile));
	put_ranges(stream, profile);
	hs_json_close(stream);
	hs_json_put(stream, "loads", loads_json(profile, &all, ROWS));
	hs_interval_release(&all);
}

static json_t *phase_branches_json(const struct hs_profile *profile,
				   const struct hs_interval *phase)
{
	struct hs_branch_count all = hs_branch_count_of(phase);

	if (!all.taken || !profile->branches.totals.has_predictions)
		return json_null();
	return json_pack("{so so so}", "taken", hs_json_count(all.taken), "mispredicted",
			 hs_json_count(all.mispredicts), "mispredicting",
			 mispredicting_json(profile, phase, ROWS_PER_PHASE));
}

void hs_export_add_phase_hotspots(json_t *object, const struct hs_profile *profile,
				  const struct hs_interval *phase)
{
	json_object_set_new(object, "blocks", blocks_json(profile, phase, ROWS_PER_PHASE));
	json_object_set_new(object, "branches", phase_branches_json(profile, phase));
	json_object_set_new(object, "loads", loads_json(profile, phase, ROWS_PER_PHASE));
}
