#include "tui/canvas.h"

#include <langinfo.h>
#include <math.h>
#include <wchar.h>

#include "base/text.h"
#include "hotspots/names.h"

#define LEVEL_ONE_COLOURS 4
#define PHASE_COLOURS 8

enum {
	PAIR_ACCENT = 1,
	PAIR_ALERT,
	PAIR_LEVEL_ONE,
	PAIR_LEVEL_ONE_INK = PAIR_LEVEL_ONE + LEVEL_ONE_COLOURS,
	PAIR_PHASE = PAIR_LEVEL_ONE_INK + LEVEL_ONE_COLOURS,
	PAIR_FLAME = PAIR_PHASE + PHASE_COLOURS,
};

/* Of 256 colours, and of 8. */
struct colour {
	short rich, plain;
};

static bool has_unicode, has_colour;

static void define_pair(int pair, struct colour ink, struct colour paper)
{
	init_pair(pair, COLORS >= 256 ? ink.rich : ink.plain,
		  COLORS >= 256 ? paper.rich : paper.plain);
}

/* Inks are mid-tones and papers carry black letters, so both read on dark and on light. */
static void define_pairs(void)
{
	static const struct colour own = { -1, -1 }, black = { 16, COLOR_BLACK };
	static const struct colour level_one[LEVEL_ONE_COLOURS] = { { 36, COLOR_GREEN },
								    { 169, COLOR_MAGENTA },
								    { 33, COLOR_CYAN },
								    { 172, COLOR_YELLOW } };
	static const struct colour phases[PHASE_COLOURS] = {
		{ 117, COLOR_CYAN },  { 222, COLOR_YELLOW }, { 218, COLOR_MAGENTA },
		{ 114, COLOR_GREEN }, { 147, COLOR_WHITE },  { 209, COLOR_RED },
		{ 187, COLOR_CYAN },  { 73, COLOR_YELLOW },
	};
	static const struct colour flames[HS_FLAME_COLOURS] = {
		{ 252, COLOR_WHITE },	{ 117, COLOR_CYAN },   { 150, COLOR_GREEN },
		{ 213, COLOR_MAGENTA }, { 209, COLOR_YELLOW }, { 215, COLOR_YELLOW },
		{ 221, COLOR_YELLOW },	{ 216, COLOR_YELLOW },
	};

	define_pair(PAIR_ACCENT, (struct colour){ 32, COLOR_CYAN }, own);
	define_pair(PAIR_ALERT, (struct colour){ 167, COLOR_RED }, own);
	for (int i = 0; i < LEVEL_ONE_COLOURS; i++) {
		define_pair(PAIR_LEVEL_ONE + i, black, level_one[i]);
		define_pair(PAIR_LEVEL_ONE_INK + i, level_one[i], own);
	}
	for (int i = 0; i < PHASE_COLOURS; i++)
		define_pair(PAIR_PHASE + i, black, phases[i]);
	for (int i = 0; i < HS_FLAME_COLOURS; i++)
		define_pair(PAIR_FLAME + i, black, flames[i]);
}

void hs_canvas_init(const struct hs_look *look)
{
	const char *no_colour = getenv("NO_COLOR");

	has_unicode = !look->only_ascii && !strcmp(nl_langinfo(CODESET), "UTF-8");
	has_colour = !look->no_colour && !(no_colour && *no_colour) && has_colors() &&
		     start_color() == OK && use_default_colors() == OK;
	if (has_colour)
		define_pairs();
}

const char *hs_glyph(enum hs_glyph glyph)
{
	static const char *const glyphs[][2] = {
		[HS_GLYPH_RULE] = { "-", "─" },	 [HS_GLYPH_WALL] = { "|", "│" },
		[HS_GLYPH_JOINT] = { "+", "┬" }, [HS_GLYPH_BAR] = { "#", "■" },
		[HS_GLYPH_CUT] = { "~", "…" },	 [HS_GLYPH_DOWN] = { "v", "▼" },
		[HS_GLYPH_UP] = { "^", "▲" },	 [HS_GLYPH_EDGE] = { "|", "▏" },
	};

	return glyphs[glyph][has_unicode];
}

static attr_t pair_style(int pair)
{
	return has_colour ? (attr_t)COLOR_PAIR(pair) : A_NORMAL;
}

attr_t hs_style_accent(void)
{
	return pair_style(PAIR_ACCENT) | A_BOLD;
}

attr_t hs_style_alert(void)
{
	return pair_style(PAIR_ALERT) | A_BOLD;
}

attr_t hs_style_mark(char mark)
{
	if (!g_ascii_isalpha(mark))
		return A_DIM;
	return pair_style(PAIR_PHASE + (g_ascii_toupper(mark) - 'A') % PHASE_COLOURS);
}

attr_t hs_style_level_one(int node)
{
	return pair_style(PAIR_LEVEL_ONE + node);
}

attr_t hs_style_level_one_ink(int node)
{
	return pair_style(PAIR_LEVEL_ONE_INK + node);
}

attr_t hs_style_flame(enum hs_flame_colour colour)
{
	return pair_style(PAIR_FLAME + colour);
}

struct hs_pen hs_pen_at(struct hs_box box, int line)
{
	return (struct hs_pen){ .y = box.top + line,
				.x = box.left,
				.end = box.left + (line < box.height ? box.width : 0) };
}

int hs_pen_room(const struct hs_pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

/* For g_free(). Every character of it has a width. */
static wchar_t *drawable(const char *text)
{
	g_autofree char *safe = hs_text_safe(text);
	wchar_t *wide = (wchar_t *)g_utf8_to_ucs4_fast(safe, -1, NULL);

	for (wchar_t *at = wide; *at; at++)
		if (*at > 0x7f && (!has_unicode || wcwidth(*at) < 0))
			*at = '?';
	return wide;
}

int hs_text_columns(const char *text)
{
	g_autofree wchar_t *wide = drawable(text);

	return wcswidth(wide, wcslen(wide));
}

static void put_text(struct hs_pen *pen, attr_t style, const char *text)
{
	g_autofree wchar_t *wide = drawable(text);
	int count = 0, columns = 0;

	while (wide[count] && columns + wcwidth(wide[count]) <= hs_pen_room(pen))
		columns += wcwidth(wide[count++]);
	if (!columns)
		return;
	/* A selected line is one plain band. */
	attrset(pen->base & A_REVERSE ? pen->base | (style & A_BOLD) : style | pen->base);
	mvaddnwstr(pen->y, pen->x, wide, count);
	pen->x += columns;
}

void hs_put(struct hs_pen *pen, attr_t style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	put_text(pen, style, text);
}

void hs_put_repeated(struct hs_pen *pen, attr_t style, const char *glyph, int count)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < count; i++)
		g_string_append(text, glyph);
	put_text(pen, style, text->str);
}

void hs_put_left(struct hs_pen *pen, attr_t style, int columns, const char *text)
{
	struct hs_pen cell = *pen;
	int end = MIN(pen->end, pen->x + columns);
	bool is_cut = hs_text_columns(text) > end - pen->x;

	cell.end = end - is_cut;
	put_text(&cell, style, text);
	cell.end = end;
	if (is_cut)
		put_text(&cell, style, hs_glyph(HS_GLYPH_CUT));
	pen->x = cell.x;
	hs_put_repeated(pen, A_NORMAL, " ", end + 1 - pen->x);
}

void hs_put_name(struct hs_pen *pen, attr_t style, int columns, const char *name)
{
	g_autofree char *text = hs_short_name(name, MAX(columns, 0));

	hs_put_left(pen, style, columns, text);
}

void hs_put_right(struct hs_pen *pen, attr_t style, int columns, const char *text)
{
	int padding = MAX(columns - hs_text_columns(text), 0);

	hs_put_repeated(pen, A_NORMAL, " ", padding);
	hs_put_left(pen, style, columns - padding, text);
}

void hs_put_number(struct hs_pen *pen, attr_t style, int columns, int decimals, double value)
{
	char text[32] = "-";

	if (!isnan(value) && g_snprintf(text, sizeof(text), "%.*f", decimals, value) > columns)
		g_snprintf(text, sizeof(text), "%.0f", value);
	hs_put_right(pen, style, columns, text);
}

void hs_put_last(struct hs_pen *pen, attr_t style, const char *text)
{
	struct hs_pen last = *pen;

	last.x = pen->end - hs_text_columns(text);
	if (last.x < pen->x)
		return;
	pen->end = last.x;
	put_text(&last, style, text);
}

void hs_put_title(struct hs_box box, bool has_focus, const char *title, const char *aside)
{
	struct hs_pen rule = hs_pen_at(box, 0), pen = rule;

	hs_put_repeated(&rule, A_DIM, hs_glyph(HS_GLYPH_RULE), box.width);
	pen.x += 2;
	pen.end -= 2;
	hs_put(&pen, A_NORMAL, " ");
	hs_put_left(&pen, has_focus ? hs_style_accent() | A_UNDERLINE : A_BOLD,
		    MIN(hs_text_columns(title), hs_pen_room(&pen) - 1), title);
	g_autofree char *spaced = aside ? g_strdup_printf(" %s ", aside) : NULL;

	if (spaced && hs_text_columns(spaced) < hs_pen_room(&pen))
		hs_put_last(&pen, A_NORMAL, spaced);
}

int hs_put_paragraph(struct hs_box box, int line, attr_t style, const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, " ", 0);
	struct hs_pen pen = hs_pen_at(box, line);

	for (char **word = words; *word; word++) {
		if (pen.x > box.left && hs_text_columns(*word) > hs_pen_room(&pen))
			pen = hs_pen_at(box, ++line);
		hs_put(&pen, style, "%s ", *word);
	}
	return line + 1;
}
