/* The result of Top-down analysis. A value: its text is static or interned, and safe to show. */
#pragma once

#include "base/types.h"

#define HS_TMA_MAX_LEVEL 9
#define HS_TMA_MAX_TREES 4 /* one for each kind of core */
#define HS_TMA_MAX_CAVEATS 8
#define HS_TMA_NO_NODE (-1)

enum hs_tma_status {
	HS_TMA_MEASURED,
	HS_TMA_MISMEASURED, /* outside -5%..105%: shown as such, and never over its threshold */
	HS_TMA_NOT_COUNTED, /* an event is missing */
	HS_TMA_ZERO_DIVISOR,
	HS_TMA_UNUSABLE, /* the table's formula cannot be used */
};

struct hs_tma_node {
	const char *name; /* as in Linux's tables: "tma_dram_bound" */
	const char *title; /* "DRAM bound" */
	const char *advice; /* one or two sentences, or NULL */
	const char *basis; /* what it is a share of: "slots", "cycles", or NULL */
	const char *sample_with; /* events whose samples locate the cause, or NULL */
	const char *fault; /* why it has no value, or NULL */
	int level; /* from 1 */
	int parent; /* index, or HS_TMA_NO_NODE */
	double percent; /* not clamped; NaN if it has no value */
	double measured; /* share of the time, 0 to 1, that its rarest event was counted; or NaN */
	enum hs_tma_status status;
	bool has_threshold, over;
	bool on_path; /* the tree's @limit, or one of its ancestors */
};

enum hs_tma_verdict {
	HS_TMA_BOTTLENECK,
	HS_TMA_NO_BOTTLENECK, /* no level 1 node is over its threshold */
	HS_TMA_UNDETERMINED, /* a level 1 node has no value, or the counts cannot be true */
	HS_TMA_NO_THRESHOLDS, /* AMD and Arm publish none */
};

struct hs_tma_tree {
	const char *pmu; /* "cpu", or on hybrid CPUs "cpu_core" or "cpu_atom" */
	struct hs_tma_node *nodes; /* depth first, so each is followed by its descendants */
	int node_count;
	enum hs_tma_verdict verdict;
	int limit; /* the bottleneck; without thresholds the largest node; else HS_TMA_NO_NODE */
	const char *contradiction; /* why the counts cannot be true, or NULL */
	double ipc; /* NaN if unknown */
	double time_ns; /* CPU time on this kind of core; NaN if unknown */
};

/* Zeroed is empty. */
struct hs_tma_result {
	const char *cpuid;
	const char *cpu; /* "Coffee Lake" */
	const char *model; /* "built-in model", or the table's name and version */
	struct hs_tma_tree trees[HS_TMA_MAX_TREES];
	int tree_count;
	bool built_in; /* so Linux's tables may go deeper */
	const char *caveats[HS_TMA_MAX_CAVEATS + 1]; /* sentences, up to a NULL */
};

void hs_tma_result_release(struct hs_tma_result *result);
#define hs_auto_tma_result __attribute__((cleanup(hs_tma_result_release)))

/* The tree of the kind of core that ran longest, or NULL if there is none. */
const struct hs_tma_tree *hs_tma_main_tree(const struct hs_tma_result *result);

/* The node called @name, with or without its "tma_" prefix; or NULL. */
const struct hs_tma_node *hs_tma_find(const struct hs_tma_tree *tree, const char *name);

/* Sets the verdict, the limit and the path to it from the nodes' values. */
void hs_tma_judge(struct hs_tma_tree *tree);

/* The bottleneck's name, "none", "undetermined" or "no_thresholds". */
const char *hs_tma_verdict_name(const struct hs_tma_tree *tree);
const char *hs_tma_status_name(enum hs_tma_status status);

/* "Backend bound > Memory bound", down to the limit, for g_free(); "" if there is none. */
char *hs_tma_path(const struct hs_tma_tree *tree);

/* Formats text for a result: safe to show, and interned. */
__attribute__((format(printf, 1, 2))) const char *hs_tma_text(const char *format, ...);

static inline const char *hs_tma_bare_name(const char *name)
{
	return g_str_has_prefix(name, "tma_") ? name + strlen("tma_") : name;
}
