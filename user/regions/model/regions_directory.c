#include "regions/model/regions_directory.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/manifest.h"
#include "regions/model/bb.h"
#include "regions/model/regions_history.h"
#include "regions/model/regions_json.h"

#define CSV_NAME "regions.csv"
#define VECTORS_NAME "vectors.bb"
#define GZIPPED_VECTORS_NAME "vectors.bb.gz"
#define LARGEST_JSON (256 << 20)
#define FAILED_PREFIX "failed."

/* Programs open this path, so it stays exact; being absolute, it is no spreadsheet formula. */
static void append_path(GString *csv, const char *path)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autoptr(GString) field = g_string_new(absolute);
	const char *quote = strpbrk(absolute, "\",;\r\n") ? "\"" : "";

	g_string_replace(field, "\"", "\"\"", 0);
	g_string_append_printf(csv, "%s%s%s", quote, field->str, quote);
}

static void append_boundary(GString *csv, const struct hs_regions *regions,
			    const struct hs_boundary *boundary)
{
	if (boundary->kind == HS_AT_MARKER) {
		append_path(csv, hs_region_image_at(regions, boundary->image)->path);
		g_string_append_printf(csv, ",0x%" PRIx64 ",%" PRIu64 ",", boundary->address,
				       boundary->count);
	} else if (boundary->kind == HS_AT_INSTRUCTIONS) {
		g_string_append_printf(csv, ",,%" PRIu64 ",", boundary->count);
	} else {
		g_string_append(csv, ",,,");
	}
}

static GBytes *csv_of(const struct hs_regions *regions)
{
	GString *csv = g_string_new(
		"start_file,start_address,start_count,end_file,end_address,end_count,multiplier\n");

	hs_for_each(const struct hs_region, region, regions->regions) {
		append_boundary(csv, regions, &region->start);
		append_boundary(csv, regions, &region->end);
		g_string_append_printf(csv, "%.10g\n", region->multiplier);
	}
	return g_string_free_to_bytes(csv);
}

static GBytes *json_of(const struct hs_regions *regions)
{
	json_auto_t *json = hs_regions_to_json(regions);
	g_autofree char *text = json_dumps(json, JSON_INDENT(1) | JSON_REAL_PRECISION(10));

	return g_string_free_to_bytes(g_string_append_c(g_string_new(text), '\n'));
}

static bool holds(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Those that were ever written without a manifest. The manifest tells of any other. */
static const char *const early_exports[] = { "simpoint", "gem5",      "looppoint",
					     "champsim", "dynamorio", "jobs" };

/* A result without a manifest is of an early hwsamp, or was copied without its hidden files. */
static void inherit_result(struct hs_draft *draft)
{
	static const char *const patterns[] = {
		HS_REGIONS_FILE,      CSV_NAME,		HS_PAGE_FILE, VECTORS_NAME,
		GZIPPED_VECTORS_NAME, HS_SAMPLING_FILE, HS_RERUN_LOG, HS_INPUT_FILE,
		HS_HISTORY_FILE,
	};
	hs_auto(hs_regions) struct hs_regions *earlier = NULL;
	struct hs_err none;

	if (holds(draft->directory, HS_MANIFEST_NAME) ||
	    hs_regions_load(draft->directory, &earlier, &none))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		hs_draft_inherit(draft, patterns[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(early_exports); i++) {
		g_autofree char *files = g_build_filename(early_exports[i], "*", NULL);

		hs_draft_inherit(draft, files);
	}
}

int hs_regions_open_draft(const char *directory, const char *place, struct hs_draft **out,
			  struct hs_err *err)
{
	int ret = hs_draft_open(directory, place, out, err);

	if (ret)
		return ret;
	inherit_result(*out);
	hs_draft_back_up(*out, HS_SAMPLING_FILE);
	return 0;
}

int hs_regions_check_room(const struct hs_draft *draft, bool of_command, struct hs_err *err)
{
	static const char *const for_command[] = { CSV_NAME, VECTORS_NAME, HS_SAMPLING_FILE,
						   HS_RERUN_LOG };
	int ret = hs_draft_check(draft, HS_REGIONS_FILE, err) ?: hs_draft_check(draft, HS_PAGE_FILE, err) ?: hs_draft_check(draft, HS_HISTORY_FILE, err);

	for (size_t i = 0; !ret && of_command && i < G_N_ELEMENTS(for_command); i++)
		ret = hs_draft_check(draft, for_command[i], err);
	return ret;
}

static int draft_bytes(struct hs_draft *draft, const char *name, GBytes *contents, mode_t mode,
		       struct hs_err *err)
{
	return contents ? hs_draft_write(draft, name, g_bytes_get_data(contents, NULL),
					 g_bytes_get_size(contents), mode, err)
			: 0;
}

/*
 * Copying another tool's file would take longer than clustering, so it gets a second name where
 * the file system allows. Its comments may hold a command line.
 */
static int draft_vectors(const struct hs_regions *regions, struct hs_draft *draft,
			 struct hs_err *err)
{
	bool is_gzip = regions->vectors && hs_bb_is_gzip(regions->vectors);
	const char *name = is_gzip ? GZIPPED_VECTORS_NAME : VECTORS_NAME;

	if (regions->vectors_file && hs_draft_link(draft, name, regions->vectors_file))
		return 0;
	return draft_bytes(draft, name, regions->vectors, HS_PRIVATE, err);
}

static bool was_exported(const char *directory)
{
	g_autoptr(GHashTable) manifest = hs_manifest_read(directory);
	g_autoptr(GPtrArray) names = hs_manifest_names(manifest, "*/*");

	for (size_t i = 0; i < names->len; i++)
		if (!g_str_has_prefix(names->pdata[i], HS_EARLIER_FOLDER "/") &&
		    !g_str_has_prefix(names->pdata[i], "programs/") &&
		    holds(directory, names->pdata[i]))
			return true;
	for (size_t i = 0; i < G_N_ELEMENTS(early_exports); i++)
		if (holds(directory, early_exports[i]))
			return true;
	return false;
}

/* Days of simulation are worth nothing without their multipliers, so those are kept. */
static int draft_succession(const struct hs_regions *regions, struct hs_draft *draft,
			    struct hs_err *err)
{
	hs_auto(hs_regions) struct hs_regions *earlier = NULL;
	struct hs_err none;

	/* A file gives the same regions every time, so their results may be older than they. */
	if (hs_regions_load(draft->directory, &earlier, &none))
		return regions->provenance.command
			       ? hs_regions_history_add(draft, HS_NO_REGIONS, err)
			       : 0;
	struct hs_fingerprint old = hs_regions_fingerprint(earlier);
	struct hs_fingerprint new = hs_regions_fingerprint(regions);

	if (!strcmp(old.text, new.text))
		return 0;
	int ret = hs_regions_history_add(draft, old.text, err);

	if (ret || !was_exported(draft->directory))
		return ret;
	g_autofree char *name =
		g_build_filename(HS_EARLIER_FOLDER, old.text, HS_REGIONS_FILE, NULL);
	g_autoptr(GBytes) json = json_of(earlier);

	g_ptr_array_add(draft->remarks,
			g_strdup_printf("the exports in %s, and any results there, are of the "
					"earlier regions; those are kept for 'estimate' in %s/%s",
					draft->directory, HS_EARLIER_FOLDER, old.text));
	return draft_bytes(draft, name, json, HS_PRIVATE, err);
}

static int move_in(const char *from, struct hs_draft *draft, const char *name, mode_t mode,
		   struct hs_err *err)
{
	g_autofree char *to = hs_draft_path(draft, name);
	g_autoptr(GBytes) contents = NULL;

	if (!rename(from, to))
		return 0;
	return hs_file_load(from, NULL, &contents, err)
		       ?: draft_bytes(draft, name, contents, mode, err);
}

int hs_regions_take_files(struct hs_regions *regions, const char *workspace, struct hs_draft *draft,
			  struct hs_err *err)
{
	g_autoptr(GDir) files = g_dir_open(workspace, 0, NULL);
	int ret = 0;

	for (const char *file; !ret && files && (file = g_dir_read_name(files));) {
		g_autofree char *from = g_build_filename(workspace, file, NULL);
		g_autofree char *name = g_strdup(file);

		if (g_file_test(from, G_FILE_TEST_IS_DIR))
			continue;
		/* Whether the command reads its input is known only afterwards. */
		for (int i = 1; !strcmp(file, HS_INPUT_FILE) && hs_draft_check(draft, name, err);
		     i++) {
			g_free(name);
			name = g_strdup_printf(HS_INPUT_FILE ".%d", i);
		}
		g_autofree char *to = hs_draft_path(draft, name);
		g_autofree char *final = hs_draft_final_path(draft, to);

		ret = move_in(from, draft, name, HS_PRIVATE, err);
		if (!g_strcmp0(regions->provenance.input, from))
			regions->provenance.input = hs_regions_text(regions, final);
		if (!g_strcmp0(regions->provenance.standard_input, from))
			regions->provenance.standard_input = hs_regions_text(regions, final);
	}
	for (u32 i = 0; !ret && i < regions->regions->len; i++) {
		const char *name = hs_region_at(regions, i)->program.path;
		g_autofree char *from = g_build_filename(workspace, name, NULL);

		ret = name ? move_in(from, draft, name, HS_PRIVATE | S_IXUSR, err) : 0;
	}
	return ret;
}

int hs_regions_save(const struct hs_regions *regions, struct hs_draft *draft, struct hs_err *err)
{
	static const char *const outdated[] = { CSV_NAME,	 VECTORS_NAME, GZIPPED_VECTORS_NAME,
						HS_PAGE_FILE,	 HS_RERUN_LOG, (FAILED_PREFIX "*"),
						HS_PROGRAM_FILES };
	g_autoptr(GBytes) csv = hs_regions_use(regions, HS_AT_ESTIMATE) ? NULL : csv_of(regions);
	g_autoptr(GBytes) json = json_of(regions);

	for (size_t i = 0; i < G_N_ELEMENTS(outdated); i++)
		hs_draft_outdate(draft, outdated[i]);
	if (draft_succession(regions, draft, err) || draft_vectors(regions, draft, err) ||
	    draft_bytes(draft, CSV_NAME, csv, HS_PUBLIC, err) ||
	    draft_bytes(draft, HS_REGIONS_FILE, json, HS_PRIVATE, err))
		return -EIO;
	return hs_draft_commit(draft, err);
}

char *hs_regions_save_failure(struct hs_draft *draft)
{
	static const char *const kept[] = { HS_SAMPLING_FILE, HS_INPUT_FILE, HS_RERUN_LOG, NULL };
	static const char *const contents[] = { "samples", "input", "stderr" };
	bool has_result = holds(draft->directory, HS_REGIONS_FILE);
	g_autoptr(GString) places = g_string_new("");
	struct hs_err err;

	hs_draft_discard(draft, kept);
	for (size_t i = 0; kept[i]; i++) {
		bool is_result = has_result && strcmp(kept[i], HS_RERUN_LOG) != 0;
		g_autofree char *name = g_strconcat(is_result ? FAILED_PREFIX : "", kept[i], NULL);
		g_autofree char *from = hs_draft_path(draft, kept[i]);
		g_autofree char *to = hs_draft_path(draft, name);

		if (!rename(from, to))
			g_string_append_printf(places, "%s its %s in %s/%s",
					       places->len ? "," : "the run left", contents[i],
					       draft->directory, name);
	}
	if (!places->len)
		return NULL;
	if (hs_draft_commit(draft, &err))
		return g_strdup_printf("nothing of this run could be kept, and %s is as it was",
				       draft->directory);
	return g_strdup(places->str);
}

static GBytes *map_vectors(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);

	return file ? g_mapped_file_get_bytes(file) : NULL;
}

int hs_regions_load(const char *directory, struct hs_regions **out, struct hs_err *err)
{
	g_autofree char *path = g_build_filename(directory, HS_REGIONS_FILE, NULL);
	g_autofree char *text = NULL;
	size_t size;
	int ret = hs_file_read(path, LARGEST_JSON, &text, &size, err);

	if (ret == -ENOENT || ret == -ENOTDIR)
		err->remedy = "name the directory that 'hwsamp regions -o' wrote";
	if (!ret)
		ret = hs_regions_parse(text, size, path, out, err);
	if (ret)
		return ret;
	g_autoptr(GBytes) plain = map_vectors(directory, VECTORS_NAME);
	g_autoptr(GBytes) packed = map_vectors(directory, GZIPPED_VECTORS_NAME);
	/* Where there are both, one is the user's. */
	bool is_packed = !plain || (packed && g_bytes_get_size(packed) == (*out)->vectors_bytes);

	(*out)->vectors = is_packed ? g_steal_pointer(&packed) : g_steal_pointer(&plain);
	return 0;
}
