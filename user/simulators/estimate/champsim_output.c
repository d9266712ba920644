/*
 * What ChampSim prints (src/plain_printer.cc), and its --json (src/json_printer.cc). A statistic's
 * name is the words that lead to it, joined by dots, so both forms have LLC.LOAD.MISS.
 */
#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "simulators/estimate/results.h"
#include "simulators/estimate/statistics.h"

#define REGION_HEADING "Region of Interest Statistics"
#define WARMUP_LABEL "Warmup Instructions:"
#define REPEAT_MESSAGE "*** Reached end of trace"

static bool wrote_text(const char *text)
{
	return strstr(text, "*** ChampSim Multicore") || strstr(text, "ChampSim completed all") ||
	       strstr(text, REGION_HEADING);
}

static char *dotted(const char *prefix, const char *label)
{
	return g_strdelimit(g_strconcat(prefix, *prefix ? "." : "", label, NULL), " ", '.');
}

/* "LLC TOTAL  ACCESS: 9 HIT: 4" has the prefix "LLC TOTAL"; an indented line keeps the last. */
static void read_line(char *line, GString *prefix, struct hs_statistics *statistics)
{
	bool has_prefix = *line == ' ';
	char *arrow = strstr(line, "->"), *rest;

	if (arrow && g_str_has_prefix(line, "cpu"))
		line = arrow + strlen("->");
	for (char *colon; (colon = strchr(line, ':')); line = rest + strcspn(rest, " ")) {
		double value = g_ascii_strtod(colon + 1, &rest);

		if (rest == colon + 1) { /* "-" for a ratio of nothing */
			value = NAN;
			rest += strspn(rest, " ");
		}
		*colon = 0;
		char *label = g_strstrip(line), *space = strrchr(label, ' ');

		if (!has_prefix) {
			g_string_overwrite_len(g_string_truncate(prefix, 0), 0, label,
					       space ? space - label : 0);
			g_strchomp(prefix->str);
			label = space ? space + 1 : label;
			has_prefix = true;
		}
		hs_statistics_add(statistics, dotted(prefix->str, label), value);
	}
}

static void read_text(const char *text, struct hs_statistics *statistics)
{
	const char *heading = g_strrstr(text, REGION_HEADING), *warmup = strstr(text, WARMUP_LABEL);
	g_autofree char *section = g_strdup(heading);
	g_autoptr(GString) prefix = g_string_new("");
	struct hs_result_label label;

	for (char *rest = section, *line; (line = strsep(&rest, "\r\n")) && *line != '[';)
		read_line(line, prefix, statistics);
	statistics->instructions =
		hs_statistics_sum(statistics, "CPU.*.cumulative.instructions", 0);
	statistics->cycles = hs_statistics_sum(statistics, "CPU.*.cumulative.cycles", 0);
	statistics->is_finished = !isnan(statistics->instructions + statistics->cycles);
	if (warmup)
		statistics->warmup = g_ascii_strtod(warmup + strlen(WARMUP_LABEL), NULL);
	/* It reads ahead, so a trace that just suffices ends too. simulate.sh has checked that. */
	if (!strstr(text, REPEAT_MESSAGE) || hs_result_label(text, &label))
		return;
	statistics->fault =
		"says that the trace ended, and ChampSim then repeats it from its start";
	statistics->remedy = "run the export's simulate.sh, which checks the trace's length";
}

static bool wrote_json(const char *text)
{
	text += hs_byte_order_mark_size(text, strnlen(text, 4));
	return text[strspn(text, " \t\r\n")] == '[' && strstr(text, "\"roi\"");
}

/* The items of a list are cores or channels, and share a name. */
/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void flatten(json_t *json, const char *name, struct hs_statistics *statistics)
{
	const char *key;
	json_t *item;
	size_t i;

	if (json_is_number(json) || json_is_null(json))
		hs_statistics_add(statistics, g_strdup(name),
				  json_is_null(json) ? NAN : json_number_value(json));
	json_array_foreach(json, i, item)
		flatten(item, name, statistics);
	json_object_foreach(json, key, item) {
		g_autofree char *inner = dotted(name, key);

		flatten(item, inner, statistics);
	}
}

static void read_json(const char *text, struct hs_statistics *statistics)
{
	json_auto_t *phases = json_loads(strchr(text, '['),
					 JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);

	flatten(json_object_get(json_array_get(phases, json_array_size(phases) - 1), "roi"), "",
		statistics);
	statistics->instructions = hs_statistics_sum(statistics, "cores.instructions", 0);
	statistics->cycles = hs_statistics_sum(statistics, "cores.cycles", 0);
	statistics->is_finished = !isnan(statistics->instructions + statistics->cycles);
}

/* The text has no lines for a cache that nothing reached. */
const struct hs_simulator hs_champsim_text = { "ChampSim", wrote_text, read_text,
					       .omits_zeros = true, .ignores_case = true };
const struct hs_simulator hs_champsim_json = { "ChampSim", wrote_json, read_json,
					       .ignores_case = true };
