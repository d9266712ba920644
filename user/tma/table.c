#include "tma/table.h"

#include "base/file.h"
#include "tma/cpuid.h"
#include "tma/tree.h"

#define INSTALLED_NAME "hwsamp/pmu-events"
#define REINSTALL "take the tables from an unchanged kernel source: hwsamp tables install"

enum {
	MAP_PATTERN,
	MAP_VERSION,
	MAP_DIRECTORY,
	MAP_TYPE,
	MAP_COLUMNS
};

const char *hs_table_text(const json_t *entry, const char *key)
{
	const char *text = json_string_value(json_object_get(entry, key));

	return text && *text ? text : NULL;
}

const char *hs_table_unit(const json_t *entry)
{
	return hs_table_text(entry, "Unit") ?: "cpu";
}

int hs_table_level(const json_t *entry)
{
	g_auto(GStrv) groups = g_strsplit(hs_table_text(entry, "MetricGroup") ?: "", ";", 0);

	for (char **group = groups; hs_table_text(entry, "MetricName") && *group; group++)
		if (g_pattern_match_simple("TopdownL?", *group) ||
		    g_pattern_match_simple("PipelineL?", *group))
			return MAX(0, g_ascii_digit_value((*group)[strlen(*group) - 1]));
	return 0;
}

void hs_table_free(struct hs_table *table)
{
	if (table)
		json_decref(table->entries);
	g_free(table);
}

/* The rows of @mapfile that cover @cpuid, each split into its columns. */
static GPtrArray *matching_rows(const char *mapfile, const char *cpuid)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_auto(GStrv) lines = g_strsplit_set(mapfile, "\r\n", 0);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) row = g_strsplit(*line, ",", 0);

		if (g_strv_length(row) >= MAP_COLUMNS && hs_cpuid_matches(cpuid, row[MAP_PATTERN]))
			g_ptr_array_add(rows, g_steal_pointer(&row));
	}
	return rows;
}

/*
 * Built-in models share their parts: every row that matches adds its directory, and a type other
 * than "core" is the unit of a hybrid CPU that the row describes.
 */
static json_t *built_in_entries(const char *cpuid)
{
	const char *arch = hs_cpuid_arch(cpuid);
	g_autofree char *mapfile = g_build_filename(arch, "mapfile.csv", NULL);
	g_autoptr(GPtrArray) rows = matching_rows(hs_table_built_in_file(mapfile), cpuid);
	json_t *entries = json_array(), *entry;

	for (guint i = 0; i < rows->len; i++) {
		char **row = rows->pdata[i];
		g_autofree char *path =
			g_build_filename(arch, row[MAP_DIRECTORY], "topdown.json", NULL);
		json_auto_t *part = json_loads(hs_table_built_in_file(path), 0, NULL);
		size_t index;

		json_array_foreach(part, index, entry)
			if (strcmp(row[MAP_TYPE], "core") != 0)
				json_object_set_new(entry, "Unit", json_string(row[MAP_TYPE]));
		json_array_extend(entries, part);
	}
	return entries;
}

static int append_file(const char *path, json_t *entries, struct hs_err *err)
{
	g_autofree char *text = NULL;
	json_error_t error;
	size_t size;
	int ret = hs_file_read(path, HS_TABLE_MAX_FILE_SIZE, &text, &size, err);

	if (ret)
		return ret;
	json_auto_t *contents = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &error);

	if (!contents)
		return hs_fail(err, EINVAL, REINSTALL, "%s, line %d, is not valid JSON: %s", path,
			       error.line, error.text);
	if (json_is_array(contents))
		json_array_extend(entries, contents);
	return 0;
}

HS_DEFINE_ORDER(by_name_order, char *, strcmp(*a, *b))

static int append_directory(const char *directory, json_t *entries, struct hs_err *err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
	int ret = 0;

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_str_has_suffix(name, ".json") && !g_str_has_prefix(name, "uncore"))
			g_ptr_array_add(names, (void *)g_intern_string(name));
	g_ptr_array_sort(names, by_name_order);
	for (guint i = 0; !ret && i < names->len; i++) {
		g_autofree char *path = g_build_filename(directory, names->pdata[i], NULL);

		ret = append_file(path, entries, err);
	}
	return ret;
}

/* Completes each entry that has an ArchStdEvent from the one of that name in @standard. */
static void inherit(json_t *entries, json_t *standard)
{
	json_auto_t *by_name = json_object();
	json_t *entry;
	size_t index;

	json_array_foreach(standard, index, entry) {
		const char *name =
			hs_table_text(entry, "EventName") ?: hs_table_text(entry, "MetricName");
		g_autofree char *key = g_ascii_strdown(name ?: "", -1);

		json_object_set(by_name, key, entry);
	}
	json_array_foreach(entries, index, entry) {
		g_autofree char *key =
			g_ascii_strdown(hs_table_text(entry, "ArchStdEvent") ?: "", -1);

		if (*key)
			json_object_update_missing(entry, json_object_get(by_name, key));
	}
}

char *hs_table_arch_directory(const char *directory, const char *arch)
{
	static const char *const between[] = { "tools/perf/pmu-events/arch", "pmu-events/arch",
					       "arch", "" };

	for (size_t i = 0; i < G_N_ELEMENTS(between); i++) {
		g_autofree char *path =
			g_build_filename(directory, between[i], arch, "mapfile.csv", NULL);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return g_path_get_dirname(path);
	}
	g_autofree char *path = g_build_filename(directory, "mapfile.csv", NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS) ? g_strdup(directory) : NULL;
}

char *hs_table_install_directory(bool system_wide)
{
	return g_build_filename(system_wide ? "/usr/local/share" : g_get_user_data_dir(),
				INSTALLED_NAME, NULL);
}

char *hs_table_installed(void)
{
	const char *const *system = g_get_system_data_dirs();

	for (const char *base = g_get_user_data_dir(); base; base = *system++) {
		g_autofree char *path = g_build_filename(base, INSTALLED_NAME, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			return g_steal_pointer(&path);
	}
	return NULL;
}

/* Leaves @table without entries if @directory has nothing for its CPU. */
static int read_table(const char *directory, struct hs_table *table, struct hs_err *err)
{
	const char *arch = hs_cpuid_arch(table->cpuid);
	g_autofree char *top = hs_table_arch_directory(directory, arch), *mapfile = NULL;

	if (!top)
		return hs_fail(
			err, ENOENT,
			"name the pmu-events, arch or x86 directory of a kernel's tools/perf",
			"%s holds no mapfile.csv for %s", directory, arch);
	g_autofree char *path = g_build_filename(top, "mapfile.csv", NULL);
	int ret = hs_file_read(path, HS_TABLE_MAX_MAPFILE_SIZE, &mapfile, NULL, err);

	if (ret)
		return ret;
	g_autoptr(GPtrArray) rows = matching_rows(mapfile, table->cpuid);

	if (!rows->len)
		return 0;
	char **row = rows->pdata[0];
	g_autofree char *own = g_build_filename(top, row[MAP_DIRECTORY], NULL);
	json_auto_t *standard = json_array();

	table->origin = hs_tma_text("%s table %s", row[MAP_DIRECTORY], row[MAP_VERSION]);
	ret = append_directory(own, table->entries, err) ?: append_directory(top, standard, err);
	inherit(table->entries, standard);
	return ret;
}

static bool has_root_with(const json_t *entries, const char *key)
{
	json_t *entry;
	size_t index;

	json_array_foreach(entries, index, entry)
		if (hs_table_text(entry, key) && hs_table_level(entry) == 1)
			return true;
	return false;
}

/* Built-in nodes stay out of a table's tree, except those that tables are known to lack. */
static void fill_gaps(json_t *entries, json_t *built_in)
{
	json_t *entry;
	size_t index;

	json_array_foreach(built_in, index, entry)
		if (!hs_table_text(entry, "FillsGap"))
			json_object_del(entry, "MetricGroup");
	json_array_extend(entries, built_in);
}

static void pass_over_if_worse(struct hs_table *table, const json_t *built_in,
			       const char *directory)
{
	bool has_tree = has_root_with(table->entries, "MetricExpr");

	table->too_old = has_tree && has_root_with(built_in, "MetricThreshold") &&
			 !has_root_with(table->entries, "MetricThreshold");
	table->built_in = !has_tree || table->too_old;
	if (table->built_in)
		table->caveat = hs_tma_text("The tables in %s %s.", directory,
					    has_tree ? "are too old to have thresholds"
						     : "have no Top-down tree for this CPU");
}

int hs_table_load(const char *directory, const char *cpuid, struct hs_table **out,
		  struct hs_err *err)
{
	hs_auto(hs_table) struct hs_table *table = g_new0(struct hs_table, 1);
	g_autofree char *tables = directory ? g_strdup(directory) : hs_table_installed();
	json_auto_t *built_in = built_in_entries(cpuid);

	table->cpuid = g_intern_string(cpuid);
	table->entries = json_array();
	table->built_in = !tables || !strcmp(tables, HS_TABLES_BUILT_IN);
	if (!table->built_in) {
		int ret = read_table(tables, table, err);

		if (ret)
			return ret;
		pass_over_if_worse(table, built_in, tables);
	}
	if (table->built_in && !json_array_size(built_in))
		return hs_fail(
			err, ENOTSUP,
			"'hwsamp tables install' takes more models from a recent kernel source; in a VM that hides the CPU model, name it with --cpuid",
			"there is no Top-down model for %s%s%s", hs_cpuid_name(cpuid),
			table->caveat ? ", built in or in " : "", table->caveat ? tables : "");
	if (table->built_in) {
		table->origin = "built-in model";
		json_array_clear(table->entries);
		json_array_extend(table->entries, built_in);
	} else {
		fill_gaps(table->entries, built_in);
	}
	*out = g_steal_pointer(&table);
	return 0;
}
