/* Draws the panes, and hands out keys and clicks. */
#include "tui/view.h"

#define WHEEL_LINES 3
#define MOST_KEYS_AT_ONCE 256

static void draw_wall(const struct hs_box *tree)
{
	struct hs_box wall = { tree->top, tree->left + tree->width, tree->height, 1 };

	for (int line = 0; line < wall.height; line++) {
		struct hs_pen pen = hs_pen_at(wall, line);

		hs_put(&pen, A_DIM, "%s", hs_glyph(line ? HS_GLYPH_WALL : HS_GLYPH_JOINT));
	}
}

static void draw_panes(struct hs_tui *tui)
{
	const struct hs_layout *layout = &tui->layout;

	if (layout->tasks.height)
		hs_draw_tasks(tui);
	if (layout->timeline.height)
		hs_draw_timelines(tui);
	if (layout->tree.height)
		hs_draw_tree(tui);
	if (layout->code.height)
		hs_draw_code(tui);
	if (layout->tree.height && layout->code.height)
		draw_wall(&layout->tree);
	hs_draw_advice(tui);
}

static void compose(struct hs_tui *tui)
{
	hs_view_update(tui);
	tui->layout = hs_layout_of(tui, LINES, COLS);
	g_array_set_size(tui->areas, 0);
	hs_timeline_set_axis(tui, tui->axis.columns); /* for a screen that shows no timeline */
	erase();
	hs_draw_header(tui);
	if (tui->focus == HS_PANE_HELP)
		hs_draw_help(tui);
	else if (tui->focus == HS_PANE_ANNOTATION)
		hs_draw_annotation(tui);
	else if (tui->focus == HS_PANE_FLAME)
		hs_draw_flame(tui);
	else if (tui->focus == HS_PANE_CALLS)
		hs_draw_calls(tui);
	else
		draw_panes(tui);
	hs_draw_footer(tui);
}

void hs_tui_draw(struct hs_tui *tui)
{
	compose(tui);
	refresh();
}

static bool holds(struct hs_box box, const MEVENT *mouse)
{
	return mouse->y >= box.top && mouse->y < box.top + box.height && mouse->x >= box.left &&
	       mouse->x < box.left + box.width;
}

static void turn_wheel(struct hs_tui *tui, const MEVENT *mouse)
{
	if (tui->focus < HS_PANE_ANNOTATION)
		tui->focus = holds(tui->layout.tree, mouse)   ? HS_PANE_TREE
			     : holds(tui->layout.code, mouse) ? HS_PANE_CODE
							      : HS_PANE_TASKS;
	hs_view_move(tui, tui->focus,
		     tui->lists[tui->focus].cursor +
			     (mouse->bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES));
}

/* A second click is Enter. */
static void click_item(struct hs_tui *tui, int argument)
{
	enum hs_pane pane = argument % HS_PANES;
	int item = argument / HS_PANES;
	bool is_again = tui->focus == pane && tui->lists[pane].cursor == item &&
			(pane != HS_PANE_TASKS || tui->selected_serial);

	tui->focus = pane;
	hs_view_move(tui, pane, item);
	if (is_again)
		hs_act_enter(tui, 0);
}

/* What was drawn last lies on top. */
static void click(struct hs_tui *tui, const MEVENT *mouse)
{
	for (u32 i = tui->areas->len; i-- > 0;) {
		struct hs_target_area area = g_array_index(tui->areas, struct hs_target_area, i);

		if (holds(area.box, mouse)) {
			(area.click ?: click_item)(tui, area.argument);
			return;
		}
	}
}

static void take_mouse(struct hs_tui *tui)
{
	MEVENT mouse;

	if (getmouse(&mouse) != OK ||
	    !(mouse.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED)))
		return;
	tui->prompt = HS_PROMPT_NONE;
	g_clear_pointer(&tui->message, g_free);
	if (mouse.bstate & BUTTON1_PRESSED)
		click(tui, &mouse);
	else
		turn_wheel(tui, &mouse);
}

static void take_key(struct hs_tui *tui, int key)
{
	g_clear_pointer(&tui->message, g_free);
	if (tui->prompt)
		hs_prompt_take(tui, key);
	else
		hs_act_on_key(tui, key);
}

unsigned hs_tui_take_keys(struct hs_tui *tui)
{
	int key;

	tui->requests = 0;
	/* Saving and quitting come before the keys typed after them. */
	for (int i = 0;
	     i < MOST_KEYS_AT_ONCE && tui->requests < HS_REQUEST_SAVE && (key = getch()) != ERR;
	     i++) {
		if (key == KEY_MOUSE)
			take_mouse(tui);
		else if (key != KEY_RESIZE)
			take_key(tui, key);
		tui->requests |= HS_REQUEST_REDRAW;
		hs_tui_draw(tui); /* the next key acts on what this one brought into view */
	}
	return tui->requests;
}
