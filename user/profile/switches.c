#include "profile/switches.h"

#define SETTLING_NS HS_NS_PER_S

enum state {
	RUNNING,
	WAITING,
	BLOCKED,
	RUNNABLE, /* one of the first two; the next switch tells which */
};

struct thread {
	u32 pid, tid, cpu;
	enum state state;
	bool is_in_target; /* it has switched; mere births are also told of others */
	u64 entered_ns, counted_ns; /* this state; up to when its time is in @untold */
	struct hs_wall_times untold;
	GArray *stack; /* of u64: where it is blocked, or is about to be */
};

struct hs_switches {
	struct hs_tasks *tasks;
	bool has_stacks;
	void (*add)(void *context, const struct hs_event *event);
	void *context;
	GHashTable *threads; /* by tid */
	u64 next_settling_ns;
};

static void free_thread(void *data)
{
	struct thread *thread = data;

	g_array_unref(thread->stack);
	g_free(thread);
}

struct hs_switches *hs_switches_new(struct hs_tasks *tasks, bool has_stacks,
				    void (*add)(void *context, const struct hs_event *event),
				    void *context)
{
	struct hs_switches *switches = g_new(struct hs_switches, 1);

	*switches = (struct hs_switches){ tasks,
					  has_stacks,
					  add,
					  context,
					  g_hash_table_new_full(NULL, NULL, NULL, free_thread),
					  0 };
	return switches;
}

void hs_switches_free(struct hs_switches *switches)
{
	if (!switches)
		return;
	g_hash_table_unref(switches->threads);
	g_free(switches);
}

static struct thread *follow(struct hs_switches *switches, const struct hs_event *event,
			     enum state state)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){ .pid = event->pid,
				   .tid = event->tid,
				   .cpu = event->cpu,
				   .state = state,
				   .entered_ns = event->time_ns,
				   .counted_ns = event->time_ns,
				   .stack = g_array_new(FALSE, FALSE, sizeof(u64)) };
	g_hash_table_insert(switches->threads, GUINT_TO_POINTER(thread->tid), thread);
	return thread;
}

static void count_until(struct thread *thread, u64 time_ns)
{
	u64 *sum = thread->state == BLOCKED   ? &thread->untold.blocked_ns
		   : thread->state == WAITING ? &thread->untold.waiting_ns
					      : &thread->untold.running_ns;

	*sum += MAX(time_ns, thread->counted_ns) - thread->counted_ns;
	thread->counted_ns = MAX(time_ns, thread->counted_ns);
}

static void tell(const struct hs_switches *switches, struct thread *thread, u64 time_ns)
{
	count_until(thread, time_ns);
	struct hs_event event = { .type = HS_EVENT_WALL_TIME,
				  .cpu = thread->cpu,
				  .pid = thread->pid,
				  .tid = thread->tid,
				  .time_ns = time_ns,
				  .wall_time = thread->untold };
	struct hs_wall_times *times = &event.wall_time;

	if (times->blocked_ns)
		times->stack = (struct hs_call_stack){ (const u64 *)thread->stack->data,
						       thread->stack->len };
	times->is_cut =
		times->blocked_ns && switches->has_stacks && (times->is_cut || !times->stack.count);
	thread->untold = (struct hs_wall_times){ .is_cut = thread->untold.is_cut };
	if (thread->is_in_target && (times->running_ns || times->waiting_ns || times->blocked_ns))
		switches->add(switches->context, &event);
}

static void on_switch(const struct hs_switches *switches, struct thread *thread,
		      const struct hs_event *event)
{
	static const enum state states[] = { [HS_SWITCH_IN] = RUNNING,
					     [HS_SWITCH_PREEMPTED] = WAITING,
					     [HS_SWITCH_BLOCKED] = BLOCKED,
					     [HS_SWITCH_WOKEN] = WAITING,
					     [HS_SWITCH_FOUND_RUNNABLE] = RUNNABLE };
	u64 kind = event->task_switch.kind;

	if (kind == HS_SWITCH_FOUND_RUNNABLE ||
	    (kind == HS_SWITCH_WOKEN && thread->state != BLOCKED))
		return;
	if (thread->state == RUNNABLE)
		thread->state = kind == HS_SWITCH_IN ? WAITING : RUNNING;
	/* If it comes onto a CPU twice, or leaves twice, a record was lost, and so is that time. */
	if (kind != HS_SWITCH_WOKEN && (kind == HS_SWITCH_IN) == (thread->state == RUNNING))
		thread->counted_ns = event->time_ns;
	if (thread->state == BLOCKED)
		tell(switches, thread, event->time_ns);
	count_until(thread, event->time_ns);
	if (kind != HS_SWITCH_BLOCKED)
		g_array_set_size(thread->stack, 0);
	if (kind != HS_SWITCH_WOKEN)
		thread->cpu = event->cpu;
	thread->state = states[kind];
	thread->entered_ns = event->time_ns;
}

static void keep_stack(struct thread *thread, const struct hs_sample *sample)
{
	u32 count = MIN(sample->caller_count, HS_MAX_CALLERS - 1);

	g_array_append_val(g_array_set_size(thread->stack, 0), sample->ip);
	g_array_append_vals(thread->stack, sample->callers, count);
	thread->untold.is_cut = sample->flags & HS_SAMPLE_STACK_CUT || count < sample->caller_count;
}

/* On whole CPUs, a thread goes on switching after its exit, and at the very end it has no id. */
static struct thread *follow_if_alive(struct hs_switches *switches, const struct hs_event *event)
{
	bool is_runnable = event->type == HS_EVENT_SWITCH &&
			   (event->task_switch.kind == HS_SWITCH_FOUND_RUNNABLE ||
			    event->task_switch.kind == HS_SWITCH_IN);

	return hs_tasks_get(switches->tasks, event)->exit_ns
		       ? NULL
		       : follow(switches, event, is_runnable ? RUNNABLE : RUNNING);
}

/* A thread other than the leader takes over the leader's id, and its old one gets no exit. */
static void on_exec(struct hs_switches *switches, const struct hs_event *event)
{
	const struct hs_process *process = hs_tasks_get(switches->tasks, event)->process;

	hs_for_each_linked(const struct hs_task, task, process->threads.head) {
		void *tid = GUINT_TO_POINTER(task->key.tid);
		struct thread *thread = g_hash_table_lookup(switches->threads, tid);

		if (thread && task->key.tid != event->tid) {
			tell(switches, thread, event->time_ns);
			g_hash_table_remove(switches->threads, tid);
		}
	}
}

bool hs_switches_take(struct hs_switches *switches, const struct hs_event *event)
{
	bool is_stack = event->type == HS_EVENT_SAMPLE && event->sample.flags & HS_SAMPLE_BLOCKS;

	if (event->type == HS_EVENT_SAMPLE && !is_stack)
		return false;
	struct thread *thread =
		g_hash_table_lookup(switches->threads, GUINT_TO_POINTER(event->tid));

	if (event->type == HS_EVENT_EXIT && thread) {
		tell(switches, thread, event->time_ns);
		g_hash_table_remove(switches->threads, GUINT_TO_POINTER(event->tid));
	} else if (event->type == HS_EVENT_FORK && !event->restated) {
		follow(switches, event, WAITING);
	} else if (event->type == HS_EVENT_COMM && event->comm.is_exec) {
		on_exec(switches, event);
	}
	if (!is_stack && event->type != HS_EVENT_SWITCH)
		return false;
	thread = thread ?: follow_if_alive(switches, event);
	if (!thread)
		return true;
	thread->is_in_target = true;
	if (is_stack)
		keep_stack(thread, &event->sample);
	else
		on_switch(switches, thread, event);
	return true;
}

/* The longer a thread has slept, the more seldom it is told of, or idle ones would fill the file.
 */
void hs_switches_settle(struct hs_switches *switches, u64 now_ns, bool is_last)
{
	GHashTableIter threads;
	void *next;

	if (!is_last && now_ns < switches->next_settling_ns)
		return;
	switches->next_settling_ns = now_ns + SETTLING_NS;
	g_hash_table_iter_init(&threads, switches->threads);
	while (g_hash_table_iter_next(&threads, NULL, &next)) {
		struct thread *thread = next;

		if (!thread->is_in_target)
			continue;
		if (is_last || thread->state != BLOCKED ||
		    now_ns - thread->counted_ns >= (thread->counted_ns - thread->entered_ns) / 4)
			tell(switches, thread, now_ns);
	}
}
