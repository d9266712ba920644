#include "hotspots/call_graph.h"

#include "hotspots/names.h"

/* A sum over calls that are visited depth first, and of which one may lie inside another. */
struct once {
	struct hs_weight sum;
	u32 counted_until;
};

static void count_once(struct once *once, const struct hs_call_tree *tree, u32 call)
{
	if (call < once->counted_until)
		return;
	once->counted_until = hs_call_at(tree, call)->end;
	hs_weight_add(&once->sum, hs_call_at(tree, call)->total);
}

static void free_callee(void *data)
{
	struct hs_callee *function = data;

	g_array_unref(function->callers);
	g_array_unref(function->callees);
	g_free(function);
}

static void add_functions(struct hs_call_graph *graph, const struct hs_call_tree *tree)
{
	g_autofree struct once *totals = g_new0(struct once, hs_frames_count(tree->frames));

	for (u32 i = 1; i < tree->calls->len; i++) {
		const struct hs_call *call = hs_call_at(tree, i);
		struct hs_callee *function = graph->by_frame[call->frame];

		if (!function) {
			function = graph->by_frame[call->frame] = g_new0(struct hs_callee, 1);
			function->frame = hs_call_frame(tree, i);
			function->callers = g_array_new(FALSE, FALSE, sizeof(struct hs_link));
			function->callees = g_array_new(FALSE, FALSE, sizeof(struct hs_link));
			g_ptr_array_add(graph->functions, function);
		}
		count_once(&totals[call->frame], tree, i);
		function->total = totals[call->frame].sum;
		hs_weight_add(&function->self, call->self);
	}
}

struct edge {
	struct hs_callee *caller, *callee;
	struct once weight;
};

static void add_links(struct hs_call_graph *graph, const struct hs_call_tree *tree)
{
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
	struct hs_u64map numbers = {}; /* both frames: the edge, from 1 */

	for (u32 i = 1; i < tree->calls->len; i++) {
		const struct hs_call *call = hs_call_at(tree, i);
		u32 caller = hs_call_at(tree, call->parent)->frame;
		struct edge edge = { graph->by_frame[caller], graph->by_frame[call->frame], {} };

		if (!call->parent)
			continue;
		u64 *number = hs_u64map_at(&numbers, (u64)caller << 32 | call->frame);

		*number = *number ?: g_array_append_val(edges, edge)->len;
		count_once(&g_array_index(edges, struct edge, *number - 1).weight, tree, i);
	}
	hs_u64map_release(&numbers);
	hs_for_each(const struct edge, edge, edges) {
		g_array_append_vals(edge->caller->callees,
				    &(struct hs_link){ edge->callee, edge->weight.sum }, 1);
		g_array_append_vals(edge->callee->callers,
				    &(struct hs_link){ edge->caller, edge->weight.sum }, 1);
	}
}

HS_DEFINE_ORDER(compare_links, struct hs_link, HS_COMPARE(b->weight.amount, a->weight.amount))
HS_DEFINE_ORDER(compare_totals, struct hs_callee *,
		HS_COMPARE((*b)->total.amount, (*a)->total.amount))

struct hs_call_graph *hs_call_graph_of(const struct hs_call_tree *tree)
{
	struct hs_call_graph *graph = g_new(struct hs_call_graph, 1);

	graph->functions = g_ptr_array_new_with_free_func(free_callee);
	graph->by_frame = g_new0(struct hs_callee *, hs_frames_count(tree->frames));
	add_functions(graph, tree);
	add_links(graph, tree);
	/* A stable sort, so of equals the caller comes first. */
	g_ptr_array_sort(graph->functions, compare_totals);
	hs_for_each(struct hs_callee, function, graph->functions) {
		g_array_sort(function->callers, compare_links);
		g_array_sort(function->callees, compare_links);
	}
	return graph;
}

void hs_call_graph_free(struct hs_call_graph *graph)
{
	if (!graph)
		return;
	g_ptr_array_unref(graph->functions);
	g_free(graph->by_frame);
	g_free(graph);
}

const struct hs_callee *hs_call_graph_find(const struct hs_call_graph *graph, const char *wanted)
{
	const struct hs_callee *best = NULL;
	enum hs_fit best_fit = HS_FITS_NOT;

	hs_for_each(const struct hs_callee, function, graph->functions) {
		enum hs_fit fit = hs_name_fit(function->frame->name, wanted);

		if (fit > best_fit) {
			best = function;
			best_fit = fit;
		}
	}
	return best;
}

struct hs_call_tree *hs_callers_tree(const struct hs_call_tree *tree, u32 frame, u32 most_depth)
{
	struct hs_call_tree *callers = hs_call_tree_new(tree->frames);
	g_autoptr(GArray) totals = g_array_new(FALSE, TRUE, sizeof(struct once));
	g_autofree u32 *outside = g_new0(u32, tree->calls->len); /* the nearest other function */

	hs_call_at(callers, 0)->frame = frame;
	for (u32 i = 1; i < tree->calls->len; i++) {
		const struct hs_call *call = hs_call_at(tree, i);

		outside[i] = hs_call_at(tree, call->parent)->frame == call->frame
				     ? outside[call->parent]
				     : call->parent;
		if (call->frame != frame)
			continue;
		for (u32 at = i, chain = 0;;) {
			g_array_set_size(totals, callers->calls->len);
			count_once(&g_array_index(totals, struct once, chain), tree, i);
			at = chain ? outside[at] : call->parent;
			if (!at || hs_call_at(callers, chain)->depth == most_depth)
				break;
			chain = hs_call_tree_child(callers, chain, hs_call_at(tree, at)->frame);
		}
	}
	/* With recursion a chain's total is not the sum of its children's, so it passes as self. */
	for (u32 i = 0; i < totals->len; i++)
		hs_call_at(callers, i)->self = g_array_index(totals, struct once, i).sum;
	hs_call_tree_finish(callers);
	hs_for_each(struct hs_call, call, callers->calls) {
		call->total = call->self;
		call->self = (struct hs_weight){};
	}
	return callers;
}
