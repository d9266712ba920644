/* For each task and phase: what limits it, and its hot code. */
#include <math.h>

#include "aggregator/hot_code.h"
#include "aggregator/hotspots.h"
#include "aggregator/summary.h"
#include "export/html/section.h"
#include "export/top_down.h"

#define LEAST_OPEN_PERCENT 5 /* of all samples; smaller phases start folded */
#define LEAST_LISTED_PERCENT 0.5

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

/* Level 1, and the children of the nodes on the path. A table may leave a node without a parent. */
static bool is_shown(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	if (node->parent == HS_TMA_NO_NODE)
		return node->level == 1;
	return tree->nodes[node->parent].on_path && !isnan(node->percent);
}

static void add_tree(struct hs_page *page, const struct hs_tma_tree *tree)
{
	add_level_one(page, tree);
	hs_page_add(page,
		    "<table><tr><th>Top-down on %s<th class=n>Share<th>of<th class=n>Counted\n",
		    hs_page_text(page, tree->pmu));
	for (const struct hs_tma_node *node = tree->nodes; node < tree->nodes + tree->node_count;
	     node++) {
		if (!is_shown(tree, node))
			continue;
		hs_page_add(page, "<tr class='%s'><td style='padding-left:%dpx'>%s%s",
			    node->on_path ? "path" : "", 14 * node->level - 6,
			    hs_page_text(page, node->title),
			    node->status == HS_TMA_MISMEASURED
				    ? " <span class=alert>(mismeasured)</span>"
				    : "");
		if (node->level == 1)
			hs_page_add(page, "<span class='key c%d'></span>", colour_of(tree, node));
		hs_page_share_cell(page, node->percent);
		hs_page_add(page, "<td class=soft>%s<td class='n soft'>%s\n",
			    hs_page_text(page, node->basis),
			    isnan(node->measured)
				    ? "-"
				    : hs_page_take(page, g_strdup_printf("%.0f%%",
									 100 * node->measured)));
	}
	hs_page_add(page, "</table>\n");
	if (tree->limit != HS_TMA_NO_NODE && tree->nodes[tree->limit].advice)
		hs_page_add(page, "<p>%s</p>\n",
			    hs_page_text(page, tree->nodes[tree->limit].advice));
}

static void add_code(struct hs_page *page, const GArray *hot, enum hs_grain grain)
{
	hs_page_add(page, "<table><tr><th class=n>Share<th>%s\n",
		    grain == HS_BLOCKS ? "Block<th>Source" : "Function<th>Object");
	for (u32 i = 0; i < MIN(hot->len, page->subject->rows); i++) {
		const struct hs_hot_place *place = &g_array_index(hot, struct hs_hot_place, i);

		if (i && place->percent < LEAST_LISTED_PERCENT)
			break;
		hs_page_add(page, "<tr>");
		hs_page_share_cell(page, place->percent);
		hs_page_add(page, "<td class=code>%s<td class='code soft'>%s\n",
			    hs_page_take(page, hs_hot_place_label(place->site, grain)),
			    hs_page_take(page, grain == HS_BLOCKS
						       ? hs_site_source(place->site)
						       : g_path_get_basename(
								 place->site->image->key.name)));
	}
	hs_page_add(page, "</table>\n");
}

static void add_summary(struct hs_page *page, const struct hs_task *task,
			const struct hs_phase *phase, const GArray *functions,
			const struct hs_tma_tree *tree)
{
	hs_page_add(page, "<summary><span class='chip c%d'>%c</span> %.1f%% of the task",
		    hs_page_phase_colour(phase->label), phase->label,
		    hs_phase_percent(task, phase));
	if (functions->len)
		hs_page_add(
			page, ", mostly in <span class=code>%s</span>",
			hs_page_take(page,
				     hs_hot_place_label(
					     g_array_index(functions, struct hs_hot_place, 0).site,
					     HS_FUNCTIONS)));
	if (tree && !isnan(tree->ipc))
		hs_page_add(page, "; IPC %.2f", tree->ipc);
	if (tree && tree->limit != HS_TMA_NO_NODE)
		hs_page_add(page, "; %s<b>%s</b>",
			    tree->verdict == HS_TMA_BOTTLENECK ? "" : "largest: ",
			    hs_page_take(page, hs_tma_path(tree)));
	hs_page_add(page, "</summary>\n");
}

static void add_phase(struct hs_page *page, u32 task_index, const struct hs_phase *phase)
{
	const struct hs_task *task = page->tasks->pdata[task_index];
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err ignored;

	hs_top_down_of(page->subject->aggregator, task, phase, &result, &ignored);
	g_autoptr(GArray) functions =
		hs_hot_code_of(&page->profile->sites, &phase->sum, HS_FUNCTIONS);
	g_autoptr(GArray) blocks = hs_hot_code_of(&page->profile->sites, &phase->sum, HS_BLOCKS);

	hs_page_add(page, "<details id='task%u%c'%s>", task_index, phase->label,
		    hs_phase_percent(task, phase) * hs_task_percent(page->profile, task) >=
				    100.0 * LEAST_OPEN_PERCENT
			    ? " open"
			    : "");
	add_summary(page, task, phase, functions, hs_tma_main_tree(&result));
	hs_page_add(page, "<div class=columns><div>");
	for (int i = 0; i < result.tree_count; i++)
		add_tree(page, &result.trees[i]);
	hs_page_add(page, result.tree_count ? "</div><div>" : "");
	add_code(page, functions, HS_FUNCTIONS);
	hs_page_add(page, result.tree_count ? "<br>" : "</div><div>");
	add_code(page, blocks, HS_BLOCKS);
	hs_page_add(page, "</div></div></details>\n");
}

static void add_introduction(struct hs_page *page)
{
	const struct hs_aggregator *aggregator = page->subject->aggregator;
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err why;

	hs_page_add(page, "<p class=soft>Code is weighed by %s. ",
		    hs_page_text(page, hs_hotspots_weight_name(page->profile)
					       ?: "what each workload sampled"));
	if (hs_top_down_of_workload(aggregator, hs_export_top_down_workload(aggregator), &result,
				    &why))
		hs_page_add(page, "There is no Top-down tree: %s%s%s.",
			    hs_page_text(page, why.cause), why.remedy ? ". Try: " : "",
			    why.remedy ? hs_page_text(page, why.remedy) : "");
	else
		hs_page_add(page, "Top-down is for %s, %s; the way to the bottleneck is bold.",
			    hs_page_text(page, result.cpu), hs_page_text(page, result.model));
	for (const char *const *caveat = result.caveats; *caveat; caveat++)
		hs_page_add(page, " %s", hs_page_text(page, *caveat));
	hs_page_add(page, "</p>\n");
}

void hs_page_add_phases(struct hs_page *page)
{
	if (!page->tasks->len)
		return;
	hs_page_heading(page, "phases", "Phases");
	add_introduction(page);
	for (u32 i = 0; i < page->tasks->len; i++) {
		const struct hs_task *task = page->tasks->pdata[i];

		hs_page_add(page, "<h3 id='task%u'>%s <small>pid %d, tid %d", i,
			    hs_page_text(page, task->comm), (s32)task->key.pid, (s32)task->key.tid);
		if (!isnan(hs_task_percent(page->profile, task)))
			hs_page_add(page, ", %.1f%% of the run",
				    hs_task_percent(page->profile, task));
		if (g_hash_table_size(page->profile->workloads) > 1)
			hs_page_add(page, ", workload %u", task->key.workload);
		if (task->cgroup && strcmp(task->cgroup, "/") != 0)
			hs_page_add(page, ", cgroup %s", hs_page_text(page, task->cgroup));
		hs_page_add(page, "</small></h3>\n");
		for (u32 phase = 0; phase < task->timeline->phases->len; phase++)
			add_phase(page, i, task->timeline->phases->pdata[phase]);
	}
}
