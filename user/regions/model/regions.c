#include "regions/model/regions.h"

#include <math.h>

static void clear_region(void *item)
{
	struct hs_region *region = item;

	if (region->top_down)
		g_array_unref(region->top_down);
}

struct hs_regions *hs_regions_new(void)
{
	struct hs_regions *regions = g_new0(struct hs_regions, 1);

	regions->unit = HS_UNIT_NANOSECONDS;
	regions->expected_error_percent = regions->cold_start_percent = NAN;
	regions->error_bound_percent = NAN;
	regions->covered_percent = NAN;
	regions->images = g_array_new(FALSE, TRUE, sizeof(struct hs_region_image));
	regions->regions = g_array_new(FALSE, TRUE, sizeof(struct hs_region));
	g_array_set_clear_func(regions->regions, clear_region);
	regions->intervals = g_array_new(FALSE, TRUE, sizeof(struct hs_region_interval));
	regions->notes = g_ptr_array_new_with_free_func(g_free);
	regions->texts = g_string_chunk_new(1024);
	return regions;
}

void hs_regions_free(struct hs_regions *regions)
{
	if (!regions)
		return;
	g_strfreev(regions->provenance.command);
	g_strfreev(regions->provenance.environment);
	g_array_unref(regions->images);
	g_array_unref(regions->regions);
	g_array_unref(regions->intervals);
	g_ptr_array_unref(regions->notes);
	g_bytes_unref(regions->vectors);
	g_string_chunk_free(regions->texts);
	g_free(regions);
}

const char *hs_regions_text(struct hs_regions *regions, const char *text)
{
	return text ? g_string_chunk_insert_const(regions->texts, text) : NULL;
}

void hs_regions_note(struct hs_regions *regions, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(regions->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static bool steers_a_run(const char *variable)
{
	static const char *const prefixes[] = {
		"OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_",	    "MALLOC_",	 "GLIBC_TUNABLES=",
		"LD_",	"LANG=", "LC_",	 "TZ=",	 "PYTHONHASHSEED=", "GFORTRAN_", "PERL_HASH",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(variable, prefixes[i]))
			return true;
	return false;
}

static bool is_set_by_wrapper(const char *variable)
{
	static const char *const by_any_shell[] = { "_", "PWD", "OLDPWD", "SHLVL", NULL };
	g_autofree char *name = g_strndup(variable, strcspn(variable, "="));

	return !g_strv_contains((const char *const *)environ, variable) &&
	       !g_strv_contains(by_any_shell, name) && !g_str_has_prefix(name, "HWSAMP_");
}

void hs_regions_keep_environment(struct hs_regions *regions, char *const *environment)
{
	g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

	for (; *environment; environment++)
		if (steers_a_run(*environment) || is_set_by_wrapper(*environment))
			g_strv_builder_add(kept, *environment);
	g_strfreev(regions->provenance.environment);
	regions->provenance.environment = g_strv_builder_end(kept);
}

bool hs_regions_use(const struct hs_regions *regions, enum hs_boundary_kind kind)
{
	hs_for_each(const struct hs_region, region, regions->regions)
		if (region->start.kind == kind || region->end.kind == kind ||
		    (region->has_warmup && region->warmup.kind == kind))
			return true;
	return false;
}

u64 hs_region_instructions(const struct hs_regions *regions, const struct hs_region *region)
{
	bool is_counted = regions->unit == HS_UNIT_INSTRUCTIONS &&
			  region->start.kind != HS_AT_ESTIMATE &&
			  region->end.kind != HS_AT_ESTIMATE;

	if (region->program.path)
		return region->program.end_instruction - region->program.start_instruction;
	return is_counted ? region->length : 0;
}

static void describe_boundary(GString *text, const struct hs_boundary *boundary)
{
	if (boundary->kind == HS_AT_MARKER)
		g_string_append_printf(text, " %u+%" PRIx64, boundary->image, boundary->address);
	if (boundary->kind == HS_AT_START || boundary->kind == HS_AT_EXIT)
		g_string_append(text, " -");
	else
		g_string_append_printf(text, " %" PRIu64, boundary->count);
}

struct hs_fingerprint hs_regions_fingerprint(const struct hs_regions *regions)
{
	g_autoptr(GString) text = g_string_new("");
	struct hs_fingerprint fingerprint;

	for (size_t i = 0; i < regions->images->len; i++) {
		struct hs_build_id_text id =
			hs_build_id_text(&hs_region_image_at(regions, i)->build_id);

		g_string_append_printf(text, "%s\n", id.hex);
	}
	hs_for_each(const struct hs_region, region, regions->regions) {
		g_string_append_printf(text, "%u %.10g", region->id, region->multiplier);
		if (region->has_warmup)
			describe_boundary(text, &region->warmup);
		describe_boundary(text, &region->start);
		describe_boundary(text, &region->end);
		g_string_append_c(text, '\n');
	}
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);

	/* The letter keeps a spreadsheet from taking it for a number. */
	g_snprintf(fingerprint.text, sizeof(fingerprint.text), "r%s", digest);
	return fingerprint;
}

u64 hs_regions_run_length(const struct hs_regions *regions)
{
	u64 length = 0;

	for (size_t i = 0; i < regions->intervals->len; i++)
		length += hs_region_interval_at(regions, i)->length;
	return length;
}

double hs_regions_simulated_percent(const struct hs_regions *regions)
{
	u64 run = hs_regions_run_length(regions);
	double simulated = 0;

	for (size_t i = 0; i < regions->regions->len; i++)
		simulated += hs_region_at(regions, i)->length;
	return run ? 100 * simulated / run : NAN;
}
