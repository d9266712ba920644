/* Top-down trees: that of the whole run, and the drawing of any. */
#include <math.h>

#include "report/html/section.h"
#include "report/tma.h"
#include "report/top_down.h"

/* From the end of the palette, so as not to look like the first phases. */
static int colour_of(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	int earlier = 0;

	for (const struct hs_tma_node *other = tree->nodes; other < node; other++)
		earlier += other->level == 1;
	return HS_PAGE_COLOURS - 1 - earlier % HS_PAGE_COLOURS;
}

static void add_level_one(struct hs_page *page, const struct hs_tma_tree *tree)
{
	hs_page_add(page, "<div class=stack>");
	for (const struct hs_tma_node *node = tree->nodes; node < tree->nodes + tree->node_count;
	     node++) {
		if (node->level == 1 && node->status == HS_TMA_MEASURED)
			hs_page_add(page,
				    "<span class='c%d' style='width:%.1f%%' title='%s'>%s</span>",
				    colour_of(tree, node), CLAMP(node->percent, 0, 100),
				    hs_page_text(page, node->title),
				    node->percent >= 1.5 * strlen(node->title)
					    ? hs_page_text(page, node->title)
					    : "");
	}
	hs_page_add(page, "</div>\n");
}

static void add_node(struct hs_page *page, const struct hs_tma_tree *tree,
		     const struct hs_tma_node *node)
{
	const char *remark = isnan(node->percent) ? node->fault : hs_export_tma_remark(tree, node);

	hs_page_add(page, "<tr class='%s'><td style='padding-left:%dpx'>%s",
		    node->on_path ? "path" : "", 14 * node->level - 6,
		    hs_page_text(page, node->title));
	if (node->level == 1)
		hs_page_add(page, "<span class='key c%d'></span>", colour_of(tree, node));
	if (remark && *remark)
		hs_page_add(page, " <span class=%s>%s</span>",
			    node->status == HS_TMA_MISMEASURED ? "alert" : "soft",
			    hs_page_text(page, remark + strspn(remark, "<= ")));
	hs_page_share_cell(page, node->percent);
	hs_page_add(page, "<td class=soft>%s<td class='n soft'>", hs_page_text(page, node->basis));
	if (isnan(node->measured))
		hs_page_add(page, "-\n");
	else
		hs_page_add(page, "%.1f%%\n", 100 * node->measured);
}

static void add_tree(struct hs_page *page, const struct hs_tma_tree *tree)
{
	g_autofree bool *shown = hs_export_tma_nodes_shown(tree, false);
	g_autofree char *title = hs_export_tma_title(tree);

	add_level_one(page, tree);
	hs_page_add(page,
		    "<table><tr><th class=spaced>%s<th class=n>Share<th>of<th class=n>Measured\n",
		    *title ? hs_page_text(page, title) : "Top-down");
	for (int i = 0; i < tree->node_count; i++)
		if (shown[i])
			add_node(page, tree, &tree->nodes[i]);
	hs_page_add(page, "</table>\n");
	hs_export_tma_verdict(hs_page_begin_lines(page), tree, "");
	hs_page_end_lines(page, "p");
}

void hs_page_add_trees(struct hs_page *page, const struct hs_tma_result *result)
{
	for (int i = 0; i < result->tree_count; i++)
		add_tree(page, &result->trees[i]);
}

void hs_page_add_top_down(struct hs_page *page)
{
	const struct hs_aggregator *aggregator = page->subject->aggregator;
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err why;

	if (!page->profile || !page->profile->samples)
		return;
	hs_page_heading(page, "top-down", "Top-down");
	if (hs_top_down_of_workload(aggregator, hs_export_top_down_workload(aggregator), &result,
				    &why)) {
		hs_page_add(page, "<p class=soft>Not available, as %s%s%s</p>\n",
			    hs_page_text(page, why.cause), why.remedy ? "<br>try: " : "",
			    why.remedy ? hs_page_text(page, why.remedy) : "");
		return;
	}
	hs_export_tma_heading(hs_page_begin_lines(page), &result);
	hs_page_end_lines(page, "p");
	hs_page_add_trees(page, &result);
	hs_export_task_lines(hs_page_begin_lines(page), aggregator, page->report.rows);
	hs_page_end_lines(page, "pre");
}
