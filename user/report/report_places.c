#include "report/report_places.h"

#include <math.h>

#include "base/json.h"
#include "hotspots/summary.h"
#include "profile/container.h"

#define ID_COLUMNS 12 /* as container runtimes shorten an id */

struct place {
	u32 workload;
	const char *name; /* interned */
	u64 samples, tasks;
	u64 main_samples;
	double percent;
};

static int compare_workloads(const void *left, const void *right)
{
	const struct hs_workload *a = left, *b = right;

	return HS_COMPARE(a->ordinal, b->ordinal);
}

GList *hs_report_workloads(const struct hs_report *report)
{
	g_autoptr(GList) all = g_hash_table_get_values(report->aggregator->profile->workloads);
	GList *kept = NULL;

	for (const GList *link = all; link; link = link->next)
		if (hs_filter_keeps_workload(&report->aggregator->options.filter,
					     ((struct hs_workload *)link->data)->ordinal))
			kept = g_list_prepend(kept, link->data);
	return g_list_sort(kept, compare_workloads);
}

static int compare_names(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return HS_COMPARE(a->workload, b->workload) ?: strcmp(a->name, b->name);
}

static int compare_shares(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return HS_COMPARE(!!isnan(a->percent), !!isnan(b->percent)) ?: HS_COMPARE(b->percent, a->percent) ?: HS_COMPARE(b->samples, a->samples);
}

static bool any_task_has_place(const struct hs_profile *profile)
{
	for (const GList *link = profile->tasks.all.head; link; link = link->next) {
		const struct hs_task *task = link->data;

		if (task->cgroup || task->container)
			return true;
	}
	return false;
}

/* A task counts, with all its samples, where it was last. */
static GArray *sum_places(const struct hs_report *report, bool by_container)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));
	u32 kept = 0;

	if (!any_task_has_place(report->aggregator->profile))
		return places;
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(report->aggregator->profile);

	for (u32 i = 0; i < tasks->len; i++) {
		const struct hs_task *task = tasks->pdata[i];
		struct place place = {
			task->key.workload,    by_container ? task->container : task->cgroup,
			task->samples,	       1,
			task->portion.samples, hs_task_percent(report->aggregator->profile, task)
		};

		if (place.name && !hs_task_is_idle(task))
			g_array_append_val(places, place);
	}
	g_array_sort(places, compare_names);
	for (u32 i = 0; i < places->len; i++) {
		struct place *all = (struct place *)places->data;

		if (kept && !compare_names(&all[kept - 1], &all[i])) {
			all[kept - 1].samples += all[i].samples;
			all[kept - 1].main_samples += all[i].main_samples;
			all[kept - 1].percent += all[i].percent;
			all[kept - 1].tasks++;
		} else {
			all[kept++] = all[i];
		}
	}
	g_array_sort(g_array_set_size(places, kept), compare_shares);
	return places;
}

static u64 samples_in(const struct hs_profile *profile, const char *object)
{
	u64 samples = 0;

	for (u32 i = 0; i < profile->images.all->len; i++) {
		const struct hs_image *image = profile->images.all->pdata[i];

		samples += strcmp(image->key.name, object) ? 0 : image->samples;
	}
	return samples;
}

static void add_noted_caveats(GPtrArray *caveats, const struct hs_workload *workload, bool is_mix)
{
	g_autoptr(GList) topics =
		g_list_sort(g_hash_table_get_keys(workload->notes), (GCompareFunc)strcmp);

	for (const GList *link = topics; link; link = link->next) {
		const char *text = hs_workload_note(workload, link->data);

		if (g_str_has_prefix(link->data, HS_CAVEAT_TOPIC))
			g_ptr_array_add(caveats,
					is_mix ? g_strdup_printf("W%u: %s", workload->ordinal, text)
					       : g_strdup(text));
	}
}

static bool is_mix(const struct hs_report *report)
{
	return g_hash_table_size(report->aggregator->profile->workloads) > 1;
}

static GPtrArray *gather_caveats(const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;
	GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GList) workloads = hs_report_workloads(report);
	u64 anonymous = samples_in(profile, HS_ANON_NAME);

	for (const GList *link = workloads; link; link = link->next)
		add_noted_caveats(caveats, link->data, is_mix(report));
	if (profile->losses[HS_LOSS_RECORDS])
		g_ptr_array_add(
			caveats,
			g_strdup(
				"records of tasks or mappings may be among those lost, so some samples may be in the wrong object"));
	if (anonymous && anonymous >= profile->samples / 100)
		g_ptr_array_add(
			caveats,
			g_strdup(
				"code in " HS_ANON_NAME
				" is approximate: it is known only by process and address, and may have been replaced. For names, run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or node with --perf-prof"));
	return caveats;
}

static void put_list(struct hs_json_stream *stream, const struct hs_report *report,
		     const char *title, const char *key, bool by_container)
{
	g_autoptr(GArray) places = sum_places(report, by_container);

	hs_json_open_list(stream, title);
	for (u32 i = 0; i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);

		hs_json_put(stream, NULL,
			    json_pack("{so so so so so}", "workload",
				      hs_json_count(place->workload), key,
				      hs_json_text(place->name), "tasks",
				      hs_json_count(place->tasks), "samples",
				      hs_json_count(place->samples), "percent",
				      hs_json_real(place->percent)));
	}
	hs_json_close(stream);
}

void hs_report_put_places(struct hs_json_stream *stream, const struct hs_report *report)
{
	g_autoptr(GPtrArray) caveats = gather_caveats(report);
	json_t *list = json_array();

	for (u32 i = 0; i < caveats->len; i++)
		json_array_append_new(list, hs_json_text(caveats->pdata[i]));
	hs_json_put(stream, "caveats", list);
	put_list(stream, report, "cgroups", "cgroup", false);
	put_list(stream, report, "containers", "container", true);
}

void hs_report_outline_caveats(struct hs_outline *outline, const struct hs_report *report)
{
	g_autoptr(GPtrArray) caveats = gather_caveats(report);

	for (u32 i = 0; i < caveats->len; i++)
		hs_outline_warning(outline, "Note", "%s", (char *)caveats->pdata[i]);
}

static void add_workloads(struct hs_outline *outline, const struct hs_report *report)
{
	static const struct hs_column columns[] = { HS_SAMPLES_COLUMN, { "WORKLOAD", 2, 0 }, {} };
	g_autoptr(GList) workloads = hs_report_workloads(report);
	u32 rows = hs_outline_table(outline, columns, g_list_length(workloads));

	for (const GList *link = workloads; link && rows--; link = link->next) {
		const struct hs_workload *workload = link->data;
		const struct hs_session *session = hs_workload_session(workload);

		hs_outline_row(outline, hs_workload_percent(report->aggregator->profile, workload));
		hs_outline_cell(outline, "%" PRIu64, workload->portion.samples);
		hs_outline_cell(outline, "W%u  %s  (%s, evidence %s)", workload->ordinal,
				*session->target ? session->target : "-",
				*session->host ? session->host : "unknown host",
				hs_evidence_name(session->evidence));
	}
}

static void add_list(struct hs_outline *outline, const struct hs_report *report, const char *title,
		     bool by_container)
{
	const struct hs_column columns[] = {
		HS_SAMPLES_COLUMN, { "TASKS", 2, 6 }, { title, 2, 0 }, {}
	};
	g_autoptr(GArray) places = sum_places(report, by_container);
	struct place *all = (struct place *)places->data;
	bool tells_apart = by_container && places->len;

	for (u32 i = 1; i < places->len; i++)
		tells_apart |= all[i].name != all[0].name;
	if (!tells_apart)
		return;
	for (u32 i = 0, rows = hs_outline_table(outline, columns, places->len); i < rows; i++) {
		g_autofree char *name = g_strdup(all[i].name);

		if (by_container && hs_container_is_id(name))
			name[ID_COLUMNS] = 0;
		hs_outline_row(outline, all[i].percent);
		hs_outline_cell(outline, "%" PRIu64, all[i].main_samples);
		hs_outline_cell(outline, "%" PRIu64, all[i].tasks);
		if (is_mix(report))
			hs_outline_cell(outline, "W%u  %s", all[i].workload, name);
		else
			hs_outline_cell(outline, "%s", name);
	}
}

void hs_report_outline_places(struct hs_outline *outline, const struct hs_report *report)
{
	if (is_mix(report))
		add_workloads(outline, report);
	add_list(outline, report, "CONTAINER", true);
	add_list(outline, report, "CGROUP", false);
}
