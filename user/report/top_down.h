/* The Top-down trees of an aggregator's tasks and phases, for `tma` and `report`. */
#pragma once

#include "base/json_stream.h"
#include "report/tma.h"
#include "topdown/top_down.h"

/* {top_down: trees} or, without any, {top_down: null}; for all of @task if @phase is NULL. */
void hs_export_add_top_down(json_t *object, const struct hs_aggregator *aggregator,
			    const struct hs_task *task, const struct hs_phase *phase);

/* hs_export_tma_json() of the busiest workload, or {cause, remedy}. */
json_t *hs_export_top_down_json(const struct hs_aggregator *aggregator);
/* That workload's tree, and a line for each of its busiest tasks and their phases; or why not. */
void hs_export_top_down_text(FILE *out, const struct hs_aggregator *aggregator, u32 max_tasks);

/* The workload of the busiest task that has counts. */
u32 hs_export_top_down_workload(const struct hs_aggregator *aggregator);

/* [{workload, pid, tid, comm, trees, phases: [{label, trees}]}], the busiest first. */
void hs_export_put_task_trees(struct hs_json_stream *stream,
			      const struct hs_aggregator *aggregator);
void hs_export_task_trees_csv(FILE *out, const struct hs_aggregator *aggregator,
			      const char *separator);
/* Whole trees, where hs_export_task_lines() gives a line each. */
void hs_export_task_trees_text(FILE *out, const struct hs_aggregator *aggregator, bool verbose);
void hs_export_task_lines(FILE *out, const struct hs_aggregator *aggregator, u32 max_tasks);
