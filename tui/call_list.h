/* The lines of the callers pane: every function, or one between its callers and its callees. */
#pragma once

#include "hotspots/call_graph.h"

enum hs_call_role {
	HS_LISTED,
	HS_CALLER,
	HS_SUBJECT,
	HS_CALLEE,
};

struct hs_call_line {
	const struct hs_callee *function;
	enum hs_call_role role;
	struct hs_weight weight; /* of the stacks that hold the call; else the function's total */
};

/* Functions are kept by hs_frame_key(), so that they outlast a tree. Zeroed is closed. */
struct hs_call_list {
	GPtrArray *subjects; /* those that the user went through, the last one shown; "" for all */
	char *selected; /* NULL for the subject, or the first line */
	enum hs_call_role selected_role;
	bool is_by_self;
	struct hs_call_graph *graph;
	GArray *lines; /* NULL when they have to be made again */
};

/* Makes the lines, and returns which of them is selected. */
int hs_call_list_fill(struct hs_call_list *list, const struct hs_call_tree *tree);
/* When the tree goes. */
void hs_call_list_detach(struct hs_call_list *list);
void hs_call_list_release(struct hs_call_list *list);

/* With a NULL @frame, all functions. */
void hs_call_list_enter(struct hs_call_list *list, const struct hs_frame *frame);
/* To the subject before. Returns false if there was none. */
bool hs_call_list_leave(struct hs_call_list *list);
void hs_call_list_select(struct hs_call_list *list, int line);
void hs_call_list_toggle_order(struct hs_call_list *list);
bool hs_call_list_shows_all(const struct hs_call_list *list);

static inline const struct hs_call_line *hs_call_list_line(const struct hs_call_list *list,
							   int line)
{
	return &g_array_index(list->lines, struct hs_call_line, line);
}
