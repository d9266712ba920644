/* What each key does. tui/help_pane.c lists them for the user. */
#include "tui/view.h"

#define CONTROL(letter) ((letter)&0x1f)
#define KEY_ESCAPE 27
#define FAR_AWAY (INT_MAX / 2)

static void move_by(struct hs_tui *tui, int lines)
{
	hs_view_move(tui, tui->focus, tui->lists[tui->focus].cursor + lines);
}

static void turn_page(struct hs_tui *tui, int direction)
{
	move_by(tui, direction * MAX(tui->lists[tui->focus].height, 1));
}

/* Whatever looks closer at the selected task also keeps the selection on it. */
static void keep_selection(struct hs_tui *tui)
{
	hs_view_select(tui, tui->lists[HS_PANE_TASKS].cursor);
}

static void next_pane(struct hs_tui *tui, int direction)
{
	if (tui->focus == HS_PANE_ANNOTATION)
		hs_annotation_next_hot(tui, direction);
	if (tui->focus >= HS_PANE_ANNOTATION)
		return;
	keep_selection(tui);
	tui->focus = (tui->focus + HS_PANE_ANNOTATION + direction) % HS_PANE_ANNOTATION;
	if (tui->focus != HS_PANE_TASKS)
		tui->lower_pane = tui->focus;
}

static void zoom_into_process(struct hs_tui *tui)
{
	if (!hs_view_selected(tui))
		return;
	keep_selection(tui);
	if (tui->query.process) {
		tui->focus = tui->lower_pane = HS_PANE_CODE;
		return;
	}
	tui->zoomed = hs_view_selected(tui)->lead->key;
	tui->query.process = &tui->zoomed;
	hs_view_forget_rows(tui);
}

static void go_back(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	if (hs_pane_shows_calls(tui->focus)) {
		hs_act_leave_call(tui);
		return;
	}
	if (tui->focus == HS_PANE_ANNOTATION)
		tui->annotated = NULL;
	if (tui->focus != HS_PANE_TASKS)
		tui->focus = tui->return_to[tui->focus];
	else if (tui->phase != HS_PHASE_CURRENT)
		tui->phase = HS_PHASE_CURRENT;
	else if (tui->query.process)
		tui->query.process = NULL;
	else if (tui->filter->len)
		g_string_truncate(tui->filter, 0);
	else
		tui->selected_serial = 0;
	hs_view_forget_rows(tui);
}

void hs_act_enter(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	if (tui->focus == HS_PANE_TASKS)
		zoom_into_process(tui);
	else if (tui->focus == HS_PANE_TREE)
		hs_tree_turn_node(tui, 0);
	else if (tui->focus == HS_PANE_CODE)
		hs_annotation_open(tui, 0);
	else if (hs_pane_shows_calls(tui->focus))
		hs_act_enter_call(tui);
	else if (tui->focus == HS_PANE_HELP)
		go_back(tui, 0);
}

static void toggle_help(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	if (tui->focus == HS_PANE_HELP) {
		go_back(tui, 0);
		return;
	}
	tui->return_to[HS_PANE_HELP] = tui->focus;
	tui->lists[HS_PANE_HELP].cursor = 0;
	tui->focus = HS_PANE_HELP;
}

void hs_act_sort_by(struct hs_tui *tui, int sort_key)
{
	tui->query.is_reversed = (int)tui->query.sort == sort_key && !tui->query.is_reversed;
	tui->query.sort = sort_key;
	hs_view_forget_rows(tui);
}

static void next_sort(struct hs_tui *tui, int direction)
{
	int keys = hs_view_has_counters(tui) ? HS_SORT_KEYS : HS_SORT_IPC;

	hs_act_sort_by(tui, ((int)tui->query.sort + keys + direction) % keys);
}

static void reverse_sort(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	hs_act_sort_by(tui, tui->query.sort);
}

static void toggle_threads(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	tui->query.by_process = !tui->query.by_process && !tui->query.process;
	tui->query.process = NULL;
	hs_view_forget_rows(tui);
}

/* The current phase, all of them, and then each in turn. */
static void next_phase(struct hs_tui *tui, int direction)
{
	const struct hs_row *row = hs_view_selected(tui);
	char order[2 + HS_MAX_PHASES] = { HS_PHASE_CURRENT, HS_PHASE_ALL };
	char *phase = tui->annotated ? &tui->annotated_phase : &tui->phase;
	int count = 2;

	for (u32 i = 0; row && i < row->lead->phases->len; i++)
		order[count++] = ((const struct hs_phase_view *)row->lead->phases->pdata[i])->label;
	const char *now = memchr(order, *phase, count) ?: order;

	keep_selection(tui);
	*phase = order[(now - order + count + (tui->is_whole_run ? 0 : direction)) % count];
	tui->is_whole_run = false;
	hs_view_forget_detail(tui);
}

static void toggle_grain(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	tui->grain = tui->grain == HS_BLOCKS ? HS_FUNCTIONS : HS_BLOCKS;
	tui->lower_pane = HS_PANE_CODE;
	if (tui->focus == HS_PANE_TREE)
		tui->focus = HS_PANE_CODE;
	tui->selected_code = NULL;
	tui->lists[HS_PANE_CODE].cursor = 0;
	hs_view_forget_detail(tui);
}

static void next_core_kind(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	tui->tree_turn = (tui->tree_turn + 1) % MAX(tui->detail.top_down.tree_count, 1);
}

static void toggle_pause(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	tui->playback->is_paused = !tui->playback->is_paused;
}

static void request(struct hs_tui *tui, int what)
{
	tui->requests |= what;
}

static void repaint(G_GNUC_UNUSED struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	clearok(curscr, TRUE);
}

static const struct binding {
	int keys[4];
	void (*act)(struct hs_tui *tui, int argument);
	int argument;
} bindings[] = {
	{ { 'q', 'Q', KEY_F(10) }, request, HS_REQUEST_QUIT },
	{ { 'e', KEY_F(2) }, request, HS_REQUEST_SAVE },
	{ { '?', 'h', KEY_F(1) }, toggle_help, 0 },
	{ { 'k', KEY_UP }, move_by, -1 },
	{ { 'j', KEY_DOWN }, move_by, 1 },
	{ { KEY_PPAGE, CONTROL('b') }, turn_page, -1 },
	{ { KEY_NPAGE, CONTROL('f') }, turn_page, 1 },
	{ { 'g', KEY_HOME }, move_by, -FAR_AWAY },
	{ { 'G', KEY_END }, move_by, FAR_AWAY },
	{ { '\t' }, next_pane, 1 },
	{ { KEY_BTAB }, next_pane, -1 },
	{ { '\r', '\n', KEY_ENTER }, hs_act_enter, 0 },
	{ { KEY_ESCAPE, KEY_BACKSPACE, 0x7f }, go_back, 0 },
	{ { 'a' }, hs_annotation_open, 0 },
	{ { 'F' }, hs_act_open_flame, 0 },
	{ { 'C' }, hs_act_open_calls, 0 },
	{ { '/', KEY_F(3) }, hs_prompt_open, HS_PROMPT_SEARCH },
	{ { 'n' }, hs_prompt_find_next, 1 },
	{ { 'N' }, hs_prompt_find_next, -1 },
	{ { 'f', '\\', KEY_F(4) }, hs_prompt_open, HS_PROMPT_FILTER },
	{ { 's', '>', KEY_F(6) }, next_sort, 1 },
	{ { '<' }, next_sort, -1 },
	{ { 'I' }, reverse_sort, 0 },
	{ { 'H' }, toggle_threads, 0 },
	{ { 'p' }, next_phase, 1 },
	{ { 'P' }, next_phase, -1 },
	{ { 'b' }, toggle_grain, 0 },
	{ { 'c' }, next_core_kind, 0 },
	{ { '+', '=' }, hs_timeline_zoom, -1 },
	{ { '-' }, hs_timeline_zoom, 1 },
	{ { 'Z', 'z', ' ' }, toggle_pause, 0 },
	{ { CONTROL('l') }, repaint, 0 },
};

void hs_act_on_key(struct hs_tui *tui, int key)
{
	if (tui->focus == HS_PANE_TREE && (key == KEY_LEFT || key == KEY_RIGHT)) {
		hs_tree_turn_node(tui, key == KEY_RIGHT ? 1 : -1);
		return;
	}
	if (hs_pane_shows_calls(tui->focus) && hs_act_on_call_key(tui, key))
		return;
	if (!key || (tui->playback->path && hs_act_on_replay_key(tui, key)))
		return;
	for (const struct binding *binding = bindings; binding < bindings + G_N_ELEMENTS(bindings);
	     binding++)
		for (size_t i = 0; i < G_N_ELEMENTS(binding->keys); i++)
			if (binding->keys[i] == key)
				binding->act(tui, binding->argument);
}
