#include "tui/flame.h"

#include <math.h>

static u32 child_with_key(const struct hs_call_tree *tree, u32 call, const char *wanted)
{
	hs_call_for_each_child(tree, call, child) {
		g_autofree char *key = hs_frame_key(hs_call_frame(tree, child));

		if (!strcmp(key, wanted))
			return child;
	}
	return 0;
}

void hs_flame_attach(struct hs_flame *flame, const struct hs_call_tree *tree)
{
	flame->tree = tree;
	flame->selected = flame->zoomed = 0;
	flame->lefts = g_new0(u64, tree->calls->len);
	for (u32 call = 0; call < tree->calls->len; call++) {
		u64 left = flame->lefts[call];

		hs_call_for_each_child(tree, call, child) {
			flame->lefts[child] = left;
			left += hs_call_at(tree, child)->total.amount;
		}
	}
	for (u32 depth = 0; flame->wanted && depth < flame->wanted->len; depth++) {
		u32 child = child_with_key(tree, flame->selected, flame->wanted->pdata[depth]);

		if (!child)
			break;
		flame->selected = child;
		flame->zoomed = depth < flame->wanted_zoom_depth ? child : flame->zoomed;
	}
}

void hs_flame_detach(struct hs_flame *flame)
{
	flame->tree = NULL;
	g_clear_pointer(&flame->lefts, g_free);
}

void hs_flame_release(struct hs_flame *flame)
{
	hs_flame_detach(flame);
	g_clear_pointer(&flame->wanted, g_ptr_array_unref);
}

static bool holds(const struct hs_call_tree *tree, u32 outer, u32 call)
{
	return call >= outer && call < hs_call_at(tree, outer)->end;
}

void hs_flame_select(struct hs_flame *flame, u32 call)
{
	const struct hs_call_tree *tree = flame->tree;

	flame->selected = call;
	while (!holds(tree, flame->zoomed, call))
		flame->zoomed = hs_call_at(tree, flame->zoomed)->parent;
	flame->wanted_zoom_depth = hs_call_at(tree, flame->zoomed)->depth;
	g_clear_pointer(&flame->wanted, g_ptr_array_unref);
	flame->wanted = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(flame->wanted, hs_call_at(tree, call)->depth);
	for (; call; call = hs_call_at(tree, call)->parent)
		flame->wanted->pdata[hs_call_at(tree, call)->depth - 1] =
			hs_frame_key(hs_call_frame(tree, call));
}

void hs_flame_zoom(struct hs_flame *flame, u32 call)
{
	flame->zoomed = call;
	hs_flame_select(flame, flame->selected);
}

void hs_flame_go_to_depth(struct hs_flame *flame, u32 depth)
{
	const struct hs_call_tree *tree = flame->tree;
	u32 call = flame->selected;

	while (hs_call_at(tree, call)->depth > depth)
		call = hs_call_at(tree, call)->parent;
	while (hs_call_at(tree, call)->depth < depth && hs_call_at(tree, call)->end > call + 1) {
		g_autoptr(GArray) children = hs_call_children_by_total(tree, call);

		call = g_array_index(children, u32, 0);
	}
	hs_flame_select(flame, call);
}

bool hs_flame_is_in_view(const struct hs_flame *flame, u32 call)
{
	return holds(flame->tree, flame->zoomed, call) || holds(flame->tree, call, flame->zoomed);
}

int hs_flame_columns(const struct hs_flame *flame, u32 call, int columns, int *first)
{
	double scale =
		(double)columns / MAX(hs_call_at(flame->tree, flame->zoomed)->total.amount, 1);
	double left = flame->lefts[call] - flame->lefts[flame->zoomed];
	double right = left + hs_call_at(flame->tree, call)->total.amount;

	*first = call <= flame->zoomed ? 0 : lround(fmin(left * scale, columns));
	return call <= flame->zoomed ? columns : lround(fmin(right * scale, columns)) - *first;
}

void hs_flame_go_aside(struct hs_flame *flame, int direction, int columns)
{
	const struct hs_call_tree *tree = flame->tree;
	u32 depth = hs_call_at(tree, flame->selected)->depth, nearest = 0;
	int first;

	for (u32 call = flame->selected + direction; holds(tree, flame->zoomed, call);
	     call += direction) {
		if (hs_call_at(tree, call)->depth != depth)
			continue;
		if (hs_flame_columns(flame, call, columns, &first)) {
			nearest = call;
			break;
		}
		nearest = nearest ?: call;
	}
	if (nearest)
		hs_flame_select(flame, nearest);
}

bool *hs_frames_matching(const struct hs_frames *frames, const char *pattern)
{
	bool *matches = g_new0(bool, hs_frames_count(frames));
	g_auto(GStrv) words = g_strsplit(pattern, "|", 0);

	for (char **word = words; *word; word++)
		for (u32 id = 0; **word && id < hs_frames_count(frames); id++)
			matches[id] |= !!strcasestr(hs_frame_by_id(frames, id)->name, *word);
	return matches;
}

/* The first match from @call on. Going on from its end passes over the matches inside it. */
static u32 next_match(const struct hs_call_tree *tree, const bool *matches, u32 call)
{
	while (call < tree->calls->len && !matches[hs_call_at(tree, call)->frame])
		call++;
	return call;
}

static GArray *outermost_matches(const struct hs_call_tree *tree, const bool *matches)
{
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(u32));

	for (u32 call = next_match(tree, matches, 1); call < tree->calls->len;
	     call = next_match(tree, matches, hs_call_at(tree, call)->end))
		g_array_append_val(calls, call);
	return calls;
}

struct hs_weight hs_flame_matched(const struct hs_flame *flame, const bool *matches)
{
	g_autoptr(GArray) calls = outermost_matches(flame->tree, matches);
	struct hs_weight sum = {};

	hs_for_each(const u32, call, calls)
		hs_weight_add(&sum, hs_call_at(flame->tree, *call)->total);
	return sum;
}

bool hs_flame_find(struct hs_flame *flame, const bool *matches, int direction)
{
	g_autoptr(GArray) calls = outermost_matches(flame->tree, matches);
	u32 next = 0;

	hs_calls_sort_by_total(flame->tree, calls);
	hs_for_each(const u32, call, calls)
		if (direction && *call == flame->selected)
			next = (call_index + calls->len + direction) % calls->len;
	if (calls->len)
		hs_flame_select(flame, g_array_index(calls, u32, next));
	return calls->len;
}
