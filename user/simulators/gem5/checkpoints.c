#include "base/json.h"
#include "simulators/gem5/gem5.h"
#include "simulators/markers.h"
#include "simulators/simpoint.h"

#define AGAIN "'hwsamp regions -o DIR --for gem5 -- COMMAND' chooses boundaries that gem5 can use"

static int check_marker(const struct hs_regions *regions, u32 id, const struct hs_boundary *marker,
			struct hs_err *err)
{
	const struct hs_region_image *image = hs_region_image_at(regions, marker->image);

	if (!image->main)
		return hs_fail(err, EINVAL, AGAIN,
			       "region %u has a marker in %s, and gem5 knows only the main "
			       "program's addresses",
			       id, image->path);
	if (marker->count > INT32_MAX)
		return hs_fail(err, ERANGE, AGAIN,
			       "region %u needs execution %" PRIu64
			       " of an address, and gem5 counts only to %d",
			       id, marker->count, INT32_MAX);
	return 0;
}

static json_t *pair_json(const struct hs_boundary *marker, const char *key, u64 count, u64 relative)
{
	json_t *json = json_pack("{so so}", "pc", hs_json_count(marker->address), key,
				 hs_json_count(count));

	if (relative)
		json_object_set_new(json, "relative", hs_json_count(relative));
	return json;
}

static json_t *simulation_json(const struct hs_region *region, json_t *start, json_t *end)
{
	return json_pack("{sf s{so so}}", "multiplier", region->multiplier, "simulation", "start",
			 start, "end", end);
}

static u64 end_after_restore(const struct hs_region *region)
{
	return region->has_warmup ? region->end.since_warmup : region->end.since_start;
}

static json_t *checkpoint_json(const struct hs_region *region)
{
	const struct hs_boundary *warmup = &region->warmup, *start = &region->start;
	json_t *json = simulation_json(
		region,
		pair_json(start, "global", start->count,
			  region->has_warmup ? start->since_warmup : 0),
		pair_json(&region->end, "global", region->end.count, end_after_restore(region)));

	if (region->has_warmup)
		json_object_set_new(json, "warmup",
				    json_pack("{so so}", "start",
					      pair_json(warmup, "count", warmup->count, 0), "end",
					      pair_json(start, "count", start->count, 0)));
	return json;
}

/*
 * gem5 arms the "global" counts even after a restore, when its counters start again from 0. With
 * no warm-up the region starts at once, which no count can say: it gets a start that never comes.
 * Returns NULL if a count is unknown.
 */
static json_t *restore_json(const struct hs_regions *regions, const struct hs_region *region)
{
	struct hs_boundary start = region->has_warmup ? region->start : hs_entry_marker(regions, 1);
	u64 start_count = region->has_warmup ? start.since_warmup : 1;
	u64 end_count = end_after_restore(region);

	if (!start.address || !start_count || !end_count)
		return NULL;
	if (start.address == region->end.address)
		end_count = MAX(end_count, start_count + 1);
	return simulation_json(region, pair_json(&start, "global", start_count, 0),
			       pair_json(&region->end, "global", end_count, 0));
}

static void add_json(struct hs_export *export, const char *name, const json_t *json)
{
	g_autofree char *text = json_dumps(json, JSON_INDENT(1) | JSON_REAL_PRECISION(10));

	g_string_printf(hs_export_file(export, name), "%s\n", text);
}

static int check_markers(const struct hs_regions *regions, const struct hs_region *region,
			 struct hs_err *err)
{
	return check_marker(regions, region->id, hs_checkpoint_of(region), err)
		       ?: check_marker(regions, region->id, &region->start, err)
		       ?: check_marker(regions, region->id, &region->end, err);
}

static int export_markers(struct hs_export *export, GArray *usable, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	json_auto_t *all = json_object();
	g_autoptr(GArray) marked = NULL;
	int ret = hs_marker_regions(export, &marked, err);

	for (size_t i = 0; marked && i < marked->len; i++) {
		const struct hs_region *region = hs_marker_region(marked, i);
		const char *id = hs_export_text(export, "%u", region->id);
		json_auto_t *restore = json_pack("{so}", id, restore_json(regions, region));
		int refusal = check_markers(regions, region, err);

		if (refusal && !hs_has_programs(regions))
			return refusal;
		if (refusal)
			continue;
		g_array_append_vals(usable, region, 1);
		json_object_set_new(all, id, checkpoint_json(region));
		if (restore)
			add_json(export, hs_export_text(export, "restore-%s.json", id), restore);
	}
	if (usable->len)
		add_json(export, "looppoint.json", all);
	return ret;
}

static int export_simpoints(struct hs_export *export, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	u64 warmup = 1; /* SimpointDirectoryResource raises on 0 */

	if (regions->provenance.threads > 1)
		return hs_fail(err, EINVAL, AGAIN,
			       "these regions count the instructions of %u threads, and gem5's "
			       "SimPoints count those of one core",
			       regions->provenance.threads);
	if (!hs_intervals_are_equal(regions))
		return hs_fail(
			err, EINVAL,
			"if a .bb file was cut to one length, give it to 'hwsamp regions' with "
			"--interval; else " AGAIN,
			"the intervals differ in length, and gem5's SimPoint files have one");
	for (size_t i = 0; i < regions->regions->len; i++)
		warmup = MAX(warmup, hs_region_span(regions, hs_region_at(regions, i)).warmup);
	hs_export_simpoints(export);
	hs_export_next(export,
		       "# For a configuration of your own: --take-simpoint-checkpoints="
		       "run.simpoints,run.weights,%" PRIu64 ",%" PRIu64,
		       regions->interval_length, warmup);
	return 0;
}

int hs_gem5_export_checkpoints(struct hs_export *export, GArray *marked, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	int ret = hs_require_counted(regions, "gem5", err);

	if (!ret)
		ret = hs_counts_instructions(regions) ? export_simpoints(export, err)
						      : export_markers(export, marked, err);
	return hs_has_programs(regions) ? 0 : ret;
}
