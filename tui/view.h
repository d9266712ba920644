/* What the files of the screen share: the state of the view, and the panes that draw it. */
#pragma once

#include "hotspots/annotation.h"
#include "tui/call_list.h"
#include "tui/canvas.h"
#include "tui/flame.h"
#include "tui/tui.h"

enum hs_pane {
	HS_PANE_TASKS,
	HS_PANE_TREE,
	HS_PANE_CODE,
	HS_PANE_ANNOTATION, /* this and those after it fill the screen */
	HS_PANE_FLAME,
	HS_PANE_CALLS,
	HS_PANE_HELP,
	HS_PANES,
};

static inline bool hs_pane_shows_calls(enum hs_pane pane)
{
	return pane == HS_PANE_FLAME || pane == HS_PANE_CALLS;
}

/* A cursor in a list that scrolls. */
struct hs_list {
	int count, cursor;
	int first, height; /* of what is on the screen */
};

/* What the lower panes show: the selected row in the chosen phase. */
struct hs_detail {
	bool is_current;
	char *subject; /* "solver, phase B" */
	u64 samples;
	GArray *hot; /* of struct hs_hot_place */
	struct hs_tma_result top_down;
	struct hs_err no_top_down; /* why, if it has no tree */
	struct hs_annotation *annotation; /* while one is open */
	struct hs_frames *frames; /* these two, once a pane needs them */
	struct hs_call_tree *calls;
};

enum hs_prompt {
	HS_PROMPT_NONE,
	HS_PROMPT_SEARCH,
	HS_PROMPT_FILTER,
};

/* A place on the screen, and what a click on it does. */
struct hs_target_area {
	struct hs_box box;
	void (*click)(struct hs_tui *tui, int argument); /* NULL for an item of a list */
	int argument;
};

struct hs_layout {
	struct hs_box header, footer, body;
	struct hs_box timeline; /* if it is not shown, timelines are a column of the tasks */
	struct hs_box tasks, tree, code, advice;
};

struct hs_tui {
	struct hs_playback *playback;
	struct hs_snapshot *snapshot;
	unsigned requests;

	struct hs_row_query query;
	struct hs_rows *rows; /* NULL when they have to be made again */
	struct hs_task_key zoomed; /* what query.process points to */
	u64 selected_serial; /* 0 until the user chooses: then the busiest is selected */
	char phase; /* as hs_row_parts() takes it */
	bool is_whole_run; /* in place of the row and the phase, while calls are shown */
	enum hs_measure measure; /* of calls */
	struct hs_detail detail;

	enum hs_pane focus;
	enum hs_pane lower_pane; /* where only one fits; HS_PANE_TASKS until the user chooses */
	enum hs_pane return_to[HS_PANES];
	struct hs_list lists[HS_PANES];
	enum hs_grain grain;
	const struct hs_site *selected_code; /* NULL keeps the cursor where it is */
	const struct hs_site *annotated;
	char annotated_phase;
	struct hs_flame flame;
	struct hs_call_list call_list;
	GHashTable *turned_nodes; /* name of a node: whether the user opened or closed it */
	int tree_turn; /* how far past the main tree of a hybrid CPU the user has gone */
	GArray *tree_lines; /* of int: the nodes that are shown */
	u64 column_ns; /* of timelines; 0 chooses */
	struct hs_time_axis axis;

	enum hs_prompt prompt;
	GString *search, *filter;
	char *message;
	GPtrArray *warnings; /* of text */
	struct hs_layout layout;
	GArray *areas; /* of struct hs_target_area */
	GArray *excerpt_tasks;
};

/* view.c */
void hs_view_forget_rows(struct hs_tui *tui);
void hs_view_forget_detail(struct hs_tui *tui);
/* Makes the rows and the detail, where they were forgotten. */
void hs_view_update(struct hs_tui *tui);
struct hs_row *hs_view_selected(const struct hs_tui *tui); /* NULL if there are no rows */
/* In the pane of hot code, and in the pane of calls that has the focus. NULL if there is none. */
const struct hs_site *hs_view_selected_code(const struct hs_tui *tui);
const struct hs_frame *hs_view_selected_frame(const struct hs_tui *tui);
void hs_view_select(struct hs_tui *tui, int row);
void hs_view_move(struct hs_tui *tui, enum hs_pane pane, int item);
bool hs_view_has_counters(const struct hs_tui *tui);
/* For the panes of calls, and for g_free(): "Flame graph: solver, phase B"; "7 samples"; all of
 * them. */
char *hs_view_calls_title(const struct hs_tui *tui, const char *pane);
char *hs_view_weight_text(const struct hs_tui *tui, struct hs_weight weight);
char *hs_view_calls_summary(const struct hs_tui *tui);
/* Keeps the cursor within @count items, and on the screen. */
void hs_list_fit(struct hs_list *list, int count, int height);

/* list.c */
void hs_view_add_area(struct hs_tui *tui, struct hs_box box, void (*click)(struct hs_tui *, int),
		      int argument);
/* For an item's line of @pane, which starts on line @first_line of @box. It can be clicked. */
struct hs_pen hs_list_pen(struct hs_tui *tui, enum hs_pane pane, struct hs_box box, int first_line,
			  int item);
#define hs_list_for_each(list, item)    \
	for (int(item) = (list)->first; \
	     (item) < MIN((list)->count, (list)->first + (list)->height); (item)++)

/* layout.c */
struct hs_layout hs_layout_of(const struct hs_tui *tui, int lines, int columns);

/* actions.c */
void hs_act_on_key(struct hs_tui *tui, int key);
void hs_act_enter(struct hs_tui *tui, int unused);
void hs_act_sort_by(struct hs_tui *tui, int sort_key);
/* replay_keys.c: returns false if @key is none of a replay's. */
bool hs_act_on_replay_key(struct hs_tui *tui, int key);
/* call_keys.c: the last three are for when a pane of calls has the focus. */
void hs_act_open_flame(struct hs_tui *tui, int unused);
void hs_act_open_calls(struct hs_tui *tui, int unused);
void hs_act_enter_call(struct hs_tui *tui);
void hs_act_leave_call(struct hs_tui *tui);
bool hs_act_on_call_key(struct hs_tui *tui, int key);
/* prompt.c */
void hs_prompt_open(struct hs_tui *tui, int prompt);
void hs_prompt_take(struct hs_tui *tui, int key);
void hs_prompt_find_next(struct hs_tui *tui, int direction);

/* The panes, a file each. */
void hs_draw_header(struct hs_tui *tui);
void hs_draw_footer(struct hs_tui *tui);
void hs_draw_timelines(struct hs_tui *tui);
void hs_draw_tasks(struct hs_tui *tui);
void hs_draw_tree(struct hs_tui *tui);
void hs_draw_advice(struct hs_tui *tui);
void hs_draw_code(struct hs_tui *tui);
void hs_draw_annotation(struct hs_tui *tui);
void hs_draw_flame(struct hs_tui *tui);
void hs_draw_calls(struct hs_tui *tui);
void hs_draw_help(struct hs_tui *tui);

void hs_timeline_set_axis(struct hs_tui *tui, int columns);
void hs_timeline_zoom(struct hs_tui *tui, int direction);
void hs_timeline_put(struct hs_tui *tui, struct hs_pen *pen, int row);
char *hs_timeline_extent_text(const struct hs_tui *tui); /* "last 60s" */
/* Opens the node at the cursor (1), closes it (-1), or does the other of the two (0). */
void hs_tree_turn_node(struct hs_tui *tui, int direction);
void hs_annotation_open(struct hs_tui *tui, int unused);
void hs_annotation_next_hot(struct hs_tui *tui, int direction);
