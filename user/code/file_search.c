#include "code/file_search.h"

#define DELETED " (deleted)"

typedef bool is_useful_fn(const struct hs_elf_file *file);

char *hs_path_before_deletion(const char *name)
{
	return g_strndup(name,
			 strlen(name) - (g_str_has_suffix(name, DELETED) ? strlen(DELETED) : 0));
}

/* Takes @path, which may be NULL. */
static struct hs_elf_file *open_build(char *path, const struct hs_build_id *id,
				      is_useful_fn *is_useful)
{
	hs_auto(hs_elf_file) struct hs_elf_file *file = path ? hs_elf_file_open(path) : NULL;

	g_free(path);
	return file && id->size && hs_elf_file_is_build(file, id) && is_useful(file)
		       ? g_steal_pointer(&file)
		       : NULL;
}

/*
 * The paths .build-id/XX/REST that may exist. In perf's cache, each leads to a directory with
 * `elf`, `vdso` or `kallsyms`, and perhaps `debug` (tools/perf/util/build-id.c in Linux); in old
 * ones, to the binary itself. Debug packages have REST.debug in the same layout.
 */
static GPtrArray *cache_entries(const struct hs_file_search *search, const struct hs_build_id *id)
{
	const char *const trees[][2] = { { search->symfs, "" },
					 { search->symfs, "/.debug" },
					 { search->symfs, "/usr/lib/debug" },
					 { g_get_home_dir(), "/.debug" } };
	GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
	struct hs_build_id_text text = hs_build_id_text(id);

	for (size_t i = 0; search->reads_build_id_caches && id->size && i < G_N_ELEMENTS(trees);
	     i++)
		if (trees[i][0])
			g_ptr_array_add(entries,
					g_strdup_printf("%s%s/.build-id/%.2s/%s", trees[i][0],
							trees[i][1], text.hex, text.hex + 2));
	return entries;
}

static struct hs_elf_file *open_cached(const struct hs_file_search *search,
				       const struct hs_build_id *id, is_useful_fn *is_useful)
{
	static const char *const endings[] = { "/debug", ".debug", "/elf", "/vdso", "" };
	g_autoptr(GPtrArray) entries = cache_entries(search, id);
	struct hs_elf_file *file = NULL;

	for (u32 entry = 0; entry < entries->len; entry++)
		for (size_t i = 0; !file && i < G_N_ELEMENTS(endings); i++)
			file = open_build(g_strconcat(entries->pdata[entry], endings[i], NULL), id,
					  is_useful);
	return file;
}

char *hs_search_kallsyms(const struct hs_file_search *search, const struct hs_build_id *id)
{
	g_autoptr(GPtrArray) entries = cache_entries(search, id);

	for (u32 i = 0; i < entries->len; i++) {
		g_autofree char *path = g_strconcat(entries->pdata[i], "/kallsyms", NULL);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	return NULL;
}

static struct hs_elf_file *download(const struct hs_file_search *search,
				    const struct hs_build_id *id, enum hs_debuginfod_file kind)
{
	return open_build(hs_debuginfod_fetch(search->debuginfod, id, kind), id,
			  kind == HS_DEBUGINFOD_EXECUTABLE ? hs_elf_file_has_code
							   : hs_elf_file_is_unstripped);
}

struct hs_elf_file *hs_search_binary(const struct hs_file_search *search,
				     const struct hs_build_id *id)
{
	return open_cached(search, id, hs_elf_file_has_code)
		       ?: download(search, id, HS_DEBUGINFOD_EXECUTABLE);
}

static struct hs_elf_file *open_by_name(const struct hs_file_search *search,
					const struct hs_build_id *id, const char *name)
{
	static const char *const endings[] = { ".debug", "" };
	g_autofree char *path = hs_path_before_deletion(name);
	const char *const places[] = { path, strrchr(path, '/') };
	struct hs_elf_file *file = NULL;

	for (size_t place = 0; search->symfs && *path == '/' && place < G_N_ELEMENTS(places);
	     place++)
		for (size_t i = 0; !file && i < G_N_ELEMENTS(endings); i++)
			file = open_build(
				g_strconcat(search->symfs, places[place], endings[i], NULL), id,
				hs_elf_file_is_unstripped);
	return file;
}

static struct hs_elf_file *open_local_symbols(const struct hs_file_search *search,
					      const struct hs_build_id *id, const char *name,
					      is_useful_fn *is_useful)
{
	hs_auto(hs_elf_file) struct hs_elf_file *file = open_by_name(search, id, name);

	return file && is_useful(file) ? g_steal_pointer(&file)
				       : open_cached(search, id, is_useful);
}

struct hs_elf_file *hs_search_symbols(const struct hs_file_search *search,
				      const struct hs_build_id *id, const char *name)
{
	return open_local_symbols(search, id, name, hs_elf_file_is_unstripped)
		       ?: download(search, id, HS_DEBUGINFOD_DEBUG_FILE);
}

static struct hs_elf_file *open_linked(const struct hs_file_search *search,
				       const struct hs_elf_file *file, const char *name)
{
	struct hs_elf_file *debug = NULL;

	/* The second finds it at the top of the directory. */
	if (search->symfs)
		debug = hs_elf_file_find_debug(file, name, search->symfs)
				?: hs_elf_file_find_debug(file, "/", search->symfs);
	if (!debug && search->reads_installed_files)
		debug = hs_elf_file_find_debug(file, name, "");
	return debug;
}

struct hs_elf_file *hs_search_debug_file(const struct hs_file_search *search,
					 const struct hs_elf_file *file, const char *name)
{
	const struct hs_build_id *id = &file->build_id;
	struct hs_elf_file *debug = open_linked(search, file, name);

	if (debug || hs_elf_file_has_dwarf(file))
		return debug;
	debug = open_local_symbols(search, id, name, hs_elf_file_has_dwarf);
	if (!debug && !hs_elf_file_is_unstripped(file))
		debug = open_local_symbols(search, id, name, hs_elf_file_is_unstripped);
	return debug ?: download(search, id, HS_DEBUGINFOD_DEBUG_FILE);
}
