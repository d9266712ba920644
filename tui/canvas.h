/*
 * All text reaches the screen through a pen, which makes it safe and cuts it to fit. Letters and
 * signs carry the meaning; colour only repeats it, and the background stays the terminal's own.
 */
#pragma once

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>

#include "tui/terminal.h"

struct hs_box {
	int top, left, height, width; /* one that is not shown has no height */
};

struct hs_pen {
	int y, x;
	int end; /* the first column that it may not write */
	attr_t base; /* added to every style */
};

enum hs_glyph {
	HS_GLYPH_RULE,
	HS_GLYPH_WALL,
	HS_GLYPH_JOINT,
	HS_GLYPH_BAR,
	HS_GLYPH_CUT,
	HS_GLYPH_DOWN,
	HS_GLYPH_UP,
	HS_GLYPH_EDGE,
};

#define HS_FLAME_SHADES 4

enum hs_flame_colour {
	HS_FLAME_LABEL,
	HS_FLAME_KERNEL,
	HS_FLAME_INLINED,
	HS_FLAME_MATCH,
	HS_FLAME_USER, /* the first of its shades */
	HS_FLAME_COLOURS = HS_FLAME_USER + HS_FLAME_SHADES,
};

void hs_canvas_init(const struct hs_look *look);
const char *hs_glyph(enum hs_glyph glyph);

attr_t hs_style_accent(void);
attr_t hs_style_alert(void);
attr_t hs_style_mark(char mark); /* of a timeline */
attr_t hs_style_level_one(int node); /* dark letters on its colour */
attr_t hs_style_level_one_ink(int node); /* its colour on the background */
attr_t hs_style_flame(enum hs_flame_colour colour);

struct hs_pen hs_pen_at(struct hs_box box, int line);
int hs_pen_room(const struct hs_pen *pen);
int hs_text_columns(const char *text);

__attribute__((format(printf, 3, 4))) void hs_put(struct hs_pen *pen, attr_t style,
						  const char *format, ...);
/* In exactly @columns, and then a space. */
void hs_put_left(struct hs_pen *pen, attr_t style, int columns, const char *text);
/* The same for a function's name, which is shortened to fit. */
void hs_put_name(struct hs_pen *pen, attr_t style, int columns, const char *name);
void hs_put_right(struct hs_pen *pen, attr_t style, int columns, const char *text);
/* The same; NaN is "-". */
void hs_put_number(struct hs_pen *pen, attr_t style, int columns, int decimals, double value);
/* At the pen's far end, which then moves in front of it. */
void hs_put_last(struct hs_pen *pen, attr_t style, const char *text);
void hs_put_repeated(struct hs_pen *pen, attr_t style, const char *glyph, int count);
/* A rule with @title at its start, and @aside (or NULL) at its end if there is room. */
void hs_put_title(struct hs_box box, bool has_focus, const char *title, const char *aside);
/* Wraps @text from @line of @box on, and returns the line after it. */
int hs_put_paragraph(struct hs_box box, int line, attr_t style, const char *text);
