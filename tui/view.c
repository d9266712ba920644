/* The state of the view, and what is worked out from it and the snapshot. */
#include "tui/view.h"

#include <math.h>

struct hs_tui *hs_tui_new(const struct hs_row_query *query, struct hs_playback *playback)
{
	struct hs_tui *tui = g_new0(struct hs_tui, 1);

	tui->playback = playback;
	tui->query = *query;
	tui->search = g_string_new(NULL);
	tui->filter = g_string_new(query->filter);
	tui->turned_nodes = g_hash_table_new(g_str_hash, g_str_equal);
	tui->tree_lines = g_array_new(FALSE, FALSE, sizeof(int));
	tui->warnings = g_ptr_array_new_with_free_func(g_free);
	tui->areas = g_array_new(FALSE, FALSE, sizeof(struct hs_target_area));
	tui->excerpt_tasks = g_array_new(FALSE, FALSE, sizeof(struct hs_task_key));
	return tui;
}

void hs_tui_free(struct hs_tui *tui)
{
	if (!tui)
		return;
	hs_view_forget_rows(tui);
	hs_flame_release(&tui->flame);
	hs_call_list_release(&tui->call_list);
	hs_snapshot_free(tui->snapshot);
	g_string_free(tui->search, TRUE);
	g_string_free(tui->filter, TRUE);
	g_hash_table_unref(tui->turned_nodes);
	g_array_unref(tui->tree_lines);
	g_ptr_array_unref(tui->warnings);
	g_array_unref(tui->areas);
	g_array_unref(tui->excerpt_tasks);
	g_free(tui->message);
	g_free(tui);
}

void hs_list_fit(struct hs_list *list, int count, int height)
{
	list->count = count;
	list->height = MAX(height, 0);
	list->cursor = MAX(MIN(list->cursor, count - 1), 0);
	list->first = MAX(list->first, list->cursor - list->height + 1);
	list->first = MAX(MIN(MIN(list->first, list->cursor), count - list->height), 0);
}

void hs_view_forget_detail(struct hs_tui *tui)
{
	struct hs_detail *detail = &tui->detail;

	g_free(detail->subject);
	g_clear_pointer(&detail->hot, g_array_unref);
	hs_tma_result_release(&detail->top_down);
	hs_annotation_free(detail->annotation);
	hs_flame_detach(&tui->flame);
	hs_call_list_detach(&tui->call_list);
	hs_call_tree_free(detail->calls);
	hs_frames_free(detail->frames);
	*detail = (struct hs_detail){};
}

void hs_view_forget_rows(struct hs_tui *tui)
{
	g_clear_pointer(&tui->rows, hs_rows_free);
	hs_view_forget_detail(tui);
}

/* A replay that has gone back has a new profile, whose sites have the old one's numbers. */
static const struct hs_site *same_site(const struct hs_site *site,
				       const struct hs_snapshot *snapshot)
{
	const struct hs_sites *sites = snapshot->sites;
	const struct hs_site *same =
		site && site->id < sites->by_id->len ? hs_site_by_id(sites, site->id) : NULL;

	return same && same->offset == site->offset ? same : NULL;
}

void hs_tui_show(struct hs_tui *tui, struct hs_snapshot *snapshot)
{
	hs_view_forget_rows(tui);
	hs_snapshot_free(tui->snapshot);
	tui->snapshot = snapshot;
	tui->selected_code = same_site(tui->selected_code, snapshot);
	tui->annotated = same_site(tui->annotated, snapshot);
}

struct hs_row *hs_view_selected(const struct hs_tui *tui)
{
	return tui->rows->count ? &tui->rows->at[tui->lists[HS_PANE_TASKS].cursor] : NULL;
}

const struct hs_site *hs_view_selected_code(const struct hs_tui *tui)
{
	const GArray *hot = tui->detail.hot;

	return hot->len ? g_array_index(hot, struct hs_hot_place, tui->lists[HS_PANE_CODE].cursor)
				  .site
			: NULL;
}

const struct hs_frame *hs_view_selected_frame(const struct hs_tui *tui)
{
	if (tui->focus == HS_PANE_FLAME && tui->flame.selected)
		return hs_call_frame(tui->flame.tree, tui->flame.selected);
	if (tui->focus == HS_PANE_CALLS && tui->call_list.lines->len)
		return hs_call_list_line(&tui->call_list, tui->lists[HS_PANE_CALLS].cursor)
			->function->frame;
	return NULL;
}

void hs_view_select(struct hs_tui *tui, int row)
{
	if (!tui->rows->count)
		return;
	const struct hs_row *before = hs_view_selected(tui);

	tui->lists[HS_PANE_TASKS].cursor = CLAMP(row, 0, (int)tui->rows->count - 1);
	tui->selected_serial = hs_view_selected(tui)->lead->serial;
	if (hs_view_selected(tui) == before)
		return;
	if (tui->phase != HS_PHASE_ALL)
		tui->phase = HS_PHASE_CURRENT;
	tui->selected_code = NULL;
	tui->lists[HS_PANE_CODE].cursor = 0;
	hs_view_forget_detail(tui);
}

void hs_view_move(struct hs_tui *tui, enum hs_pane pane, int item)
{
	struct hs_list *list = &tui->lists[pane];

	if (pane == HS_PANE_TASKS) {
		hs_view_select(tui, item);
		return;
	}
	list->cursor = MAX(MIN(item, list->count - 1), 0);
	if (pane == HS_PANE_CODE && list->count)
		tui->selected_code = hs_view_selected_code(tui);
	else if (pane == HS_PANE_FLAME)
		hs_flame_go_to_depth(&tui->flame, list->cursor);
	else if (pane == HS_PANE_CALLS && list->count)
		hs_call_list_select(&tui->call_list, list->cursor);
}

static int row_of_task(const struct hs_rows *rows, u64 serial, int otherwise)
{
	for (u32 row = 0; row < rows->count; row++)
		for (u32 i = 0; i < rows->at[row].thread_count; i++)
			if (rows->at[row].threads[i].view->serial == serial)
				return row;
	return otherwise;
}

static void make_rows(struct hs_tui *tui)
{
	const struct hs_snapshot *snapshot = tui->snapshot;
	struct hs_list *list = &tui->lists[HS_PANE_TASKS];
	struct hs_row_query query = tui->query;
	u64 shown_ns = MAX(tui->axis.columns * tui->axis.column_ns, 10 * HS_NS_PER_S);

	query.filter = tui->filter->len ? tui->filter->str : NULL;
	query.by_process &= !query.process;
	query.finished_since_ns =
		snapshot->has_ended ? 0 : snapshot->time_ns - MIN(snapshot->time_ns, shown_ns);
	tui->rows = hs_rows_new(snapshot, &query);
	list->cursor = row_of_task(tui->rows, tui->selected_serial,
				   tui->selected_serial ? list->cursor : 0);
	hs_list_fit(list, tui->rows->count, list->height);
}

static char *subject_of(const struct hs_row *row, char phase, u32 parts)
{
	const struct hs_span_view *span = hs_task_view_span(row->lead);
	const char *name = *row->name ? row->name : "-";

	if (phase == HS_PHASE_ALL)
		return g_strdup_printf("%s, all phases", name);
	if (phase != HS_PHASE_CURRENT)
		return g_strdup_printf("%s, phase %c (held)", name, phase);
	if (parts > 1)
		return g_strdup_printf("%s, %u threads now", name, parts);
	return span ? g_strdup_printf("%s, phase %c", name, span->phase->label)
		    : g_strdup_printf("%s, no phase yet", name);
}

static void make_detail(struct hs_tui *tui, const struct hs_row *row)
{
	struct hs_detail *detail = &tui->detail;
	char phase = tui->annotated ? tui->annotated_phase : tui->phase;
	g_autoptr(GPtrArray) parts = tui->is_whole_run ? hs_snapshot_parts(tui->snapshot)
				     : row	       ? hs_row_parts(row, phase)
						       : g_ptr_array_new();

	detail->is_current = true;
	detail->subject = tui->is_whole_run ? g_strdup("the whole run")
			  : row		    ? subject_of(row, phase, parts->len)
					    : g_strdup("no task");
	detail->samples = hs_parts_samples(parts);
	detail->hot = hs_hot_code(tui->snapshot->sites, parts, tui->grain);
	if (tui->annotated)
		detail->annotation = hs_annotate(tui->annotated, parts);
	if (row)
		hs_row_top_down(row, phase, &detail->top_down, &detail->no_top_down);
	for (u32 i = 0; i < detail->hot->len; i++)
		if (g_array_index(detail->hot, struct hs_hot_place, i).site == tui->selected_code)
			tui->lists[HS_PANE_CODE].cursor = i;
	hs_list_fit(&tui->lists[HS_PANE_CODE], detail->hot->len, tui->lists[HS_PANE_CODE].height);
}

static void make_calls(struct hs_tui *tui)
{
	struct hs_detail *detail = &tui->detail;
	const struct hs_row *row = hs_view_selected(tui);

	if (!detail->calls) {
		detail->frames = hs_frames_new();
		detail->calls = row || tui->is_whole_run
					? hs_snapshot_call_tree(
						  tui->snapshot, tui->is_whole_run ? NULL : row,
						  tui->phase, detail->frames, tui->measure)
					: hs_call_tree_finish(hs_call_tree_new(detail->frames));
	}
	if (tui->focus == HS_PANE_FLAME && !tui->flame.tree)
		hs_flame_attach(&tui->flame, detail->calls);
	if (tui->focus == HS_PANE_CALLS && !tui->call_list.lines)
		tui->lists[HS_PANE_CALLS].cursor =
			hs_call_list_fill(&tui->call_list, detail->calls);
}

void hs_view_update(struct hs_tui *tui)
{
	if (!tui->rows)
		make_rows(tui);
	if (!tui->annotated && tui->focus == HS_PANE_ANNOTATION)
		tui->focus = tui->return_to[HS_PANE_ANNOTATION];
	if (!tui->detail.is_current)
		make_detail(tui, hs_view_selected(tui));
	if (hs_pane_shows_calls(tui->focus))
		make_calls(tui);
}

char *hs_view_calls_title(const struct hs_tui *tui, const char *pane)
{
	return g_strdup_printf("%s%s: %s", pane, tui->measure == HS_OFF_CPU ? ", time blocked" : "",
			       tui->detail.subject);
}

char *hs_view_weight_text(const struct hs_tui *tui, struct hs_weight weight)
{
	if (tui->measure == HS_OFF_CPU)
		return g_strdup_printf("%.3f s", (double)weight.amount / HS_NS_PER_S);
	return g_strdup_printf("%" PRIu64 " sample%s", weight.samples,
			       weight.samples == 1 ? "" : "s");
}

char *hs_view_calls_summary(const struct hs_tui *tui)
{
	const struct hs_call_tree *tree = tui->detail.calls;
	g_autofree char *all = hs_view_weight_text(tui, hs_call_at(tree, 0)->total);

	return tree->cut.amount
		       ? g_strdup_printf("%s, %.1f%% cut", all, hs_call_percent(tree, tree->cut))
		       : g_steal_pointer(&all);
}

bool hs_view_has_counters(const struct hs_tui *tui)
{
	return !isnan(tui->snapshot->counted_percent);
}

void hs_tui_say(struct hs_tui *tui, const char *format, ...)
{
	va_list arguments;

	g_free(tui->message);
	va_start(arguments, format);
	tui->message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

static char *failure_text(const struct hs_err *err)
{
	return err->remedy ? g_strdup_printf("%s. Try: %s", err->cause, err->remedy)
			   : g_strdup(err->cause);
}

void hs_tui_say_failure(struct hs_tui *tui, const struct hs_err *err)
{
	g_free(tui->message);
	tui->message = failure_text(err);
}

void hs_tui_warn(struct hs_tui *tui, const struct hs_err *warning)
{
	g_autofree char *text = failure_text(warning);

	if (g_ptr_array_find_with_equal_func(tui->warnings, text, g_str_equal, NULL))
		return;
	hs_tui_say_failure(tui, warning);
	g_ptr_array_add(tui->warnings, g_steal_pointer(&text));
}

struct hs_excerpt hs_tui_excerpt(struct hs_tui *tui)
{
	GArray *tasks = g_array_set_size(tui->excerpt_tasks, 0);

	hs_view_update(tui);
	for (u32 i = 0; i < tui->rows->task_count; i++)
		g_array_append_val(tasks, tui->rows->tasks[i].view->key);
	return (struct hs_excerpt){ hs_time_axis_start_ns(&tui->axis), tui->snapshot->time_ns,
				    (const struct hs_task_key *)tasks->data, tasks->len };
}
