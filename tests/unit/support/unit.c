#include "unit.h"

#include <ftw.h>

static char *scratch_directory;

void need_shared(const char *name)
{
	char path[256];
	const char *ci = getenv("CI");

	snprintf(path, sizeof(path), "../shared/%s", name);
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		return;
	if (ci && *ci)
		fail_msg("%s is absent, and CI allows no skip", path);
	print_message("skipped: %s is absent\n", path);
	skip();
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
	if (!scratch_directory) {
		scratch_directory = g_dir_make_tmp("hwsamp-test-XXXXXX", NULL);
		assert_non_null(scratch_directory);
		atexit(remove_scratch);
	}
	g_autofree char *path = g_build_filename(scratch_directory, name, NULL);

	return g_intern_string(path);
}
