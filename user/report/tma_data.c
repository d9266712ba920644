/* Top-down trees for programs: CSV and JSON. */
#include <math.h>

#include "base/text.h"
#include "report/tma.h"

static const char *parent_name(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	return node->parent == HS_TMA_NO_NODE ? NULL : tree->nodes[node->parent].name;
}

static bool has_threshold_verdict(const struct hs_tma_node *node)
{
	return node->has_threshold && !isnan(node->percent);
}

void hs_export_tma_csv_header(FILE *out, const char *separator)
{
	static const char *const columns[] = { "time_s",     "pid",    "tid",
					       "comm",	     "phase",  "pmu",
					       "node",	     "level",  "parent",
					       "percent",    "of",     "over",
					       "bottleneck", "status", "measured_percent",
					       NULL };
	g_autofree char *line = g_strjoinv(separator, (char **)columns);

	fprintf(out, "%s\n", line);
}

static char *real_field(double value)
{
	return isnan(value) ? g_strdup("") : g_strdup_printf("%.10g", value);
}

static char *id_field(u32 id)
{
	return real_field(id ? (double)id : NAN);
}

static char *text_field(const char *text, const char *separator)
{
	g_autofree char *field = hs_text_csv(text ?: "");

	return *field != '"' && strstr(field, separator) ? g_strdup_printf("\"%s\"", field)
							 : g_steal_pointer(&field);
}

static void print_row(FILE *out, const struct hs_tma_tree *tree, const struct hs_tma_node *node,
		      const struct hs_tma_scope *part, const char *separator)
{
	bool is_bottleneck =
		tree->verdict == HS_TMA_BOTTLENECK && node - tree->nodes == tree->limit;
	char *fields[] = {
		real_field(part->time_s),
		id_field(part->pid),
		id_field(part->tid),
		text_field(part->comm, separator),
		text_field(part->phase, separator),
		text_field(tree->pmu, separator),
		text_field(node->name, separator),
		real_field(node->level),
		text_field(parent_name(tree, node), separator),
		real_field(node->percent),
		text_field(node->basis, separator),
		real_field(has_threshold_verdict(node) ? (double)node->over : NAN),
		real_field(is_bottleneck),
		text_field(hs_tma_status_name(node->status), separator),
		real_field(100 * node->measured),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		fprintf(out, "%s%s", fields[i], i + 1 < G_N_ELEMENTS(fields) ? separator : "\n");
		g_free(fields[i]);
	}
}

void hs_export_tma_csv(FILE *out, const struct hs_tma_result *result,
		       const struct hs_tma_scope *part, const char *separator)
{
	for (int t = 0; t < result->tree_count; t++)
		for (int i = 0; i < result->trees[t].node_count; i++)
			print_row(out, &result->trees[t], &result->trees[t].nodes[i], part,
				  separator);
}

static json_t *node_json(const struct hs_tma_tree *tree, const struct hs_tma_node *node)
{
	return json_pack("{ss ss si ss? so ss? so ss so ss?}", "name", node->name, "title",
			 node->title, "level", node->level, "parent", parent_name(tree, node),
			 "percent", hs_json_real(node->percent), "of", node->basis, "over",
			 has_threshold_verdict(node) ? json_boolean(node->over) : json_null(),
			 "status", hs_tma_status_name(node->status), "measured_percent",
			 hs_json_real(100 * node->measured), "cause", node->fault);
}

static json_t *tree_json(const struct hs_tma_tree *tree, bool measured_only)
{
	const struct hs_tma_node *limit =
		tree->limit == HS_TMA_NO_NODE ? NULL : &tree->nodes[tree->limit];
	json_t *nodes = json_array(), *path = json_array();

	for (int i = 0; i < tree->node_count; i++) {
		const struct hs_tma_node *node = &tree->nodes[i];

		if (!measured_only || node->level == 1 || !isnan(node->percent))
			json_array_append_new(nodes, node_json(tree, node));
		if (node->on_path)
			json_array_append_new(path, json_string(node->name));
	}
	return json_pack(
		"{ss ss? ss so ss? ss? so so so}", "pmu", tree->pmu, "contradiction",
		tree->contradiction, "bottleneck", hs_tma_verdict_name(tree), "path", path,
		"advice", limit ? limit->advice : NULL, "sample_with",
		limit ? limit->sample_with : NULL, "ipc", hs_json_real(tree->ipc), "time_ns",
		isnan(tree->time_ns) ? json_null() : hs_json_count(tree->time_ns), "nodes", nodes);
}

json_t *hs_export_tma_trees(const struct hs_tma_result *result, bool measured_only)
{
	json_t *trees = json_array();

	for (int i = 0; i < result->tree_count; i++)
		json_array_append_new(trees, tree_json(&result->trees[i], measured_only));
	return trees;
}

json_t *hs_export_tma_json(const struct hs_tma_result *result)
{
	json_t *caveats = json_array();

	for (const char *const *caveat = result->caveats; *caveat; caveat++)
		json_array_append_new(caveats, json_string(*caveat));
	return json_pack("{ss ss ss so so}", "cpu", result->cpu, "cpuid", result->cpuid, "model",
			 result->model, "caveats", caveats, "trees",
			 hs_export_tma_trees(result, false));
}
