#include "capture/feeds/run_times.h"

#include "base/clock.h"
#include "base/file.h"

/* A reading takes about 10 us, so these keep the cost under 1% of a CPU. */
#define READINGS_PER_POLL 64
#define POLL_INTERVAL_NS (100 * HS_NS_PER_MS)
#define MOST_SKIPPED_POLLS 4 /* for a task that sleeps */

struct task {
	u32 pid, tid;
	u64 cpu_ns, time_ns; /* at the last reading */
	u32 idle_readings, polls_to_skip;
	GList in_turn;
};

struct hs_run_times {
	struct hs_merger *merger;
	bool from_exec;
	GHashTable *tasks; /* tid: struct task */
	GQueue turns;
	u64 next_poll_ns;
};

struct hs_run_times *hs_run_times_new(struct hs_merger *merger, bool from_exec)
{
	struct hs_run_times *times = g_new0(struct hs_run_times, 1);

	times->merger = merger;
	times->from_exec = from_exec;
	times->tasks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return times;
}

void hs_run_times_free(struct hs_run_times *times)
{
	if (!times)
		return;
	g_hash_table_unref(times->tasks);
	g_free(times);
}

/* The first field is sum_exec_runtime, in nanoseconds. A zombie still has it. */
static bool read_cpu_ns(const struct task *task, u64 *cpu_ns)
{
	g_autofree char *line = hs_file_line("/proc/%u/task/%u/schedstat", task->pid, task->tid);

	if (line)
		*cpu_ns = g_ascii_strtoull(line, NULL, 10);
	return line;
}

/* Returns whether the task is still there. */
static bool take_reading(struct hs_run_times *times, struct task *task, u64 time_ns)
{
	u64 cpu_ns;

	if (!read_cpu_ns(task, &cpu_ns))
		return false;
	bool has_run = cpu_ns > task->cpu_ns && time_ns > task->time_ns;

	if (has_run)
		hs_merger_add(times->merger,
			      &(struct hs_event){ .type = HS_EVENT_RUN_TIME,
						  .cpu = HS_NO_CPU,
						  .pid = task->pid,
						  .tid = task->tid,
						  .time_ns = time_ns,
						  .run_time = { cpu_ns - task->cpu_ns,
								time_ns - task->time_ns } });
	task->idle_readings = has_run ? 0 : MIN(task->idle_readings + 1, MOST_SKIPPED_POLLS);
	task->polls_to_skip = task->idle_readings;
	task->cpu_ns = cpu_ns;
	task->time_ns = time_ns;
	return true;
}

static void follow(struct hs_run_times *times, const struct hs_event *event)
{
	struct task *task = g_new(struct task, 1);

	*task = (struct task){ .pid = event->pid,
			       .tid = event->tid,
			       .time_ns = event->time_ns,
			       .in_turn.data = task };
	if (!times->from_exec && (event->type != HS_EVENT_FORK || event->restated)) {
		read_cpu_ns(task, &task->cpu_ns);
		task->time_ns = hs_now_ns();
	}
	g_hash_table_insert(times->tasks, GUINT_TO_POINTER(task->tid), task);
	g_queue_push_tail_link(&times->turns, &task->in_turn);
}

static void forget(struct hs_run_times *times, struct task *task)
{
	g_queue_unlink(&times->turns, &task->in_turn);
	g_hash_table_remove(times->tasks, GUINT_TO_POINTER(task->tid));
}

void hs_run_times_notice(struct hs_run_times *times, const struct hs_event *event)
{
	if (!times)
		return;
	struct task *task = g_hash_table_lookup(times->tasks, GUINT_TO_POINTER(event->tid));

	if (task && event->type == HS_EVENT_EXIT) {
		take_reading(times, task, event->time_ns);
		forget(times, task);
	} else if (!task && (event->type == HS_EVENT_FORK || event->type == HS_EVENT_COMM ||
			     event->type == HS_EVENT_TASK)) {
		follow(times, event);
	}
}

void hs_run_times_poll(struct hs_run_times *times, bool is_last)
{
	if (!times || (!is_last && hs_now_ns() < times->next_poll_ns))
		return;
	u32 readings = is_last ? UINT32_MAX : READINGS_PER_POLL;

	times->next_poll_ns = hs_now_ns() + POLL_INTERVAL_NS;
	for (u32 left = times->turns.length; left && readings; left--) {
		GList *link = g_queue_pop_head_link(&times->turns);
		struct task *task = link->data;

		g_queue_push_tail_link(&times->turns, link);
		if (task->polls_to_skip && !is_last) {
			task->polls_to_skip--;
			continue;
		}
		readings--;
		if (!take_reading(times, task, hs_now_ns()))
			forget(times, task);
	}
}
