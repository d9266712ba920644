/* The Top-down tree, open along the bottleneck and wherever the user has opened it. */
#include <math.h>

#include "tui/view.h"

#define TITLE_COLUMNS 30
#define BASIS_COLUMNS 4

static const struct hs_tma_tree *shown_tree(const struct hs_tui *tui)
{
	const struct hs_tma_result *result = &tui->detail.top_down;

	if (!result->tree_count)
		return NULL;
	return &result->trees[(hs_tma_main_tree(result) - result->trees + tui->tree_turn) %
			      result->tree_count];
}

static bool has_children(const struct hs_tma_tree *tree, int node)
{
	return node + 1 < tree->node_count && tree->nodes[node + 1].parent == node;
}

static bool is_open(const struct hs_tui *tui, const struct hs_tma_tree *tree, int node)
{
	void *opened;

	if (g_hash_table_lookup_extended(tui->turned_nodes, tree->nodes[node].name, NULL, &opened))
		return opened;
	return tree->nodes[node].on_path && node != tree->limit;
}

static int node_on_line(const struct hs_tui *tui, int line)
{
	return g_array_index(tui->tree_lines, int, line);
}

static void list_open_nodes(struct hs_tui *tui, const struct hs_tma_tree *tree)
{
	int closed_level = INT_MAX;

	g_array_set_size(tui->tree_lines, 0);
	for (int node = 0; node < tree->node_count; node++) {
		if (tree->nodes[node].level > closed_level)
			continue;
		closed_level = is_open(tui, tree, node) ? INT_MAX : tree->nodes[node].level;
		g_array_append_val(tui->tree_lines, node);
	}
}

/* So that level 1 and the way to the bottleneck fit without scrolling. */
static void drop_least_nodes(struct hs_tui *tui, const struct hs_tma_tree *tree, int height)
{
	while ((int)tui->tree_lines->len > height) {
		double least_percent = INFINITY;
		int least = -1;

		for (u32 line = 0; line < tui->tree_lines->len; line++) {
			int at = node_on_line(tui, line);
			const struct hs_tma_node *node = &tree->nodes[at];
			double percent = isnan(node->percent) ? -INFINITY : node->percent;

			if (node->level > 1 && !node->on_path && !is_open(tui, tree, at) &&
			    percent < least_percent) {
				least_percent = percent;
				least = line;
			}
		}
		if (least < 0)
			return;
		g_array_remove_index(tui->tree_lines, least);
	}
}

static int node_at_cursor(const struct hs_tui *tui)
{
	int cursor = tui->lists[HS_PANE_TREE].cursor;

	return cursor < (int)tui->tree_lines->len ? node_on_line(tui, cursor) : HS_TMA_NO_NODE;
}

void hs_tree_turn_node(struct hs_tui *tui, int direction)
{
	const struct hs_tma_tree *tree = shown_tree(tui);
	int node = tree ? node_at_cursor(tui) : HS_TMA_NO_NODE;

	if (node == HS_TMA_NO_NODE)
		return;
	bool was_open = has_children(tree, node) && is_open(tui, tree, node);

	if (direction < 0 && !was_open) {
		while (tree->nodes[node].parent != HS_TMA_NO_NODE &&
		       tui->lists[HS_PANE_TREE].cursor > 0 &&
		       node_at_cursor(tui) != tree->nodes[node].parent)
			tui->lists[HS_PANE_TREE].cursor--;
	} else if (has_children(tree, node)) {
		g_hash_table_insert(tui->turned_nodes, (char *)tree->nodes[node].name,
				    GINT_TO_POINTER(direction ? direction > 0 : !was_open));
	}
}

static attr_t bar_style(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	while (node->parent != HS_TMA_NO_NODE)
		node = &tree->nodes[node->parent];
	for (int i = 0; i < HS_LEVEL_ONE_NODES; i++)
		if (!strcmp(hs_tma_bare_name(node->name), hs_level_one_names[i]))
			return hs_style_level_one_ink(i);
	return A_NORMAL;
}

static void put_value(struct hs_pen *pen, const struct hs_tma_tree *tree,
		      const struct hs_tma_node *node)
{
	attr_t style = node->on_path ? A_BOLD : A_NORMAL;

	if (isnan(node->percent)) {
		hs_put(pen, A_DIM, "   - ");
		hs_put_left(pen, A_DIM, hs_pen_room(pen),
			    node->status == HS_TMA_NOT_COUNTED ? "not counted" : "no value");
		return;
	}
	hs_put(pen, style, "%3.0f%% ", node->percent > -0.5 ? fabs(node->percent) : node->percent);
	if (node->status == HS_TMA_MISMEASURED) {
		hs_put_left(pen, hs_style_alert(), hs_pen_room(pen), "mismeasured");
		return;
	}
	hs_put_last(pen, A_DIM, g_strcmp0(node->basis, "cycles") ? "    " : " cyc");
	hs_put_repeated(pen, bar_style(tree, node), hs_glyph(HS_GLYPH_BAR),
			lround(CLAMP(node->percent, 0, 100) * hs_pen_room(pen) / 100));
}

static void draw_node(struct hs_tui *tui, const struct hs_tma_tree *tree, int line)
{
	int at = node_on_line(tui, line);
	const struct hs_tma_node *node = &tree->nodes[at];
	struct hs_pen pen = hs_list_pen(tui, HS_PANE_TREE, tui->layout.tree, 1, line);
	char handle = !has_children(tree, at) ? ' ' : is_open(tui, tree, at) ? '-' : '+';
	g_autofree char *title =
		g_strdup_printf("%*c %s", 2 * node->level - 1, handle, node->title);

	hs_put(&pen, hs_style_alert(), node->on_path ? "* " : "  ");
	hs_put_left(&pen, node->on_path ? A_BOLD : A_NORMAL,
		    MIN(MAX(TITLE_COLUMNS - 2, hs_pen_room(&pen) * 2 / 5),
			hs_pen_room(&pen) - 6 - BASIS_COLUMNS),
		    title);
	put_value(&pen, tree, node);
}

static void draw_absence(const struct hs_tui *tui)
{
	const struct hs_err *why = &tui->detail.no_top_down;
	struct hs_box box = tui->layout.tree;
	g_autofree char *cause =
		g_strdup_printf("%c%s.", g_ascii_toupper(*why->cause), why->cause + !!*why->cause);
	g_autofree char *remedy = why->remedy ? g_strdup_printf("Try: %s.", why->remedy) : NULL;

	hs_put_title(box, tui->focus == HS_PANE_TREE,
		     *why->cause ? "Top-down: not available" : "Top-down", NULL);
	box.width--;
	int line = hs_put_paragraph(box, 1, A_NORMAL, cause);

	if (remedy)
		hs_put_paragraph(box, line + (box.height > 9), A_NORMAL, remedy);
}

void hs_draw_tree(struct hs_tui *tui)
{
	const struct hs_tma_tree *tree = shown_tree(tui);
	struct hs_list *list = &tui->lists[HS_PANE_TREE];
	struct hs_box box = tui->layout.tree;

	if (!tree) {
		hs_list_fit(list, 0, 0);
		draw_absence(tui);
		return;
	}
	bool is_hybrid = strcmp(tree->pmu, "cpu") != 0;
	/* The kind of core and its key come first, because a long title loses its end. */
	g_autofree char *title = g_strdup_printf(
		"Top-down%s%s%s: %s", is_hybrid ? ", " : "", is_hybrid ? tree->pmu : "",
		tui->detail.top_down.tree_count > 1 ? " [c]" : "", tui->detail.subject);

	list_open_nodes(tui, tree);
	if (tui->focus != HS_PANE_TREE) {
		drop_least_nodes(tui, tree, box.height - 1);
		list->cursor = list->first = 0;
	}
	hs_list_fit(list, tui->tree_lines->len, box.height - 1);
	hs_put_title(box, tui->focus == HS_PANE_TREE, title, NULL);
	hs_list_for_each(list, line) draw_node(tui, tree, line);
}

static char *node_advice(const struct hs_tma_node *node)
{
	if (node->fault || isnan(node->measured))
		return g_strdup_printf("%s: %s", node->title, node->fault ?: node->advice ?: "");
	return g_strdup_printf("%s, counted %.0f%% of the time. %s", node->title,
			       100 * node->measured, node->advice ?: "");
}

static char *verdict_advice(const struct hs_tma_tree *tree)
{
	g_autofree char *path = hs_tma_path(tree);

	if (tree->contradiction)
		return g_strdup_printf("No verdict: %s.", tree->contradiction);
	if (tree->limit == HS_TMA_NO_NODE)
		return g_strdup(tree->verdict == HS_TMA_NO_BOTTLENECK
					? "No bottleneck: no node of level 1 is over its threshold."
					: "No verdict: a node of level 1 has no value.");
	return g_strdup_printf("* %s%s. %s",
			       tree->verdict == HS_TMA_NO_THRESHOLDS ? "Largest: " : "", path,
			       tree->nodes[tree->limit].advice ?: "");
}

void hs_draw_advice(struct hs_tui *tui)
{
	const struct hs_tma_tree *tree = shown_tree(tui);

	if (!tree)
		return;
	int node = tui->focus == HS_PANE_TREE ? node_at_cursor(tui) : HS_TMA_NO_NODE;
	g_autofree char *text =
		node == HS_TMA_NO_NODE ? verdict_advice(tree) : node_advice(&tree->nodes[node]);

	hs_put_paragraph(tui->layout.advice, 0, A_NORMAL, text);
}
