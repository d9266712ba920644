#include "monitor/rows.h"

#include <math.h>

const char *const hs_sort_key_names[HS_SORT_KEYS] = {
	"cpu", "samples", "id", "name", "ipc", "retiring", "speculation", "frontend", "backend",
};

static bool matches_word(const struct hs_task_view *view, const char *word)
{
	u64 id;

	if (g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &id, NULL) &&
	    (id == view->key.pid || id == view->key.tid))
		return true;
	return strcasestr(view->comm, word) || strcasestr(view->process_comm, word) ||
	       (view->cgroup && strcasestr(view->cgroup, word));
}

bool hs_task_view_matches(const struct hs_task_view *view, const char *pattern)
{
	g_auto(GStrv) words = g_strsplit(pattern, "|", 0);

	for (char **word = words; *word; word++)
		if (**word && matches_word(view, *word))
			return true;
	return !*words;
}

static bool is_wanted(const struct hs_snapshot_task *task, const struct hs_row_query *query)
{
	if (task->view->exit_ns && task->view->exit_ns < query->finished_since_ns &&
	    !task->interval_samples)
		return false;
	if (query->process && (task->view->key.pid != query->process->pid ||
			       task->view->key.workload != query->process->workload))
		return false;
	return !query->filter || hs_task_view_matches(task->view, query->filter);
}

static int by_process(const void *left, const void *right)
{
	const struct hs_task_view *a = ((const struct hs_snapshot_task *)left)->view;
	const struct hs_task_view *b = ((const struct hs_snapshot_task *)right)->view;

	if (a->process_serial != b->process_serial)
		return HS_COMPARE(a->process_serial, b->process_serial);
	if (!a->exit_ns != !b->exit_ns)
		return a->exit_ns ? 1 : -1;
	return HS_COMPARE(b->periods, a->periods) ?: HS_COMPARE(a->serial, b->serial);
}

static void set_label(struct hs_row *row)
{
	u32 workload = row->lead->key.workload;
	int length = workload ? snprintf(row->label, sizeof(row->label), "W%u ", workload) : 0;

	g_strlcpy(row->label + length, *row->name ? row->name : "-", sizeof(row->label) - length);
}

static void add_to_rows(struct hs_rows *rows, const struct hs_snapshot *snapshot,
			const struct hs_snapshot_task *task, bool joins_threads)
{
	struct hs_task_view *view = task->view;

	if (!joins_threads || !rows->count ||
	    rows->at[rows->count - 1].lead->process_serial != view->process_serial)
		rows->at[rows->count++] = (struct hs_row){
			.snapshot = snapshot,
			.threads = task,
			.lead = view,
			.id = joins_threads ? view->key.pid : view->key.tid,
			.name = joins_threads ? view->process_comm : view->comm,
			.has_finished = view->exit_ns,
		};
	struct hs_row *row = &rows->at[rows->count - 1];

	if (!row->thread_count++)
		set_label(row);
	row->samples += view->samples;
	row->interval_samples += task->interval_samples;
	row->percent += task->percent;
	row->cpu_percent += task->cpu_percent;
}

double hs_row_load_percent(const struct hs_row *row)
{
	return row->snapshot->knows_cpu_time ? row->cpu_percent : row->percent;
}

/* Larger values come first. */
static double sort_value(struct hs_row *row, enum hs_sort_key key)
{
	switch (key) {
	case HS_SORT_CPU: /* a task whose time is not yet counted keeps about its place */
		return isnan(row->cpu_percent) ? row->percent : row->cpu_percent;
	case HS_SORT_SAMPLES:
		return row->samples;
	case HS_SORT_ID:
		return -(double)row->id;
	case HS_SORT_NAME:
		return 0;
	case HS_SORT_IPC:
		return hs_row_brief(row)->ipc;
	default:
		return hs_row_brief(row)->level_one[key - HS_SORT_RETIRING];
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	struct hs_row *a = (struct hs_row *)left, *b = (struct hs_row *)right;
	const struct hs_row_query *query = context;
	double value_a = sort_value(a, query->sort), value_b = sort_value(b, query->sort);
	int order = query->sort == HS_SORT_NAME ? g_ascii_strcasecmp(a->name, b->name)
						: HS_COMPARE(value_b, value_a);

	if (a->lead->is_idle != b->lead->is_idle)
		return a->lead->is_idle ? 1 : -1;
	if (!isnan(value_a) != !isnan(value_b))
		return isnan(value_a) ? 1 : -1;
	if (order)
		return query->is_reversed ? -order : order;
	return HS_COMPARE(b->samples, a->samples) ?: HS_COMPARE(a->lead->serial, b->lead->serial);
}

struct hs_rows *hs_rows_new(const struct hs_snapshot *snapshot, const struct hs_row_query *query)
{
	struct hs_rows *rows = g_new0(struct hs_rows, 1);

	rows->tasks = g_new(struct hs_snapshot_task, snapshot->tasks->len + 1);
	hs_for_each(const struct hs_snapshot_task, task, snapshot->tasks)
		if (is_wanted(task, query))
			rows->tasks[rows->task_count++] = *task;
	if (query->by_process)
		qsort(rows->tasks, rows->task_count, sizeof(*rows->tasks), by_process);
	rows->at = g_new(struct hs_row, rows->task_count + 1);
	for (u32 i = 0; i < rows->task_count; i++)
		add_to_rows(rows, snapshot, &rows->tasks[i], query->by_process);
	for (u32 i = 0; query->sort >= HS_SORT_IPC && i < rows->count; i++)
		hs_row_brief(&rows->at[i]); /* now, as sorting works on copies */
	g_qsort_with_data(rows->at, rows->count, sizeof(*rows->at), compare_rows, (void *)query);
	return rows;
}

void hs_rows_free(struct hs_rows *rows)
{
	if (!rows)
		return;
	for (u32 i = 0; i < rows->count; i++)
		g_free(rows->at[i].brief);
	g_free(rows->at);
	g_free(rows->tasks);
	g_free(rows);
}
