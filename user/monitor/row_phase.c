/* What a row's threads did in one phase. */
#include <math.h>

#include "hotspots/hot_code.h"
#include "monitor/rows.h"
#include "topdown/top_down.h"

const char *const hs_level_one_names[HS_LEVEL_ONE_NODES] = { "retiring", "bad_speculation",
							     "frontend_bound", "backend_bound" };

static void add_parts(GPtrArray *parts, const struct hs_task_view *view, char wanted)
{
	const struct hs_span_view *span = hs_task_view_span(view);

	if (wanted == HS_PHASE_ALL || (wanted == HS_PHASE_CURRENT && !span))
		g_ptr_array_add(parts, (void *)&view->unplaced);
	if (wanted == HS_PHASE_CURRENT && span)
		wanted = span->phase->label;
	hs_for_each(struct hs_phase_view, phase, view->phases)
		if (wanted == HS_PHASE_ALL || wanted == phase->label)
			g_ptr_array_add(parts, &phase->sum);
}

/* A thread that ended before this interval is no part of what its process does now. */
static bool is_bygone(const struct hs_row *row, const struct hs_snapshot_task *thread)
{
	return thread->view->exit_ns && !thread->interval_samples && !row->has_finished;
}

GPtrArray *hs_row_parts(const struct hs_row *row, char phase)
{
	GPtrArray *parts = g_ptr_array_new();

	for (u32 i = 0; i < (g_ascii_isalpha(phase) ? 1 : row->thread_count); i++)
		if (phase != HS_PHASE_CURRENT || !is_bygone(row, &row->threads[i]))
			add_parts(parts, row->threads[i].view, phase);
	return parts;
}

GPtrArray *hs_snapshot_parts(const struct hs_snapshot *snapshot)
{
	GPtrArray *parts = g_ptr_array_new();

	hs_for_each(const struct hs_snapshot_task, task, snapshot->tasks)
		if (task->is_in_shares)
			add_parts(parts, task->view, HS_PHASE_ALL);
	return parts;
}

static void add_command(struct hs_call_tree *tree, const struct hs_stacks *stacks,
			const struct hs_task_view *view, enum hs_measure measure)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new();
	u32 label = hs_frames_label(tree->frames, *view->process_comm ? view->process_comm : "-");

	add_parts(parts, view, HS_PHASE_ALL);
	hs_for_each(const struct hs_interval, part, parts)
		if (hs_has_stacks(part, measure))
			hs_call_tree_add(tree, hs_call_tree_child(tree, 0, label), stacks, part,
					 measure);
}

struct hs_call_tree *hs_snapshot_call_tree(const struct hs_snapshot *snapshot,
					   const struct hs_row *row, char phase,
					   struct hs_frames *frames, enum hs_measure measure)
{
	struct hs_call_tree *tree = hs_call_tree_new(frames);
	g_autoptr(GPtrArray) parts = row ? hs_row_parts(row, phase) : g_ptr_array_new();

	hs_for_each(const struct hs_interval, part, parts)
		hs_call_tree_add(tree, 0, snapshot->stacks, part, measure);
	hs_for_each(const struct hs_snapshot_task, task, snapshot->tasks)
		if (!row && (task->is_in_shares || measure == HS_OFF_CPU))
			add_command(tree, snapshot->stacks, task->view, measure);
	return hs_call_tree_finish(tree);
}

int hs_row_top_down(const struct hs_row *row, char phase, struct hs_tma_result *result,
		    struct hs_err *err)
{
	g_autoptr(GPtrArray) parts = hs_row_parts(row, phase);
	g_autofree const struct hs_u64map **tallies = g_new(const struct hs_u64map *, parts->len);
	const struct hs_tma_setup *setup;

	for (u32 i = 0; i < parts->len; i++)
		tallies[i] =
			&((const struct hs_interval *)parts->pdata[i])->tallies[HS_TALLY_COUNTS];
	int ret = hs_top_down_setup_in(row->snapshot->top_down_setups, row->lead->key.workload,
				       &setup, err);

	/* Counters announce themselves before the first sample, and a row has samples. */
	if (ret == -EAGAIN)
		return hs_fail(err, ENODATA, "leave out --no-tma",
			       "the counters are not being read");
	return ret ?: hs_tma_setup_evaluate(setup, tallies, parts->len, result, err);
}

static void add_top_down(struct hs_brief *brief, const struct hs_row *row)
{
	hs_auto_tma_result struct hs_tma_result result = {};
	struct hs_err ignored;
	const struct hs_tma_tree *tree = hs_row_top_down(row, HS_PHASE_CURRENT, &result, &ignored)
						 ? NULL
						 : hs_tma_main_tree(&result);

	for (int i = 0; i < HS_LEVEL_ONE_NODES; i++) {
		const struct hs_tma_node *node =
			tree ? hs_tma_find(tree, hs_level_one_names[i]) : NULL;

		brief->level_one[i] = node && node->status == HS_TMA_MEASURED ? node->percent : NAN;
	}
	brief->ipc = tree ? tree->ipc : NAN;
	if (tree && tree->limit != HS_TMA_NO_NODE)
		brief->limit = tree->nodes[tree->limit].title;
	else if (tree && tree->verdict == HS_TMA_NO_BOTTLENECK)
		brief->limit = "none";
}

static struct hs_brief *work_out_brief(const struct hs_row *row)
{
	struct hs_brief *brief = g_new0(struct hs_brief, 1);
	g_autoptr(GPtrArray) parts = hs_row_parts(row, HS_PHASE_CURRENT);
	g_autoptr(GArray) hot = hs_hot_code(row->snapshot->sites, parts, HS_FUNCTIONS);

	brief->hottest_percent = NAN;
	if (hot->len) {
		brief->hottest_function = g_array_index(hot, struct hs_hot_place, 0).site;
		brief->hottest_percent = g_array_index(hot, struct hs_hot_place, 0).percent;
	}
	add_top_down(brief, row);
	return brief;
}

const struct hs_brief *hs_row_brief(struct hs_row *row)
{
	/* A thread's brief stays with its view, and so outlasts the snapshot. */
	struct hs_brief **cache = row->thread_count == 1 ? &row->lead->brief : &row->brief;

	if (!*cache)
		*cache = work_out_brief(row);
	return *cache;
}
