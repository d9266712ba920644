/* The flame graph of the selected task and phase, or of the run. Callees hang below their caller.
 */
#include "hotspots/names.h"
#include "tui/view.h"

#define HEAD_LINES 2

static void click_call(struct hs_tui *tui, int call)
{
	if (tui->flame.selected == (u32)call)
		hs_flame_zoom(&tui->flame, call);
	else
		hs_flame_select(&tui->flame, call);
}

static attr_t style_of(const struct hs_frame *frame, bool matches)
{
	if (matches)
		return hs_style_flame(HS_FLAME_MATCH) | A_BOLD;
	if (!frame->site)
		return hs_style_flame(HS_FLAME_LABEL);
	if (hs_frame_is_kernel(frame))
		return hs_style_flame(HS_FLAME_KERNEL);
	return hs_style_flame(frame->is_inlined
				      ? HS_FLAME_INLINED
				      : HS_FLAME_USER + g_str_hash(frame->name) % HS_FLAME_SHADES);
}

/* Its first column tells it from its neighbour, also without colour. */
static void draw_call(struct hs_tui *tui, u32 call, struct hs_box box, bool matches)
{
	const struct hs_frame *frame = hs_call_frame(tui->flame.tree, call);
	bool is_selected = call == tui->flame.selected;
	attr_t style = is_selected ? A_REVERSE | A_BOLD : style_of(frame, matches);
	struct hs_pen pen = hs_pen_at(box, 0), band = pen;
	g_autofree char *name = hs_short_name(frame->name, box.width - 1);

	hs_view_add_area(tui, box, click_call, call);
	hs_put_repeated(&band, style, " ", box.width);
	hs_put(&pen, style, "%s", is_selected ? ">" : matches ? "*" : hs_glyph(HS_GLYPH_EDGE));
	/* Where room is that short, it goes to letters. */
	const char *text = name + (strlen(name) >= (size_t)box.width ? strspn(name, ".") : 0);

	if (hs_text_columns(text) <= hs_pen_room(&pen))
		hs_put(&pen, style, "%s", text);
	else if (hs_pen_room(&pen) > 1)
		hs_put_left(&pen, style, hs_pen_room(&pen), text);
}

static struct hs_box box_of(const struct hs_tui *tui, u32 call)
{
	struct hs_box body = tui->layout.body;
	const struct hs_list *list = &tui->lists[HS_PANE_FLAME];
	int line = (int)hs_call_at(tui->flame.tree, call)->depth - list->first, first;
	int width = hs_flame_columns(&tui->flame, call, body.width, &first);

	return (struct hs_box){ body.top + HEAD_LINES + line,
				body.left + MIN(first, body.width - 1),
				line >= 0 && line < list->height, width };
}

static void draw_calls(struct hs_tui *tui, const bool *matches)
{
	const struct hs_flame *flame = &tui->flame;

	for (u32 call = 0; call < flame->tree->calls->len; call++) {
		struct hs_box box =
			hs_flame_is_in_view(flame, call) ? box_of(tui, call) : (struct hs_box){};

		if (box.height && box.width)
			draw_call(tui, call, box,
				  call && matches[hs_call_at(flame->tree, call)->frame]);
	}
	struct hs_box selected = box_of(tui, flame->selected);

	if (selected.height && !selected.width++)
		draw_call(tui, flame->selected, selected, false);
}

static void draw_selected(const struct hs_tui *tui)
{
	const struct hs_call_tree *tree = tui->flame.tree;
	const struct hs_call *call = hs_call_at(tree, tui->flame.selected);
	struct hs_pen pen = hs_pen_at(tui->layout.body, 1);
	g_autofree char *text = hs_frame_text(hs_call_frame(tree, tui->flame.selected));
	g_autofree char *weight = hs_view_weight_text(tui, call->total);

	hs_put(&pen, A_BOLD, "%.1f%%", hs_call_percent(tree, call->total));
	hs_put(&pen, A_NORMAL, " %s, self %.1f%%  ", weight, hs_call_percent(tree, call->self));
	hs_put_name(&pen, A_BOLD, hs_pen_room(&pen), text);
}

static int depth_in_view(const struct hs_flame *flame)
{
	u32 depth = 0;

	for (u32 call = flame->zoomed; call < hs_call_at(flame->tree, flame->zoomed)->end; call++)
		depth = MAX(depth, hs_call_at(flame->tree, call)->depth);
	return depth;
}

void hs_draw_flame(struct hs_tui *tui)
{
	const struct hs_flame *flame = &tui->flame;
	struct hs_list *list = &tui->lists[HS_PANE_FLAME];
	g_autofree bool *matches = hs_frames_matching(flame->tree->frames, tui->search->str);
	g_autofree char *title = hs_view_calls_title(tui, "Flame graph");
	g_autofree char *aside =
		tui->search->len
			? g_strdup_printf(
				  "* %.1f%% match",
				  hs_call_percent(flame->tree, hs_flame_matched(flame, matches)))
			: hs_view_calls_summary(tui);
	int height = tui->layout.body.height - HEAD_LINES;

	/* Some of the callees stay in sight below the selection. */
	list->cursor = hs_call_at(flame->tree, flame->selected)->depth;
	list->first = MAX(list->first, list->cursor + height / 3 - height + 1);
	hs_list_fit(list, depth_in_view(flame) + 1, height);
	hs_put_title(tui->layout.body, true, title, aside);
	if (!hs_call_at(flame->tree, 0)->total.amount) {
		hs_put_paragraph(tui->layout.body, 1, A_NORMAL, "There are no stacks here.");
		return;
	}
	draw_selected(tui);
	draw_calls(tui, matches);
}
