/*
 * A line is  [time] [CPU, core or thread...] value unit event [cgroup] [variance] run percent ...
 * and perf quotes nothing, although event names and, in some locales, numbers contain commas.
 */
#include "tma/perf_stat.h"

#include <math.h>

#include "base/text.h"
#include "tma/perf_stat_json.h"

#define MAX_FIELDS 32
#define LINES_TO_DETECT 2000
#define SEPARATORS ",;\t|:!@#%^&*~+ "
#define HOW_TO_RECORD \
	"write it with 'perf stat -x, -o FILE ...' or -j, without --metric-only; 'hwsamp tma --plan' prints the events"

struct line {
	char text[HS_PERF_STAT_MAX_LINE];
	char *fields[MAX_FIELDS + 1]; /* ends with NULL */
	int count;
	int event; /* the field that names it */
};

struct parser {
	const char *name;
	char separator;
	u64 line_number;
	struct hs_perf_stat *stat;
	GHashTable *events, *places; /* name -> number + 1 */
};

void hs_perf_stat_free(struct hs_perf_stat *stat)
{
	if (!stat)
		return;
	g_array_unref(stat->rows);
	g_ptr_array_unref(stat->events);
	g_free(stat);
}

static bool is_digits(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789")];
}

/* Takes a decimal point or comma. NaN if @text is anything else. */
static double parse_real(const char *text)
{
	char copy[64], *end;

	if (!text || !g_ascii_isdigit(*text) || strpbrk(text, "xX") ||
	    g_strlcpy(copy, text, sizeof(copy)) >= sizeof(copy))
		return NAN;
	double value = g_ascii_strtod(g_strdelimit(copy, ",", '.'), &end);

	return *end || !isfinite(value) ? NAN : value;
}

/* perf prints no decimals or two, so groups of three digits can only be thousands. */
static double parse_count(const char *text)
{
	static GRegex *grouped;

	if (!text || is_digits(text))
		return parse_real(text);
	if (g_once_init_enter(&grouped))
		g_once_init_leave(
			&grouped,
			g_regex_new(
				"^[1-9]\\d{0,2}([.,' ]|\xc2\xa0|\xe2\x80[\xaf\x99])\\d{3}(?:\\1\\d{3})*(?:[.,]00)?$",
				G_REGEX_RAW, 0, NULL));
	if (!g_regex_match(grouped, text, 0, NULL))
		return parse_real(text);
	size_t length = strlen(text) - (g_ascii_isdigit(text[strlen(text) - 3]) ? 0 : 3);
	double value = 0;

	for (size_t i = 0; i < length; i++)
		if (g_ascii_isdigit(text[i]))
			value = 10 * value + (text[i] - '0');
	return value;
}

static bool is_unknown(const char *text)
{
	return !g_ascii_strncasecmp(text, "<not", strlen("<not"));
}

/* The end of the field at @start: quotes and "<not counted>" hide separators. */
static char *field_end(char *start, char separator)
{
	char *at = start + (separator == ' ' ? 0 : strspn(start, " ")), *closing = NULL;

	if (*at == '"' || *at == '<')
		closing = strchr(at + 1, *at == '"' ? '"' : '>');
	return strchrnul(closing ?: start, separator);
}

static char *unquote(char *field)
{
	size_t length = strlen(g_strstrip(field));

	if (length < 2 || *field != '"' || field[length - 1] != '"')
		return field;
	field[length - 1] = 0;
	return g_strstrip(field + 1);
}

/* How many fields after @field[0] are terms of the "pmu/event,term,term/" that it begins. */
static int count_cut_terms(char *const *field)
{
	const char *slash = strchr(field[0], '/');

	if (!slash || strchr(slash + 1, '/'))
		return 0;
	for (int i = 1; field[i] && g_ascii_isalpha(*field[i]); i++)
		if (strchr(field[i], '/'))
			return i;
	return 0;
}

/* A spreadsheet cuts an event at its commas too, and may then save it with another separator. */
static void join_terms(struct line *line)
{
	int kept = 0;

	for (char **field = line->fields; *field; field++) {
		char *whole = *field, *end = whole + strlen(whole);

		for (int terms = count_cut_terms(field); terms; terms--) {
			size_t length = strlen(*++field);

			*end++ = ',';
			memmove(end, *field, length + 1);
			end += length;
		}
		line->fields[kept++] = whole;
	}
	line->count = kept;
	line->fields[kept] = NULL;
}

static void split(struct line *line, const char *text, size_t length, char separator)
{
	char *at = line->text;

	line->count = 0;
	if (length < sizeof(line->text) && (*text != '#' || separator == '#')) {
		memcpy(line->text, text, length);
		line->text[length] = 0;
		for (bool more = true; more && line->count < MAX_FIELDS;) {
			char *end = field_end(at, separator);

			more = *end;
			*end = 0;
			line->fields[line->count++] = unquote(at);
			at = end + 1;
		}
	}
	line->fields[line->count] = NULL;
	join_terms(line);
}

static bool is_word(const char *text)
{
	return (g_ascii_isalpha(*text) || *text == '_') &&
	       (!strchr(text, ' ') || strchr(text, ' ')[1] == '[');
}

/* With @strict, only a line whose value is a count qualifies. */
static bool find_event(struct line *line, bool strict)
{
	for (line->event = 2; line->event < line->count; line->event++) {
		char **event = &line->fields[line->event];
		const char *unit = event[-1], *value = event[-2];

		if (!is_word(*event) || (*unit && !is_word(unit)))
			continue;
		if (strict ? is_unknown(value) || !isnan(parse_count(value))
			   : *value && !*unit && is_digits(event[1]))
			return !*unit || is_digits(event[1]) || !strcmp(unit, "ns") ||
			       strchr(event[1] ?: "", '%');
	}
	return false;
}

static const char *next_line(const char **at, size_t *length)
{
	const char *start = *at;

	*length = strcspn(start, "\r\n");
	*at += *length + (start[*length] != 0);
	*at += start[*length] == '\r' && **at == '\n';
	return *start ? start : NULL;
}

/* The separator that makes counts of the most lines, near the first that any does. */
static char detect_separator(const char *text)
{
	int scores[sizeof(SEPARATORS)] = {}, best = 0, lines_left = LINES_TO_DETECT;
	struct line line;
	size_t length;

	for (const char *start; lines_left && (start = next_line(&text, &length));) {
		for (int i = 0; SEPARATORS[i]; i++) {
			if (!memchr(start, SEPARATORS[i], length))
				continue;
			split(&line, start, length, SEPARATORS[i]);
			scores[i] += find_event(&line, true);
			best = scores[i] > scores[best] ? i : best;
		}
		lines_left -= scores[best] > 0;
	}
	return SEPARATORS[best];
}

/* The number in @field[0], whose decimals are in @field[1] if the separator took its comma. */
static double parse_split_real(const struct parser *parser, char *const *field)
{
	if (parser->separator == ',' && is_digits(field[0]) && is_digits(field[1]) &&
	    strlen(field[1]) == 2)
		return parse_real(field[0]) + parse_real(field[1]) / 100;
	return parse_real(field[0]);
}

/* Reads the fields after the event, and adds the name of a cgroup to @place. */
static void read_times(const struct parser *parser, char *const *field,
		       struct hs_perf_stat_row *row, GString *place)
{
	if (*field && **field && !g_ascii_isdigit(**field))
		g_string_append(place, *field++);
	if (*field && field[1] && is_digits(*field) && strlen(*field) < 4 &&
	    g_str_has_suffix(field[1], "%") && is_digits(field[2]))
		field++;
	if (*field && g_str_has_suffix(*field, "%"))
		field++;
	row->running_ns = parse_count(*field);
	row->measured = isnan(row->running_ns) ? NAN : parse_split_real(parser, field + 1) / 100;
}

static u32 number_of(GHashTable *numbers, const char *name, GPtrArray *names)
{
	u32 number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));

	if (number)
		return number - 1;
	number = g_hash_table_size(numbers);
	g_hash_table_insert(numbers, g_strdup(name), GUINT_TO_POINTER(number + 1));
	if (names)
		g_ptr_array_add(names, g_strdup(name));
	return number;
}

static int append_row(struct parser *parser, struct hs_perf_stat_row row, const char *event,
		      const char *place, struct hs_err *err)
{
	row.event = number_of(parser->events, event, parser->stat->events);
	row.place = number_of(parser->places, place, NULL);
	if (MAX(row.event, row.place) >= HS_PERF_STAT_MAX_NAMES)
		return hs_fail(err, E2BIG, "count fewer events, or leave out --per-thread",
			       "%s has more than %d events or threads", parser->name,
			       HS_PERF_STAT_MAX_NAMES);
	g_array_append_val(parser->stat->rows, row);
	return 0;
}

static int refuse_count(const struct parser *parser, const char *value, const char *event,
			struct hs_err *err)
{
	return hs_fail(err, EINVAL, "write a number or <not counted> there",
		       "%s, line %" PRIu64 ": '%s' is not a count of %s", parser->name,
		       parser->line_number, value, event);
}

static int add_row(struct parser *parser, const struct line *line, struct hs_err *err)
{
	char *const *field = line->fields, *const *event = field + line->event;
	char *const *value = event - 2;
	struct hs_perf_stat_row row = { .time_s = NAN, .value = parse_count(*value) };
	g_autoptr(GString) place = g_string_new(NULL);

	/* Only events with a unit have decimals, such as task-clock's "12,50,msec". */
	if (value > field && *event[-1] && strcmp(event[-1], "ns") != 0 && is_digits(value[-1]) &&
	    parser->separator == ',')
		row.value = parse_split_real(parser, --value);
	while (field < value && !**field)
		field++;
	if (field < value && !isnan(parse_real(*field)))
		row.time_s = parse_real(*field++);
	if (field < value)
		g_string_append(place, *field);
	read_times(parser, event + 1, &row, place);
	return append_row(parser, row, *event, place->str, err);
}

static int read_csv(struct parser *parser, const char *text, struct hs_err *err)
{
	struct line line;
	size_t length;
	int ret = 0;

	parser->separator = detect_separator(text);
	for (const char *start; !ret && (start = next_line(&text, &length));) {
		parser->line_number++;
		split(&line, start, length, parser->separator);
		if (find_event(&line, true))
			ret = add_row(parser, &line, err);
		else if (find_event(&line, false))
			ret = refuse_count(parser, line.fields[line.event - 2],
					   line.fields[line.event], err);
	}
	return ret;
}

static int read_json(struct parser *parser, const char *text, struct hs_err *err)
{
	struct hs_perf_stat_json_count count;
	size_t length;
	int ret = 0;

	for (const char *at = text; !ret && hs_perf_stat_json_next(&at, &count);) {
		g_autofree char *place = g_strconcat(count.place, count.cgroup, NULL);
		struct hs_perf_stat_row row = { .time_s = parse_real(count.interval),
						.value = parse_count(count.value),
						.running_ns = parse_count(count.running_ns),
						.measured = parse_real(count.percent) / 100 };

		if (isnan(row.value) && !is_unknown(count.value)) {
			while (text <= count.position && next_line(&text, &length))
				parser->line_number++;
			return refuse_count(parser, count.value, count.event, err);
		}
		ret = append_row(parser, row, count.event, place, err);
	}
	return ret;
}

/* Rows without a time come last. */
static int in_order(const void *a, const void *b)
{
	const struct hs_perf_stat_row *left = a, *right = b;

	return HS_COMPARE(!!isnan(left->time_s), !!isnan(right->time_s)) ?:
	       HS_COMPARE(left->time_s, right->time_s)			 ?:
	       HS_COMPARE(left->place, right->place)			 ?:
	       HS_COMPARE(left->event, right->event);
}

static void sort_and_drop_summary(struct hs_perf_stat *stat)
{
	guint timed = 0;

	g_array_sort(stat->rows, in_order);
	while (timed < stat->rows->len && !isnan(hs_perf_stat_row(stat, timed)->time_s))
		timed++;
	if (timed)
		g_array_set_size(stat->rows, timed);
}

int hs_perf_stat_parse(const char *name, const char *text, size_t size, struct hs_perf_stat **out,
		       struct hs_err *err)
{
	if (strlen(text) != size)
		return hs_fail(err, EINVAL, "save it as UTF-8 text, not as UTF-16 or a workbook",
			       "%s is not plain text: it has zero bytes", name);
	hs_auto(hs_perf_stat) struct hs_perf_stat *stat = g_new(struct hs_perf_stat, 1);
	g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	stat->rows = g_array_new(FALSE, FALSE, sizeof(struct hs_perf_stat_row));
	stat->events = g_ptr_array_new_with_free_func(g_free);
	text += hs_byte_order_mark_size(text, size);
	struct parser parser = { .name = name, .stat = stat, .events = events, .places = places };
	int ret = (hs_perf_stat_is_json(text) ? read_json : read_csv)(&parser, text, err);

	if (ret)
		return ret;
	if (!stat->rows->len)
		return hs_fail(err, EINVAL, HOW_TO_RECORD,
			       "%s has no line of the form VALUE,UNIT,EVENT, and no count in JSON",
			       name);
	sort_and_drop_summary(stat);
	*out = g_steal_pointer(&stat);
	return 0;
}
