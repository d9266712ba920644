#include "regions/model/regions_table.h"

#include <math.h>

#include "base/text.h"
#include "regions/model/regions_json.h"

#define FUNCTION_COLUMNS 26
#define START_COLUMNS 34
#define NOTABLE_COLD_START_PERCENT 2

char *hs_length_text(double length, enum hs_unit unit)
{
	static const char *const times[] = { "ns", "us", "ms", "s" };
	static const char *const prefixes[] = { "", "k ", "M ", "G " };
	size_t step = 0;

	for (; length >= 1000 && step + 1 < G_N_ELEMENTS(times); step++)
		length /= 1000;
	if (unit == HS_UNIT_NANOSECONDS)
		return g_strdup_printf("%.5g %s on CPU", length, times[step]);
	return g_strdup_printf("%.5g %s%s", length, prefixes[step], hs_length_unit_names[unit]);
}

char *hs_boundary_text(const struct hs_regions *regions, const struct hs_boundary *boundary)
{
	if (boundary->kind == HS_AT_ESTIMATE)
		return hs_length_text(boundary->count, regions->unit);
	if (boundary->kind == HS_AT_INSTRUCTIONS)
		return g_strdup_printf("instruction %" PRIu64, boundary->count);
	if (boundary->kind != HS_AT_MARKER)
		return g_strdup_printf("program %s", hs_boundary_kind_names[boundary->kind]);
	g_autofree char *image =
		g_path_get_basename(hs_region_image_at(regions, boundary->image)->path);

	return g_strdup_printf("%s:0x%" PRIx64 " #%" PRIu64, image, boundary->address,
			       boundary->count);
}

char *hs_regions_summary_text(const struct hs_regions *regions)
{
	g_autofree char *run = hs_length_text(hs_regions_run_length(regions), regions->unit);
	GString *text = g_string_new(NULL);
	u32 count = regions->regions->len;

	g_string_append_printf(text, "%u region%s", count, count == 1 ? "" : "s");
	if (regions->intervals->len)
		g_string_append_printf(text, " of %u interval%s: %.2f%% of %s",
				       regions->intervals->len,
				       regions->intervals->len == 1 ? "" : "s",
				       hs_regions_simulated_percent(regions), run);
	if (regions->covered_percent < 99.5)
		g_string_append_printf(text, ", which is %.0f%% of all the work",
				       regions->covered_percent);
	return g_string_free(text, FALSE);
}

char *hs_error_text(const struct hs_regions *regions, struct hs_error_bound bound)
{
	g_autoptr(GString) text = g_string_new("");

	if (isfinite(bound.selection + bound.cold_start))
		g_string_printf(text,
				"CPI error bound %.1f%% (nine recordings in ten), with %.1f%% for "
				"the cold start",
				bound.selection + bound.cold_start, bound.cold_start);
	if (isfinite(regions->expected_error_percent))
		g_string_append_printf(text, "%sexpected CPI error %.1f%% if warm",
				       text->len ? "; " : "", regions->expected_error_percent);
	return text->len ? g_strdup(text->str) : NULL;
}

GPtrArray *hs_regions_caveats(const struct hs_regions *regions)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	if (isfinite(regions->covered_percent))
		g_ptr_array_add(lines,
				g_strdup_printf("the regions stand for %.1f%% of the %s",
						regions->covered_percent,
						regions->provenance.command ? "command's CPU time"
									    : "recording"));
	for (size_t i = 0; i < regions->notes->len; i++)
		g_ptr_array_add(lines, hs_text_safe(regions->notes->pdata[i]));
	return lines;
}

static void print_region(FILE *out, const struct hs_regions *regions,
			 const struct hs_region *region)
{
	g_autofree char *place = hs_boundary_text(regions, &region->start);
	g_autofree char *start = hs_text_safe(place);
	g_autofree char *length = hs_length_text(region->length, regions->unit);
	g_autofree char *function = hs_text_safe(region->function ?: "");
	g_autofree char *bottleneck = hs_text_safe(region->bottleneck ?: "");
	g_autofree char *row =
		g_strdup_printf("%6u %6.2f%% %10.2f  %-*s %-22s %-*s  %s", region->id,
				100 * region->weight, region->multiplier, START_COLUMNS, start,
				length, FUNCTION_COLUMNS, function, bottleneck);

	fprintf(out, "%s\n", g_strchomp(row));
}

static void print_heading(FILE *out, const struct hs_regions *regions)
{
	bool has_function = false, has_bottleneck = false;

	for (size_t i = 0; i < regions->regions->len; i++) {
		has_function |= hs_region_at(regions, i)->function != NULL;
		has_bottleneck |= hs_region_at(regions, i)->bottleneck != NULL;
	}
	hs_print_line(out, "%6s %7s %10s  %-*s %-22s %-*s  %s", "region", "weight", "multiplier",
		      START_COLUMNS, "starts at", "length", FUNCTION_COLUMNS,
		      has_function ? "hottest function" : "", has_bottleneck ? "bottleneck" : "");
}

void hs_regions_print(FILE *out, const struct hs_regions *regions)
{
	g_autofree char *summary = hs_regions_summary_text(regions);
	struct hs_error_bound bound = hs_error_bound_of(regions, 0);
	g_autofree char *error = hs_error_text(regions, bound);
	bool has_programs = false;

	hs_for_each(const struct hs_region, region, regions->regions)
		has_programs |= !!region->program.path;
	fprintf(out, "%s\n", summary);
	if (error)
		fprintf(out, "%s\n", error);
	if (!has_programs && bound.cold_start > NOTABLE_COLD_START_PERCENT)
		fputs("A longer --warmup, or region programs, would lessen the cold start\n", out);
	fputc('\n', out);
	print_heading(out, regions);
	for (size_t i = 0; i < regions->regions->len; i++)
		print_region(out, regions, hs_region_at(regions, i));
}
