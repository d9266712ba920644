#include "hotspots/groups.h"

#include "hotspots/summary.h"

/* Names can change, or turn up, until the run ends. So samples are first summed by what they hit.
 */
struct cell {
	const struct hs_task *task;
	const struct hs_site *site;
	u32 cpu;
	struct hs_portion portion;
};

struct hs_groups {
	struct hs_grouping grouping;
	bool by_task, by_cpu, by_site;
	struct hs_u64map runners; /* task and CPU: a number for the two, from 1 */
	struct hs_u64map cell_numbers; /* that and a site: its cell, from 1 */
	GArray *cells;
};

const char *const hs_group_key_names[HS_GROUP_KEYS] = {
	"command",  "pid", "thread", "task",	 "cgroup",
	"workload", "cpu", "object", "function", "line",
};

enum hs_group_key hs_group_key_named(const char *name)
{
	static const struct {
		const char *name;
		enum hs_group_key key;
	} aliases[] = {
		{ "comm", HS_GROUP_TASK },	 { "process", HS_GROUP_PID },
		{ "tid", HS_GROUP_THREAD },	 { "dso", HS_GROUP_OBJECT },
		{ "symbol", HS_GROUP_FUNCTION }, { "sym", HS_GROUP_FUNCTION },
		{ "srcline", HS_GROUP_LINE },
	};

	for (int key = 0; key < HS_GROUP_KEYS; key++)
		if (!g_ascii_strcasecmp(name, hs_group_key_names[key]))
			return key;
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
		if (!g_ascii_strcasecmp(name, aliases[i].name))
			return aliases[i].key;
	return HS_GROUP_KEYS;
}

bool hs_grouping_has(const struct hs_grouping *grouping, enum hs_group_key key)
{
	for (u32 i = 0; i < grouping->count; i++)
		if (grouping->keys[i] == key)
			return true;
	return false;
}

struct hs_groups *hs_groups_new(const struct hs_grouping *grouping)
{
	struct hs_groups *groups = g_new0(struct hs_groups, 1);

	groups->grouping = *grouping;
	groups->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
	for (u32 i = 0; i < grouping->count; i++) {
		groups->by_task |= grouping->keys[i] < HS_GROUP_CPU;
		groups->by_cpu |= grouping->keys[i] == HS_GROUP_CPU;
		groups->by_site |= grouping->keys[i] > HS_GROUP_CPU;
	}
	/* Functions of one name in two objects are two functions. */
	if (hs_grouping_has(grouping, HS_GROUP_FUNCTION) &&
	    !hs_grouping_has(grouping, HS_GROUP_OBJECT))
		groups->grouping.keys[groups->grouping.count++] = HS_GROUP_OBJECT;
	return groups;
}

void hs_groups_free(struct hs_groups *groups)
{
	if (!groups)
		return;
	hs_u64map_release(&groups->runners);
	hs_u64map_release(&groups->cell_numbers);
	g_array_unref(groups->cells);
	g_free(groups);
}

void hs_groups_take(void *context, const struct hs_event *event,
		    const struct hs_attribution *attribution)
{
	struct hs_groups *groups = context;

	if (event->type != HS_EVENT_SAMPLE || attribution->stream->flags & HS_STREAM_AUXILIARY ||
	    !attribution->workload->is_in_shares)
		return;
	struct cell cell = { attribution->task, attribution->site, event->cpu, {} };
	u64 *runner =
		hs_u64map_at(&groups->runners, (groups->by_task ? cell.task->serial << 32 : 0) |
						       (groups->by_cpu ? cell.cpu : 0));

	*runner = *runner ?: groups->runners.count;
	u64 *number = hs_u64map_at(&groups->cell_numbers,
				   *runner << 32 | (groups->by_site ? cell.site->id : 0));

	*number = *number ?: g_array_append_val(groups->cells, cell)->len;
	hs_portion_add(&g_array_index(groups->cells, struct cell, *number - 1).portion,
		       (struct hs_portion){ 1, hs_sample_period(&event->sample) });
}

const struct hs_grouping *hs_groups_grouping(const struct hs_groups *groups)
{
	return &groups->grouping;
}

char *hs_group_value_of_task(const struct hs_task *task, enum hs_group_key key)
{
	switch (key) {
	case HS_GROUP_COMMAND:
		return g_strdup(hs_task_command(task));
	case HS_GROUP_PID:
		return g_strdup_printf("%d", (s32)task->key.pid);
	case HS_GROUP_THREAD:
		return g_strdup_printf("W%u.T%d", task->key.workload, (s32)task->key.tid);
	case HS_GROUP_TASK:
		return g_strdup(hs_task_name(task));
	case HS_GROUP_CGROUP:
		return g_strdup(task->cgroup ?: "");
	default:
		return g_strdup_printf("%u", task->key.workload);
	}
}

static char *value_of(const struct cell *cell, enum hs_group_key key)
{
	switch (key) {
	case HS_GROUP_CPU:
		return cell->cpu == HS_NO_CPU ? g_strdup("") : g_strdup_printf("%u", cell->cpu);
	case HS_GROUP_OBJECT:
		return g_strdup(cell->site->image->key.name);
	case HS_GROUP_FUNCTION:
		return hs_site_function_name(cell->site);
	case HS_GROUP_LINE:
		return hs_site_source(cell->site) ?: g_strdup("");
	default:
		return hs_group_value_of_task(cell->task, key);
	}
}

static int compare_values(const void *left, const void *right)
{
	char **a = ((const struct hs_group *)left)->values;
	char **b = ((const struct hs_group *)right)->values;

	for (; *a; a++, b++)
		if (strcmp(*a, *b) != 0)
			return strcmp(*a, *b);
	return 0;
}

HS_DEFINE_ORDER(compare_portions, struct hs_group, hs_portion_compare(a->portion, b->portion))

static void clear_group(void *group)
{
	g_strfreev(((struct hs_group *)group)->values);
}

GArray *hs_groups_ranked(const struct hs_groups *groups)
{
	const struct hs_grouping *grouping = &groups->grouping;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct hs_group));
	u32 kept = 0;

	hs_for_each(const struct cell, cell, groups->cells) {
		struct hs_group row = { g_new0(char *, grouping->count + 1), cell->portion,
					cell->task, cell->site };

		for (u32 i = 0; i < grouping->count; i++)
			row.values[i] = value_of(cell, grouping->keys[i]);
		g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_values);
	struct hs_group *all = (struct hs_group *)rows->data;

	for (u32 i = 0; i < rows->len; i++) {
		if (kept && !compare_values(&all[kept - 1], &all[i])) {
			hs_portion_add(&all[kept - 1].portion, all[i].portion);
			clear_group(&all[i]);
		} else {
			all[kept++] = all[i];
		}
	}
	g_array_sort(g_array_set_size(rows, kept), compare_portions); /* a stable sort */
	g_array_set_clear_func(rows, clear_group);
	return rows;
}
