#include "hotspots/names.h"

#define GAP "..."
#define DEEPEST_SHOWN 6

/* Of "operator<<", "operator()" and "->" at @at, whose signs are no brackets; else 0. */
static size_t operator_length(const char *at)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>",
					     "<=",  ">=",  "->",  "()",	 "<",  ">" };

	if (at[0] == '-' && at[1] == '>')
		return 2;
	if (at[0] != 'o' || !g_str_has_prefix(at, "operator"))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (g_str_has_prefix(at + strlen("operator"), signs[i]))
			return strlen("operator") + strlen(signs[i]);
	return 0;
}

/*
 * Brackets that follow a word hold its arguments. Others are part of the name, as in
 * "(anonymous namespace)::f" and Rust's "<T as Trait>::f".
 */
static bool opens_arguments(const char *name, const char *at)
{
	if (at == name || (*at != '<' && *at != '('))
		return false;
	if (at[-1] == ' ')
		return at - name > 1 && *at == '<' && at[-2] == '<'; /* operator<< <T> */
	return g_ascii_isalnum(at[-1]) || strchr("_>)]=", at[-1]);
}

/* Just past the bracket that closes the one at @at; NULL if none does. */
static const char *skip_brackets(const char *at)
{
	for (size_t depth = 0; *at; at += MAX(operator_length(at), 1)) {
		depth += *at == '<' || *at == '(';
		if ((*at == '>' || *at == ')') && !--depth)
			return at + 1;
	}
	return NULL;
}

/* Leaves out the arguments that lie within @shown others. */
static GString *without_arguments(const char *name, u32 shown)
{
	GString *text = g_string_new(NULL);
	const char *ends[DEEPEST_SHOWN];
	u32 depth = 0;

	for (const char *at = name; *at;) {
		while (depth && at >= ends[depth - 1])
			depth--;
		const char *end = opens_arguments(name, at) ? skip_brackets(at) : at;

		if (!end)
			return g_string_append(text, at);
		if (depth == shown && (size_t)(end - at) > strlen("<" GAP ">")) {
			g_string_append_printf(text, "%c" GAP "%c", *at, end[-1]);
			at = end;
			continue;
		}
		if (end > at && depth < shown)
			ends[depth++] = end;
		size_t length = MAX(operator_length(at), 1);

		g_string_append_len(text, at, length);
		at += length;
	}
	return text;
}

/* Just past the first "::" outside brackets, or NULL. */
static const char *skip_scope(const char *at)
{
	while (at && *at && !(at[0] == ':' && at[1] == ':'))
		at = *at == '<' || *at == '(' ? skip_brackets(at)
					      : at + MAX(operator_length(at), 1);
	return at && *at ? at + 2 : NULL;
}

char *hs_short_name(const char *name, size_t columns)
{
	if (strlen(name) <= columns)
		return g_strdup(name);
	for (u32 shown = DEEPEST_SHOWN; shown; shown--) {
		g_autoptr(GString) text = without_arguments(name, shown);

		if (text->len <= columns)
			return g_strdup(text->str);
	}
	g_autoptr(GString) bare = without_arguments(name, 0);
	const char *rest = bare->str, *end = bare->str + bare->len;

	for (const char *next;
	     (size_t)(end - rest) + (rest > bare->str ? strlen(GAP) : 0) > columns &&
	     (next = skip_scope(rest));)
		rest = next;
	return (size_t)(rest - bare->str) > strlen(GAP) ? g_strconcat(GAP, rest, NULL)
							: g_strdup(bare->str);
}

static bool is_unqualified(const char *name, const char *wanted)
{
	g_autoptr(GString) bare = without_arguments(name, 0);

	for (const char *rest = bare->str; rest; rest = skip_scope(rest))
		if (g_str_has_prefix(rest, wanted) && strchr("<(", rest[strlen(wanted)]))
			return true;
	return false;
}

enum hs_fit hs_name_fit(const char *name, const char *wanted)
{
	g_auto(GStrv) parts = g_strsplit(wanted, GAP, 0);
	const char *rest = name;

	if (!strcmp(name, wanted))
		return HS_FITS_WHOLE;
	for (char **part = parts; *part; rest += strlen(*part++)) {
		rest = strstr(rest, *part);
		if (!rest)
			return HS_FITS_NOT;
	}
	return is_unqualified(name, wanted) ? HS_FITS_UNQUALIFIED : HS_FITS_PART;
}
