/* The task table. Its columns are chosen by importance until the width is used up. */
#include <math.h>

#include "hotspots/summary.h"
#include "tui/view.h"

#define NO_SORT (-1)

enum column_id {
	ID,
	NAME,
	LOAD,
	SAMPLES,
	IPC,
	PHASE,
	BAR,
	RETIRING,
	SPECULATION,
	FRONTEND,
	BACKEND,
	LIMIT,
	FUNCTION,
	CGROUP,
	TIMELINE,
	COLUMNS
};

static const struct column {
	const char *title;
	int least, most; /* widths */
	bool is_number;
	int sort;
} columns[COLUMNS] = {
	[ID] = { "TID", 7, 7, true, HS_SORT_ID },
	[NAME] = { "COMMAND", 10, 15, false, HS_SORT_NAME },
	[LOAD] = { "CPU%", 6, 6, true, HS_SORT_CPU },
	[SAMPLES] = { "SAMPLES", 8, 8, true, HS_SORT_SAMPLES },
	[IPC] = { "IPC", 4, 4, true, HS_SORT_IPC },
	[PHASE] = { "PH", 2, 2, true, NO_SORT },
	[BAR] = { "TOP-DOWN", 10, 25, false, NO_SORT },
	[RETIRING] = { "R", 3, 3, true, HS_SORT_RETIRING },
	[SPECULATION] = { "S", 3, 3, true, HS_SORT_SPECULATION },
	[FRONTEND] = { "F", 3, 3, true, HS_SORT_FRONTEND },
	[BACKEND] = { "B", 3, 3, true, HS_SORT_BACKEND },
	[LIMIT] = { "LIMIT", 15, 20, false, NO_SORT },
	[FUNCTION] = { "HOTTEST FUNCTION", 20, 40, false, NO_SORT },
	[CGROUP] = { "CGROUP", 16, 32, false, NO_SORT },
	[TIMELINE] = { "PHASES", 8, 120, false, NO_SORT },
};

static bool any_cgroup_is_known(const struct hs_rows *rows)
{
	for (u32 i = 0; i < rows->count; i++)
		if (rows->at[i].lead->cgroup && strcmp(rows->at[i].lead->cgroup, "/") != 0)
			return true;
	return false;
}

static bool is_of_use(const struct hs_tui *tui, enum column_id id)
{
	if (id == TIMELINE)
		return !tui->layout.timeline.height;
	if (id == CGROUP)
		return any_cgroup_is_known(tui->rows);
	return id < BAR || id > LIMIT || hs_view_has_counters(tui);
}

static int least_width(const struct hs_tui *tui, enum column_id id)
{
	int width = tui->layout.tasks.width;

	if (id == TIMELINE)
		return MAX(columns[id].least, width / 4 - 4);
	return id == NAME && width >= 72 ? columns[id].most : columns[id].least;
}

/* Each column is followed by a space. The four shares come together or not at all. */
static int admit(const struct hs_tui *tui, int *widths, int room, enum column_id id)
{
	bool is_share = id >= RETIRING && id <= BACKEND;
	int first = is_share ? RETIRING : id, count = is_share ? HS_LEVEL_ONE_NODES : 1;
	int needed = count * (least_width(tui, id) + 1);

	if (widths[id] || !is_of_use(tui, id) || needed > room)
		return room;
	for (int i = first; i < first + count; i++)
		widths[i] = least_width(tui, id);
	return room - needed;
}

static void choose_widths(const struct hs_tui *tui, int *widths)
{
	static const enum column_id rest[] = { PHASE,	 TIMELINE, IPC,	    LIMIT, BAR,
					       RETIRING, FUNCTION, SAMPLES, CGROUP };
	int room = tui->layout.tasks.width;

	room = admit(tui, widths, admit(tui, widths, admit(tui, widths, room, NAME), LOAD), ID);
	for (int id = 0; id < COLUMNS; id++)
		if (columns[id].sort == (int)tui->query.sort)
			room = admit(tui, widths, room, id);
	for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
		room = admit(tui, widths, room, rest[i]);
	for (int before = -1; room != before;) {
		before = room;
		for (int id = 0; id < COLUMNS && room; id++) {
			if (widths[id] && widths[id] < columns[id].most) {
				widths[id]++;
				room--;
			}
		}
	}
}

static char *title_of(const struct hs_tui *tui, enum column_id id, int width)
{
	if (id == ID && tui->query.by_process && !tui->query.process)
		return g_strdup("PID");
	if (id == LOAD)
		return g_strdup(hs_snapshot_load_title(tui->snapshot));
	if (id == BAR && width >= 20)
		return g_strdup("TOP-DOWN, % OF SLOTS");
	if (id != TIMELINE)
		return g_strdup(columns[id].title);
	g_autofree char *extent = hs_timeline_extent_text(tui);

	return width >= 18 ? g_strdup_printf("PHASES, %s", extent) : g_steal_pointer(&extent);
}

static void draw_titles(struct hs_tui *tui, const int *widths, int line)
{
	struct hs_pen pen = hs_pen_at(tui->layout.tasks, line);

	pen.x++;
	for (int id = 0; id < COLUMNS; id++) {
		if (!widths[id])
			continue;
		bool is_sorted = columns[id].sort == (int)tui->query.sort;
		bool rises = tui->query.is_reversed != (id == ID || id == NAME);
		g_autofree char *name = title_of(tui, id, widths[id]);
		g_autofree char *title = g_strconcat(
			name, is_sorted ? hs_glyph(rises ? HS_GLYPH_UP : HS_GLYPH_DOWN) : "", NULL);

		if (columns[id].sort != NO_SORT)
			hs_view_add_area(tui, (struct hs_box){ pen.y, pen.x, 1, widths[id] },
					 hs_act_sort_by, columns[id].sort);
		(columns[id].is_number ? hs_put_right : hs_put_left)(
			&pen, is_sorted ? hs_style_accent() : A_BOLD, widths[id], title);
	}
}

/* Ends are rounded, not lengths, so the parts always fill the bar. */
static void put_bar(struct hs_pen *pen, int width, const double *percent)
{
	double total = 0, so_far = 0;
	int start = pen->x;
	attr_t base = pen->base;

	for (int i = 0; i < HS_LEVEL_ONE_NODES; i++)
		total += MAX(0, percent[i]);
	if (!(total > 0)) {
		hs_put_left(pen, A_DIM, width, "-");
		return;
	}
	pen->base = A_NORMAL;
	for (int i = 0; i < HS_LEVEL_ONE_NODES; i++) {
		so_far += MAX(0, percent[i]);
		hs_put_repeated(pen, hs_style_level_one(i), columns[RETIRING + i].title,
				start + lround(width * so_far / MAX(total, 100)) - pen->x);
	}
	pen->base = base;
	hs_put_repeated(pen, A_NORMAL, " ", start + width + 1 - pen->x);
}

static void put_function(struct hs_pen *pen, attr_t style, int width, const struct hs_brief *brief)
{
	if (!brief->hottest_function) {
		hs_put_left(pen, style, width, "-");
		return;
	}
	g_autofree char *name = hs_summary_function_label(brief->hottest_function);

	hs_put(pen, style, "%3.0f%% ", brief->hottest_percent);
	hs_put_name(pen, style, width - (int)strlen("100% "), name);
}

/* The end of a cgroup's path tells it from the others. */
static void put_cgroup(struct hs_pen *pen, attr_t style, int width, const char *path)
{
	while (path && hs_text_columns(path) > width && strchr(path, '/'))
		path = strchr(path, '/') + 1;
	hs_put_left(pen, style, width, path ?: "-");
}

static void put_cell(struct hs_tui *tui, struct hs_pen *pen, int item, enum column_id id, int width)
{
	struct hs_row *row = &tui->rows->at[item];
	const struct hs_span_view *span = hs_task_view_span(row->lead);
	const struct hs_brief *brief = hs_row_brief(row);
	attr_t style = row->has_finished && !tui->snapshot->has_ended ? A_DIM : A_NORMAL;

	switch (id) {
	case ID:
		return hs_put_number(pen, style, width, 0, (s32)row->id);
	case NAME:
		return hs_put_left(pen, style, width, row->label);
	case LOAD:
		return hs_put_number(pen, style, width, 1, hs_row_load_percent(row));
	case SAMPLES:
		return hs_put_number(pen, style, width, 0, row->samples);
	case IPC:
		return hs_put_number(pen, style, width, 2, brief->ipc);
	case PHASE:
		return hs_put_right(pen, style, width,
				    (char[]){ span ? span->phase->label : HS_MARK_UNPLACED, 0 });
	case BAR:
		return put_bar(pen, width, brief->level_one);
	case LIMIT:
		return hs_put_left(pen, style, width, brief->limit ?: "-");
	case FUNCTION:
		return put_function(pen, style, width, brief);
	case CGROUP:
		return put_cgroup(pen, style, width, row->lead->cgroup);
	case TIMELINE:
		return hs_timeline_put(tui, pen, item);
	default:
		return hs_put_number(pen, style, width, 0, brief->level_one[id - RETIRING]);
	}
}

static void draw_heading(const struct hs_tui *tui, const int *widths)
{
	const struct hs_list *list = &tui->lists[HS_PANE_TASKS];
	const struct hs_row *selected = hs_view_selected(tui);
	g_autoptr(GString) title = g_string_new(
		tui->query.by_process && !tui->query.process ? "Processes" : "Threads");
	const char *cgroup =
		selected && (tui->query.process || !widths[BAR]) ? selected->lead->cgroup : NULL;
	g_autofree char *aside =
		cgroup && strcmp(cgroup, "/") != 0 ? g_strconcat("cgroup ", cgroup, NULL) : NULL;

	if (list->count)
		g_string_append_printf(title, " %d-%d of %d", list->first + 1,
				       MIN(list->count, list->first + list->height), list->count);
	if (tui->query.process)
		g_string_append_printf(title, " in process %d", (s32)tui->query.process->pid);
	if (tui->filter->len)
		g_string_append_printf(title, " that match '%s'", tui->filter->str);
	hs_put_title(tui->layout.tasks, tui->focus == HS_PANE_TASKS, title->str,
		     aside || !widths[BAR]
			     ? aside
			     : "R retiring, S bad speculation, F frontend, B backend");
}

static const char *why_empty(const struct hs_tui *tui)
{
	if (tui->snapshot->tasks->len)
		return tui->filter->len || tui->query.process ? "No task matches. Esc shows all."
							      : "No task has run lately.";
	return tui->snapshot->has_ended ? "No samples were taken." : "Waiting for samples.";
}

void hs_draw_tasks(struct hs_tui *tui)
{
	struct hs_box box = tui->layout.tasks;
	struct hs_list *list = &tui->lists[HS_PANE_TASKS];
	int heading_lines =
		box.height >= 8 || tui->layout.body.height > box.height ? 2 : box.height > 1;
	int widths[COLUMNS] = {};

	hs_list_fit(list, tui->rows->count, box.height - heading_lines);
	choose_widths(tui, widths);
	if (widths[TIMELINE])
		hs_timeline_set_axis(tui, widths[TIMELINE]);
	if (heading_lines == 2)
		draw_heading(tui, widths);
	if (heading_lines)
		draw_titles(tui, widths, heading_lines - 1);
	if (!list->count)
		hs_put_paragraph(box, heading_lines, A_NORMAL, why_empty(tui));
	hs_list_for_each(list, item)
	{
		struct hs_pen pen = hs_list_pen(tui, HS_PANE_TASKS, box, heading_lines, item);

		hs_put(&pen, A_BOLD, item == list->cursor ? ">" : " ");
		for (int id = 0; id < COLUMNS; id++)
			if (widths[id])
				put_cell(tui, &pen, item, id, widths[id]);
	}
}
