/* The keys that open the flame graph and the callers pane, and those that act only in them. */
#include "tui/view.h"

static bool has_stacks(struct hs_tui *tui)
{
	const struct hs_stacks *stacks = tui->snapshot->stacks;

	if (!stacks->are_recorded && !stacks->blocked_ns)
		hs_tui_say(tui, "There are no call stacks. Try: %s",
			   tui->playback->path ? "hwsamp record -g" : "hwsamp top -g");
	else if (!stacks->are_recorded)
		tui->measure = HS_OFF_CPU;
	return stacks->are_recorded || stacks->blocked_ns;
}

static void open_pane(struct hs_tui *tui, enum hs_pane pane)
{
	hs_view_select(tui, tui->lists[HS_PANE_TASKS].cursor);
	tui->return_to[pane] = tui->focus;
	tui->focus = pane;
}

static void close_pane(struct hs_tui *tui)
{
	if (tui->focus == HS_PANE_CALLS)
		hs_call_list_release(&tui->call_list);
	else
		hs_flame_release(&tui->flame);
	tui->focus = tui->return_to[tui->focus];
	tui->is_whole_run &= hs_pane_shows_calls(tui->focus);
	hs_view_forget_detail(tui);
}

void hs_act_open_flame(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	bool is_whole_run = tui->is_whole_run, was_open = tui->focus == HS_PANE_FLAME;

	if (hs_pane_shows_calls(tui->focus))
		close_pane(tui);
	if (was_open || tui->focus >= HS_PANE_ANNOTATION || !has_stacks(tui))
		return;
	tui->is_whole_run = is_whole_run;
	g_string_truncate(tui->search, 0);
	open_pane(tui, HS_PANE_FLAME);
}

void hs_act_open_calls(struct hs_tui *tui, G_GNUC_UNUSED int unused)
{
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();
	const struct hs_frame *frame = hs_view_selected_frame(tui);
	const u32 *ids;

	if (tui->focus == HS_PANE_CALLS) {
		close_pane(tui);
		return;
	}
	if (tui->focus == HS_PANE_ANNOTATION || tui->focus == HS_PANE_HELP || !has_stacks(tui))
		return;
	if (tui->focus == HS_PANE_CODE && tui->detail.hot->len) {
		hs_frames_at(frames, hs_view_selected_code(tui), &ids);
		frame = hs_frame_by_id(frames, *ids);
	}
	hs_call_list_enter(&tui->call_list, frame);
	open_pane(tui, HS_PANE_CALLS);
}

void hs_act_enter_call(struct hs_tui *tui)
{
	const struct hs_frame *frame = hs_view_selected_frame(tui);

	if (tui->focus == HS_PANE_FLAME)
		hs_flame_zoom(&tui->flame, tui->flame.selected);
	else if (frame &&
		 hs_call_list_line(&tui->call_list, tui->lists[HS_PANE_CALLS].cursor)->role !=
			 HS_SUBJECT)
		hs_call_list_enter(&tui->call_list, frame);
}

void hs_act_leave_call(struct hs_tui *tui)
{
	if (tui->focus == HS_PANE_FLAME && tui->flame.zoomed)
		hs_flame_zoom(&tui->flame, 0);
	else if (tui->focus == HS_PANE_FLAME && tui->search->len)
		g_string_truncate(tui->search, 0);
	else if (tui->focus == HS_PANE_FLAME || !hs_call_list_leave(&tui->call_list))
		close_pane(tui);
}

static void toggle_measure(struct hs_tui *tui)
{
	if (tui->measure == HS_ON_CPU && !tui->snapshot->stacks->blocked_ns)
		hs_tui_say(
			tui,
			"There are no stacks of blocked tasks. Try: hwsamp record --off-cpu, as root");
	else
		tui->measure = tui->measure == HS_ON_CPU ? HS_OFF_CPU : HS_ON_CPU;
	hs_view_forget_detail(tui);
}

bool hs_act_on_call_key(struct hs_tui *tui, int key)
{
	if (tui->focus == HS_PANE_FLAME && (key == KEY_LEFT || key == KEY_RIGHT)) {
		hs_flame_go_aside(&tui->flame, key == KEY_LEFT ? -1 : 1, tui->layout.body.width);
	} else if (tui->focus == HS_PANE_CALLS && key == 's') {
		hs_call_list_toggle_order(&tui->call_list);
	} else if (key == 'r') {
		tui->is_whole_run = !tui->is_whole_run;
		hs_view_forget_detail(tui);
	} else if (key == 'o') {
		toggle_measure(tui);
	} else {
		return false;
	}
	return true;
}
