/*
 * Packs the events of a tree into groups that each fit the counters. One group counts at a time.
 * A node's own events share a group wherever they fit one, and so do siblings as far as they can.
 */
#pragma once

#include "tma/evaluate.h"

/* What the user asked to have counted. Zeroed is drill-down to full depth. */
struct hs_tma_request {
	struct hs_tma_choice choice;
	int max_level;
	bool evenly; /* all groups get the same time: no drill-down */
	bool only_user, only_kernel;
	bool accepts_ipc; /* where no tree can be had, cycles and instructions are counted */
};

/* What one PMU offers this user. */
struct hs_tma_capacity {
	int general;
	int reserved; /* general counters to leave to a watchdog or sampler */
	u64 fixed; /* HS_TMA_FIXED_COUNTER() bits */
	bool slots_fractions, any_thread, kernel, shared_registers;
};

struct hs_tma_group {
	int event_count;
	const struct hs_tma_event *events[HS_TMA_MAX_GROUP_EVENTS]; /* the leader is first */
};

struct hs_tma_plan {
	const struct hs_tma_unit *unit;
	int max_level;
	GArray *groups; /* of struct hs_tma_group */
	GPtrArray *needs; /* by index of metric: a GArray of the groups with its events, or NULL */
};

/* All that @unit's hardware has, less one counter for the NMI watchdog. */
struct hs_tma_capacity hs_tma_nominal_capacity(const struct hs_tma_unit *unit);

/* Adds @event, and slots if it needs that leader, unless the group would no longer fit. */
bool hs_tma_group_add(struct hs_tma_group *group, const struct hs_tma_event *event,
		      const struct hs_tma_unit *unit, const struct hs_tma_capacity *capacity);

/* Nodes with an event that cannot be counted at all are left out. */
struct hs_tma_plan *hs_tma_plan_new(const struct hs_tma_unit *unit,
				    const struct hs_tma_capacity *capacity, int max_level);
void hs_tma_plan_free(struct hs_tma_plan *plan);
HS_DEFINE_AUTO(hs_tma_plan, hs_tma_plan_free)

/*
 * Drill-down: sets @wanted[group] for level 1, and for the children of each node on the way to
 * the limit of @tree. While that is NULL or undetermined, all of level 2 is wanted.
 */
void hs_tma_plan_focus(const struct hs_tma_plan *plan, const struct hs_tma_tree *tree,
		       bool *wanted);

static inline struct hs_tma_group *hs_tma_plan_group(const struct hs_tma_plan *plan, guint index)
{
	return &g_array_index(plan->groups, struct hs_tma_group, index);
}
