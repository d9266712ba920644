/* Functions by their total shares, or one of them with its callers and callees. */
#include "tui/view.h"

#define SHARE_COLUMNS 6
#define ROLE_COLUMNS 6
#define PLACE_COLUMNS 24
#define LEAST_COLUMNS_FOR_PLACE 78

static int name_columns(const struct hs_tui *tui, const struct hs_pen *pen)
{
	return hs_pen_room(pen) -
	       (tui->layout.body.width >= LEAST_COLUMNS_FOR_PLACE ? PLACE_COLUMNS + 1 : 0);
}

static void draw_titles(const struct hs_tui *tui, bool shows_all)
{
	struct hs_pen pen = hs_pen_at(tui->layout.body, 1);
	bool is_by_self = tui->call_list.is_by_self;

	if (!shows_all) {
		hs_put_left(&pen, A_BOLD, ROLE_COLUMNS, "");
		hs_put_right(&pen, A_BOLD, SHARE_COLUMNS, "CALL%");
	}
	hs_put_right(&pen, shows_all && !is_by_self ? A_BOLD | A_UNDERLINE : A_BOLD, SHARE_COLUMNS,
		     "TOTAL%");
	hs_put_right(&pen, shows_all && is_by_self ? A_BOLD | A_UNDERLINE : A_BOLD, SHARE_COLUMNS,
		     "SELF%");
	pen.x++;
	hs_put_left(&pen, A_BOLD, name_columns(tui, &pen), "FUNCTION");
	hs_put(&pen, A_BOLD, "OBJECT");
}

static void draw_line(struct hs_tui *tui, int item)
{
	const struct hs_call_tree *tree = tui->detail.calls;
	const struct hs_call_line *line = hs_call_list_line(&tui->call_list, item);
	struct hs_pen pen = hs_list_pen(tui, HS_PANE_CALLS, tui->layout.body, 2, item);
	g_autofree char *place = hs_frame_place(line->function->frame);
	attr_t style = line->role == HS_SUBJECT ? hs_style_accent() : A_NORMAL;

	if (line->role == HS_SUBJECT) {
		hs_put_left(&pen, style, ROLE_COLUMNS + 1 + SHARE_COLUMNS, "==>");
	} else if (line->role != HS_LISTED) {
		hs_put_left(&pen, A_DIM, ROLE_COLUMNS,
			    line->role == HS_CALLER ? "caller" : "callee");
		hs_put_number(&pen, A_BOLD, SHARE_COLUMNS, 1, hs_call_percent(tree, line->weight));
	}
	hs_put_number(&pen, style, SHARE_COLUMNS, 1, hs_call_percent(tree, line->function->total));
	hs_put_number(&pen, style, SHARE_COLUMNS, 1, hs_call_percent(tree, line->function->self));
	hs_put(&pen, A_NORMAL, " ");
	hs_put_name(&pen, style, name_columns(tui, &pen), line->function->frame->name);
	if (hs_pen_room(&pen))
		hs_put_left(&pen, A_DIM, hs_pen_room(&pen), place);
}

void hs_draw_calls(struct hs_tui *tui)
{
	struct hs_list *list = &tui->lists[HS_PANE_CALLS];
	bool shows_all = hs_call_list_shows_all(&tui->call_list);
	g_autofree char *title =
		hs_view_calls_title(tui, !shows_all		     ? "Callers and callees"
					 : tui->call_list.is_by_self ? "Functions by self"
								     : "Functions by total");
	g_autofree char *summary = hs_view_calls_summary(tui);
	int height = tui->layout.body.height - 2;

	/* A subject with many callers still has some of its callees in sight. */
	list->first = MAX(list->first, list->cursor + height / 3 - height + 1);
	hs_list_fit(list, tui->call_list.lines->len, height);
	hs_put_title(tui->layout.body, true, title, summary);
	if (list->count)
		draw_titles(tui, shows_all);
	else
		hs_put_paragraph(tui->layout.body, 1, A_NORMAL,
				 shows_all ? "There are no stacks here."
					   : "The function is in no stack here.");
	hs_list_for_each(list, item) draw_line(tui, item);
}
