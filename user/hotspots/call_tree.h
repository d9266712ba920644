/*
 * Stacks merged by function, from the outermost frame in: what a flame graph draws. The calls are
 * stored depth first, so a call's descendants follow it. Siblings are in order of name, which keeps
 * a live graph steady.
 */
#pragma once

#include "base/percent.h"
#include "hotspots/frames.h"
#include "hotspots/groups.h"
#include "hotspots/run_part.h"

enum hs_measure {
	HS_ON_CPU, /* the main event */
	HS_OFF_CPU, /* nanoseconds blocked, which have no samples */
};

struct hs_weight {
	u64 amount, samples;
};

static inline void hs_weight_add(struct hs_weight *sum, struct hs_weight part)
{
	sum->amount += part.amount;
	sum->samples += part.samples;
}

struct hs_call {
	u32 frame;
	u32 parent;
	u32 end; /* the first call after its descendants */
	u32 depth;
	struct hs_weight self, total;
};

struct hs_call_tree {
	struct hs_frames *frames; /* borrowed */
	GArray *calls; /* the first is the root, whose frame is a label */
	struct hs_weight cut; /* of the stacks that were cut short */

	/* Until it is finished: */
	struct hs_u64map children; /* call << 32 | frame: the child */
	struct hs_u64map of_stack; /* call << 32 | stack id: where that stack ends below the call */
};

struct hs_call_tree *hs_call_tree_new(struct hs_frames *frames);
void hs_call_tree_free(struct hs_call_tree *tree);
HS_DEFINE_AUTO(hs_call_tree, hs_call_tree_free)

/* Is made if it is new. */
u32 hs_call_tree_child(struct hs_call_tree *tree, u32 parent, u32 frame);
bool hs_has_stacks(const struct hs_interval *interval, enum hs_measure measure);
/* Adds the stacks of @interval below the call @under. */
void hs_call_tree_add(struct hs_call_tree *tree, u32 under, const struct hs_stacks *stacks,
		      const struct hs_interval *interval, enum hs_measure measure);
/* Orders the calls and sums their totals. It is then to be read, and no more added to. */
struct hs_call_tree *hs_call_tree_finish(struct hs_call_tree *tree);

/* A finished tree. Each key of @above, if given, is a property of a task and adds an outer frame.
 */
struct hs_call_tree *hs_call_tree_of(struct hs_frames *frames, const struct hs_run_part *part,
				     enum hs_measure measure, const struct hs_grouping *above);

/* Of u32, the heaviest first. Equals keep their order. */
void hs_calls_sort_by_total(const struct hs_call_tree *tree, GArray *calls);
/* Each gives calls, as u32, the heaviest first: by their totals, and by their own weights. */
GArray *hs_call_children_by_total(const struct hs_call_tree *tree, u32 call);
GArray *hs_call_stack_ends(const struct hs_call_tree *tree);

static inline struct hs_call *hs_call_at(const struct hs_call_tree *tree, u32 index)
{
	return &g_array_index(tree->calls, struct hs_call, index);
}

static inline const struct hs_frame *hs_call_frame(const struct hs_call_tree *tree, u32 index)
{
	return hs_frame_by_id(tree->frames, hs_call_at(tree, index)->frame);
}

/* Of the whole tree; 0 if that is empty. */
static inline double hs_call_percent(const struct hs_call_tree *tree, struct hs_weight weight)
{
	return hs_percent(weight.amount, hs_call_at(tree, 0)->total.amount);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): @child is a name being declared */
#define hs_call_for_each_child(tree, call, child)                         \
	for (u32 child = (call) + 1; child < hs_call_at(tree, call)->end; \
	     child = hs_call_at(tree, child)->end)
/* NOLINTEND(bugprone-macro-parentheses) */
