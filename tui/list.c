/* The lines of lists, and the other places on the screen that can be clicked. */
#include "tui/view.h"

void hs_view_add_area(struct hs_tui *tui, struct hs_box box, void (*click)(struct hs_tui *, int),
		      int argument)
{
	struct hs_target_area area = { box, click, argument };

	g_array_append_val(tui->areas, area);
}

struct hs_pen hs_list_pen(struct hs_tui *tui, enum hs_pane pane, struct hs_box box, int first_line,
			  int item)
{
	const struct hs_list *list = &tui->lists[pane];
	struct hs_pen pen = hs_pen_at(box, first_line + item - list->first);

	hs_view_add_area(tui, (struct hs_box){ pen.y, box.left, 1, box.width }, NULL,
			 item * HS_PANES + pane);
	if (item == list->cursor && tui->focus == pane) {
		pen.base = A_REVERSE;
		struct hs_pen band = pen;

		hs_put_repeated(&band, A_NORMAL, " ", box.width);
	}
	return pen;
}
