#include "profile/address_space.h"

/* Mappings that overlap compare equal, so a look-up finds one of those that a range touches. */
static int compare_mappings(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct hs_mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static void insert(struct hs_address_space *space, const struct hs_mapping *mapping)
{
	struct hs_mapping *copy = g_memdup2(mapping, sizeof(*mapping));

	if (!space->mappings)
		space->mappings = g_tree_new_full(compare_mappings, NULL, g_free, NULL);
	g_tree_insert(space->mappings, copy, copy);
}

void hs_address_space_clear(struct hs_address_space *space)
{
	g_clear_pointer(&space->mappings, g_tree_unref);
	space->last_found = NULL;
}

void hs_address_space_copy(struct hs_address_space *to, const struct hs_address_space *from)
{
	hs_address_space_clear(to);
	for (GTreeNode *node = from->mappings ? g_tree_node_first(from->mappings) : NULL; node;
	     node = g_tree_node_next(node))
		insert(to, g_tree_node_value(node));
}

/* Removes @old, but for what lies outside @hole. */
static void cut(struct hs_address_space *space, struct hs_mapping *old,
		const struct hs_mapping *hole)
{
	struct hs_mapping below = *old, above = *old;

	g_tree_remove(space->mappings, old);
	below.end = hole->start;
	above.offset += hole->end - above.start;
	above.start = hole->end;
	if (below.start < below.end)
		insert(space, &below);
	if (above.start < above.end)
		insert(space, &above);
}

void hs_address_space_map(struct hs_address_space *space, const struct hs_mapping *mapping)
{
	struct hs_mapping *old;

	if (mapping->end <= mapping->start)
		return;
	space->last_found = NULL;
	space->changes++;
	while (space->mappings && (old = g_tree_lookup(space->mappings, mapping)))
		cut(space, old, mapping);
	insert(space, mapping);
}

struct hs_mapping *hs_address_space_search(struct hs_address_space *space, u64 address)
{
	struct hs_mapping byte = { .start = address, .end = address + 1 };

	return space->last_found = space->mappings ? g_tree_lookup(space->mappings, &byte) : NULL;
}

bool hs_address_space_is_copy(const struct hs_address_space *space,
			      const struct hs_mapping *mapping)
{
	u64 size = mapping->end - mapping->start;

	for (GTreeNode *node = g_tree_node_first(space->mappings); node;
	     node = g_tree_node_next(node)) {
		const struct hs_mapping *whole = g_tree_node_value(node);

		if (whole->image == mapping->image && whole->end - whole->start > size &&
		    mapping->offset - whole->offset <= whole->end - whole->start - size)
			return true;
	}
	return false;
}
