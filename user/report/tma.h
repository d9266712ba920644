/* Top-down trees as text, CSV and JSON. The caller checks the stream for errors. */
#pragma once

#include "base/json.h"
#include "tma/plan.h"

/* "Coffee Lake (GenuineIntel-6-9E-A), built-in model", then a line for each caveat. */
void hs_export_tma_heading(FILE *out, const struct hs_tma_result *result);

/*
 * Level 1 and the nodes that matter, or with @verbose all of them; then the verdict with advice.
 * Each line starts with @indent.
 */
void hs_export_tma_text(FILE *out, const struct hs_tma_result *result, const char *indent,
			bool verbose);

/* The parts of that text. The first two return memory for g_free(). */
char *hs_export_tma_title(const struct hs_tma_tree *tree);
bool *hs_export_tma_nodes_shown(const struct hs_tma_tree *tree, bool verbose);
const char *hs_export_tma_remark(const struct hs_tma_tree *tree, const struct hs_tma_node *node);
void hs_export_tma_verdict(FILE *out, const struct hs_tma_tree *tree, const char *indent);

/* One line for g_free(): level 1, IPC and the way to the bottleneck. */
char *hs_export_tma_summary(const struct hs_tma_tree *tree);

/* What a result is of. A field that does not apply is NaN, 0 or NULL. */
struct hs_tma_scope {
	double time_s;
	u32 pid, tid;
	const char *comm, *phase;
};

void hs_export_tma_csv_header(FILE *out, const char *separator);
void hs_export_tma_csv(FILE *out, const struct hs_tma_result *result,
		       const struct hs_tma_scope *part, const char *separator);

/* {cpu, cpuid, model, caveats, trees} */
json_t *hs_export_tma_json(const struct hs_tma_result *result);
/* The trees alone. With @measured_only, nodes below level 1 that have no value are left out. */
json_t *hs_export_tma_trees(const struct hs_tma_result *result, bool measured_only);

/* The groups of all @count plans as the arguments of `perf stat`, one group a line. */
void hs_export_tma_plan(FILE *out, struct hs_tma_plan *const *plans, int count);
