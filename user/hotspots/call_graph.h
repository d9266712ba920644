/*
 * A call tree summed by function: self and total shares, callers and callees. A stack counts once
 * for each function and each call that it holds, however often recursion repeats them.
 */
#pragma once

#include "hotspots/call_tree.h"

/* The other end of a call, and the stacks that hold this call. */
struct hs_link {
	const struct hs_callee *other;
	struct hs_weight weight;
};

struct hs_callee {
	const struct hs_frame *frame;
	struct hs_weight self, total;
	GArray *callers, *callees; /* of struct hs_link, the heaviest first */
};

struct hs_call_graph {
	GPtrArray *functions; /* of struct hs_callee, by falling total */
	struct hs_callee **by_frame; /* NULL for one that is in no stack */
};

struct hs_call_graph *hs_call_graph_of(const struct hs_call_tree *tree);
void hs_call_graph_free(struct hs_call_graph *graph);
HS_DEFINE_AUTO(hs_call_graph, hs_call_graph_free)

/* The heaviest of those whose names fit @wanted best; see hs_name_fit(). NULL if none does. */
const struct hs_callee *hs_call_graph_find(const struct hs_call_graph *graph, const char *wanted);

/*
 * The tree turned over at @frame: the children of its root are the callers, and theirs the callers
 * of those, up to @most_depth. A caller that calls itself is there once. A call's total is of the
 * stacks that hold that chain, and its self is 0.
 */
struct hs_call_tree *hs_callers_tree(const struct hs_call_tree *tree, u32 frame, u32 most_depth);
