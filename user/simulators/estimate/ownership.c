/* Whether a result belongs to the regions that it is about to be weighed with. */
#include <sys/stat.h>

#include "base/file.h"
#include "regions/model/regions_directory.h"
#include "regions/model/regions_history.h"
#include "simulators/consumer.h"
#include "simulators/estimate/results.h"

#define SIMULATE_AGAIN "export these regions and simulate them"

bool hs_result_label(const char *text, struct hs_result_label *label)
{
	const char *at = g_strrstr(text, HS_RESULT_LABEL);

	if (!at)
		return false;
	at += strlen(HS_RESULT_LABEL);
	size_t length = strspn(at, G_CSET_a_2_z G_CSET_DIGITS);

	*label = (struct hs_result_label){};
	memcpy(label->regions.text, at, MIN(length, HS_FINGERPRINT_LENGTH));
	if (g_str_has_prefix(at + length, " region "))
		label->region = g_ascii_strtoull(at + length + strlen(" region "), NULL, 10);
	return length == HS_FINGERPRINT_LENGTH;
}

/* Where the regions with @fingerprint are kept, as a remedy. */
static const char *remedy_for(const char *directory, const char *fingerprint, const char *other)
{
	g_autofree char *kept = g_build_filename(directory, HS_EARLIER_FOLDER, fingerprint, NULL);
	g_autofree char *remedy =
		g_file_test(kept, G_FILE_TEST_IS_DIR)
			? g_strdup_printf("give %s as DIR, which has its regions; or %s", kept,
					  other)
			: g_strdup(other);

	return g_intern_string(remedy);
}

/* The directory under one of whose exports @path lies, or NULL. */
static char *exporter_of(const char *path)
{
	char *at = realpath(path, NULL);

	for (char *slash; at && (slash = strrchr(at, '/'));) {
		*slash = 0;
		g_autofree char *json = g_strconcat(at, "/" HS_REGIONS_FILE, NULL);

		if (hs_consumer_find(slash + 1) && g_file_test(json, G_FILE_TEST_EXISTS))
			return at;
	}
	free(at);
	return NULL;
}

static char *present_fingerprint(const char *directory)
{
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;

	if (hs_regions_load(directory, &regions, &err))
		return NULL;
	struct hs_fingerprint fingerprint = hs_regions_fingerprint(regions);

	return g_strdup(fingerprint.text);
}

static int check_place_and_time(const char *ours, const char *directory, const char *path,
				struct hs_err *err)
{
	g_autofree char *exporter = exporter_of(path);
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	bool is_elsewhere = exporter && !hs_is_same_file(exporter, directory);
	g_autofree char *then = hs_regions_history_at(exporter ?: directory, status.st_mtim);

	if (!then && is_elsewhere)
		then = present_fingerprint(exporter);
	if (!then || !strcmp(then, ours))
		return 0;
	if (is_elsewhere)
		return hs_fail(err, ESTALE,
			       remedy_for(exporter, then,
					  "name that directory; if it is misplaced, move it out"),
			       "%s is a result of other regions, of %s", path, exporter);
	return hs_fail(err, ESTALE,
		       remedy_for(directory, then,
				  SIMULATE_AGAIN "; if only a clock is wrong, touch the file"),
		       "%s is older than the regions in %s, so it is a result of other regions",
		       path, directory);
}

int hs_result_check_owner(const struct hs_regions *regions, const char *directory, const char *path,
			  const char *text, struct hs_err *err)
{
	struct hs_fingerprint ours = hs_regions_fingerprint(regions);
	struct hs_result_label label;

	if (hs_result_label(text, &label) && strcmp(label.regions.text, ours.text) != 0)
		return hs_fail(err, ESTALE,
			       remedy_for(directory, label.regions.text, SIMULATE_AGAIN),
			       "%s is a result of other regions: of %s, and %s holds %s", path,
			       label.regions.text, directory, ours.text);
	/* In a label, or in a column of a table. */
	return strstr(text, ours.text) ? 0 : check_place_and_time(ours.text, directory, path, err);
}
