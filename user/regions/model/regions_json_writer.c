#include "regions/model/regions_json.h"

const char *const hs_boundary_kind_names[] = {
	[HS_AT_START] = "start",       [HS_AT_EXIT] = "exit",
	[HS_AT_ESTIMATE] = "estimate", [HS_AT_INSTRUCTIONS] = "instructions",
	[HS_AT_MARKER] = "marker",     NULL,
};

const char *const hs_length_unit_names[] = {
	[HS_UNIT_OTHER] = "events",
	[HS_UNIT_NANOSECONDS] = "ns",
	[HS_UNIT_INSTRUCTIONS] = "instructions",
	[HS_UNIT_CYCLES] = "cycles",
	[HS_UNIT_BRANCHES] = "branches",
	[HS_UNIT_TAKEN_BRANCHES] = "taken branches",
	NULL,
};

/* Paths and arguments must come back byte for byte, and JSON strings hold only UTF-8. */
static json_t *exact_text(const char *text)
{
	if (!text)
		return json_null();
	if (g_utf8_validate(text, -1, NULL))
		return json_string(text);
	g_autofree char *encoded = g_base64_encode((const u8 *)text, strlen(text));

	return json_pack("{ss}", "base64", encoded);
}

static json_t *exact_texts(char *const *texts)
{
	json_t *list = texts ? json_array() : json_null();

	for (; texts && *texts; texts++)
		json_array_append_new(list, exact_text(*texts));
	return list;
}

static json_t *boundary_json(const struct hs_boundary *boundary)
{
	json_t *json = json_pack("{ss}", "kind", hs_boundary_kind_names[boundary->kind]);

	if (boundary->kind != HS_AT_START && boundary->kind != HS_AT_EXIT)
		json_object_set_new(json, "count", hs_json_count(boundary->count));
	if (boundary->kind != HS_AT_MARKER)
		return json;
	json_object_set_new(json, "image", hs_json_count(boundary->image));
	json_object_set_new(json, "address", hs_json_address(boundary->address));
	json_object_set_new(json, "since_warmup", hs_json_known_count(boundary->since_warmup));
	json_object_set_new(json, "since_start", hs_json_known_count(boundary->since_start));
	return json;
}

static json_t *top_down_json(const GArray *metrics)
{
	json_t *list = metrics ? json_array() : json_null();

	for (size_t i = 0; metrics && i < metrics->len; i++) {
		const struct hs_region_metric *metric =
			&g_array_index(metrics, struct hs_region_metric, i);

		json_array_append_new(list, json_pack("{so so}", "name", hs_json_text(metric->name),
						      "percent", hs_json_real(metric->percent)));
	}
	return list;
}

static json_t *program_marker_json(struct hs_program_marker marker)
{
	return marker.count ? json_pack("{so so}", "address", hs_json_address(marker.address),
					"count", hs_json_count(marker.count))
			    : json_null();
}

static json_t *program_json(const struct hs_region_program *program)
{
	if (!program->path)
		return json_null();
	return json_pack("{so so so so so so so}", "path", hs_json_text(program->path),
			 "warmup_instruction", hs_json_known_count(program->warmup_instruction),
			 "start_instruction", hs_json_known_count(program->start_instruction),
			 "end_instruction", hs_json_known_count(program->end_instruction),
			 "warmup_marker", program_marker_json(program->warmup_marker),
			 "start_marker", program_marker_json(program->start_marker), "end_marker",
			 program_marker_json(program->end_marker));
}

static json_t *region_json(const struct hs_region *region)
{
	json_t *json = json_object();

	json_object_set_new(json, "id", hs_json_count(region->id));
	json_object_set_new(json, "interval", hs_json_count(region->interval));
	json_object_set_new(json, "weight", hs_json_real(region->weight));
	json_object_set_new(json, "multiplier", hs_json_real(region->multiplier));
	json_object_set_new(json, "warmup",
			    region->has_warmup ? boundary_json(&region->warmup) : json_null());
	json_object_set_new(json, "start", boundary_json(&region->start));
	json_object_set_new(json, "end", boundary_json(&region->end));
	json_object_set_new(json, "length", hs_json_known_count(region->length));
	json_object_set_new(json, "warmup_length", hs_json_known_count(region->warmup_length));
	json_object_set_new(json, "function", hs_json_text(region->function));
	json_object_set_new(json, "bottleneck", hs_json_text(region->bottleneck));
	json_object_set_new(json, "top_down", top_down_json(region->top_down));
	json_object_set_new(json, "suggested_warmup",
			    hs_json_known_count(region->suggested_warmup));
	json_object_set_new(json, "program", program_json(&region->program));
	return json;
}

static json_t *image_json(const struct hs_region_image *image)
{
	struct hs_build_id_text id = hs_build_id_text(&image->build_id);

	return json_pack("{so so ss? so so sb}", "path", exact_text(image->path), "loaded_name",
			 exact_text(image->loaded_name), "build_id",
			 image->build_id.size ? id.hex : NULL, "base", hs_json_address(image->base),
			 "entry", image->entry ? hs_json_address(image->entry) : json_null(),
			 "main", image->main);
}

static json_t *provenance_json(const struct hs_provenance *provenance)
{
	json_t *json = json_pack("{ss}", "hwsamp", HS_VERSION);

	json_object_set_new(json, "input", exact_text(provenance->input));
	json_object_set_new(json, "command", exact_texts(provenance->command));
	json_object_set_new(json, "environment", exact_texts(provenance->environment));
	json_object_set_new(json, "directory", exact_text(provenance->directory));
	json_object_set_new(json, "standard_input", exact_text(provenance->standard_input));
	json_object_set_new(json, "comm", hs_json_text(provenance->comm));
	json_object_set_new(json, "forked", json_boolean(provenance->is_forked));
	json_object_set_new(json, "pid", hs_json_known_count(provenance->pid));
	json_object_set_new(json, "threads", hs_json_known_count(provenance->threads));
	json_object_set_new(json, "sums_threads", json_boolean(provenance->sums_threads));
	json_object_set_new(json, "evidence", hs_json_text(provenance->evidence));
	json_object_set_new(json, "counting", hs_json_text(provenance->counting));
	json_object_set_new(json, "consumer", hs_json_text(provenance->consumer));
	json_object_set_new(json, "seed", hs_json_count(provenance->seed));
	return json;
}

/* Column by column: an object per interval would be most of the file. */
static json_t *intervals_json(const struct hs_regions *regions)
{
	json_t *lengths = json_array(), *clusters = json_array(), *distances = json_array();

	hs_for_each(const struct hs_region_interval, interval, regions->intervals) {
		json_array_append_new(lengths, hs_json_count(interval->length));
		json_array_append_new(clusters, hs_json_count(interval->cluster));
		json_array_append_new(distances, hs_json_real(interval->distance));
	}
	return json_pack("{so so so}", "length", lengths, "cluster", clusters, "distance",
			 distances);
}

json_t *hs_regions_to_json(const struct hs_regions *regions)
{
	struct hs_fingerprint fingerprint = hs_regions_fingerprint(regions);
	json_t *notes = json_array(), *images = json_array(), *list = json_array();
	json_t *json =
		json_pack("{ss si}", "format", HS_REGIONS_FORMAT, "version", HS_REGIONS_VERSION);

	for (size_t i = 0; i < regions->notes->len; i++)
		json_array_append_new(notes, hs_json_text(regions->notes->pdata[i]));
	for (size_t i = 0; i < regions->images->len; i++)
		json_array_append_new(images, image_json(hs_region_image_at(regions, i)));
	for (size_t i = 0; i < regions->regions->len; i++)
		json_array_append_new(list, region_json(hs_region_at(regions, i)));
	json_object_set_new(json, "fingerprint", json_string(fingerprint.text));
	json_object_set_new(json, "provenance", provenance_json(&regions->provenance));
	json_object_set_new(json, "unit", json_string(hs_length_unit_names[regions->unit]));
	json_object_set_new(json, "interval_length", hs_json_known_count(regions->interval_length));
	json_object_set_new(json, "simulated_percent",
			    hs_json_real(hs_regions_simulated_percent(regions)));
	json_object_set_new(json, "error_bound_percent",
			    hs_json_real(regions->error_bound_percent));
	json_object_set_new(json, "cold_start_percent", hs_json_real(regions->cold_start_percent));
	json_object_set_new(json, "expected_error_percent",
			    hs_json_real(regions->expected_error_percent));
	json_object_set_new(json, "covered_percent", hs_json_real(regions->covered_percent));
	json_object_set_new(
		json, "vectors_bytes",
		hs_json_known_count(regions->vectors ? g_bytes_get_size(regions->vectors) : 0));
	json_object_set_new(json, "notes", notes);
	json_object_set_new(json, "images", images);
	json_object_set_new(json, "regions", list);
	json_object_set_new(json, "intervals", intervals_json(regions));
	return json;
}
