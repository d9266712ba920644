#include "simulators/estimate/result_files.h"

#include "base/file.h"
#include "simulators/estimate/results.h"

/* Under a region's own folder. */
static const char *const output_names[] = { "stats.txt", "m5out/stats.txt", "sim.out",
					    "champsim.txt", "champsim.json" };

static bool last_number_in(const char *name, u64 *number)
{
	const char *at = name + strlen(name);

	while (at > name && !g_ascii_isdigit(at[-1]))
		at--;
	while (at > name && g_ascii_isdigit(at[-1]))
		at--;
	*number = g_ascii_strtoull(at, NULL, 10);
	return g_ascii_isdigit(*at);
}

/* The 5 of "gem5" and of its default directory "m5out" is no region. */
static bool region_in_name(const char *path, u64 *id)
{
	g_autofree char *base = g_path_get_basename(path);
	g_autoptr(GString) name = g_string_new(base);

	g_string_replace(name, "m5", "", 0);
	return last_number_in(name->str, id);
}

static int region_of_path(const char *path, u64 *id, struct hs_err *err)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(absolute);
	g_autofree char *grandparent = g_path_get_dirname(parent);

	if (region_in_name(absolute, id) || region_in_name(parent, id) ||
	    (g_str_has_suffix(parent, "/m5out") && region_in_name(grandparent, id)))
		return 0;
	return hs_fail(err, EINVAL, "put it in a directory named for its region, or say ID=PATH",
		       "cannot tell which region %s belongs to", path);
}

/* Simulators create their file empty, and fill it at the end. */
static bool is_named_as_output(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(output_names); i++)
		if (g_str_has_suffix(path, output_names[i]))
			return true;
	return false;
}

static int add_output(const struct hs_result_search *search, const char *path, const char *text,
		      const u64 *stated_id, struct hs_err *err)
{
	struct hs_result_label label;
	u64 id = hs_result_label(text, &label) ? label.region : 0;

	if (stated_id && id && id != *stated_id)
		return hs_fail(err, EINVAL, "name the file without ID=",
			       "%s is the result of region %" PRIu64 ", not of %" PRIu64, path, id,
			       *stated_id);
	if (stated_id)
		id = *stated_id;
	else if (!id && region_of_path(path, &id, err))
		return -EINVAL;
	return hs_results_add_output(search->results, path, text, id, search->patterns, err);
}

static int add_file(const struct hs_result_search *search, const char *path, const u64 *id,
		    struct hs_err *err)
{
	const char *file = strcmp(path, "-") ? path : "/dev/stdin";
	g_autofree char *text = NULL;
	size_t size;
	int ret = hs_file_read(file, HS_LARGEST_OUTPUT, &text, &size, err);

	if (!ret && size)
		ret = hs_result_check_owner(search->results->regions, search->directory, file, text,
					    err);
	if (ret)
		return ret;
	if (strlen(text) == size &&
	    (hs_simulator_of(text) || is_named_as_output(path) || (id && !size)))
		return add_output(search, path, text, id, err);
	return hs_results_add_sheet(search->results, path, text, size, err);
}

static void find_outputs(const char *folder, GPtrArray *files)
{
	for (size_t i = 0; i < G_N_ELEMENTS(output_names); i++) {
		g_autofree char *file = g_build_filename(folder, output_names[i], NULL);

		if (!g_file_test(file, G_FILE_TEST_EXISTS))
			continue;
		g_ptr_array_add(files, g_steal_pointer(&file));
		if (g_str_has_prefix(output_names[i], "champsim")) /* two forms of one result */
			return;
	}
}

/* Such as 3.txt or region-3.json: ChampSim's output has no name of its own. */
static bool is_numbered_output(const char *path)
{
	g_autofree char *text = NULL;
	struct hs_err unreadable;
	u64 id;

	return region_in_name(path, &id) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
	       !strstr(path, "champsimtrace") &&
	       !hs_file_read(path, HS_LARGEST_OUTPUT, &text, NULL, &unreadable) &&
	       hs_simulator_of(text);
}

HS_DEFINE_ORDER(compare_names, char *, strverscmp(*a, *b))

static int add_directory(const struct hs_result_search *search, const char *path,
			 struct hs_err *err)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
	int ret = 0;

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		g_ptr_array_add(entries, g_build_filename(path, name, NULL));
	for (size_t i = 0; i < entries->len; i++)
		find_outputs(entries->pdata[i], files);
	if (!files->len)
		find_outputs(path, files);
	for (size_t i = 0, found = files->len; !found && i < entries->len; i++)
		if (is_numbered_output(entries->pdata[i]))
			g_ptr_array_add(files, g_strdup(entries->pdata[i]));
	if (!files->len)
		return hs_fail(err, ENOENT, "run the commands that 'hwsamp export' prints",
			       "%s holds no ID/stats.txt, ID/sim.out or ID/champsim.txt", path);
	g_ptr_array_sort(files, compare_names);
	for (size_t i = 0; !ret && i < files->len; i++)
		ret = add_file(search, files->pdata[i], NULL, err);
	return ret;
}

int hs_results_gather(const struct hs_result_search *search, const char *input, struct hs_err *err)
{
	size_t digits = strspn(input, G_CSET_DIGITS);
	u64 id = g_ascii_strtoull(input, NULL, 10);

	if (digits && input[digits] == '=' && !g_file_test(input, G_FILE_TEST_EXISTS))
		return add_file(search, input + digits + 1, &id, err);
	return g_file_test(input, G_FILE_TEST_IS_DIR) ? add_directory(search, input, err)
						      : add_file(search, input, NULL, err);
}
