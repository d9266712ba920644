/* Search and filter, which act as they are typed. */
#include "tui/view.h"

#define KEY_ESCAPE 27
#define KEY_ERASE_LINE 21
#define MOST_BYTES 200

void hs_prompt_open(struct hs_tui *tui, int prompt)
{
	bool searches_calls = prompt == HS_PROMPT_SEARCH && hs_pane_shows_calls(tui->focus);

	if (tui->focus >= HS_PANE_ANNOTATION && !searches_calls)
		return;
	if (prompt == HS_PROMPT_SEARCH)
		g_string_truncate(tui->search, 0);
	if (prompt == HS_PROMPT_FILTER || tui->focus == HS_PANE_TREE)
		tui->focus = HS_PANE_TASKS;
	tui->prompt = prompt;
}

static bool item_matches(const struct hs_tui *tui, int item)
{
	if (tui->focus == HS_PANE_CALLS)
		return strcasestr(hs_call_list_line(&tui->call_list, item)->function->frame->name,
				  tui->search->str);
	if (tui->focus == HS_PANE_CODE) {
		const struct hs_site *site =
			g_array_index(tui->detail.hot, struct hs_hot_place, item).site;
		g_autofree char *label = hs_hot_place_label(site, tui->grain);

		return strcasestr(label, tui->search->str);
	}
	for (u32 i = 0; i < tui->rows->at[item].thread_count; i++)
		if (hs_task_view_matches(tui->rows->at[item].threads[i].view, tui->search->str))
			return true;
	return false;
}

static bool find_in_list(struct hs_tui *tui, int offset, int direction)
{
	const struct hs_list *list = &tui->lists[tui->focus];

	for (int i = 0; i < list->count; i++) {
		int item = (list->cursor + offset + i * direction + list->count) % list->count;

		if (item_matches(tui, item)) {
			hs_view_move(tui, tui->focus, item);
			return true;
		}
	}
	return false;
}

static bool find_in_flame(struct hs_tui *tui, int offset)
{
	g_autofree bool *matches = hs_frames_matching(tui->flame.tree->frames, tui->search->str);

	return hs_flame_find(&tui->flame, matches, offset);
}

static void find(struct hs_tui *tui, int offset, int direction)
{
	if (!tui->search->len || (tui->focus != HS_PANE_TASKS && tui->focus != HS_PANE_CODE &&
				  !hs_pane_shows_calls(tui->focus)))
		return;
	if (!(tui->focus == HS_PANE_FLAME ? find_in_flame(tui, offset)
					  : find_in_list(tui, offset, direction)))
		hs_tui_say(tui, "Nothing matches '%s'", tui->search->str);
}

void hs_prompt_find_next(struct hs_tui *tui, int direction)
{
	find(tui, direction, direction);
}

static void edit(GString *text, int key)
{
	if (key == KEY_ESCAPE || key == KEY_ERASE_LINE) {
		g_string_truncate(text, 0);
	} else if (key == KEY_BACKSPACE || key == 0x7f || key == '\b') {
		const char *last = g_utf8_find_prev_char(text->str, text->str + text->len);

		g_string_truncate(text, last ? last - text->str : 0);
	} else if (key >= ' ' && key <= UCHAR_MAX && text->len < MOST_BYTES) {
		g_string_append_c(text, key);
	}
}

void hs_prompt_take(struct hs_tui *tui, int key)
{
	bool is_search = tui->prompt == HS_PROMPT_SEARCH;

	if (key == KEY_UP || key == KEY_DOWN || key == KEY_F(3)) {
		if (is_search)
			hs_prompt_find_next(tui, key == KEY_UP ? -1 : 1);
		else if (key == KEY_F(3))
			hs_prompt_open(tui, HS_PROMPT_SEARCH);
		else
			hs_view_select(tui,
				       tui->lists[HS_PANE_TASKS].cursor + (key == KEY_UP ? -1 : 1));
		return;
	}
	edit(is_search ? tui->search : tui->filter, key);
	if (key == KEY_ESCAPE || key == '\r' || key == '\n' || key == KEY_ENTER)
		tui->prompt = HS_PROMPT_NONE;
	if (is_search) {
		find(tui, 0, 1);
		return;
	}
	tui->lists[HS_PANE_TASKS].first = 0;
	hs_view_forget_rows(tui);
}
