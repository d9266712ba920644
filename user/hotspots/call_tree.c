#include "hotspots/call_tree.h"

struct hs_call_tree *hs_call_tree_new(struct hs_frames *frames)
{
	struct hs_call_tree *tree = g_new0(struct hs_call_tree, 1);
	struct hs_call root = { .frame = hs_frames_label(frames, "all") };

	tree->frames = frames;
	tree->calls = g_array_new(FALSE, FALSE, sizeof(struct hs_call));
	g_array_append_val(tree->calls, root);
	return tree;
}

void hs_call_tree_free(struct hs_call_tree *tree)
{
	if (!tree)
		return;
	g_array_unref(tree->calls);
	hs_u64map_release(&tree->children);
	hs_u64map_release(&tree->of_stack);
	g_free(tree);
}

u32 hs_call_tree_child(struct hs_call_tree *tree, u32 parent, u32 frame)
{
	u64 *child = hs_u64map_at(&tree->children, (u64)parent << 32 | frame);
	struct hs_call call = { frame, parent, .depth = hs_call_at(tree, parent)->depth + 1 };

	*child = *child ?: g_array_append_val(tree->calls, call)->len - 1;
	return *child;
}

/* Stacks share their outer frames, so it goes out only as far as one that it has seen. */
static u32 call_of_stack(struct hs_call_tree *tree, u32 under, const struct hs_stacks *stacks,
			 u32 stack, GPtrArray *unseen)
{
	const struct hs_stack_node *node = hs_stack_by_id(stacks, stack);
	u64 base = (u64)under << 32;
	u32 call = under;

	g_ptr_array_set_size(unseen, 0);
	for (; node->site && !hs_u64map_get(&tree->of_stack, base | node->id);
	     node = hs_stack_by_id(stacks, node->parent))
		g_ptr_array_add(unseen, (void *)node);
	if (node->site)
		call = hs_u64map_get(&tree->of_stack, base | node->id);
	else if (node->id == HS_STACK_CUT)
		call = hs_call_tree_child(tree, under, hs_frames_label(tree->frames, HS_CUT_FRAME));
	for (u32 i = unseen->len; i-- > 0;) {
		const u32 *frames;

		node = unseen->pdata[i];
		for (u32 left = hs_frames_at(tree->frames, node->site, &frames); left; left--)
			call = hs_call_tree_child(tree, call, *frames++);
		*hs_u64map_at(&tree->of_stack, base | node->id) = call;
	}
	return call;
}

static const struct hs_u64map *amounts_of(const struct hs_interval *interval,
					  enum hs_measure measure)
{
	return &interval->tallies[measure == HS_ON_CPU ? HS_TALLY_STACKS : HS_TALLY_BLOCKED];
}

bool hs_has_stacks(const struct hs_interval *interval, enum hs_measure measure)
{
	return amounts_of(interval, measure)->count;
}

void hs_call_tree_add(struct hs_call_tree *tree, u32 under, const struct hs_stacks *stacks,
		      const struct hs_interval *interval, enum hs_measure measure)
{
	const struct hs_u64map *samples = &interval->tallies[HS_TALLY_STACK_SAMPLES];
	g_autoptr(GPtrArray) unseen = g_ptr_array_new();

	hs_u64map_for_each(amounts_of(interval, measure), stack) {
		struct hs_weight weight = {
			stack->value, measure == HS_ON_CPU ? hs_u64map_get(samples, stack->key) : 0
		};

		if (!weight.amount)
			continue;
		u32 call = call_of_stack(tree, under, stacks, stack->key, unseen);

		hs_weight_add(&hs_call_at(tree, call)->self, weight);
		if (hs_stack_by_id(stacks, stack->key)->is_cut)
			hs_weight_add(&tree->cut, weight);
	}
}

static int compare_frames(const void *left, const void *right, void *frames)
{
	const struct hs_frame *a = hs_frame_by_id(frames, *(const u32 *)left);
	const struct hs_frame *b = hs_frame_by_id(frames, *(const u32 *)right);

	return strcmp(a->name, b->name) ?: g_strcmp0(a->object, b->object);
}

static int compare_siblings(const void *left, const void *right, void *tree)
{
	const struct hs_call *a = hs_call_at(tree, *(const u32 *)left);
	const struct hs_call *b = hs_call_at(tree, *(const u32 *)right);

	return HS_COMPARE(a->parent, b->parent)
		       ?: compare_frames(&a->frame, &b->frame,
					 ((struct hs_call_tree *)tree)->frames);
}

/* A call was made after its parent, so neither pass needs recursion, however deep the stacks are.
 */
struct hs_call_tree *hs_call_tree_finish(struct hs_call_tree *tree)
{
	u32 count = tree->calls->len;
	GArray *ordered = g_array_sized_new(FALSE, FALSE, sizeof(struct hs_call), count);
	g_autofree u32 *by_parent = g_new(u32, count), *places = g_new0(u32, count);
	g_autofree u32 *filled = g_new0(u32, count);

	for (u32 i = count; i-- > 0;) {
		struct hs_call *call = hs_call_at(tree, i);

		by_parent[i] = i;
		call->end++; /* for now, the size of its subtree */
		hs_weight_add(&call->total, call->self);
		if (!i)
			break;
		hs_call_at(tree, call->parent)->end += call->end;
		hs_weight_add(&hs_call_at(tree, call->parent)->total, call->total);
	}
	qsort_r(by_parent + 1, count - 1, sizeof(*by_parent), compare_siblings, tree);
	g_array_set_size(ordered, count);
	for (u32 i = 0; i < count; i++) {
		struct hs_call call = *hs_call_at(tree, by_parent[i]);
		u32 place = i ? places[call.parent] + 1 + filled[call.parent] : 0;

		filled[call.parent] += i ? call.end : 0;
		places[by_parent[i]] = place;
		call.parent = places[call.parent];
		call.end += place;
		g_array_index(ordered, struct hs_call, place) = call;
	}
	g_array_unref(tree->calls);
	tree->calls = ordered;
	hs_u64map_release(&tree->children);
	hs_u64map_release(&tree->of_stack);
	return tree;
}

struct hs_call_tree *hs_call_tree_of(struct hs_frames *frames, const struct hs_run_part *part,
				     enum hs_measure measure, const struct hs_grouping *above)
{
	struct hs_call_tree *tree = hs_call_tree_new(frames);

	hs_for_each(const struct hs_piece, piece, part->pieces) {
		u32 under = 0;

		if (!hs_has_stacks(piece->sum, measure) ||
		    (measure == HS_ON_CPU && !piece->is_in_shares))
			continue;
		for (u32 i = 0; above && i < above->count; i++) {
			g_autofree char *name = hs_group_value_of_task(piece->task, above->keys[i]);

			under = hs_call_tree_child(tree, under,
						   hs_frames_label(frames, *name ? name : "-"));
		}
		hs_call_tree_add(tree, under, &part->profile->stacks, piece->sum, measure);
	}
	return hs_call_tree_finish(tree);
}

static int compare_totals(const void *left, const void *right, void *tree)
{
	return HS_COMPARE(hs_call_at(tree, *(const u32 *)right)->total.amount,
			  hs_call_at(tree, *(const u32 *)left)->total.amount);
}

void hs_calls_sort_by_total(const struct hs_call_tree *tree, GArray *calls)
{
	g_array_sort_with_data(calls, compare_totals, (void *)tree);
}

GArray *hs_call_children_by_total(const struct hs_call_tree *tree, u32 call)
{
	GArray *children = g_array_new(FALSE, FALSE, sizeof(u32));

	hs_call_for_each_child(tree, call, child)
		g_array_append_val(children, child);
	hs_calls_sort_by_total(tree, children);
	return children;
}

static int compare_selves(const void *left, const void *right, void *tree)
{
	return HS_COMPARE(hs_call_at(tree, *(const u32 *)right)->self.amount,
			  hs_call_at(tree, *(const u32 *)left)->self.amount);
}

GArray *hs_call_stack_ends(const struct hs_call_tree *tree)
{
	GArray *ends = g_array_new(FALSE, FALSE, sizeof(u32));

	for (u32 call = 1; call < tree->calls->len; call++)
		if (hs_call_at(tree, call)->self.amount)
			g_array_append_val(ends, call);
	g_array_sort_with_data(ends, compare_selves, (void *)tree);
	return ends;
}
