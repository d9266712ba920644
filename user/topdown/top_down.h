/* Top-down trees and IPC of tasks and phases, live or from a recording; and drill-down. */
#pragma once

#include "aggregator/aggregator.h"
#include "tma/setup.h"

/*
 * Fills the empty @result for @phase of @task, or with NULL for all of the task. It has a tree,
 * with its IPC, for each kind of core that ran it: see hs_tma_main_tree(). On failure @err says
 * why there is none, and what would help. Takes well under a millisecond.
 */
int hs_top_down_of(const struct hs_aggregator *aggregator, const struct hs_task *task,
		   const struct hs_phase *phase, struct hs_tma_result *result, struct hs_err *err);

/* The same for all the tasks of one workload that are still known. */
int hs_top_down_of_workload(const struct hs_aggregator *aggregator, u32 workload,
			    struct hs_tma_result *result, struct hs_err *err);

/* What the workload counted, which stays the aggregator's; or why it counted nothing. */
int hs_top_down_setup(const struct hs_aggregator *aggregator, u32 workload,
		      const struct hs_tma_setup **setup, struct hs_err *err);

/* Leaves the nodes below @level out of the results. Call it before asking for any. */
void hs_top_down_limit_level(struct hs_aggregator *aggregator, int level);

/*
 * Before a capture starts: counts on its target, and keeps steering the counters to the children
 * of each busy task's bottleneck. A failure is also recorded, and sampling can go on without.
 */
int hs_top_down_count(struct hs_aggregator *aggregator, const struct hs_tma_request *request,
		      struct hs_err *err);

/* For the aggregator itself, which makes this its first observer. */
struct hs_top_down *hs_top_down_new(struct hs_aggregator *aggregator);
void hs_top_down_free(struct hs_top_down *top_down);
