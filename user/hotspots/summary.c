#include "hotspots/summary.h"

#include <math.h>

static const struct hs_workload *workload_of(const struct hs_profile *profile,
					     const struct hs_task *task)
{
	return g_hash_table_lookup(profile->workloads, GUINT_TO_POINTER(task->key.workload));
}

double hs_workload_percent(const struct hs_profile *profile, const struct hs_workload *workload)
{
	return workload->is_in_shares ? hs_portion_percent(workload->portion, profile->portion)
				      : NAN;
}

double hs_task_percent(const struct hs_profile *profile, const struct hs_task *task)
{
	return workload_of(profile, task)->is_in_shares
		       ? hs_portion_percent(task->portion, profile->portion)
		       : NAN;
}

double hs_phase_percent(const struct hs_task *task, const struct hs_phase *phase)
{
	return hs_portion_percent((struct hs_portion){ phase->sum.samples, phase->sum.periods },
				  task->portion);
}

struct hs_portion hs_summary_idle(const struct hs_profile *profile)
{
	struct hs_portion idle = {};

	for (const GList *link = profile->tasks.all.head; link; link = link->next) {
		const struct hs_task *task = link->data;

		if (hs_task_is_idle(task) && workload_of(profile, task)->is_in_shares)
			hs_portion_add(&idle, task->portion);
	}
	return idle;
}

static u64 time_of(const struct hs_profile *profile, const struct hs_moment *moment)
{
	return moment->ns + (moment->is_absolute ? 0 : profile->start_ns);
}

double hs_task_cpu_percent(const struct hs_profile *profile, const struct hs_filter *filter,
			   const struct hs_task *task)
{
	const struct hs_workload *workload = workload_of(profile, task);
	u64 from_ns = MAX(task->start_ns, MAX(workload->start_ns, time_of(profile, &filter->from)));
	u64 until_ns = task->exit_ns ?: workload->end_ns;
	u64 cpu_ns = hs_cpu_time_ns(&task->cpu_time);

	if (filter->until.is_set)
		until_ns = MIN(until_ns, time_of(profile, &filter->until));
	if (!cpu_ns || until_ns <= from_ns || hs_task_is_idle(task))
		return NAN;
	/* One period of a timer can be longer than a short life. */
	return fmin(100.0 * cpu_ns / (until_ns - from_ns), task->key.tid ? 100 : INFINITY);
}

bool hs_summary_lacks_kernel_time(const struct hs_profile *profile)
{
	bool lacks = false;

	for (const GList *link = profile->tasks.all.head; link; link = link->next) {
		const struct hs_task *task = link->data;
		const struct hs_workload *workload = workload_of(profile, task);

		if (task->cpu_time.read_over_ns)
			return false;
		lacks |= task->cpu_time.sampled_ns && !workload->timer_sees_kernel;
	}
	return lacks;
}

const char *hs_task_name(const struct hs_task *task)
{
	if (hs_task_is_idle(task))
		return "idle";
	return *task->comm ? task->comm : "-";
}

const char *hs_task_command(const struct hs_task *task)
{
	const struct hs_task *first = task->process->threads.head->data;

	return hs_task_name(*first->comm && !hs_task_is_idle(task) ? first : task);
}

HS_DEFINE_ORDER(compare_commands, struct hs_command_share,
		hs_portion_compare(a->portion, b->portion) ?: strcmp(a->name, b->name))

GArray *hs_summary_commands(const struct hs_profile *profile)
{
	GArray *commands = g_array_new(FALSE, FALSE, sizeof(struct hs_command_share));
	g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal); /* from 1 */
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);

	hs_for_each_linked(const struct hs_task, task, profile->tasks.all.head) {
		if (!task->portion.samples || hs_task_is_idle(task) ||
		    !workload_of(profile, task)->is_in_shares)
			continue;
		struct hs_command_share fresh = { .name = hs_task_command(task) };
		u32 row = GPOINTER_TO_UINT(g_hash_table_lookup(rows, fresh.name))
				  ?: g_array_append_val(commands, fresh)->len;
		struct hs_command_share *command =
			&g_array_index(commands, struct hs_command_share, row - 1);

		g_hash_table_insert(rows, (char *)fresh.name, GUINT_TO_POINTER(row));
		command->processes += g_hash_table_add(processes, task->process);
		command->threads++;
		hs_portion_add(&command->portion, task->portion);
	}
	g_array_sort(commands, compare_commands);
	return commands;
}

struct ranked_task {
	struct hs_task *task;
	double rank; /* its percent; below 0 if it has none */
	bool is_idle;
};

static int compare_tasks(const void *left, const void *right)
{
	const struct ranked_task *ranked_a = left, *ranked_b = right;
	const struct hs_task *a = ranked_a->task, *b = ranked_b->task;

	if (ranked_a->is_idle != ranked_b->is_idle)
		return ranked_a->is_idle ? 1 : -1;
	if (ranked_a->rank != ranked_b->rank)
		return ranked_a->rank < ranked_b->rank ? 1 : -1;
	if (a->samples != b->samples)
		return HS_COMPARE(b->samples, a->samples);
	if (a->key.workload != b->key.workload)
		return HS_COMPARE(a->key.workload, b->key.workload);
	return HS_COMPARE(a->key.pid, b->key.pid) ?: HS_COMPARE(a->key.tid, b->key.tid);
}

GPtrArray *hs_summary_tasks(const struct hs_profile *profile)
{
	g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(struct ranked_task));

	for (GList *link = profile->tasks.all.head; link; link = link->next) {
		struct hs_task *task = link->data;

		if (!task->samples)
			continue;
		struct ranked_task entry = { task, fmax(hs_task_percent(profile, task), -1),
					     hs_task_is_idle(task) };

		g_array_append_val(ranked, entry);
	}
	g_array_sort(ranked, compare_tasks);
	GPtrArray *tasks = g_ptr_array_sized_new(ranked->len);

	for (u32 i = 0; i < ranked->len; i++)
		g_ptr_array_add(tasks, g_array_index(ranked, struct ranked_task, i).task);
	return tasks;
}

static u64 off_cpu_ns(const struct hs_task *task)
{
	return task->wall_time.waiting_ns + task->wall_time.blocked_ns;
}

HS_DEFINE_ORDER(compare_off_cpu, struct hs_task *, HS_COMPARE(off_cpu_ns(*b), off_cpu_ns(*a)))

GPtrArray *hs_summary_timed_tasks(const struct hs_profile *profile)
{
	GPtrArray *tasks = g_ptr_array_new();

	hs_for_each_linked(struct hs_task, task, profile->tasks.all.head)
		if (hs_wall_time_ns(&task->wall_time))
			g_ptr_array_add(tasks, task);
	g_ptr_array_sort(tasks, compare_off_cpu);
	return tasks;
}

static int compare_objects(const struct hs_image_key *a, const struct hs_image_key *b)
{
	return strcmp(a->name, b->name) ?: memcmp(&a->build_id, &b->build_id, sizeof(a->build_id));
}

/* Functions are joined by name across kernels of different boots, and across anonymous code. */
static int compare_functions(const struct hs_share *a, const struct hs_share *b)
{
	if (!a->function || !b->function)
		return HS_COMPARE(!a->function, !b->function);
	int by_name = g_strcmp0(a->function->name, b->function->name);

	if (by_name || (a->function->name && a->image->key.scope))
		return by_name;
	return HS_COMPARE(a->function->start, b->function->start);
}

static int compare_places(const void *left, const void *right)
{
	const struct hs_share *a = left, *b = right;

	return compare_objects(&a->image->key, &b->image->key) ?: compare_functions(a, b);
}

static int compare_shares(const void *left, const void *right)
{
	const struct hs_share *a = left, *b = right;

	return hs_portion_compare(a->portion, b->portion) ?: HS_COMPARE(b->samples, a->samples);
}

static void add_to_share(struct hs_share *share, u64 samples, struct hs_portion portion)
{
	share->samples += samples;
	hs_portion_add(&share->portion, portion);
}

static GArray *join_and_rank(GArray *shares)
{
	struct hs_share *all = (struct hs_share *)shares->data;
	u32 kept = 0;

	g_array_sort(shares, compare_places);
	for (u32 i = 0; i < shares->len; i++) {
		if (kept && !compare_places(&all[kept - 1], &all[i]))
			add_to_share(&all[kept - 1], all[i].samples, all[i].portion);
		else
			all[kept++] = all[i];
	}
	g_array_sort(g_array_set_size(shares, kept), compare_shares); /* a stable sort */
	return shares;
}

static GArray *sum_sites(const struct hs_profile *profile, bool by_function)
{
	GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct hs_share));
	struct hs_u64map rows = {}; /* function, or image: its row, from 1 */

	for (u32 id = 0; id < profile->sites.by_id->len; id++) {
		const struct hs_site *site = hs_site_by_id(&profile->sites, id);

		if (!site->samples)
			continue;
		struct hs_share share = { .image = site->image,
					  .function = by_function ? hs_site_function(site) : NULL };
		u64 *row = hs_u64map_at(&rows, GPOINTER_TO_SIZE(share.function)
						       ?: GPOINTER_TO_SIZE(share.image));

		*row = *row ?: g_array_append_val(shares, share)->len;
		add_to_share(&g_array_index(shares, struct hs_share, *row - 1), site->samples,
			     site->portion);
	}
	hs_u64map_release(&rows);
	return join_and_rank(shares);
}

GArray *hs_summary_objects(const struct hs_profile *profile)
{
	return sum_sites(profile, false);
}

GArray *hs_summary_functions(const struct hs_profile *profile)
{
	return sum_sites(profile, true);
}

char *hs_site_function_name(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	if (function && function->name)
		return g_strdup(function->name);
	g_autofree char *object = g_path_get_basename(site->image->key.name);

	if (function)
		return g_strdup_printf("%s+0x%" PRIx64, object, function->start);
	return *object == '[' ? g_strdup(object) : g_strdup_printf("[%s]", object);
}

char *hs_summary_function_label(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	return function && function->name ? g_strdup(function->name) : hs_site_label(site);
}
