#include <math.h>

#include "base/text.h"
#include "report/tma.h"

#define TITLE_COLUMNS 36
#define BAR_COLUMNS 20

void hs_export_tma_heading(FILE *out, const struct hs_tma_result *result)
{
	if (result->cpu != result->cpuid)
		fprintf(out, "%s (%s), %s\n", result->cpu, result->cpuid, result->model);
	else
		fprintf(out, "%s, %s\n", result->cpuid, result->model);
	for (const char *const *caveat = result->caveats; *caveat; caveat++)
		fprintf(out, "Note: %s\n", *caveat);
}

static bool stands_out(const struct hs_tma_node *node)
{
	return node->over || node->on_path || node->status == HS_TMA_MISMEASURED;
}

/* Level 1, the children of the nodes on the path, and each that stands out with its ancestors. */
bool *hs_export_tma_nodes_shown(const struct hs_tma_tree *tree, bool verbose)
{
	bool *shown = g_new0(bool, tree->node_count + 1);

	for (int i = tree->node_count - 1; i >= 0; i--) {
		const struct hs_tma_node *node = &tree->nodes[i];
		const struct hs_tma_node *parent =
			node->parent == HS_TMA_NO_NODE ? NULL : &tree->nodes[node->parent];
		bool in_view = parent && (parent->on_path || !parent->has_threshold);

		shown[i] |= verbose || node->level == 1 || (in_view && !isnan(node->percent)) ||
			    (parent && stands_out(parent) && stands_out(node));
		if (shown[i] && parent)
			shown[node->parent] = true;
	}
	return shown;
}

const char *hs_export_tma_remark(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	if (node->status == HS_TMA_MISMEASURED)
		return "mismeasured";
	if (node - tree->nodes == tree->limit)
		return tree->verdict == HS_TMA_BOTTLENECK ? "<== bottleneck" : "<== largest";
	return node->over ? "over threshold" : "";
}

static void print_node(FILE *out, const struct hs_tma_tree *tree, const struct hs_tma_node *node,
		       const char *indent)
{
	static const char bar[BAR_COLUMNS + 1] = "####################";
	g_autoptr(GString) line = g_string_new(indent);
	int depth = 2 * (node->level - 1);

	g_string_append_printf(line, "%c %*s%-*s", node->on_path ? '*' : ' ', depth, "",
			       TITLE_COLUMNS - depth, node->title);
	if (isnan(node->percent)) {
		fprintf(out, "%s %6s  %s\n", line->str, "-", node->fault);
		return;
	}
	g_string_append_printf(line, " %5.1f%% %-6s ",
			       fabs(node->percent) < 0.05 ? 0 : node->percent, node->basis ?: "");
	if (isnan(node->measured))
		g_string_append_printf(line, "%8s", "-");
	else
		g_string_append_printf(line, "%7.1f%%", 100 * node->measured);
	g_string_append_printf(line, "  %-*.*s %s", BAR_COLUMNS,
			       (int)lround(CLAMP(node->percent, 0, 100) * BAR_COLUMNS / 100), bar,
			       hs_export_tma_remark(tree, node));
	fprintf(out, "%s\n", g_strchomp(line->str));
}

static const char *missing_root_fault(const struct hs_tma_tree *tree)
{
	for (int i = 0; i < tree->node_count; i++)
		if (tree->nodes[i].level == 1 && isnan(tree->nodes[i].percent))
			return tree->nodes[i].fault;
	return NULL;
}

/* Why the path ends at the limit, if it might have gone on. */
static const char *why_no_deeper(const struct hs_tma_tree *tree)
{
	int over = 0;

	for (int i = 0; i < tree->node_count; i++) {
		const struct hs_tma_node *node = &tree->nodes[i];

		if (node->parent == tree->limit && node->status == HS_TMA_MISMEASURED)
			return hs_tma_text(
				"%s has an impossible value, as multiplexing can cause: count for longer.",
				node->title);
		over += node->parent == tree->limit && node->over;
	}
	if (over > 1)
		return "Its two largest parts are within 5 points of each other, so both matter.";
	for (int i = 0; i < tree->node_count; i++)
		if (tree->nodes[i].parent == tree->limit && tree->nodes[i].fault)
			return hs_tma_text("The cause may lie deeper: %s has no value, as %s.",
					   tree->nodes[i].title, tree->nodes[i].fault);
	return NULL;
}

void hs_export_tma_verdict(FILE *out, const struct hs_tma_tree *tree, const char *indent)
{
	const char *fault = missing_root_fault(tree);

	if (tree->limit == HS_TMA_NO_NODE) {
		if (tree->contradiction)
			fprintf(out, "%sNo verdict: the counts cannot be true, as %s.\n", indent,
				tree->contradiction);
		else if (fault)
			fprintf(out, "%sNo verdict: level 1 is incomplete, as %s.\n", indent,
				fault);
		else
			fprintf(out, "%sNo bottleneck: no level 1 node is over its threshold.\n",
				indent);
		return;
	}
	const struct hs_tma_node *limit = &tree->nodes[tree->limit];
	const char *why = why_no_deeper(tree);
	g_autofree char *path = hs_tma_path(tree);

	fprintf(out, "%s%s: %s\n", indent,
		tree->verdict == HS_TMA_BOTTLENECK ? "Bottleneck"
						   : "Largest (this model has no thresholds)",
		path);
	if (limit->advice)
		fprintf(out, "%s  %s\n", indent, limit->advice);
	if (why)
		fprintf(out, "%s  %s\n", indent, why);
	if (limit->sample_with)
		fprintf(out, "%s  To locate it, sample %s.\n", indent, limit->sample_with);
}

char *hs_export_tma_title(const struct hs_tma_tree *tree)
{
	GString *title = g_string_new(NULL);

	if (strcmp(tree->pmu, "cpu") != 0)
		g_string_append(title, !strcmp(tree->pmu, "cpu_core")	? "P-cores  "
				       : !strcmp(tree->pmu, "cpu_atom") ? "E-cores  "
									: "Low-power E-cores  ");
	if (!isnan(tree->time_ns))
		g_string_append_printf(title, "%.2f s on CPU  ", tree->time_ns / HS_NS_PER_S);
	if (!isnan(tree->ipc))
		g_string_append_printf(title, "IPC %.2f", tree->ipc);
	return g_string_free(title, FALSE);
}

void hs_export_tma_text(FILE *out, const struct hs_tma_result *result, const char *indent,
			bool verbose)
{
	for (int t = 0; t < result->tree_count; t++) {
		const struct hs_tma_tree *tree = &result->trees[t];
		g_autofree bool *shown = hs_export_tma_nodes_shown(tree, verbose);
		g_autofree char *title = hs_export_tma_title(tree);

		fprintf(out, "%s%s%-*s  share of     measured\n", t ? "\n" : "", indent,
			TITLE_COLUMNS + 2, title);
		for (int i = 0; i < tree->node_count; i++)
			if (shown[i])
				print_node(out, tree, &tree->nodes[i], indent);
		hs_export_tma_verdict(out, tree, indent);
	}
}

char *hs_export_tma_summary(const struct hs_tma_tree *tree)
{
	g_autofree char *path = hs_tma_path(tree);
	GString *line = g_string_new(NULL);

	if (!isnan(tree->ipc))
		g_string_append_printf(line, "IPC %.2f  ", tree->ipc);
	for (int i = 0; i < tree->node_count; i++) {
		const struct hs_tma_node *node = &tree->nodes[i];

		if (node->level != 1)
			continue;
		g_string_append_len(line, node->title, strcspn(node->title, " "));
		if (g_str_has_suffix(node->name, "speculation"))
			g_string_append(line, " spec");
		if (node->status == HS_TMA_MEASURED)
			g_string_append_printf(line, " %.0f%%  ", MAX(node->percent, 0));
		else
			g_string_append(line, " ?  ");
	}
	g_string_append(line, *path						? path
			      : tree->contradiction || missing_root_fault(tree) ? "no verdict"
										: "no bottleneck");
	return g_string_free(line, FALSE);
}

/* As perf takes it; on a hybrid CPU it needs the PMU. */
static void append_event(GString *text, const struct hs_tma_event *event, const char *pmu)
{
	const char *modifier = strchrnul(event->key, ':');
	int length = modifier - event->key;

	if (strcmp(pmu, "cpu") != 0 || strchr(event->key, '='))
		g_string_append_printf(text, "%s/%.*s/%s", pmu, length, event->key,
				       modifier + (*modifier != 0));
	else
		g_string_append(text, event->key);
}

/* Its events' names come from a table, and the plan is run by a shell. */
static void print_group(FILE *out, const struct hs_tma_group *group, const char *pmu)
{
	g_autoptr(GString) text = g_string_new("{");

	for (int i = 0; i < group->event_count; i++)
		append_event(g_string_append(text, i ? "," : ""), group->events[i], pmu);

	g_autofree char *safe = hs_text_safe(g_string_append_c(text, '}')->str);
	g_autofree char *quoted = g_shell_quote(safe);

	fprintf(out, " \\\n  -e %s", quoted);
}

void hs_export_tma_plan(FILE *out, struct hs_tma_plan *const *plans, int count)
{
	bool needs_clocks = false;

	fputs("perf stat -x, -o counts.csv", out);
	for (int p = 0; p < count; p++) {
		needs_clocks |= plans[p]->max_level > 2 && hs_tma_unit_event(plans[p]->unit, "tsc");
		for (guint g = 0; g < plans[p]->groups->len; g++)
			print_group(out, hs_tma_plan_group(plans[p], g), plans[p]->unit->pmu);
	}
	fputs(needs_clocks ? " \\\n  -e msr/tsc/,duration_time" : "", out);
	fputs(" \\\n  -- \"$@\"\n", out);
}
