#include "tma/tree.h"

#include <math.h>

#include "base/text.h"

/* Below level 1, siblings closer than this cannot be told apart. */
#define TIE_POINTS 5.0

void hs_tma_result_release(struct hs_tma_result *result)
{
	for (int i = 0; i < result->tree_count; i++)
		g_free(result->trees[i].nodes);
	*result = (struct hs_tma_result){};
}

const struct hs_tma_tree *hs_tma_main_tree(const struct hs_tma_result *result)
{
	const struct hs_tma_tree *longest = NULL;

	for (int i = 0; i < result->tree_count; i++)
		if (!longest || result->trees[i].time_ns > longest->time_ns)
			longest = &result->trees[i];
	return longest;
}

const struct hs_tma_node *hs_tma_find(const struct hs_tma_tree *tree, const char *name)
{
	for (int i = 0; i < tree->node_count; i++)
		if (!g_ascii_strcasecmp(hs_tma_bare_name(tree->nodes[i].name),
					hs_tma_bare_name(name)))
			return &tree->nodes[i];
	return NULL;
}

static bool is_child(const struct hs_tma_node *node, int parent)
{
	return node->parent == parent && (parent != HS_TMA_NO_NODE || node->level == 1);
}

/* The child of @parent that clearly leads those that qualify, or HS_TMA_NO_NODE. */
static int leading_child(const struct hs_tma_tree *tree, int parent, bool need_over)
{
	double first = -INFINITY, second = -INFINITY;
	int leader = HS_TMA_NO_NODE;

	for (int i = 0; i < tree->node_count; i++) {
		const struct hs_tma_node *node = &tree->nodes[i];

		if (!is_child(node, parent) || node->status != HS_TMA_MEASURED ||
		    (need_over && !node->over))
			continue;
		second = MAX(second, MIN(first, node->percent));
		if (node->percent > first) {
			first = node->percent;
			leader = i;
		}
	}
	return parent != HS_TMA_NO_NODE && first - second <= TIE_POINTS ? HS_TMA_NO_NODE : leader;
}

void hs_tma_judge(struct hs_tma_tree *tree)
{
	bool complete = !tree->contradiction, has_thresholds = false;

	for (int i = 0; i < tree->node_count; i++) {
		tree->nodes[i].on_path = false;
		tree->nodes[i].over &= !tree->contradiction;
		if (tree->nodes[i].level == 1) {
			complete &= !isnan(tree->nodes[i].percent);
			has_thresholds |= tree->nodes[i].has_threshold;
		}
	}
	tree->limit = HS_TMA_NO_NODE;
	while (complete) {
		int next = leading_child(tree, tree->limit, has_thresholds);

		if (next == HS_TMA_NO_NODE)
			break;
		tree->nodes[next].on_path = true;
		tree->limit = next;
	}
	if (!has_thresholds && !tree->contradiction)
		tree->verdict = HS_TMA_NO_THRESHOLDS;
	else if (!complete)
		tree->verdict = HS_TMA_UNDETERMINED;
	else
		tree->verdict =
			tree->limit == HS_TMA_NO_NODE ? HS_TMA_NO_BOTTLENECK : HS_TMA_BOTTLENECK;
}

const char *hs_tma_verdict_name(const struct hs_tma_tree *tree)
{
	static const char *const names[] = {
		[HS_TMA_NO_BOTTLENECK] = "none",
		[HS_TMA_UNDETERMINED] = "undetermined",
		[HS_TMA_NO_THRESHOLDS] = "no_thresholds",
	};

	return tree->verdict == HS_TMA_BOTTLENECK ? tree->nodes[tree->limit].name
						  : names[tree->verdict];
}

const char *hs_tma_status_name(enum hs_tma_status status)
{
	static const char *const names[] = {
		[HS_TMA_MEASURED] = "ok",
		[HS_TMA_MISMEASURED] = "mismeasured",
		[HS_TMA_NOT_COUNTED] = "not_counted",
		[HS_TMA_ZERO_DIVISOR] = "zero_divisor",
		[HS_TMA_UNUSABLE] = "unusable",
	};

	return names[status];
}

char *hs_tma_path(const struct hs_tma_tree *tree)
{
	GString *path = g_string_new(NULL);

	for (int i = 0; i < tree->node_count; i++)
		if (tree->nodes[i].on_path)
			g_string_append_printf(path, "%s%s", path->len ? " > " : "",
					       tree->nodes[i].title);
	return g_string_free(path, FALSE);
}

const char *hs_tma_text(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *safe = hs_text_safe_vprintf(format, arguments);

	va_end(arguments);
	return g_intern_string(safe);
}
