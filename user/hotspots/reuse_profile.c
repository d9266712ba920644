#include "hotspots/reuse_profile.h"

#include "hotspots/hot_code.h"
#include "phases/timeline.h"
#include "reuse/statstack.h"

static char *name_site(const void *sites, u32 id, char **source)
{
	*source = hs_site_source(hs_site_by_id(sites, id));
	return hs_site_label(hs_site_by_id(sites, id));
}

static void describe(const struct hs_profile *profile, struct hs_reuse_summary *summary,
		     const struct hs_u64map *tally)
{
	hs_reuse_summary_describe(summary, tally,
				  &(struct hs_place_namer){ name_site, &profile->sites });
}

/* The model holds within a phase, so each is modelled alone and the results are added. */
static void add_part(struct hs_reuse_summary *summary, struct hs_u64map *sum,
		     const struct hs_interval *part)
{
	const struct hs_u64map *tally = &part->tallies[HS_TALLY_REUSE];
	struct hs_histogram distances;

	if (!tally->count)
		return;
	hs_reuse_tally_distances(tally, &distances);
	hs_histogram_add(&summary->distances, &distances);
	hs_statstack_add(&summary->stack, &distances);
	hs_u64map_add_all(sum, tally);
}

/* Of struct hs_interval: the task's phases in their order, and then what is in none yet. */
static GPtrArray *parts_of(const struct hs_task *task)
{
	GPtrArray *parts = g_ptr_array_new();

	for (u32 i = 0; task->timeline && i < task->timeline->phases->len; i++)
		g_ptr_array_add(parts, &((struct hs_phase *)task->timeline->phases->pdata[i])->sum);
	if (task->timeline)
		g_ptr_array_add(parts, &task->timeline->held);
	g_ptr_array_add(parts, (void *)&task->interval);
	return parts;
}

static void add_task_parts(struct hs_reuse_summary *summary, struct hs_u64map *sum,
			   const struct hs_task *task)
{
	g_autoptr(GPtrArray) parts = parts_of(task);

	for (u32 i = 0; i < parts->len; i++)
		add_part(summary, sum, parts->pdata[i]);
}

static u64 accesses_of(const struct hs_task *task)
{
	g_autoptr(GPtrArray) parts = parts_of(task);
	u64 accesses = 0;

	for (u32 i = 0; i < parts->len; i++)
		accesses += hs_reuse_tally_accesses(
			&((struct hs_interval *)parts->pdata[i])->tallies[HS_TALLY_REUSE]);
	return accesses;
}

static void show_phase(const struct hs_profile *profile, const struct hs_phase *phase,
		       struct hs_reuse_phase *shown)
{
	struct hs_u64map sum = {};

	shown->label = phase->label;
	shown->function = hs_hottest_function_label(&profile->sites, &phase->sum);
	add_part(&shown->summary, &sum, &phase->sum);
	describe(profile, &shown->summary, &sum);
	hs_u64map_release(&sum);
}

static void show_task(const struct hs_profile *profile, const struct hs_task *task,
		      struct hs_reuse_task *shown)
{
	struct hs_u64map sum = {};

	shown->workload = task->key.workload;
	shown->pid = task->key.pid;
	shown->tid = task->key.tid;
	shown->comm = *task->comm ? g_strdup(task->comm) : NULL;
	add_task_parts(&shown->summary, &sum, task);
	describe(profile, &shown->summary, &sum);
	hs_u64map_release(&sum);
	for (u32 i = 0; task->timeline && i < task->timeline->phases->len; i++)
		show_phase(profile, task->timeline->phases->pdata[i],
			   hs_reuse_task_add_phase(shown));
}

struct ranked_task {
	const struct hs_task *task;
	u64 accesses;
};

HS_DEFINE_ORDER(busiest_first, struct ranked_task, HS_COMPARE(b->accesses, a->accesses))

static void show_busiest_tasks(const struct hs_profile *profile, struct hs_reuse_result *result)
{
	g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(struct ranked_task));

	for (GList *link = profile->tasks.all.head; link; link = link->next) {
		struct ranked_task entry = { link->data, accesses_of(link->data) };

		if (entry.accesses)
			g_array_append_val(ranked, entry);
	}
	g_array_sort(ranked, busiest_first);
	for (u32 i = 0; i < MIN(ranked->len, HS_REUSE_MAX_TASKS); i++)
		show_task(profile, g_array_index(ranked, struct ranked_task, i).task,
			  hs_reuse_result_add_task(result));
	result->omitted_tasks = ranked->len - result->tasks->len;
}

struct hs_reuse_result *hs_reuse_of_profile(const struct hs_profile *profile, u32 line_bytes)
{
	hs_auto(hs_reuse_result) struct hs_reuse_result *result =
		hs_reuse_result_new(HWSAMP_WORD_BYTES, line_bytes);
	struct hs_u64map sum = {};

	for (GList *link = profile->tasks.all.head; link; link = link->next)
		add_task_parts(&result->whole, &sum, link->data);
	if (!sum.count)
		return NULL;
	describe(profile, &result->whole, &sum);
	hs_u64map_release(&sum);
	show_busiest_tasks(profile, result);
	hs_reuse_result_add_notes(result);
	if (hs_profile_lost(profile))
		g_ptr_array_add(
			result->notes,
			g_strdup_printf(
				"%" PRIu64
				" records were lost to full rings, and reuses may be among them.",
				hs_profile_lost(profile)));
	return g_steal_pointer(&result);
}
