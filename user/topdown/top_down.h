/* Top-down trees and IPC of tasks and phases, live or from a recording. */
#pragma once

#include "aggregator/aggregator.h"
#include "tma/setup.h"

/*
 * Has the aggregator tally counts; call it once, before the first event and any function below.
 * Results leave out the nodes below @max_level, unless that is 0.
 */
void hs_top_down_attach(struct hs_aggregator *aggregator, int max_level);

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

/* That of every workload, as it is now: later events leave it alone. The caller unrefs it. */
GHashTable *hs_top_down_setups(const struct hs_aggregator *aggregator);
int hs_top_down_setup_in(GHashTable *setups, u32 workload, const struct hs_tma_setup **setup,
			 struct hs_err *err);
