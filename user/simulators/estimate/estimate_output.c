#include "simulators/estimate/estimate_output.h"

#include <math.h>

#include "base/text.h"
#include "regions/model/regions_table.h"

#define MOST_IDS_SHOWN 20

static const struct hs_figure *figure_at(const struct hs_estimate *estimate, size_t index)
{
	return &g_array_index(estimate->figures, struct hs_figure, index);
}

static void print_coverage(FILE *out, const struct hs_estimate *estimate, u32 regions)
{
	const GArray *missing = estimate->missing;

	fprintf(out, "Results for %u of %u regions; %.2f%% of the weight is missing",
		regions - missing->len, regions, 100 * estimate->missing_weight);
	for (size_t i = 0; i < MIN(missing->len, MOST_IDS_SHOWN); i++)
		fprintf(out, "%s %u",
			i		   ? ","
			: missing->len > 1 ? " (regions"
					   : " (region",
			g_array_index(missing, u32, i));
	if (missing->len)
		fprintf(out, "%s).\nThe missing part is taken to be like the average of the rest",
			missing->len > MOST_IDS_SHOWN ? ", ..." : "");
	fputs(".\n", out);
}

static void print_figure(FILE *out, const struct hs_figure *figure, int width, double usual_missing)
{
	g_autofree char *name = hs_text_fit(figure->name, width);

	if (isnan(figure->value)) {
		fprintf(out, "%s %18s\n", name, "no values");
		return;
	}
	fprintf(out, fabs(figure->value) >= 1e6 ? "%s %18.0f" : "%s %18.6g", name, figure->value);
	if (figure->is_ratio)
		fputs("  a ratio: weighted mean", out);
	else if (!strcmp(figure->name, HS_SECONDS))
		fputs("  elapsed; the other totals are work, summed over cores", out);
	else if (isfinite(figure->per_kilo_instruction) && strcmp(figure->name, HS_CYCLES) != 0)
		fprintf(out, "  %.4g per 1000 instructions", figure->per_kilo_instruction);
	if (fabs(figure->missing_weight - usual_missing) > 1e-9)
		fprintf(out, "  (%.2f%% of the weight missing)", 100 * figure->missing_weight);
	fputc('\n', out);
}

static double bound_of(const struct hs_estimate *estimate)
{
	return estimate->bound.selection + estimate->bound.cold_start;
}

static void explain_bound(FILE *out, const struct hs_estimate *estimate,
			  const struct hs_regions *regions)
{
	fprintf(out,
		"\nNine recordings in ten stay under that bound, of which %.1f%% is for the cold "
		"start.\nIt was %.1f%% before these results",
		estimate->bound.cold_start, regions->error_bound_percent);
	if (isfinite(estimate->spread))
		fprintf(out, ", whose CPI has a spread of %.0f%%", 100 * estimate->spread);
	fputs(".\n", out);
}

void hs_estimate_print(FILE *out, const struct hs_estimate *estimate,
		       const struct hs_regions *regions)
{
	g_autoptr(GPtrArray) caveats = hs_regions_caveats(regions);
	int width = strlen(HS_INSTRUCTIONS);

	print_coverage(out, estimate, regions->regions->len);
	for (size_t i = 0; i < caveats->len; i++)
		fprintf(out, "Note: %s.\n", (const char *)caveats->pdata[i]);
	fputc('\n', out);
	for (size_t i = 0; i < estimate->figures->len; i++)
		width = MAX(width, (int)MIN(strlen(figure_at(estimate, i)->name), 60));
	for (size_t i = 0; i < estimate->figures->len; i++)
		print_figure(out, figure_at(estimate, i), width, estimate->missing_weight);
	if (!(estimate->cpi > 0))
		return;
	fprintf(out, "%-*s %18.4f", width, "CPI", estimate->cpi);
	if (isfinite(bound_of(estimate)))
		fprintf(out, "  error bound %.1f%%", bound_of(estimate));
	else if (isfinite(regions->expected_error_percent))
		fprintf(out, "  expected error of the selection %.1f%%",
			regions->expected_error_percent);
	fprintf(out, "\n%-*s %18.4f\n", width, "IPC", 1 / estimate->cpi);
	if (isfinite(bound_of(estimate)))
		explain_bound(out, estimate, regions);
}

static json_t *figure_json(const struct hs_figure *figure)
{
	return json_pack("{so ss so so so}", "name", hs_json_text(figure->name), "kind",
			 figure->is_ratio ? "mean" : "total", "value", hs_json_real(figure->value),
			 "per_kilo_instruction", hs_json_real(figure->per_kilo_instruction),
			 "missing_weight", hs_json_real(figure->missing_weight));
}

json_t *hs_estimate_json(const struct hs_estimate *estimate, const struct hs_regions *regions)
{
	json_t *missing = json_array(), *figures = json_array(), *notes = json_array();

	for (size_t i = 0; i < regions->notes->len; i++)
		json_array_append_new(notes, hs_json_text(regions->notes->pdata[i]));
	for (size_t i = 0; i < estimate->missing->len; i++)
		json_array_append_new(missing,
				      hs_json_count(g_array_index(estimate->missing, u32, i)));
	for (size_t i = 0; i < estimate->figures->len; i++)
		json_array_append_new(figures, figure_json(figure_at(estimate, i)));
	return json_pack(
		"{so so so so so so so so so so so so}", "cpi", hs_json_real(estimate->cpi), "ipc",
		hs_json_real(1 / estimate->cpi), "error_bound_percent",
		hs_json_real(bound_of(estimate)), "cold_start_percent",
		hs_json_real(isfinite(bound_of(estimate)) ? estimate->bound.cold_start : NAN),
		"spread_percent", hs_json_real(100 * estimate->spread), "expected_error_percent",
		hs_json_real(regions->expected_error_percent), "regions",
		hs_json_count(regions->regions->len), "missing_weight",
		hs_json_real(estimate->missing_weight), "missing_regions", missing, "figures",
		figures, "covered_percent", hs_json_real(regions->covered_percent), "notes", notes);
}
