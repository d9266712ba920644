#include "tma/install.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/remove_tree.h"
#include "tma/table.h"

#define MAX_DIRECTORY_DEPTH 3 /* arm64/VENDOR/CPU */
#define NAME_A_SOURCE "name a Linux source directory, a tar archive of one, or a linux-source .deb"

static const char *const architectures[] = { "x86", "arm64" };

static char *newest_match(const char *pattern)
{
	const char *newest = NULL;
	glob_t found = {};

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
			newest = found.gl_pathv[i];
	char *path = g_strdup(newest);

	globfree(&found);
	return path;
}

char *hs_tables_packaged_source(void)
{
	return newest_match("/usr/src/linux-source-*.tar.*");
}

static int run(const char *const *argv, const char *source, struct hs_err *err)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *complaint = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)argv, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
			  &complaint, &status, &error))
		return hs_fail(err, ENOENT, "unpack it yourself and name the directory",
			       "cannot unpack %s: %s", source, error->message);
	if (status)
		return hs_fail(err, EINVAL, NAME_A_SOURCE, "cannot take tables from %s: %.*s",
			       source, (int)strcspn(complaint, "\n"), complaint);
	return 0;
}

/* Leaves the archive's pmu-events directory in @scratch. */
static int unpack(const char *source, const char *scratch, struct hs_err *err)
{
	g_autofree char *archive = g_canonicalize_filename(source, NULL);

	if (g_str_has_suffix(archive, ".deb")) {
		g_autofree char *glob_safe = g_regex_escape_string(scratch, -1);
		g_autofree char *pattern =
			g_strconcat(glob_safe, "/usr/src/linux-source-*.tar.*", NULL);
		int ret = run((const char *[]){ "dpkg-deb", "--extract", archive, scratch, NULL },
			      source, err);

		if (ret)
			return ret;
		g_free(archive);
		archive = newest_match(pattern);
		if (!archive)
			return hs_fail(err, ENOENT,
				       "use a package with a version, such as linux-source-6.12",
				       "%s holds no kernel source", source);
	}
	return run((const char *[]){ "tar", "--extract", "--no-same-owner", "--file", archive,
				     "--directory", scratch,
				     "--transform=s,.*pmu-events/,pmu-events/,", "--wildcards",
				     "*pmu-events/arch/*", NULL },
		   source, err);
}

static int copy_file(const char *path, const char *to, const char *name, struct hs_err *err)
{
	g_autofree char *data = NULL;
	size_t size;

	return hs_file_read(path, HS_TABLE_MAX_FILE_SIZE, &data, &size, err)
		       ?: hs_file_write(to, name, data, size, err);
}

/* Links are not followed. Uncore events are most of the bytes, and no tree uses them. */
static int copy_tables(const char *from, const char *to, int depth, int *cpus, struct hs_err *err)
{
	g_autoptr(GDir) listing = g_dir_open(from, 0, NULL);
	bool has_events = false;
	int ret = 0;

	if (!listing)
		return hs_fail_errno(err, "check its permissions", "cannot read %s", from);
	for (const char *name; !ret && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(from, name, NULL);
		g_autofree char *inner = g_build_filename(to, name, NULL);
		bool is_table =
			g_str_has_suffix(name, ".json") && !g_str_has_prefix(name, "uncore");
		struct stat status;

		if (lstat(path, &status))
			return hs_fail_errno(err, "check its permissions", "cannot read %s", path);
		if (S_ISDIR(status.st_mode) && depth < MAX_DIRECTORY_DEPTH)
			ret = copy_tables(path, inner, depth + 1, cpus, err);
		else if (S_ISREG(status.st_mode) && (is_table || !strcmp(name, "mapfile.csv")))
			ret = copy_file(path, to, name, err);
		has_events |= is_table;
	}
	*cpus += depth > 1 && has_events;
	return ret;
}

/* A directory with mapfile.csv at its top is one architecture's: Arm's if it is named so. */
static bool is_for(const char *directory, const char *arch)
{
	g_autofree char *whole = g_canonicalize_filename(directory, NULL);

	return g_str_has_suffix(whole, "/arm64") == !strcmp(arch, "arm64");
}

static int stage(const char *source, const char *scratch, const char *staged, struct hs_err *err)
{
	bool is_directory = g_file_test(source, G_FILE_TEST_IS_DIR);
	const char *top = is_directory ? source : scratch;
	int cpus = 0, ret = is_directory ? 0 : unpack(source, scratch, err);

	for (size_t i = 0; !ret && i < G_N_ELEMENTS(architectures); i++) {
		g_autofree char *from = hs_table_arch_directory(top, architectures[i]);
		g_autofree char *to = g_build_filename(staged, "arch", architectures[i], NULL);

		if (from && is_for(from, architectures[i]))
			ret = copy_tables(from, to, 1, &cpus, err);
	}
	if (!ret && !cpus)
		return hs_fail(err, ENOENT, NAME_A_SOURCE, "%s holds no pmu-events tables", source);
	return ret ?: cpus;
}

static int swap_in(const char *staged, const char *destination, const char *scratch,
		   struct hs_err *err)
{
	g_autofree char *old = g_build_filename(scratch, "old", NULL);
	bool had_old = !rename(destination, old);

	if (!rename(staged, destination))
		return 0;
	int ret = hs_fail_errno(err, "check its permissions", "cannot replace %s", destination);

	if (had_old)
		rename(old, destination);
	return ret;
}

int hs_tables_install(const char *source, const char *destination, struct hs_err *err)
{
	g_autofree char *parent = g_path_get_dirname(destination);
	g_autofree char *scratch = g_build_filename(parent, ".install-XXXXXX", NULL);

	if (access(source, R_OK))
		return hs_fail_errno(err, NAME_A_SOURCE, "cannot read %s", source);
	if (g_mkdir_with_parents(parent, 0777) || !g_mkdtemp(scratch))
		return hs_fail_errno(err, "run as root for --system, or set XDG_DATA_HOME",
				     "cannot write to %s", parent);
	g_autofree char *staged = g_build_filename(scratch, "staged", NULL);
	int ret = stage(source, scratch, staged, err);

	if (ret > 0)
		ret = swap_in(staged, destination, scratch, err) ?: ret;
	hs_remove_tree(scratch);
	return ret;
}
