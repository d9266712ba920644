#include "profile/filter.h"

#include "profile/comm.h"
#include "profile/container.h"

bool hs_filter_splits_processes(const struct hs_filter *filter)
{
	return filter->task_ids || filter->cpus || filter->comms || filter->cgroups ||
	       filter->containers || filter->from.is_set || filter->until.is_set;
}

bool hs_filter_is_set(const struct hs_filter *filter)
{
	return filter->workloads || filter->pids || hs_filter_splits_processes(filter);
}

static bool allows_number(const GArray *ranges, u64 number)
{
	for (u32 i = 0; ranges && i < ranges->len; i++) {
		const struct hs_number_range *range =
			&g_array_index(ranges, struct hs_number_range, i);

		if (range->first <= number && number <= range->last)
			return true;
	}
	return !ranges;
}

static bool allows_text(const GPtrArray *wanted, const char *text,
			gboolean (*matches)(const char *text, const char *wanted))
{
	for (u32 i = 0; wanted && text && i < wanted->len; i++)
		if (matches(text, wanted->pdata[i]))
			return true;
	return !wanted;
}

static gboolean is_below(const char *cgroup, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return !strncmp(cgroup, ancestor, length) &&
	       (length == 1 || !cgroup[length] || cgroup[length] == '/');
}

static bool keeps_task(const struct hs_filter *filter, const struct hs_task *task)
{
	return allows_number(filter->task_ids, hs_task_id(&task->key)) &&
	       allows_number(filter->pids, task->key.pid) &&
	       allows_text(filter->comms, task->comm, hs_comm_matches) &&
	       allows_text(filter->cgroups, task->cgroup, is_below) &&
	       allows_text(filter->containers, task->container, hs_container_is_called);
}

static bool has_come(const struct hs_moment *moment, u64 start_ns, u64 time_ns)
{
	return time_ns - (moment->is_absolute ? 0 : MIN(start_ns, time_ns)) >= moment->ns;
}

bool hs_filter_keeps_workload(const struct hs_filter *filter, u32 ordinal)
{
	return allows_number(filter->workloads, ordinal);
}

bool hs_filter_keeps(const struct hs_filter *filter, const struct hs_profile *profile,
		     const struct hs_event *event, const struct hs_task *task)
{
	u64 start_ns = profile->start_ns ?: event->time_ns;
	bool is_of_any_cpu = event->cpu == HS_NO_CPU && !hs_is_measurement(event);

	return hs_filter_keeps_workload(filter, event->workload) &&
	       (is_of_any_cpu || allows_number(filter->cpus, event->cpu)) &&
	       has_come(&filter->from, start_ns, event->time_ns) &&
	       !(filter->until.is_set && has_come(&filter->until, start_ns, event->time_ns)) &&
	       (!task || keeps_task(filter, task));
}

bool hs_filter_drops(const struct hs_filter *filter, struct hs_profile *profile,
		     const struct hs_event *event)
{
	profile->start_ns = profile->start_ns ?: event->time_ns;
	/* Workloads share the code of one build, whichever of them it was written for. */
	if (!hs_filter_keeps_workload(filter, event->workload))
		return event->type != HS_EVENT_CODE;
	if (hs_is_measurement(event))
		return !hs_filter_keeps(filter, profile, event,
					hs_tasks_get(&profile->tasks, event));
	return event->type == HS_EVENT_LOSS && !hs_filter_keeps(filter, profile, event, NULL);
}
