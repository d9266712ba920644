#include "base/text.h"

static bool is_plain(gunichar character)
{
	switch (g_unichar_type(character)) {
	case G_UNICODE_CONTROL:
	case G_UNICODE_FORMAT:
	case G_UNICODE_LINE_SEPARATOR:
	case G_UNICODE_PARAGRAPH_SEPARATOR:
		return false;
	default:
		return character != 0xfffd; /* what g_utf8_make_valid() leaves for a bad byte */
	}
}

char *hs_text_safe(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_sized_new(strlen(valid));

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		g_string_append_unichar(safe, is_plain(character) ? character : '?');
	}
	return g_string_free(safe, FALSE);
}

char *hs_text_safe_vprintf(const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	return hs_text_safe(text);
}

void hs_print_line(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *line = hs_text_safe_vprintf(format, arguments);
	va_end(arguments);
	fprintf(out, "%s\n", g_strchomp(line));
}

char *hs_text_fit(const char *text, int columns)
{
	g_autofree char *safe = hs_text_safe(text);
	const char *end = safe;
	int room = MAX(columns, 0);

	for (; *end; end = g_utf8_next_char(end)) {
		gunichar character = g_utf8_get_char(end);
		int width = g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);

		if (width > room)
			break;
		room -= width;
	}
	return g_strdup_printf("%.*s%*s", (int)(end - safe), safe, room, "");
}

char *hs_text_csv(const char *text)
{
	g_autofree char *safe = hs_text_safe(text);
	GString *field = g_string_new(safe);
	char first = safe[strspn(safe, " ")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(field, '\'');
	if (strpbrk(safe, "\",;")) {
		g_string_replace(field, "\"", "\"\"", 0);
		g_string_prepend_c(field, '"');
		g_string_append_c(field, '"');
	}
	return g_string_free(field, FALSE);
}

#define PLAIN_IN_SHELL G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+./:"

char *hs_shell_word(const char *text)
{
	return *text && !text[strspn(text, PLAIN_IN_SHELL)] ? g_strdup(text) : g_shell_quote(text);
}
