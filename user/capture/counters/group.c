#include "capture/counters/group.h"

#include <sched.h>
#include <sys/ioctl.h>

#include "capture/pmu/perf_open.h"

#define PATIENCE_ROUNDS 200
#define BRANCHES_PER_ROUND 256

int hs_group_open(const struct hs_counter_group *group, struct hs_group_place place,
		  struct hs_open_group *open)
{
	for (open->count = 0; open->count < group->count;) {
		struct perf_event_attr attr = group->attrs[open->count];
		bool leads = !open->count;

		attr.size = sizeof(attr);
		attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
				   PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr.disabled = leads;
		attr.pinned = leads && place.pinned;
		int fd = hs_perf_open(&attr, place.tid, place.cpu, leads ? -1 : open->fds[0], 0);

		if (fd < 0) {
			hs_group_close(open);
			return fd;
		}
		open->fds[open->count++] = fd;
	}
	return 0;
}

/* The leader goes last: without it, the others would each start to count alone. */
void hs_group_close(struct hs_open_group *open)
{
	while (open->count)
		close(open->fds[--open->count]);
}

void hs_group_run(const struct hs_open_group *open, bool running)
{
	if (open->count)
		ioctl(open->fds[0], running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool hs_group_read(const struct hs_open_group *open, struct hs_group_totals *totals)
{
	return open->count && read(open->fds[0], totals, sizeof(*totals)) > 0 &&
	       totals->count == (u64)open->count;
}

/* Mispredicts in user mode. Reading the counter does the same in the kernel. */
static void branch_at_random(void)
{
	for (volatile int i = 0; i < BRANCHES_PER_ROUND; i++)
		if (g_random_boolean())
			i++;
}

static int await_count(const struct hs_open_group *open)
{
	struct hs_group_totals totals;

	for (int round = 0; round < PATIENCE_ROUNDS; round++) {
		branch_at_random();
		if (!hs_group_read(open, &totals))
			return -EBUSY;
		if (totals.values[0])
			return 0;
	}
	return -ENODATA;
}

static int try_group(const struct hs_pmu *pmu, const struct hs_counter_group *group,
		     bool must_count)
{
	struct hs_group_totals totals;
	struct hs_open_group open;
	cpu_set_t before;
	bool has_moved = pmu->cpus && !sched_getaffinity(0, sizeof(before), &before) &&
			 hs_pmu_move_thread_to(pmu);
	int ret = hs_group_open(group, (struct hs_group_place){ 0, -1, true }, &open);

	hs_group_run(&open, true);
	if (!ret && !(hs_group_read(&open, &totals) && totals.running_ns))
		ret = -EBUSY;
	if (!ret && must_count)
		ret = await_count(&open);
	hs_group_close(&open);
	if (has_moved)
		sched_setaffinity(0, sizeof(before), &before);
	return ret;
}

int hs_group_try(const struct hs_pmu *pmu, const struct hs_counter_group *group)
{
	return try_group(pmu, group, false);
}

int hs_group_try_counting(const struct hs_pmu *pmu, const struct hs_counter_group *group)
{
	return try_group(pmu, group, true);
}
