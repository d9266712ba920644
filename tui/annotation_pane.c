/* One function's disassembly, with its source lines and samples. */
#include "hotspots/names.h"
#include "hotspots/summary.h"
#include "profile/jit_code.h"
#include "tui/view.h"

#define HOT_PERCENT 5

static const struct hs_annotated_line *line_at(const struct hs_tui *tui, int item)
{
	return &g_array_index(tui->detail.annotation->lines, struct hs_annotated_line, item);
}

static void centre_on(struct hs_tui *tui, int item)
{
	struct hs_list *list = &tui->lists[HS_PANE_ANNOTATION];

	list->cursor = item;
	list->first = item - tui->layout.body.height / 2;
}

static int line_of_interest(const struct hs_tui *tui)
{
	int best = 0;

	for (u32 i = 0; i < tui->detail.annotation->lines->len; i++) {
		const struct hs_annotated_line *line = line_at(tui, i);

		if (tui->grain == HS_BLOCKS &&
				    !hs_pane_shows_calls(tui->return_to[HS_PANE_ANNOTATION])
			    ? !line->is_source && line->offset == tui->annotated->offset
			    : line->percent > line_at(tui, best)->percent)
			best = i;
	}
	return best;
}

/* The phase is held, or the samples would vanish when the task moves on. */
void hs_annotation_open(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	const struct hs_row *row = hs_view_selected(tui);
	const struct hs_frame *frame = hs_view_selected_frame(tui);
	const struct hs_site *site = frame			       ? frame->site
				     : tui->focus < HS_PANE_ANNOTATION ? hs_view_selected_code(tui)
								       : NULL;

	if (!site || !row)
		return;
	const struct hs_span_view *span = hs_task_view_span(row->lead);

	hs_view_select(tui, tui->lists[HS_PANE_TASKS].cursor);
	tui->annotated = site;
	tui->annotated_phase = tui->phase;
	if (tui->phase == HS_PHASE_CURRENT)
		tui->annotated_phase =
			span && row->thread_count == 1 ? span->phase->label : HS_PHASE_ALL;
	tui->return_to[HS_PANE_ANNOTATION] = tui->focus;
	tui->focus = HS_PANE_ANNOTATION;
	hs_view_forget_detail(tui);
	hs_view_update(tui);
	centre_on(tui, line_of_interest(tui));
}

/* Whether line @a comes before line @b when the hottest comes first. */
static bool is_hotter(const struct hs_tui *tui, int a, int b)
{
	double share_a = line_at(tui, a)->percent, share_b = line_at(tui, b)->percent;

	return share_a > share_b || (share_a == share_b && a < b);
}

void hs_annotation_next_hot(struct hs_tui *tui, int direction)
{
	const struct hs_list *list = &tui->lists[HS_PANE_ANNOTATION];
	bool falls = direction > 0;
	int next = -1, first = -1;

	for (int i = 0; i < list->count; i++) {
		if (line_at(tui, i)->percent <= 0)
			continue;
		if (first < 0 || is_hotter(tui, i, first) == falls)
			first = i;
		if (i != list->cursor && is_hotter(tui, list->cursor, i) == falls &&
		    (next < 0 || is_hotter(tui, i, next) == falls))
			next = i;
	}
	if (first >= 0)
		centre_on(tui, next >= 0 ? next : first);
}

static void put_percent(struct hs_pen *pen, double percent)
{
	if (percent > 0)
		hs_put_number(pen, percent >= HOT_PERCENT ? hs_style_alert() : A_NORMAL, 6, 1,
			      percent);
	else
		hs_put_left(pen, A_NORMAL, 6, "");
}

static void draw_line(struct hs_tui *tui, int item, int address_digits)
{
	const struct hs_annotated_line *line = line_at(tui, item);
	struct hs_pen pen = hs_list_pen(tui, HS_PANE_ANNOTATION, tui->layout.body, 2, item);

	put_percent(&pen, line->block_percent);
	put_percent(&pen, line->percent);
	if (line->is_source) {
		hs_put(&pen, hs_style_accent() & ~A_BOLD, " %s", line->text);
		return;
	}
	hs_put(&pen, line->starts_block ? A_BOLD : A_DIM, " %c %*" PRIx64 "  ",
	       line->starts_block ? '>' : ' ', address_digits, line->address);
	hs_put_left(&pen, line->percent > 0 ? A_BOLD : A_NORMAL, hs_pen_room(&pen), line->text);
}

static void draw_heading(const struct hs_tui *tui)
{
	const struct hs_annotation *annotation = tui->detail.annotation;
	const struct hs_site *start =
		hs_site_by_id(tui->snapshot->sites, tui->annotated->function_id);
	g_autofree char *label = hs_summary_function_label(start);
	g_autofree char *name = hs_short_name(label, tui->layout.body.width / 2);
	g_autofree char *object = g_path_get_basename(start->image->key.name);
	g_autofree char *title = g_strdup_printf("%s in %s: %s", name, object, tui->detail.subject);
	g_autofree char *samples = g_strdup_printf("%.1f%% of %" PRIu64 " samples",
						   annotation->percent, annotation->all_samples);
	struct hs_pen pen = hs_pen_at(tui->layout.body, 1);

	hs_put_title(tui->layout.body, true, title, annotation->lines->len ? samples : NULL);
	if (annotation->lines->len)
		hs_put(&pen, A_BOLD, "BLOCK%%  SAMP%%  SOURCE AND CODE (> starts a block)");
	else if (hs_is_generated(start->image))
		hs_put_paragraph(
			tui->layout.body, 1, A_NORMAL,
			"This code was generated at run time. It can be shown only if the program writes a jitdump, as node does with --perf-prof.");
	else
		hs_put_paragraph(
			tui->layout.body, 1, A_NORMAL,
			"The code here is not known: its file was not found or could not be read, or it is for another kind of CPU. Kernel code needs root and /proc/kcore; for a perf.data, give --symfs.");
}

void hs_draw_annotation(struct hs_tui *tui)
{
	struct hs_list *list = &tui->lists[HS_PANE_ANNOTATION];
	int count = tui->detail.annotation->lines->len;

	hs_list_fit(list, count, tui->layout.body.height - 2);
	draw_heading(tui);
	hs_list_for_each(list, item)
		draw_line(tui, item, (g_bit_storage(line_at(tui, count - 1)->address) + 3) / 4);
}
