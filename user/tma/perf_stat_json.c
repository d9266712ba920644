#include "tma/perf_stat_json.h"

#define SPACE " \t\r\n"
#define FIELD(name) offsetof(struct hs_perf_stat_json_count, name)

static const struct {
	const char *key;
	size_t field;
} keys[] = {
	{ "counter-value", FIELD(value) },
	{ "event", FIELD(event) },
	{ "interval", FIELD(interval) },
	{ "event-runtime", FIELD(running_ns) },
	{ "pcnt-running", FIELD(percent) },
	{ "cgroup", FIELD(cgroup) },
	{ "cpu", FIELD(place) },
	{ "thread", FIELD(place) },
	{ "core", FIELD(place) },
	{ "cache", FIELD(place) },
	{ "cluster", FIELD(place) },
	{ "die", FIELD(place) },
	{ "socket", FIELD(place) },
	{ "node", FIELD(place) },
};

bool hs_perf_stat_is_json(const char *text)
{
	return strstr(text, "\"counter-value\"");
}

/* The quote that closes the string whose text starts at @at, or else the end of its line. */
static const char *string_end(const char *at)
{
	for (;; at++) {
		at += strcspn(at, "\"\r\n");
		if (*at != '"' || strchr(",}\"\r\n", at[1 + strspn(at + 1, " \t")]))
			return at;
	}
}

static const char *number_end(const char *at)
{
	at += strcspn(at, ",{}\"" SPACE);
	return *at == ',' && g_ascii_isdigit(at[1]) ? at + 1 + strspn(at + 1, "0123456789") : at;
}

static char *field_of(struct hs_perf_stat_json_count *count, const char *key, size_t length)
{
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (strlen(keys[i].key) == length && !memcmp(keys[i].key, key, length))
			return (char *)count + keys[i].field;
	return NULL;
}

/* Reads the member whose key starts at @key, if it is one, and returns where to go on. */
static const char *read_member(const char *key, struct hs_perf_stat_json_count *count)
{
	const char *key_end = key + strcspn(key, "\"{\r\n");

	if (*key_end != '"')
		return key_end;
	const char *value = key_end + 1 + strspn(key_end + 1, SPACE);

	if (*value++ != ':')
		return key_end;
	value += strspn(value, SPACE);
	bool quoted = *value == '"';
	const char *end = quoted ? string_end(++value) : number_end(value);
	char *field = field_of(count, key, key_end - key);

	if (quoted && *end != '"')
		return end;
	if (!field)
		return end + quoted;
	*(char *)mempcpy(field, value, MIN(end - value, HS_PERF_STAT_JSON_MAX_VALUE - 1)) = 0;
	if (field == count->value)
		count->position = value;
	return end + quoted;
}

static void clear(struct hs_perf_stat_json_count *count)
{
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		((char *)count)[keys[i].field] = 0;
	count->position = NULL;
}

bool hs_perf_stat_json_next(const char **text, struct hs_perf_stat_json_count *count)
{
	const char *at = *text;

	clear(count);
	for (;;) {
		at += strcspn(at, "\"{}#");
		if (*at == '"') {
			at = read_member(at + 1, count);
		} else if (*at == '#') {
			at += strcspn(at, "\r\n");
		} else if (count->position && *count->event) {
			*text = at;
			return true;
		} else if (!*at++) {
			return false;
		} else {
			clear(count);
		}
	}
}
