#include "simulators/job_fields.h"

#include "simulators/markers.h"

static const char *const names[] = {
	"id",
	"region",
	"dir",
	"fingerprint",
	"weight",
	"multiplier",
	"interval",
	"skip",
	"warmup",
	"start",
	"end",
	"length",
	"warmup_file",
	"warmup_address",
	"warmup_count",
	"start_file",
	"start_address",
	"start_count",
	"end_file",
	"end_address",
	"end_count",
	"program",
	"warmup_instruction",
	"start_instruction",
	"end_instruction",
	"warmup_marker",
	"start_marker",
	"end_marker",
	NULL,
};

static const char *count_text(struct hs_export *export, u64 count)
{
	return hs_export_text(export, "%" PRIu64, count);
}

static const char *instruction_field(struct hs_export *export, const struct hs_region *region,
				     const char *name)
{
	struct hs_instruction_span span = hs_region_span(export->regions, region);
	const struct {
		const char *name;
		u64 count;
	} fields[] = {
		{ "skip", span.start - span.warmup },
		{ "warmup", span.warmup },
		{ "start", span.start },
		{ "end", span.start + span.length },
		{ "length", span.length },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		if (!strcmp(name, fields[i].name))
			return count_text(export, fields[i].count);
	return NULL;
}

static const char *marker_field(struct hs_export *export, const struct hs_region *region,
				const char *name)
{
	const char *part = strchr(name, '_') ?: "";
	const struct hs_boundary *marker = g_str_has_prefix(name, "start") ? &region->start
					   : g_str_has_prefix(name, "end")
						   ? &region->end
						   : hs_checkpoint_of(region);

	if (marker->kind != HS_AT_MARKER)
		return NULL;
	if (!strcmp(part, "_file"))
		return hs_region_image_at(export->regions, marker->image)->path;
	if (!strcmp(part, "_address"))
		return hs_export_text(export, "0x%" PRIx64, marker->address);
	return !strcmp(part, "_count") ? count_text(export, marker->count) : NULL;
}

static const char *marker_text(struct hs_export *export, struct hs_program_marker marker)
{
	return marker.count ? hs_export_text(export, "%#" PRIx64 ":%" PRIu64, marker.address,
					     marker.count)
			    : "exit";
}

static const char *program_field(struct hs_export *export, const struct hs_region_program *program,
				 const char *name)
{
	if (!program->path)
		return NULL;
	if (!strcmp(name, "program"))
		return hs_export_text(export, "%s/%s", export->result, program->path);
	if (g_str_has_suffix(name, "_marker") != hs_has_threads(program))
		return NULL;
	if (hs_has_threads(program))
		return marker_text(export, g_str_has_prefix(name, "warmup") ? program->warmup_marker
					   : g_str_has_prefix(name, "start") ? program->start_marker
									     : program->end_marker);
	return count_text(export, g_str_has_prefix(name, "warmup")  ? program->warmup_instruction
				  : g_str_has_prefix(name, "start") ? program->start_instruction
								    : program->end_instruction);
}

const char *hs_job_field(struct hs_export *export, const struct hs_region *region, const char *name)
{
	if (!strcmp(name, "id") || !strcmp(name, "region"))
		return count_text(export, region->id);
	if (!strcmp(name, "dir"))
		return export->result;
	if (!strcmp(name, "fingerprint")) {
		struct hs_fingerprint fingerprint = hs_regions_fingerprint(export->regions);

		return hs_export_text(export, "%s", fingerprint.text);
	}
	if (!strcmp(name, "weight"))
		return hs_export_text(export, "%.10g", region->weight);
	if (!strcmp(name, "multiplier"))
		return hs_export_text(export, "%.10g", region->multiplier);
	if (!strcmp(name, "interval"))
		return count_text(export, region->interval);
	if (!hs_is_job_field(name))
		return NULL;
	if (!strcmp(name, "program") || g_str_has_suffix(name, "_instruction") ||
	    g_str_has_suffix(name, "_marker"))
		return program_field(export, &region->program, name);
	return hs_counts_instructions(export->regions) ? instruction_field(export, region, name)
						       : marker_field(export, region, name);
}

const char *hs_job_field_names(struct hs_export *export, const struct hs_region *region)
{
	g_autoptr(GString) list =
		g_string_new(*hs_export_missing_command(export) ? "" : " {command}");

	for (const char *const *name = names; *name; name++)
		if (hs_job_field(export, region, *name))
			g_string_append_printf(list, " {%s}", *name);
	return hs_export_text(export, "%s", list->str + 1);
}

bool hs_is_job_field(const char *name)
{
	return g_strv_contains(names, name) || !strcmp(name, "command");
}
