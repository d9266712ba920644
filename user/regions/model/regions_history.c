#include "regions/model/regions_history.h"

#define HEADING \
	"# Until this time (microseconds since 1970), the regions here had this fingerprint\n"
#define CLOCK_TICK_US 10000

static char *read_history(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, HS_HISTORY_FILE, NULL);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

int hs_regions_history_add(struct hs_draft *draft, const char *ended, struct hs_err *err)
{
	g_autofree char *before = read_history(draft->directory);
	g_autofree char *text = g_strdup_printf("%s%" G_GINT64_FORMAT " %s\n", before ?: HEADING,
						g_get_real_time(), ended);

	/* The times of files lag by up to a tick, and none written from now on may look older. */
	g_usleep(CLOCK_TICK_US);
	return hs_draft_write(draft, HS_HISTORY_FILE, text, strlen(text), HS_PUBLIC, err);
}

char *hs_regions_history_at(const char *directory, struct timespec time)
{
	g_autofree char *text = read_history(directory);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
	/* Archives and some file systems keep only the second. */
	double latest_us = 1e6 * time.tv_sec + (time.tv_nsec ? time.tv_nsec / 1e3 : 1e6);

	for (char **line = lines; *line; line++) {
		char *fingerprint;
		double until_us = g_ascii_strtoll(*line, &fingerprint, 10);

		if (fingerprint != *line && latest_us <= until_us)
			return g_strstrip(g_strdup(fingerprint));
	}
	return NULL;
}
