/*
 * Call stacks. Each distinct one is kept once, as a node in a tree of sites: the node's own site is
 * the innermost frame, and its parent is the stack of its caller. Kernel frames hang below the user
 * frame that entered the kernel. A node's id is the key of that stack in an interval's tallies:
 *
 *   HS_TALLY_STACKS         periods of the main event
 *   HS_TALLY_STACK_SAMPLES  its samples
 *   HS_TALLY_BLOCKED        nanoseconds blocked, with `record --off-cpu`
 *
 * So they are summed by phase, by task (hs_task_sum()) and over the run as all tallies are. They
 * are kept only where phases are found; but each node also has its own sums over the run.
 *
 * Sites are instructions, so the calls from one function to another may be several nodes. A site's
 * code may have been inlined: hs_site_inlined() lists the frames that the compiler took away.
 *
 * Blocked time belongs to the phase in which the task woke up. Where its stacks could not be had, a
 * caveat says why, and there is only each task's struct hs_wall_time.
 */
#pragma once

#include "profile/sites.h"

/* Two nodes have no site. Every stack descends from one of them. */
enum {
	HS_STACK_WHOLE, /* its children are the roots of threads */
	HS_STACK_CUT, /* its children are the outermost frames known of stacks that were cut short
		       */
};

struct hs_stack_node {
	struct hs_site *site;
	u32 id;
	u32 parent; /* less than @id, if there is a site */
	u32 depth; /* how many sites, with its own: at most HS_MAX_CALLERS + 1 */
	bool is_cut;
	/* Of exactly this stack, without its descendants: */
	struct hs_portion portion;
	u64 blocked_ns;
};

struct hs_last_frame {
	u64 address;
	u32 stack;
};

struct hs_stacks {
	GArray *nodes; /* of struct hs_stack_node, by id */
	struct hs_u64map children; /* parent << 32 | site id: node id */

	/* Live: once there are so many nodes, a new stack is cut short. 0 is no limit. */
	u32 most_nodes;
	bool skips_tree; /* set it if nobody looks at stacks: each is then one of the two roots */

	/* The last stack, outermost first, of which the next mostly repeats the outer part. */
	GArray *last_frames;
	u64 last_space;
	u32 last_root, last_epoch;

	bool are_recorded; /* some event was sampled with its callers */
	/* Set it to give the samples of a run without stacks a whole one, of their own site. */
	bool include_bare_samples;
	bool has_wall_times; /* the run was recorded with --off-cpu */
	/* Samples of the main event that have a stack, and those of them whose stack is cut. */
	u64 count, cut_count;
	u64 blocked_ns, cut_blocked_ns; /* likewise */
};

void hs_stacks_init(struct hs_stacks *stacks);
void hs_stacks_release(struct hs_stacks *stacks);
/* The id of the stack that @parent makes with @site inside it. */
u32 hs_stacks_child(struct hs_stacks *stacks, u32 parent, struct hs_site *site);

/* Valid until the next event. */
static inline struct hs_stack_node *hs_stack_by_id(const struct hs_stacks *stacks, u64 id)
{
	return &g_array_index(stacks->nodes, struct hs_stack_node, id);
}

/* Declares @node, and points it to each frame of the stack @id, innermost first. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @node is a name being declared */
#define hs_stack_for_each_frame(stacks, id, node)                                       \
	for (const struct hs_stack_node *node = hs_stack_by_id(stacks, id); node->site; \
	     node = hs_stack_by_id(stacks, node->parent))
/* NOLINTEND(bugprone-macro-parentheses) */
