/* Groups on each task, read at the end of every turn. Inherited ones could not be told apart. */
#include <signal.h>

#include "base/clock.h"
#include "capture/counters/collector.h"
#include "capture/host/proc.h"

#define MAX_TASKS 256
/* Beyond this many descriptors, a group is closed when its turn ends. */
#define MAX_KEPT_FDS 2048
/* After this many turns without running, a task may lose its place or be seen to have gone. */
#define IDLE_TURNS 50

struct kept_group {
	struct hs_open_group open;
	struct hs_group_totals last;
};

struct task {
	struct task_collector *collector;
	u32 pid, tid;
	struct kept_group *groups; /* by their numbers in the set */
	struct kept_group *running[HS_MAX_LANES]; /* by lane */
	u32 idle_turns;
};

struct task_collector {
	struct hs_collector base;
	GHashTable *tasks; /* tid: struct task */
	GArray *events; /* of struct hs_event, until the next drain */
	int kept_fds;
};

static void close_group(struct task_collector *collector, struct kept_group *group)
{
	collector->kept_fds -= group->open.count;
	hs_group_close(&group->open);
	group->last = (struct hs_group_totals){};
}

static void free_task(void *data)
{
	struct task *task = data;

	for (u32 i = 0; i < task->collector->base.set->group_count; i++)
		close_group(task->collector, &task->groups[i]);
	g_free(task->groups);
	g_free(task);
}

static void follow(struct hs_collector *base, u32 pid, u32 tid)
{
	struct task_collector *collector = (struct task_collector *)base;

	if (g_hash_table_size(collector->tasks) == MAX_TASKS ||
	    g_hash_table_contains(collector->tasks, GUINT_TO_POINTER(tid)))
		return;
	struct task task = { collector, pid, tid,
			     .groups = g_new0(struct kept_group, base->set->group_count) };

	g_hash_table_insert(collector->tasks, GUINT_TO_POINTER(tid),
			    g_memdup2(&task, sizeof(task)));
}

static int open_collector(struct hs_collector *base, struct hs_err *err G_GNUC_UNUSED)
{
	struct task_collector *collector = (struct task_collector *)base;
	const struct hs_scope *scope = base->setup->scope;

	collector->tasks = g_hash_table_new_full(NULL, NULL, NULL, free_task);
	collector->events = g_array_new(FALSE, FALSE, sizeof(struct hs_event));
	for (guint i = 0; scope->tids && i < MIN(scope->tids->len, MAX_TASKS); i++) {
		int tid = g_array_index(scope->tids, int, i);

		follow(base, scope->from_exec ? tid : hs_proc_process_of(tid), tid);
	}
	return 0;
}

/* Returns whether the task has run. On a hybrid CPU, a group is enabled on the other cores too. */
static bool harvest(struct task *task, struct kept_group *group)
{
	struct hs_group_totals now;

	if (!group || !hs_group_read(&group->open, &now) ||
	    now.enabled_ns == group->last.enabled_ns)
		return false;
	struct hs_event event = {
		.type = HS_EVENT_COUNTS,
		.cpu = HS_NO_CPU,
		.pid = task->pid,
		.tid = task->tid,
		.time_ns = hs_now_ns(),
		.counts = { .group = group - task->groups,
			    .enabled_ns = now.enabled_ns - group->last.enabled_ns,
			    .running_ns = now.running_ns - group->last.running_ns,
			    .counts.count = now.count },
	};

	if (task->collector->base.set->is_hybrid)
		event.counts.enabled_ns = event.counts.running_ns;
	for (u64 i = 0; i < now.count; i++)
		event.counts.counts.values[i] = now.values[i] - group->last.values[i];
	if (event.counts.enabled_ns)
		g_array_append_val(task->collector->events, event);
	group->last = now;
	return true;
}

/* Returns false if the task has gone, or may not be counted. */
static bool switch_lane(struct task *task, int number, guint index)
{
	struct task_collector *collector = task->collector;
	const struct hs_counter_lane *lane = &collector->base.set->lanes[number];
	struct kept_group *next = &task->groups[lane->first_group + index];
	struct kept_group *old = task->running[number];

	if (!next->open.count) {
		int ret =
			hs_group_open(&collector->base.set->groups[lane->first_group + index],
				      (struct hs_group_place){ task->tid, -1, false }, &next->open);

		if (!next->open.count)
			return ret != -ESRCH && ret != -EACCES && ret != -EPERM;
		collector->kept_fds += next->open.count;
	}
	if (old && old != next) {
		hs_group_run(&old->open, false);
		hs_group_run(&next->open, true);
		harvest(task, old);
		if (collector->kept_fds > MAX_KEPT_FDS)
			close_group(collector, old);
	} else if (!old) {
		hs_group_run(&next->open, true);
	}
	task->running[number] = next;
	return true;
}

/* A sleeping task keeps its group, which saves the calls. Returns whether to keep the task. */
static bool take_turn(struct task *task, const guint *groups)
{
	int lanes = task->collector->base.set->lane_count;
	bool is_awake = !task->running[0], keep = groups;

	for (int i = 0; i < lanes; i++)
		is_awake |= harvest(task, task->running[i]);
	task->idle_turns = is_awake ? 0 : task->idle_turns + 1;
	for (int i = 0; keep && is_awake && i < lanes; i++)
		keep = switch_lane(task, i, groups[i]);
	if (task->idle_turns && task->idle_turns % IDLE_TURNS == 0)
		return keep && g_hash_table_size(task->collector->tasks) < MAX_TASKS / 2 &&
		       (!tgkill(task->pid, task->tid, 0) || errno == EPERM);
	return keep;
}

/* Samples tell of a new task too, but only when a short one has already ended. */
static void follow_offspring(struct hs_collector *base, u32 pid, u32 tid)
{
	g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(int));

	hs_proc_add_children(children, pid, tid);
	hs_for_each(int, child, children)
		if (*child != getpid())
			follow(base, *child, *child);
}

static void follow_threads(void *pid, void *unused G_GNUC_UNUSED, void *collector)
{
	g_autoptr(GArray) tids = hs_proc_threads(GPOINTER_TO_INT(pid));

	for (guint i = 0; i < tids->len; i++)
		follow(collector, GPOINTER_TO_UINT(pid), g_array_index(tids, int, i));
}

/* Only a task that has run can have started another. */
static void find_new_tasks(struct task_collector *collector)
{
	g_autoptr(GList) tasks = g_hash_table_get_values(collector->tasks);
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);

	hs_for_each_linked(const struct task, task, tasks) {
		if (task->idle_turns)
			continue;
		g_hash_table_add(pids, GUINT_TO_POINTER(task->pid));
		follow_offspring(&collector->base, task->pid, task->tid);
	}
	g_hash_table_foreach(pids, follow_threads, collector);
}

static gboolean is_done(void *tid G_GNUC_UNUSED, void *task, void *groups)
{
	return !take_turn(task, groups);
}

static gboolean fails_to_start(void *tid, void *task, void *groups)
{
	return !((struct task *)task)->running[0] && is_done(tid, task, groups);
}

static u64 turn(struct hs_collector *base, const guint *groups)
{
	struct task_collector *collector = (struct task_collector *)base;

	g_hash_table_foreach_remove(collector->tasks, is_done, (void *)groups);
	if (groups && hs_scope_inherits(base->setup->scope) &&
	    g_hash_table_size(collector->tasks) < MAX_TASKS / 4) {
		find_new_tasks(collector);
		g_hash_table_foreach_remove(collector->tasks, fails_to_start, (void *)groups);
	}
	return hs_turn_ns(g_hash_table_size(collector->tasks));
}

static void drain(struct hs_collector *base)
{
	GArray *events = ((struct task_collector *)base)->events;

	for (guint i = 0; i < events->len; i++)
		hs_merger_add(base->setup->sink->merger,
			      &g_array_index(events, struct hs_event, i));
	g_array_set_size(events, 0);
}

static void close_collector(struct hs_collector *base)
{
	struct task_collector *collector = (struct task_collector *)base;

	g_hash_table_unref(collector->tasks);
	g_array_unref(collector->events);
}

const struct hs_collector_ops hs_task_collector = {
	.size = sizeof(struct task_collector),
	.open = open_collector,
	.turn = turn,
	.drain = drain,
	.task_is_busy = follow,
	.close = close_collector,
};
