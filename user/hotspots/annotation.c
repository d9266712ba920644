#include "hotspots/annotation.h"

#include <sys/stat.h>

#include "base/file.h"
#include "code/instruction.h"
#include "code/lines.h"

#define MOST_SOURCE_BYTES (16 << 20)
#define MOST_SOURCE_COLUMNS 400
#define MNEMONIC_COLUMNS 7

struct annotator {
	struct hs_annotation *annotation;
	const struct hs_image *image;
	struct hs_function *function;
	const GPtrArray *parts;
	double total_weight, total_periods;
	GHashTable *sources; /* path: GPtrArray of its lines */
	struct hs_source_line last_line;
};

/* The path comes from the target, so devices, pipes and /proc's empty files are left alone. */
static GPtrArray *read_source(const char *path)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = NULL;
	struct hs_err ignored;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    hs_file_read(path, MOST_SOURCE_BYTES, &text, NULL, &ignored))
		return lines;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		g_ptr_array_add(lines, g_strdup_printf("%.*s", MOST_SOURCE_COLUMNS,
						       g_strstrip(g_strdelimit(line, "\t", ' '))));
	return lines;
}

static void add_source_line(struct annotator *annotator, u64 offset)
{
	struct hs_source_line at;

	if (!hs_function_line_at(annotator->function, offset, &at) ||
	    (at.line == annotator->last_line.line &&
	     !g_strcmp0(at.file, annotator->last_line.file)))
		return;
	annotator->last_line = at;
	if (!g_hash_table_contains(annotator->sources, at.file))
		g_hash_table_insert(annotator->sources, (char *)at.file, read_source(at.file));
	const GPtrArray *source = g_hash_table_lookup(annotator->sources, at.file);
	g_autofree char *name = g_path_get_basename(at.file);
	struct hs_annotated_line line = {
		.is_source = true,
		.text = g_strdup_printf(
			"%s:%" PRIu64 "  %s", name, at.line,
			at.line - 1 < source->len ? (char *)source->pdata[at.line - 1] : ""),
	};

	g_array_append_val(annotator->annotation->lines, line);
}

static char *align_operands(const char *assembly)
{
	int mnemonic = strcspn(assembly, " ");

	return g_strchomp(g_strdup_printf("%-*.*s%s", MNEMONIC_COLUMNS, mnemonic, assembly,
					  assembly + mnemonic));
}

/* Returns its size. */
static size_t add_instruction(struct annotator *annotator, u64 at)
{
	struct hs_function *function = annotator->function;
	struct hs_annotated_line line = { .offset = function->start + at,
					  .address = function->address + at };
	const struct hs_site *site =
		GSIZE_TO_POINTER(hs_u64map_get(&annotator->image->sites, line.offset));
	const struct hs_block *block = hs_function_block_at(function, line.offset);
	char assembly[256];
	size_t size = hs_instruction_format(function->bytes + at, function->size - at, line.address,
					    assembly, sizeof(assembly));

	line.text = size ? align_operands(assembly)
			 : g_strdup_printf(".byte   0x%02x", function->bytes[at]);
	line.starts_block = block && block->start == line.offset;
	if (site) {
		line.percent = 100.0 *
			       hs_parts_tally(annotator->parts, HS_TALLY_PERIODS, site->id) /
			       MAX(annotator->total_periods, 1);
		line.block_percent = 100.0 *
				     hs_parts_tally(annotator->parts, HS_TALLY_VECTOR, site->id) /
				     MAX(annotator->total_weight, 1);
	}
	annotator->annotation->percent += line.percent;
	g_array_append_val(annotator->annotation->lines, line);
	return size ?: 1;
}

static double total_weight(const GPtrArray *parts)
{
	double total = 0;

	for (u32 i = 0; i < parts->len; i++)
		hs_u64map_for_each(
			&((struct hs_interval *)parts->pdata[i])->tallies[HS_TALLY_VECTOR], block)
			total += block->value;
	return total;
}

static void clear_line(void *line)
{
	g_free(((struct hs_annotated_line *)line)->text);
}

static void free_source(void *lines)
{
	g_ptr_array_unref(lines);
}

struct hs_annotation *hs_annotate(const struct hs_site *site, const GPtrArray *parts)
{
	g_autoptr(GHashTable) sources =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_source);
	struct hs_annotation *annotation = g_new0(struct hs_annotation, 1);
	struct hs_function *function = hs_site_function(site);
	struct annotator annotator = { .annotation = annotation,
				       .image = site->image,
				       .function = function,
				       .parts = parts,
				       .total_weight = total_weight(parts),
				       .sources = sources };

	annotation->lines = g_array_new(FALSE, FALSE, sizeof(struct hs_annotated_line));
	g_array_set_clear_func(annotation->lines, clear_line);
	for (u32 i = 0; i < parts->len; i++)
		annotator.total_periods += ((struct hs_interval *)parts->pdata[i])->periods;
	annotation->all_samples = hs_parts_samples(parts);
	for (u64 at = 0; function && function->bytes && at < function->size;) {
		add_source_line(&annotator, function->start + at);
		at += add_instruction(&annotator, at);
	}
	return annotation;
}

void hs_annotation_free(struct hs_annotation *annotation)
{
	if (!annotation)
		return;
	g_array_unref(annotation->lines);
	g_free(annotation);
}
