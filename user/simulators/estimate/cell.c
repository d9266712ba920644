#include "simulators/estimate/cell.h"

#include <math.h>

#define LONGEST_NUMBER 100

static bool means_nothing(const char *text)
{
	static const char *const words[] = { "",    "-",    "--",   "na",  "n/a",
					     "nan", "#n/a", "null", "none" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (!g_ascii_strcasecmp(text, words[i]))
			return true;
	return false;
}

/* Makes every kind of space and apostrophe '_', and drops what only decorates a number. */
static char *simplified(const char *text)
{
	static const char *const grouping[] = { " ", "\u00a0", "\u202f", "\u2009", "'", "\u2019" };
	GString *number = g_string_new(text);

	for (size_t i = 0; i < G_N_ELEMENTS(grouping); i++)
		g_string_replace(number, grouping[i], "_", 0);
	g_string_replace(number, "\u2212", "-", 1);
	while (number->len && strchr("_%\"", number->str[number->len - 1]))
		g_string_truncate(number, number->len - 1);
	g_string_erase(number, 0, strspn(number->str, "_=\""));
	return g_string_free(number, FALSE);
}

/* Groups have three digits, or in India two before the last. */
static bool is_grouped_by(const char *digits, size_t length, char mark)
{
	size_t group = 0, groups = 0;

	for (const char *at = digits; at < digits + length; at++) {
		if (g_ascii_isdigit(*at)) {
			group++;
			continue;
		}
		if (*at != mark || group > 3 || group < (groups++ ? 2 : 1) || *digits == '0')
			return false;
		group = 0;
	}
	return group == 3;
}

/* Reads @number with @decimal as its decimal mark; NaN if it is not well formed so. */
static double read_with(const char *number, char decimal)
{
	const char *digits = number + (*number == '-' || *number == '+');
	const char grouping = decimal == '.' ? ',' : '.';
	const char whole_part[] = { '0', '1', '2', '3', '4',	  '5', '6',
				    '7', '8', '9', '_', grouping, 0 };
	size_t length = strspn(digits, whole_part), used = 0;
	char plain[LONGEST_NUMBER + 1], *end;

	if (strspn(digits, G_CSET_DIGITS) < length && !is_grouped_by(digits, length, '_') &&
	    !is_grouped_by(digits, length, grouping))
		return NAN;
	for (const char *at = number; *at; at++) {
		if (at >= digits + length && *at == grouping)
			return NAN;
		if (at >= digits + length || (*at != '_' && *at != grouping))
			plain[used++] = *at == decimal ? '.' : *at;
	}
	plain[used] = 0;
	double value = g_ascii_strtod(plain, &end);

	return end > plain && !*end && isfinite(value) ? value : NAN;
}

struct hs_cell hs_cell_parse(const char *text)
{
	if (strlen(text) > LONGEST_NUMBER)
		return (struct hs_cell){ .kind = HS_CELL_TEXT };
	g_autofree char *number = simplified(text);
	double with_point = read_with(number, '.'), with_comma = read_with(number, ',');
	const char *mark = strpbrk(number, ".,");

	if (means_nothing(number))
		return (struct hs_cell){ HS_CELL_EMPTY, .value = NAN };
	if (isnan(with_point) && isnan(with_comma))
		return (struct hs_cell){ .kind = HS_CELL_TEXT };
	if (isnan(with_point) || isnan(with_comma))
		return (struct hs_cell){ HS_CELL_NUMBER, isnan(with_point) ? ',' : '.',
					 isnan(with_point) ? with_comma : with_point };
	if (!mark)
		return (struct hs_cell){ HS_CELL_NUMBER, .value = with_point };
	return (struct hs_cell){ HS_CELL_AMBIGUOUS, *mark, *mark == '.' ? with_point : with_comma };
}
