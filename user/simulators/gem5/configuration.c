#include "simulators/gem5/gem5.h"
#include "simulators/markers.h"

/* Bounds for a run from a checkpoint, whose end marker may never come. */
#define MOST_INSTRUCTIONS_PER_NS 32
#define MOST_INSTRUCTIONS_PER_EVENT 1000
#define LEAST_LIMIT 1e7

extern const char hs_gem5_simulate[], hs_gem5_machine[];
__asm__(".pushsection .rodata\n"
	"hs_gem5_simulate: .incbin \"user/simulators/gem5/simulate.py\"\n"
	".byte 0\n"
	"hs_gem5_machine: .incbin \"user/simulators/gem5/machine.py\"\n"
	".byte 0\n"
	".popsection");

static void append_python_text(GString *python, const char *text)
{
	g_autofree char *escaped = text ? g_strescape(text, NULL) : NULL;

	if (!text)
		g_string_append(python, "None");
	else if (g_str_is_ascii(text))
		g_string_append_printf(python, "\"%s\"", escaped);
	else
		g_string_append_printf(python, "os.fsdecode(b\"%s\")", escaped);
}

/* Replaces the value in the configuration's line "@name: TYPE = VALUE". */
static void set_value(GString *file, const char *name, const char *value)
{
	g_autofree char *start = g_strdup_printf("\n%s: ", name);
	const char *old = strstr(strstr(file->str, start), " = ") + strlen(" = ");
	size_t at = old - file->str;

	g_string_insert(g_string_erase(file, at, strcspn(old, "\n")), at, value);
}

static void set_text(GString *file, const char *name, const char *text)
{
	g_autoptr(GString) value = g_string_new("");

	append_python_text(value, text);
	set_value(file, name, value->str);
}

static void set_texts(GString *file, const char *name, char *const *texts)
{
	g_autoptr(GString) list = g_string_new("[\n");

	for (; texts && *texts; texts++) {
		append_python_text(g_string_append(list, "    "), *texts);
		g_string_append(list, ",\n");
	}
	set_value(file, name, g_string_append(list, "]")->str);
}

static void set_spans(GString *file, const struct hs_regions *regions)
{
	g_autoptr(GString) spans = g_string_new("{\n");

	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		struct hs_instruction_span span = hs_region_span(regions, region);

		g_string_append_printf(spans, "    %u: (%" PRIu64 ", %" PRIu64 ", %" PRIu64 "),\n",
				       region->id, span.start - span.warmup, span.warmup,
				       span.length);
	}
	set_value(file, "SPANS", g_string_append(spans, "}")->str);
}

static void append_markers(GString *python, const struct hs_region *region)
{
	const struct hs_program_marker markers[] = { region->program.warmup_marker,
						     region->program.start_marker,
						     region->program.end_marker };

	g_string_append_printf(python, "    %u: [", region->id);
	for (size_t i = 0; i < G_N_ELEMENTS(markers) && markers[i].count; i++)
		g_string_append_printf(python, "%s(%#" PRIx64 ", %" PRIu64 ")", i ? ", " : "",
				       markers[i].address, markers[i].count);
	g_string_append(python, "],\n");
}

static void set_programs(GString *file, const struct hs_regions *regions)
{
	g_autoptr(GString) programs = g_string_new("{\n"), markers = g_string_new("{\n");

	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		const struct hs_region_program *program = &region->program;

		if (!program->path)
			continue;
		if (hs_has_threads(program))
			append_markers(markers, region);
		g_string_append_printf(programs, "    %u: (", region->id);
		append_python_text(programs, program->path);
		g_string_append_printf(programs, ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "),\n",
				       program->warmup_instruction, program->start_instruction,
				       program->end_instruction);
	}
	set_value(file, "PROGRAMS", g_string_append(programs, "}")->str);
	set_value(file, "MARKERS", g_string_append(markers, "}")->str);
}

static void set_limits(GString *file, const struct hs_regions *regions, const GArray *marked)
{
	g_autoptr(GString) limits = g_string_new("{\n");
	bool is_dense = regions->unit == HS_UNIT_NANOSECONDS || regions->unit == HS_UNIT_CYCLES ||
			regions->unit == HS_UNIT_INSTRUCTIONS;

	for (size_t i = 0; i < marked->len; i++) {
		const struct hs_region *region = hs_marker_region(marked, i);
		double limit = ((double)region->warmup_length + region->length) *
			       (is_dense ? MOST_INSTRUCTIONS_PER_NS : MOST_INSTRUCTIONS_PER_EVENT);

		g_string_append_printf(limits, "    %u: %.0f,\n", region->id,
				       MIN(limit + LEAST_LIMIT, 1e18));
	}
	set_value(file, "LIMITS", g_string_append(limits, "}")->str);
}

void hs_gem5_export_configuration(struct hs_export *export, const GArray *marked)
{
	const struct hs_regions *regions = export->regions;
	const struct hs_provenance *run = &regions->provenance;
	const struct hs_region *last = hs_region_at(regions, regions->regions->len - 1);
	struct hs_fingerprint fingerprint = hs_regions_fingerprint(regions);
	GString *file = g_string_assign(hs_export_file(export, "simulate.py"), hs_gem5_simulate);

	set_texts(file, "COMMAND", run->command);
	set_texts(file, "ENVIRONMENT", run->environment);
	set_text(file, "DIRECTORY", run->directory);
	set_text(file, "STANDARD_INPUT", run->standard_input);
	/* In SE mode every thread needs a core of its own. */
	set_value(file, "CORES", hs_export_text(export, "%u", MAX(run->threads, 1)));
	set_text(file, "FINGERPRINT", fingerprint.text);
	g_string_insert(file, strstr(file->str, "# 'hwsamp export' fills") - file->str,
			hs_export_notes(export));
	if (last->end.kind == HS_AT_EXIT || last->interval + 1 == regions->intervals->len)
		set_value(file, "ENDS_AT_EXIT", hs_export_text(export, "[%u]", last->id));
	if (hs_counts_instructions(regions))
		set_spans(file, regions);
	set_programs(file, regions);
	set_limits(file, regions, marked);
	g_string_assign(hs_export_file(export, "machine.py"), hs_gem5_machine);
}
