/* For each task and phase: what limits it, and its hot code. */
#include <math.h>

#include "aggregator/history.h"
#include "hotspots/hot_code.h"
#include "hotspots/hotspots.h"
#include "hotspots/summary.h"
#include "report/hotspots.h"
#include "report/html/section.h"
#include "report/report_outline.h"
#include "report/top_down.h"

#define LEAST_OPEN_PERCENT 5 /* of all samples; smaller phases start folded */
#define LEAST_LISTED_PERCENT 0.5

static void add_code(struct hs_page *page, const GArray *hot, enum hs_grain grain)
{
	hs_page_add(page, "<table><tr><th class=n>Share<th>%s\n",
		    grain == HS_BLOCKS ? "Block<th>Source" : "Function<th>Object");
	for (u32 i = 0; i < MIN(hot->len, page->subject->rows); i++) {
		const struct hs_hot_place *place = &g_array_index(hot, struct hs_hot_place, i);

		if (i && place->percent < LEAST_LISTED_PERCENT)
			break;
		g_autofree char *label = hs_hot_place_label(place->site, grain);

		hs_page_add(page, "<tr>");
		hs_page_share_cell(page, place->percent);
		hs_page_name_cell(page, "code", label);
		hs_page_add(page, "<td class='code soft'>%s\n",
			    hs_page_take(page, grain == HS_BLOCKS
						       ? hs_site_source(place->site)
						       : g_path_get_basename(
								 place->site->image->key.name)));
	}
	hs_page_add(page, "</table>\n");
}

static void add_summary(struct hs_page *page, const struct hs_task *task,
			const struct hs_phase *phase, const struct hs_tma_tree *tree)
{
	hs_page_add(page, "<summary><span class='chip c%d'>%c</span> %.1f%% of the task",
		    hs_page_phase_colour(phase->label), phase->label,
		    hs_phase_percent(task, phase));
	hs_page_add(page, ": <span class=code>%s</span>",
		    hs_page_take(page, hs_report_phase_functions(page->profile, phase)));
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
	hs_auto(hs_outline) struct hs_outline *details = hs_outline_new(0);
	hs_auto(hs_run_part) struct hs_run_part *part =
		hs_run_part_of_phase(page->profile, task, phase);
	struct hs_err ignored;

	hs_top_down_of(page->subject->aggregator, task, phase, &result, &ignored);
	g_autoptr(GArray) functions =
		hs_hot_code_of(&page->profile->sites, &phase->sum, HS_FUNCTIONS);
	g_autoptr(GArray) blocks = hs_hot_code_of(&page->profile->sites, &phase->sum, HS_BLOCKS);

	hs_page_add(page, "<details%s>",
		    hs_phase_percent(task, phase) * hs_task_percent(page->profile, task) >=
				    100.0 * LEAST_OPEN_PERCENT
			    ? " open"
			    : "");
	add_summary(page, task, phase, hs_tma_main_tree(&result));
	/* A browser unfolds a box to show a link's target, but only one that is inside. */
	hs_page_add(page, "<div class=phase id='task%u%c'></div>", task_index, phase->label);
	hs_outline_phase_hotspots(details, page->profile, &phase->sum);
	hs_page_add_outline(page, details);
	hs_page_add(page, "<div class=columns><div>");
	hs_page_add_trees(page, &result);
	hs_page_add(page, result.tree_count ? "</div><div>" : "");
	add_code(page, functions, HS_FUNCTIONS);
	hs_page_add(page, result.tree_count ? "<br>" : "</div><div>");
	add_code(page, blocks, HS_BLOCKS);
	hs_page_add(page, "</div></div>\n");
	hs_page_add_flame_graph(page, part, HS_ON_CPU);
	hs_page_add_flame_graph(page, part, HS_OFF_CPU);
	hs_page_add(page, "</details>\n");
}

static void add_task_heading(struct hs_page *page, u32 index)
{
	const struct hs_task *task = page->tasks->pdata[index];
	g_autoptr(GArray) spans = hs_history_spans(task);
	const struct hs_span *first = (const struct hs_span *)spans->data;

	hs_page_add(page, "<h3 id='task%u'>%s <small>W%u.T%d, pid %d", index,
		    hs_page_text(page, hs_task_name(task)), task->key.workload, (s32)task->key.tid,
		    (s32)task->key.pid);
	if (!isnan(hs_task_percent(page->profile, task)))
		hs_page_add(page, ", %.1f%% of the run", hs_task_percent(page->profile, task));
	if (spans->len)
		hs_page_add(page, ", over %.2f s of clock time",
			    (double)(first[spans->len - 1].end_ns - first->start_ns) / HS_NS_PER_S);
	if (task->cgroup && strcmp(task->cgroup, "/") != 0)
		hs_page_add(page, ", cgroup %s", hs_page_text(page, task->cgroup));
	hs_page_add(page, "</small></h3>\n");
}

void hs_page_add_phases(struct hs_page *page)
{
	if (!page->tasks->len)
		return;
	hs_page_heading(page, "phases", "Phases");
	hs_page_add(page, "<p class=soft>Code is weighed by %s.</p>\n",
		    hs_page_text(page, hs_hotspots_weight_name(page->profile)
					       ?: "what each workload sampled"));
	for (u32 i = 0; i < page->tasks->len; i++) {
		const struct hs_timeline *timeline =
			((struct hs_task *)page->tasks->pdata[i])->timeline;

		add_task_heading(page, i);
		for (u32 phase = 0; timeline && phase < timeline->phases->len; phase++)
			add_phase(page, i, timeline->phases->pdata[phase]);
	}
}
