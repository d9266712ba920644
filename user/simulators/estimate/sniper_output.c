/*
 * Sniper's sim.out (tools/gen_simout.py): a table parted by bars, with a column for each core.
 * Rows without numbers are headings, and indentation nests the rows under them.
 */
#include <math.h>

#include "simulators/estimate/statistics.h"

#define DEPTHS 3
#define INDENT 2

static bool wrote(const char *text)
{
	return g_regex_match_simple("\\A(\xef\xbb\xbf)?\\s*\\| *Core 0\\b", text, G_REGEX_RAW, 0);
}

static double number_in(const char *cell)
{
	char *rest;
	double value = g_ascii_strtod(cell, &rest);

	return rest == cell ? NAN : value;
}

/* Counts add up. A ratio is averaged, with the cores' instructions as weights. */
static double over_cores(char **cells, char **instructions, bool is_ratio)
{
	double sum = 0, weights = 0;

	for (; *cells && *instructions; cells++, instructions++) {
		double value = number_in(*cells), weight = is_ratio ? number_in(*instructions) : 1;

		if (!isfinite(value))
			continue;
		sum += weight * value;
		weights += weight;
	}
	return !weights ? NAN : is_ratio ? sum / weights : sum;
}

static char *name_under(const char *const *headings, size_t depth, const char *title)
{
	GString *name = g_string_new("");

	for (size_t i = 0; i < depth; i++)
		if (headings[i])
			g_string_append_printf(name, "%s.", headings[i]);
	return g_string_free(g_string_append(name, title), FALSE);
}

static void read_table(const char *text, struct hs_statistics *statistics)
{
	g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", 0), instructions = NULL;
	const char *headings[DEPTHS] = {};

	for (char **line = lines; *line; line++) {
		size_t depth = MIN(strspn(*line, " ") / INDENT, DEPTHS - 1);
		char *bar = strchr(*line, '|');

		if (!bar)
			continue;
		g_auto(GStrv) cells = g_strsplit(bar + 1, "|", 0);

		*bar = 0;
		const char *title = g_strstrip(*line);

		if (!*title || !*cells)
			continue;
		if (!instructions && !strcmp(title, "Instructions"))
			instructions = g_strdupv(cells);
		if (!*g_strstrip(*cells))
			headings[depth] = title;
		else if (instructions)
			hs_statistics_add(statistics, name_under(headings, depth, title),
					  over_cores(cells, instructions, hs_names_a_ratio(title)));
		if (!strcmp(title, "Time (ns)")) /* the same in every column */
			statistics->seconds = number_in(*cells) / 1e9;
	}
	statistics->instructions = hs_statistics_sum(statistics, "Instructions", 0);
	statistics->cycles = hs_statistics_sum(statistics, "Cycles", 0);
	statistics->is_finished = !isnan(statistics->instructions + statistics->cycles);
}

const struct hs_simulator hs_sniper_output = { "Sniper", wrote, read_table, .ignores_case = true,
					       .runs_no_programs = true };
