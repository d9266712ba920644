#include "base/manifest.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <zlib.h>

#define HEADING "# What hwsamp wrote here, so that it replaces nothing else: CRC32-SIZE NAME\n"
#define UNVERIFIED "unverified"

static const char *name_in(const char *line)
{
	return strchr(line, ' ') + 1;
}

GHashTable *hs_manifest_read(const char *directory)
{
	GHashTable *manifest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *path = g_build_filename(directory, HS_MANIFEST_NAME, NULL), *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return manifest;
	g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", 0);

	for (char **line = lines; *line; line++)
		if (**line != '#' && strchr(*line, ' ') && !strstr(*line, ".."))
			g_hash_table_add(manifest, g_strdup(*line));
	return manifest;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(name_in(a), name_in(b));
}

GString *hs_manifest_text(GHashTable *manifest)
{
	g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(manifest), by_name);
	GString *text = g_string_new(HEADING);

	for (GList *line = lines; line; line = line->next)
		g_string_append_printf(text, "%s\n", (const char *)line->data);
	return text;
}

/* It has to notice edits, not forgeries, in files of hundreds of megabytes. */
char *hs_manifest_checksum(const char *path)
{
	g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
					      ? g_mapped_file_new(path, FALSE, NULL)
					      : NULL;

	if (!file)
		return NULL;
	size_t size = g_mapped_file_get_length(file);

	return g_strdup_printf(
		"%08lx-%zu", crc32_z(0, (const u8 *)g_mapped_file_get_contents(file), size), size);
}

static char *line_of(const char *name, const char *checksum)
{
	return g_strconcat(checksum ?: UNVERIFIED, " ", name, NULL);
}

void hs_manifest_add(GHashTable *manifest, const char *name, const char *checksum)
{
	g_hash_table_add(manifest, line_of(name, checksum));
}

bool hs_manifest_has(GHashTable *manifest, const char *name, const char *checksum)
{
	g_autofree char *line = line_of(name, checksum);

	return g_hash_table_contains(manifest, line);
}

static gboolean is_line_of(void *line, G_GNUC_UNUSED void *value, void *name)
{
	return !strcmp(name_in(line), name);
}

void hs_manifest_forget(GHashTable *manifest, const char *name)
{
	g_hash_table_foreach_remove(manifest, is_line_of, (void *)name);
}

GPtrArray *hs_manifest_names(GHashTable *manifest, const char *pattern)
{
	g_autoptr(GList) lines = g_hash_table_get_keys(manifest);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (GList *line = lines; line; line = line->next)
		if (!fnmatch(pattern, name_in(line->data), FNM_PATHNAME))
			g_ptr_array_add(names, g_strdup(name_in(line->data)));
	return names;
}

enum hs_file_origin hs_manifest_origin(GHashTable *manifest, const char *directory,
				       const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	struct stat status;

	if (lstat(path, &status))
		return HS_FILE_ABSENT;
	if (!S_ISREG(status.st_mode) || !g_hash_table_find(manifest, is_line_of, (void *)name))
		return HS_FILE_FOREIGN;
	/* Once it is the only name, it is the only copy. */
	if (hs_manifest_has(manifest, name, HS_MANIFEST_LINK))
		return status.st_nlink > 1 ? HS_FILE_OURS : HS_FILE_UNVERIFIED;
	g_autofree char *checksum = hs_manifest_checksum(path);

	if (checksum && hs_manifest_has(manifest, name, checksum))
		return HS_FILE_OURS;
	return hs_manifest_has(manifest, name, NULL) ? HS_FILE_UNVERIFIED : HS_FILE_EDITED;
}
