#include "profile/tasks.h"

#include "profile/container.h"

/* perf's id for a task in its last moments. No exit follows that would let it be forgotten. */
#define REAPED UINT32_MAX

static guint hash_key(const void *data)
{
	const struct hs_task_key *key = data;

	return hs_mix64(((u64)key->pid << 32 | key->tid) + ((u64)key->workload << 54)) +
	       key->workload;
}

static gboolean keys_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct hs_task_key));
}

void hs_tasks_init(struct hs_tasks *tasks)
{
	*tasks = (struct hs_tasks){ .current_tasks = g_hash_table_new(hash_key, keys_equal),
				    .current_processes = g_hash_table_new(hash_key, keys_equal) };
}

void hs_tasks_release(struct hs_tasks *tasks)
{
	while (tasks->all.head)
		hs_tasks_forget(tasks, tasks->all.head->data);
	g_hash_table_unref(tasks->current_tasks);
	g_hash_table_unref(tasks->current_processes);
}

static void *look_up(GHashTable *table, u32 workload, u32 pid, u32 tid)
{
	return g_hash_table_lookup(table, &(struct hs_task_key){ workload, pid, tid });
}

/* Tasks and processes start with their key, so each is its own entry. */
static void remove_if_current(GHashTable *table, void *entry)
{
	if (g_hash_table_lookup(table, entry) == entry)
		g_hash_table_remove(table, entry);
}

static void mark_exited(struct hs_tasks *tasks, struct hs_task *task, u64 time_ns)
{
	if (task->exit_ns)
		return;
	task->exit_ns = MAX(time_ns, 1);
	task->process->living_threads--;
	g_queue_push_tail_link(&tasks->exited, &task->in_exited);
}

static void mark_alive(struct hs_tasks *tasks, struct hs_task *task)
{
	if (!task->exit_ns)
		return;
	g_queue_unlink(&tasks->exited, &task->in_exited);
	task->process->living_threads++;
	task->exit_ns = 0;
}

static void end_threads(struct hs_tasks *tasks, struct hs_process *process, u64 time_ns)
{
	for (GList *link = process->threads.head; link; link = link->next)
		mark_exited(tasks, link->data, time_ns);
}

static struct hs_process *begin_process(struct hs_tasks *tasks, const struct hs_event *event)
{
	struct hs_process *old = look_up(tasks->current_processes, event->workload, event->pid, 0);
	struct hs_process *process = g_new0(struct hs_process, 1);

	if (old) {
		end_threads(tasks, old, event->time_ns);
		for (GList *link = old->threads.head; link; link = link->next)
			remove_if_current(tasks->current_tasks, link->data);
	}
	process->key = (struct hs_task_key){ event->workload, event->pid, 0 };
	process->serial = ++tasks->last_serial;
	g_hash_table_add(tasks->current_processes, process);
	return process;
}

static struct hs_task *begin_task(struct hs_tasks *tasks, const struct hs_event *event,
				  bool in_new_process)
{
	struct hs_task *old =
		look_up(tasks->current_tasks, event->workload, event->pid, event->tid);
	struct hs_process *process =
		look_up(tasks->current_processes, event->workload, event->pid, 0);
	struct hs_task *task = g_new0(struct hs_task, 1);

	tasks->last_found = NULL;
	if (old)
		mark_exited(tasks, old, event->time_ns);
	task->key = (struct hs_task_key){ event->workload, event->pid, event->tid };
	task->serial = ++tasks->last_serial;
	task->process = process && !in_new_process ? process : begin_process(tasks, event);
	task->start_ns = event->time_ns;
	task->in_process.data = task->in_all.data = task->in_exited.data = task;
	g_queue_push_tail_link(&task->process->threads, &task->in_process);
	task->process->living_threads++;
	g_queue_push_tail_link(&tasks->all, &task->in_all);
	g_hash_table_add(tasks->current_tasks, task);
	return task;
}

static void inherit(struct hs_task *task, const struct hs_task *from)
{
	if (!from || from == task)
		return;
	memcpy(task->comm, from->comm, sizeof(task->comm));
	task->cgroup = from->cgroup;
	task->pid_namespace = from->pid_namespace;
	task->container = from->container;
	if (task->process == from->process)
		task->inner_pid = from->inner_pid;
}

struct hs_task *hs_tasks_get(struct hs_tasks *tasks, const struct hs_event *event)
{
	struct hs_task *task = tasks->last_found;

	if (task && task->key.tid == event->tid && task->key.pid == event->pid &&
	    task->key.workload == event->workload)
		return task;
	task = tasks->last_found =
		look_up(tasks->current_tasks, event->workload, event->pid, event->tid);
	if (task)
		return task;
	task = begin_task(tasks, event, false);
	inherit(task, task->process->threads.head->data);
	if (event->tid == REAPED)
		mark_exited(tasks, task, event->time_ns);
	return task;
}

static struct hs_task *on_fork(struct hs_tasks *tasks, const struct hs_event *event)
{
	const struct hs_fork *fork = &event->fork;
	bool is_process = event->pid != fork->parent_pid;
	const struct hs_task *parent =
		look_up(tasks->current_tasks, event->workload, fork->parent_pid, fork->parent_tid);
	const struct hs_process *parent_process =
		look_up(tasks->current_processes, event->workload, fork->parent_pid, 0);
	struct hs_task *task = begin_task(tasks, event, is_process);

	inherit(task, parent ?: task->process->threads.head->data);
	if (is_process)
		task->process->parent_pid = fork->parent_pid;
	if (is_process && parent_process && !fork->inherits_no_maps)
		hs_address_space_copy(&task->process->space, &parent_process->space);
	return task;
}

/* The thread that execs takes over the leader's id. The others end, some without an event. */
static void on_exec(struct hs_tasks *tasks, struct hs_task *task, u64 time_ns)
{
	if (task->exit_ns)
		task->start_is_exact = false; /* a recorder may have forgotten the old leader */
	end_threads(tasks, task->process, time_ns);
	mark_alive(tasks, task);
	hs_address_space_clear(&task->process->space);
	hs_jit_code_clear(&task->process->jit);
	task->process->serial = ++tasks->last_serial;
}

static void set_place(struct hs_task *task, const struct hs_task_facts *facts)
{
	const char *cgroup =
		facts->cgroup && *facts->cgroup ? g_intern_string(facts->cgroup) : task->cgroup;
	u64 pid_namespace = facts->pid_namespace ?: task->pid_namespace;

	if (cgroup == task->cgroup && pid_namespace == task->pid_namespace)
		return;
	task->cgroup = cgroup;
	task->pid_namespace = pid_namespace;
	task->container = hs_container_of(cgroup, pid_namespace);
}

static struct hs_task *on_facts(struct hs_tasks *tasks, const struct hs_event *event)
{
	const struct hs_task_facts *facts = &event->task;
	struct hs_task *task = hs_tasks_get(tasks, event);

	/* Another start time means that the id was reused, and the fork was lost. */
	if (facts->start_ns && task->start_is_exact && facts->start_ns != task->start_ns)
		task = begin_task(tasks, event, event->pid == event->tid);
	if (facts->start_ns) {
		task->start_ns = facts->start_ns;
		task->start_is_exact = true;
	}
	if (facts->comm && *facts->comm)
		g_strlcpy(task->comm, facts->comm, sizeof(task->comm));
	task->inner_pid = facts->inner_pid ?: task->inner_pid;
	task->inner_tid = facts->inner_tid ?: task->inner_tid;
	set_place(task, facts);
	for (GList *link = task->process->threads.head; facts->moves_process && link;
	     link = link->next)
		if (!((struct hs_task *)link->data)->exit_ns)
			set_place(link->data, facts);
	return task;
}

struct hs_task *hs_tasks_update(struct hs_tasks *tasks, const struct hs_event *event)
{
	if (event->type == HS_EVENT_FORK)
		return on_fork(tasks, event);
	if (event->type == HS_EVENT_TASK)
		return on_facts(tasks, event);
	struct hs_task *task = hs_tasks_get(tasks, event);

	if (event->type == HS_EVENT_EXIT) {
		mark_exited(tasks, task, event->time_ns);
		return task;
	}
	g_strlcpy(task->comm, event->comm.name, sizeof(task->comm));
	if (event->comm.is_exec)
		on_exec(tasks, task, event->time_ns);
	return task;
}

void hs_tasks_forget(struct hs_tasks *tasks, struct hs_task *task)
{
	struct hs_process *process = task->process;

	tasks->last_found = NULL;
	mark_alive(tasks, task);
	remove_if_current(tasks->current_tasks, task);
	g_queue_unlink(&tasks->all, &task->in_all);
	g_queue_unlink(&process->threads, &task->in_process);
	process->living_threads--;
	hs_interval_release(&task->interval);
	hs_sleeps_release(&task->sleeps);
	g_free(task);
	if (process->threads.head)
		return;
	remove_if_current(tasks->current_processes, process);
	hs_address_space_clear(&process->space);
	hs_jit_code_clear(&process->jit);
	g_free(process);
}

struct hs_process *hs_process_parent(const struct hs_tasks *tasks, const struct hs_process *process)
{
	return process->parent_pid ? look_up(tasks->current_processes, process->key.workload,
					     process->parent_pid, 0)
				   : NULL;
}

u32 hs_process_living_tid(const struct hs_process *process)
{
	hs_for_each_linked(const struct hs_task, task, process->threads.head)
		if (!task->exit_ns)
			return task->key.tid;
	return process->key.pid;
}
