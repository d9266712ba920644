/* The last line: a prompt, a message, or the keys that matter most. */
#include "tui/view.h"

#define MOST_MESSAGE_LINES 4

struct hint {
	const char *keys, *meaning; /* NULL ends a list */
	int key; /* what a click does */
};

/* After the first, the most useful first: a narrow screen drops the last. */
static const struct hint live_hints[] = {
	{ "?", "Help", '?' },	 { "Tab", "Pane", '\t' },      { "Enter", "Zoom", '\r' },
	{ "F", "Flames", 'F' },	 { "C", "Callers", 'C' },      { "/", "Search", '/' },
	{ "f", "Filter", 'f' },	 { "s", "Sort", 's' },	       { "Z", "Pause", 'Z' },
	{ "e", "Export", 'e' },	 { "a", "Annotate", 'a' },     { "p", "Phase", 'p' },
	{ "H", "Threads", 'H' }, { "+/-", "Time scale", '-' }, {},
};
static const struct hint replay_hints[] = {
	{ "?", "Help", '?' },
	{ "Z", "Pause", 'Z' },
	{ "Left/Right", "Seek", KEY_RIGHT },
	{ "[/]", "Speed", ']' },
	{ "Tab", "Pane", '\t' },
	{ "Enter", "Zoom", '\r' },
	{ "F", "Flames", 'F' },
	{ "C", "Callers", 'C' },
	{ "e", "Export", 'e' },
	{ "a", "Annotate", 'a' },
	{ "p", "Phase", 'p' },
	{ "/", "Search", '/' },
	{ "f", "Filter", 'f' },
	{ "s", "Sort", 's' },
	{ "H", "Threads", 'H' },
	{},
};
static const struct hint annotation_hints[] = {
	{ "Esc", "Back", 27 }, { "Tab", "Next hot", '\t' }, { "p", "Phase", 'p' },
	{ "Z", "Pause", 'Z' }, { "?", "Help", '?' },	    {},
};
static const struct hint flame_hints[] = {
	{ "Esc", "Back", 27 },
	{ "Enter", "Zoom", '\r' },
	{ "/", "Search", '/' },
	{ "C", "Callers", 'C' },
	{ "p", "Phase", 'p' },
	{ "r", "Whole run", 'r' },
	{ "a", "Annotate", 'a' },
	{ "o", "Off CPU", 'o' },
	{ "Z", "Pause", 'Z' },
	{ "?", "Help", '?' },
	{},
};
static const struct hint calls_hints[] = {
	{ "Esc", "Back", 27 },
	{ "Enter", "Go to", '\r' },
	{ "/", "Search", '/' },
	{ "F", "Flames", 'F' },
	{ "p", "Phase", 'p' },
	{ "r", "Whole run", 'r' },
	{ "s", "Sort", 's' },
	{ "a", "Annotate", 'a' },
	{ "o", "Off CPU", 'o' },
	{ "?", "Help", '?' },
	{},
};
static const struct hint help_hints[] = { { "Esc", "Back", 27 },
					  { "Up/Down", "Scroll", KEY_NPAGE },
					  {} };
static const struct hint quit_hint = { "q", "Quit", 'q' };

static int columns_of(const struct hint *hint)
{
	return strlen(hint->keys) + 1 + strlen(hint->meaning);
}

static void put_hint(struct hs_tui *tui, struct hs_pen *pen, const struct hint *hint)
{
	hs_view_add_area(tui, (struct hs_box){ pen->y, pen->x, 1, columns_of(hint) }, hs_act_on_key,
			 hint->key);
	hs_put(pen, hs_style_accent(), "%s", hint->keys);
	hs_put(pen, A_NORMAL, " %s  ", hint->meaning);
}

static bool is_of_use(const struct hs_tui *tui, const struct hint *hint)
{
	const struct hs_stacks *stacks = tui->snapshot->stacks;

	if (hint->key == 'F' || hint->key == 'C')
		return stacks->are_recorded || stacks->blocked_ns;
	return hint->key != 'o' || stacks->blocked_ns;
}

static void draw_hints(struct hs_tui *tui, struct hs_pen *pen)
{
	const struct hint *hint = tui->focus == HS_PANE_HELP	     ? help_hints
				  : tui->focus == HS_PANE_ANNOTATION ? annotation_hints
				  : tui->focus == HS_PANE_FLAME	     ? flame_hints
				  : tui->focus == HS_PANE_CALLS	     ? calls_hints
				  : tui->playback->path		     ? replay_hints
								     : live_hints;

	for (; hint->keys && columns_of(hint) + 2 + columns_of(&quit_hint) <= hs_pen_room(pen);
	     hint++)
		if (is_of_use(tui, hint))
			put_hint(tui, pen, hint);
	put_hint(tui, pen, &quit_hint);
}

static void draw_prompt(const struct hs_tui *tui, struct hs_pen *pen)
{
	bool is_search = tui->prompt == HS_PROMPT_SEARCH;

	hs_put(pen, hs_style_accent(), "%s: ", is_search ? "Search" : "Filter");
	hs_put(pen, A_NORMAL, "%s", (is_search ? tui->search : tui->filter)->str);
	hs_put(pen, A_REVERSE, " ");
	hs_put(pen, A_NORMAL, " ");
	if (tui->message)
		hs_put_last(pen, hs_style_alert(), "no match");
	else
		hs_put_last(pen, A_DIM,
			    is_search ? "Up/Down: others  Enter: done" : "Enter: keep  Esc: clear");
}

/* A long message covers the lines above, because its remedy comes last. */
static void draw_message(const struct hs_tui *tui)
{
	struct hs_box box = tui->layout.footer;
	int lines = 1;

	if (hs_text_columns(tui->message) > box.width)
		lines = hs_text_columns(tui->message) / MAX(box.width * 4 / 5, 1) + 1;
	box.height = MIN(MIN(lines, MOST_MESSAGE_LINES), tui->layout.body.height + 1);
	box.top -= box.height - 1;
	for (int line = 0; line < box.height; line++) {
		struct hs_pen pen = hs_pen_at(box, line);

		hs_put_repeated(&pen, A_REVERSE, " ", box.width);
	}
	hs_put_paragraph(box, 0, A_REVERSE, tui->message);
}

void hs_draw_footer(struct hs_tui *tui)
{
	struct hs_pen pen = hs_pen_at(tui->layout.footer, 0);

	if (!tui->layout.footer.height)
		return;
	if (tui->prompt)
		draw_prompt(tui, &pen);
	else if (tui->message)
		draw_message(tui);
	else
		draw_hints(tui, &pen);
}
