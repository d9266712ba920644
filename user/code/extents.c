#include "code/extents.h"

GArray *hs_extents_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct hs_extent));
}

static int compare_extents(const void *left, const void *right)
{
	const struct hs_extent *a = left, *b = right;

	if (a->start != b->start)
		return HS_COMPARE(a->start, b->start);
	return HS_COMPARE(a->rank, b->rank) ?: g_strcmp0(a->name, b->name);
}

void hs_extents_settle(GArray *extents)
{
	struct hs_extent *all = (struct hs_extent *)extents->data;
	size_t kept = 0;

	g_array_sort(extents, compare_extents);
	for (size_t i = 0; i < extents->len; i++) {
		struct hs_extent *last = kept ? &all[kept - 1] : NULL;

		if (last && last->start == all[i].start) {
			last->end = MAX(last->end, all[i].end);
			continue;
		}
		/* A label or unwind entry inside a named function is no function of its own. */
		if (last && last->name && all[i].start < last->end &&
		    (!all[i].name || all[i].end == all[i].start))
			continue;
		if (last && (last->end == last->start || last->end > all[i].start))
			last->end = all[i].start;
		all[kept++] = all[i];
	}
	g_array_set_size(extents, kept);
}

struct hs_extent hs_extents_find(const GArray *extents, u64 address)
{
	const struct hs_extent *all = (const struct hs_extent *)extents->data;
	size_t low = hs_bisect(i, 0, extents->len, all[i].start > address);

	if (low && address < all[low - 1].end)
		return all[low - 1];
	return (struct hs_extent){ .start = low ? all[low - 1].end : 0,
				   .end = low < extents->len ? all[low].start : UINT64_MAX,
				   .rank = HS_EXTENT_GAP };
}
