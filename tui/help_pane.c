#include "tui/view.h"

#define KEY_COLUMNS 16

static const struct {
	const char *keys, *meaning; /* a heading has no keys */
} entries[] = {
	{ NULL, "Moving" },
	{ "Up Down k j", "Move; also PgUp, PgDn, Home or g, End or G, and the mouse" },
	{ "Tab", "Next pane: tasks, Top-down, hot code" },
	{ "Enter", "Zoom into a process, open a node, or annotate code" },
	{ "Esc", "Back out of a pane, held phase, zoom or filter" },
	{ NULL, "Tasks" },
	{ "/ F3, n N", "Search tasks, or hot code; next and previous match" },
	{ "f F4", "Filter by name, cgroup or id; a|b is either" },
	{ "s F6 < >, I", "Sort by the next column; invert the order" },
	{ "H", "Threads or processes" },
	{ NULL, "Phases and code" },
	{ "p P", "The current phase, all phases, or hold one" },
	{ "+ -", "Shorter or longer timelines" },
	{ "b", "Blocks or functions" },
	{ "a", "Annotate; Tab goes to the next hottest instruction" },
	{ "Left Right, c", "In the tree: close and open; the other kind of core" },
	{ NULL, "Call stacks, with -g" },
	{ "F", "Flame graph: arrows move, Enter zooms, / marks matches" },
	{ "C", "Functions by total, or the selected one's callers and callees" },
	{ "r, o", "In either: the whole run; time blocked instead of samples" },
	{ NULL, "Time" },
	{ "Z Space", "Pause the view; sampling goes on" },
	{ "e F2", "Save the time and tasks in view as a recording" },
	{ "q F10", "Quit, which ends a command that top started" },
	{ NULL, "Replay" },
	{ "Left Right", "Seek by 10 updates, or with Shift by 60" },
	{ ", .", "Step by one update" },
	{ "0 to 9, $", "Go to that tenth of the recording, or to its end" },
	{ "[ ]", "Half or twice the speed" },
	{ NULL, "Reading the screen" },
	{ "-", "Not measured" },
	{ "A B C . ?", "Phases, each task's own; idle; too few samples yet" },
	{ "R S F B", "% of slots: retiring, bad speculation, frontend, backend" },
	{ "*", "On the way to the bottleneck" },
	{ "cyc", "A share of cycles, which need not add up to its parent" },
	{ "TIME% INSN%", "Code weighed by time, or by instructions" },
	{ "SHARE%", "Share of the sampled event, where CPU time was not measured" },
	{ "CALL%", "Share of the stacks that hold this call" },
	{ "[cut]", "The missing outer part of a stack" },
	{ "LEN", "Instructions in the block" },
	{ "overhead", "hwsamp's own CPU time, without sampling interrupts" },
};

static int draw_notes(const struct hs_tui *tui, struct hs_box box)
{
	int line = 1;

	for (u32 i = 0; i < tui->warnings->len; i++)
		line = hs_put_paragraph(box, line, hs_style_alert(), tui->warnings->pdata[i]);
	for (const char *const *caveat = tui->detail.top_down.caveats; *caveat; caveat++)
		line = hs_put_paragraph(box, line, A_NORMAL, *caveat);
	return line;
}

/* The page has no cursor, so the list is of the places to which it can scroll. */
void hs_draw_help(struct hs_tui *tui)
{
	struct hs_box box = tui->layout.body;
	struct hs_list *list = &tui->lists[HS_PANE_HELP];
	int count = G_N_ELEMENTS(entries), line = list->cursor ? 1 : draw_notes(tui, box);

	hs_list_fit(list, MAX(count - (box.height - 1), tui->warnings->len > 0) + 1,
		    box.height - 1);
	hs_put_title(box, true, "Help",
		     list->cursor + box.height - line < count ? "Down for more" : NULL);
	for (int i = list->cursor; i < count; i++) {
		struct hs_pen pen = hs_pen_at(box, line++);

		if (entries[i].keys) {
			hs_put(&pen, A_NORMAL, "  ");
			hs_put_left(&pen, hs_style_accent(), KEY_COLUMNS, entries[i].keys);
		}
		hs_put_left(&pen, entries[i].keys ? A_NORMAL : A_BOLD, hs_pen_room(&pen),
			    entries[i].meaning);
	}
}
