#include "profile/stacks.h"

void hs_stacks_init(struct hs_stacks *stacks)
{
	const struct hs_stack_node roots[] = {
		{ .id = HS_STACK_WHOLE, .parent = HS_STACK_WHOLE },
		{ .id = HS_STACK_CUT, .parent = HS_STACK_CUT, .is_cut = true },
	};

	stacks->nodes = g_array_new(FALSE, FALSE, sizeof(*roots));
	g_array_append_vals(stacks->nodes, roots, G_N_ELEMENTS(roots));
	stacks->last_frames = g_array_new(FALSE, FALSE, sizeof(struct hs_last_frame));
}

void hs_stacks_release(struct hs_stacks *stacks)
{
	g_array_unref(stacks->nodes);
	g_array_unref(stacks->last_frames);
	hs_u64map_release(&stacks->children);
}

u32 hs_stacks_child(struct hs_stacks *stacks, u32 parent, struct hs_site *site)
{
	u64 key = (u64)parent << 32 | site->id;
	u32 id = stacks->skips_tree ? parent : hs_u64map_get(&stacks->children, key);

	if (id || stacks->skips_tree)
		return id;
	if (stacks->most_nodes && stacks->nodes->len >= stacks->most_nodes &&
	    parent != HS_STACK_CUT)
		return hs_stacks_child(stacks, HS_STACK_CUT, site);
	const struct hs_stack_node *caller = hs_stack_by_id(stacks, parent);
	struct hs_stack_node node = { .site = site,
				      .id = stacks->nodes->len,
				      .parent = parent,
				      .depth = caller->depth + 1,
				      .is_cut = caller->is_cut };

	g_array_append_val(stacks->nodes, node);
	return *hs_u64map_at(&stacks->children, key) = node.id;
}
