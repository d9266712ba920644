/* The hot blocks or functions of the selected task and phase. */
#include <math.h>

#include "tui/view.h"

#define SHARE_COLUMNS 6
#define LENGTH_COLUMNS 4

struct widths {
	int place, source, object;
};

static struct widths choose_widths(const struct hs_tui *tui)
{
	int room = tui->layout.code.width - SHARE_COLUMNS - 2 -
		   (tui->grain == HS_BLOCKS ? LENGTH_COLUMNS + 1 : 0);
	struct widths widths = { .source = room >= 32 ? MIN(MAX(room / 4, 13), 26) : 0,
				 .object = room >= 64 ? MIN(room / 4, 24) : 0 };

	widths.place = room - widths.source - !!widths.source - widths.object - !!widths.object;
	return widths;
}

static const char *share_title(const struct hs_tui *tui)
{
	const char *weight = tui->snapshot->weight_name;

	if (!g_strcmp0(weight, "instructions"))
		return "INSN%";
	return !g_strcmp0(weight, "time")     ? "TIME%"
	       : !g_strcmp0(weight, "cycles") ? "CYCLE%"
					      : "SHARE%";
}

static void draw_titles(const struct hs_tui *tui, struct widths widths)
{
	struct hs_pen pen = hs_pen_at(tui->layout.code, 1);

	hs_put_right(&pen, A_BOLD, SHARE_COLUMNS, share_title(tui));
	if (tui->grain == HS_BLOCKS)
		hs_put_right(&pen, A_BOLD, LENGTH_COLUMNS, "LEN");
	pen.x++;
	hs_put_left(&pen, A_BOLD, widths.place, tui->grain == HS_BLOCKS ? "BLOCK" : "FUNCTION");
	if (widths.source)
		hs_put_left(&pen, A_BOLD, widths.source, "SOURCE");
	if (widths.object)
		hs_put_left(&pen, A_BOLD, widths.object, "OBJECT");
}

/* A distribution's line tables take so long to read that they wait for an annotation. */
static char *source_of(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	if (function && function->lines_provider && function->lines_provider->has_packaged_lines)
		return NULL;
	return hs_site_source(site);
}

/* The file's name is cut, because part of a line number would pass for another. */
static void put_source(struct hs_pen *pen, int columns, const char *source)
{
	const char *line = strrchr(source, ':') ?: "";
	g_autofree char *file = g_strndup(source, strlen(source) - strlen(line));
	int file_columns = MIN(hs_text_columns(file), columns - (int)strlen(line));

	hs_put_left(pen, A_NORMAL, file_columns, file);
	pen->x--;
	hs_put_left(pen, A_NORMAL, columns - file_columns, line);
}

static void draw_place(struct hs_tui *tui, struct widths widths, int item)
{
	const struct hs_hot_place *place =
		&g_array_index(tui->detail.hot, struct hs_hot_place, item);
	const struct hs_site *site = place->site;
	struct hs_pen pen = hs_list_pen(tui, HS_PANE_CODE, tui->layout.code, 2, item);
	g_autofree char *label = hs_hot_place_label(site, tui->grain), *source = source_of(site);
	g_autofree char *object = g_path_get_basename(site->image->key.name);

	hs_put_number(&pen, place->percent >= 10 ? A_BOLD : A_NORMAL, SHARE_COLUMNS, 1,
		      place->percent);
	if (tui->grain == HS_BLOCKS)
		hs_put_number(&pen, A_NORMAL, LENGTH_COLUMNS, 0,
			      site->block_instructions ? (double)site->block_instructions : NAN);
	pen.x++;
	hs_put_name(&pen, A_NORMAL, widths.place, label);
	if (widths.source && source)
		put_source(&pen, widths.source, source);
	else if (widths.source)
		hs_put_left(&pen, A_DIM, widths.source, widths.object ? "-" : object);
	if (widths.object)
		hs_put_left(&pen, A_DIM, widths.object, object);
}

static void draw_others(const struct hs_tui *tui)
{
	const struct hs_list *list = &tui->lists[HS_PANE_CODE];
	struct hs_pen pen = hs_pen_at(tui->layout.code, 2 + list->height);
	int first = list->first + list->height;
	double percent = 0;

	if (first >= list->count)
		return;
	for (int item = first; item < list->count; item++)
		percent += g_array_index(tui->detail.hot, struct hs_hot_place, item).percent;
	hs_put_number(&pen, A_DIM, SHARE_COLUMNS, 1, percent);
	pen.x += 1 + (tui->grain == HS_BLOCKS ? LENGTH_COLUMNS + 1 : 0);
	hs_put(&pen, A_DIM, "%d more", list->count - first);
}

void hs_draw_code(struct hs_tui *tui)
{
	struct hs_box box = tui->layout.code;
	struct hs_list *list = &tui->lists[HS_PANE_CODE];
	struct widths widths = choose_widths(tui);
	int count = tui->detail.hot->len, room = box.height - 2;
	g_autofree char *title =
		g_strdup_printf("Hot %s: %s", tui->grain == HS_BLOCKS ? "blocks" : "functions",
				tui->detail.subject);
	g_autofree char *samples = g_strdup_printf("%" PRIu64 " sample%s", tui->detail.samples,
						   tui->detail.samples == 1 ? "" : "s");

	hs_list_fit(list, count, room - (count > room && room > 1));
	hs_put_title(box, tui->focus == HS_PANE_CODE, title, samples);
	draw_titles(tui, widths);
	hs_list_for_each(list, item) draw_place(tui, widths, item);
	draw_others(tui);
}
