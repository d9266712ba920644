/* gem5's stats.txt: dumps of "name value # description" lines, between two banners. */
#include <math.h>

#include "simulators/estimate/statistics.h"

#define BEGIN "Begin Simulation Statistics"
#define END "End Simulation Statistics"

static bool wrote(const char *text)
{
	return strstr(text, BEGIN) != NULL;
}

/* Lines with no number, such as headings, are skipped. */
static void split_dump(char *dump, struct hs_statistics *statistics)
{
	for (char *line; (line = strsep(&dump, "\r\n"));) {
		char *words, *rest;
		const char *name = strtok_r(line, " \t", &words);
		const char *number = name ? strtok_r(NULL, " \t#", &words) : NULL;

		if (!number)
			continue;
		double value = g_ascii_strtod(number, &rest);

		if (!*rest)
			hs_statistics_add(statistics, g_strdup(name), value);
	}
}

/* The cores' own counts come first: simInsts is never reset, so it includes the warm-up. */
static double count_instructions(struct hs_statistics *statistics)
{
	double count = hs_statistics_sum(statistics, "*.commitStats*.numInsts", 0);

	if (isnan(count)) { /* before gem5 23.0, where the O3 CPU's commit stage repeats it */
		double repeated = hs_statistics_sum(statistics, "*.commit.committedInsts", 0);

		count = hs_statistics_sum(statistics, "*.committedInsts", 0) -
			(isnan(repeated) ? 0 : repeated);
	}
	if (!(count > 0))
		count = hs_statistics_sum(statistics, "*.exec_context.thread_*.numInsts", 0);
	if (!isnan(count) || !isnan(hs_statistics_sum(statistics, "*.commitStats*.numInsts", 0)))
		return count;
	statistics->doubt = "has no count of committed instructions per core; simInsts was taken, "
			    "which includes any warm-up";
	return hs_statistics_sum(statistics, "sim*nsts", 0);
}

static void read_last_dump(const char *text, struct hs_statistics *statistics)
{
	const char *begin = g_strrstr(text, BEGIN), *end = strstr(begin, END);

	if (!end)
		return;
	g_autofree char *dump = g_strndup(begin, end - begin);

	split_dump(dump, statistics);
	statistics->is_finished = true;
	statistics->instructions = count_instructions(statistics);
	statistics->cycles = hs_statistics_sum(statistics, "*.numCycles", 0);
	statistics->seconds = hs_statistics_sum(statistics, "simTicks", 0) /
			      hs_statistics_sum(statistics, "simFreq", 0);
}

const struct hs_simulator hs_gem5_output = { "gem5", wrote, read_last_dump, .omits_zeros = true };
