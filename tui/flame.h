/* A place in a flame graph, and the ways to move it. It is kept by name from tree to tree. */
#pragma once

#include "hotspots/call_tree.h"

/* Zeroed is at the root. */
struct hs_flame {
	const struct hs_call_tree *tree; /* borrowed; NULL between two */
	u32 selected, zoomed; /* the first is the second or below it */
	u64 *lefts; /* of each call: the weight that is drawn to its left */
	GPtrArray *wanted; /* of hs_frame_key(): the way to where the user last put the selection */
	u32 wanted_zoom_depth;
};

/* Goes as far towards the wanted place as @tree has it. */
void hs_flame_attach(struct hs_flame *flame, const struct hs_call_tree *tree);
void hs_flame_detach(struct hs_flame *flame);
void hs_flame_release(struct hs_flame *flame);

/* Zooms out as far as is needed to show it. */
void hs_flame_select(struct hs_flame *flame, u32 call);
void hs_flame_zoom(struct hs_flame *flame, u32 call);
/* Up through the callers, or down through the heaviest callees. */
void hs_flame_go_to_depth(struct hs_flame *flame, u32 depth);
/* To the left (-1) or the right (1), past calls too narrow to show if there is another. */
void hs_flame_go_aside(struct hs_flame *flame, int direction, int columns);

/* Whether @call is the one zoomed into, or above or below it. */
bool hs_flame_is_in_view(const struct hs_flame *flame, u32 call);
/* The columns of such a call, of @columns in all. Returns how many, which may be 0. */
int hs_flame_columns(const struct hs_flame *flame, u32 call, int columns, int *first);

/* For each frame, whether its name holds @pattern, in any case; "a|b" is either. For g_free(). */
bool *hs_frames_matching(const struct hs_frames *frames, const char *pattern);
/* Of the stacks that hold a match. */
struct hs_weight hs_flame_matched(const struct hs_flame *flame, const bool *matches);
/* To the widest match (0), the next narrower (1) or the next wider (-1). False if there is none. */
bool hs_flame_find(struct hs_flame *flame, const bool *matches, int direction);
