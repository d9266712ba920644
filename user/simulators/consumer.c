#include "simulators/consumer.h"

#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "regions/model/regions_directory.h"
#include "regions/model/regions_table.h"

static void free_contents(void *contents)
{
	g_string_free(contents, TRUE);
}

static struct hs_export *new_export(const struct hs_consumer *consumer, const char *result)
{
	struct hs_export *export = g_new0(struct hs_export, 1);

	export->consumer = consumer;
	export->result = g_canonicalize_filename(result, NULL);
	export->directory = g_build_filename(export->result, consumer->name, NULL);
	export->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_contents);
	export->warnings = g_array_new(FALSE, FALSE, sizeof(struct hs_err));
	export->next = g_ptr_array_new();
	export->scratch = g_ptr_array_new_with_free_func(g_free);
	return export;
}

void hs_export_free(struct hs_export *export)
{
	if (!export)
		return;
	g_free(export->result);
	g_free(export->directory);
	g_hash_table_unref(export->files);
	g_array_unref(export->warnings);
	g_ptr_array_unref(export->next);
	g_ptr_array_unref(export->scratch);
	g_free(export);
}

int hs_export_make(const struct hs_consumer *consumer, const struct hs_regions *regions,
		   const char *result, const char *job_template, struct hs_export **out,
		   struct hs_err *err)
{
	hs_auto(hs_export) struct hs_export *export = new_export(consumer, result);

	export->regions = regions;
	export->job_template = job_template;
	int ret = consumer->make(export, err);

	if (!ret)
		*out = g_steal_pointer(&export);
	return ret;
}

/* What runs the program holds its command line. */
static mode_t mode_of(const char *name)
{
	if (g_str_has_suffix(name, ".sh"))
		return HS_PRIVATE | 0100;
	return g_str_has_suffix(name, ".py") || !strcmp(name, "jobs.txt") ? HS_PRIVATE : HS_PUBLIC;
}

int hs_export_write(struct hs_export *export, struct hs_err *err)
{
	const char *place = export->consumer->name, *name;
	const char *users_file = export->consumer->users_file;
	hs_auto(hs_draft) struct hs_draft *draft = NULL;
	const GString *contents;
	GHashTableIter files;
	int ret = hs_regions_open_draft(export->result, place, &draft, err);

	if (ret)
		return ret;
	if (users_file && !lstat(hs_export_text(export, "%s/%s", export->directory, users_file),
				 &(struct stat){}))
		g_hash_table_remove(export->files, users_file);
	g_hash_table_iter_init(&files, export->files);
	while (!ret && g_hash_table_iter_next(&files, (void **)&name, (void **)&contents))
		ret = hs_draft_write(draft, hs_export_text(export, "%s/%s", place, name),
				     contents->str, contents->len, mode_of(name), err);
	if (!ret && export->consumer->write)
		ret = export->consumer->write(export, draft, err);
	for (const char *const *pattern = export->consumer->outdated; pattern && *pattern;
	     pattern++)
		hs_draft_outdate(draft, hs_export_text(export, "%s/%s", place, *pattern));
	ret = ret ?: hs_draft_commit(draft, err);
	for (size_t i = 0; i < draft->remarks->len; i++)
		hs_export_warn(export, NULL, "%s", (const char *)draft->remarks->pdata[i]);
	return ret;
}

GString *hs_export_file(struct hs_export *export, const char *name)
{
	GString *contents = g_string_new("");

	g_hash_table_insert(export->files, g_strdup(name), contents);
	return contents;
}

const char *hs_export_text(struct hs_export *export, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_ptr_array_add(export->scratch, text);
	return text;
}

const char *hs_export_word(struct hs_export *export, const char *text)
{
	char *word = hs_shell_word(text);

	g_ptr_array_add(export->scratch, word);
	return word;
}

const char *hs_export_path(struct hs_export *export, const char *name)
{
	return hs_export_word(export, hs_export_text(export, "%s/%s", export->directory, name));
}

static bool passes_programs_over(const struct hs_export *export)
{
	return hs_has_programs(export->regions) && !export->runs_programs;
}

GPtrArray *hs_export_caveats(const struct hs_export *export)
{
	const struct hs_regions *regions = export->regions;
	struct hs_error_bound cold = hs_error_bound_of(regions, 1);
	g_autofree char *error =
		hs_error_text(regions, hs_error_bound_of(regions, !export->runs_programs));
	GPtrArray *lines = hs_regions_caveats(regions);

	if (export->has_checkpoints_too && isfinite(cold.selection + cold.cold_start))
		g_ptr_array_insert(lines, 0,
				   g_strdup_printf("from checkpoints, which start colder than "
						   "programs, the bound is %.1f%%",
						   cold.selection + cold.cold_start));
	if (error)
		g_ptr_array_insert(
			lines, 0,
			g_strconcat(passes_programs_over(export) ? "without the programs, " : "",
				    error, NULL));
	return lines;
}

const char *hs_export_notes(struct hs_export *export)
{
	g_autoptr(GPtrArray) caveats = hs_export_caveats(export);
	g_autoptr(GString) lines = g_string_new("");

	for (size_t i = 0; i < caveats->len; i++)
		g_string_append_printf(lines, "# Note: %s.\n", (const char *)caveats->pdata[i]);
	return hs_export_text(export, "%s", lines->str);
}

const char *hs_export_missing_command(const struct hs_export *export)
{
	char **command = export->regions->provenance.command;

	return command && *command ? "" : " COMMAND...";
}

void hs_export_next_estimate(struct hs_export *export, const char *name)
{
	hs_export_next(export, "hwsamp estimate %s %s%s", hs_export_word(export, export->result),
		       name, passes_programs_over(export) ? " --no-programs" : "");
}

bool hs_has_programs(const struct hs_regions *regions)
{
	for (size_t i = 0; i < regions->regions->len; i++)
		if (hs_region_at(regions, i)->program.path)
			return true;
	return false;
}

bool hs_counts_instructions(const struct hs_regions *regions)
{
	return regions->unit == HS_UNIT_INSTRUCTIONS && !hs_regions_use(regions, HS_AT_ESTIMATE) &&
	       !hs_regions_use(regions, HS_AT_MARKER);
}

static int refuse_partial_vectors(const struct hs_regions *regions, const char *what,
				  struct hs_err *err)
{
	if (g_strcmp0(regions->provenance.evidence, "vectors") != 0 ||
	    !hs_regions_use(regions, HS_AT_ESTIMATE))
		return 0;
	return hs_fail(err, EINVAL,
		       "profile all the code of a run with one thread; or 'hwsamp regions -o DIR "
		       "-- COMMAND' counts markers over all threads",
		       "%s counts from the program's start, and these vectors do not. %s", what,
		       regions->provenance.counting ?: "");
}

int hs_require_instructions(const struct hs_regions *regions, const char *what, struct hs_err *err)
{
	g_autofree char *name = g_ascii_strdown(what, -1);
	g_autofree char *remedy = g_strdup_printf(
		"on a machine with an instruction counter, 'hwsamp regions -o DIR --for %s -- "
		"COMMAND'; or give 'hwsamp regions' the .bb file of 'valgrind --tool=exp-bbv'",
		name);

	if (hs_counts_instructions(regions))
		return 0;
	return refuse_partial_vectors(regions, what, err)
		       ?: hs_fail(err, EINVAL, g_intern_string(remedy),
				  "%s finds a region by its instruction count, but these regions begin at %s",
				  what,
				  hs_regions_use(regions, HS_AT_ESTIMATE)
					  ? "places estimated from samples"
					  : "markers");
}

int hs_require_counted(const struct hs_regions *regions, const char *what, struct hs_err *err)
{
	if (regions->provenance.is_forked)
		return hs_fail(
			err, ENOTSUP,
			"make the program do that work in its first process, or in threads",
			"%s would count markers from the program's start, but these are of a "
			"process that it forks",
			what);
	if (!hs_regions_use(regions, HS_AT_ESTIMATE))
		return 0;
	return refuse_partial_vectors(regions, what, err)
		       ?: hs_fail(err, EINVAL,
				  "'hwsamp regions -o DIR --for gem5 -- COMMAND' counts boundaries, with or "
				  "without a PMU",
				  "these regions begin at places estimated from samples, which %s cannot find again",
				  what);
}

static u64 instructions_before(const struct hs_regions *regions, const struct hs_boundary *boundary)
{
	if (boundary->kind == HS_AT_EXIT)
		return hs_regions_run_length(regions);
	return boundary->kind == HS_AT_START ? 0 : boundary->count;
}

struct hs_instruction_span hs_region_span(const struct hs_regions *regions,
					  const struct hs_region *region)
{
	u64 start = instructions_before(regions, &region->start);
	u64 end = instructions_before(regions, &region->end);
	u64 warm = region->has_warmup ? instructions_before(regions, &region->warmup) : start;

	return (struct hs_instruction_span){ start, MAX(end, start) - start,
					     start - MIN(warm, start) };
}
