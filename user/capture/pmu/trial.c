#include "capture/pmu/trial.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "capture/pmu/perf_open.h"
#include "capture/pmu/perf_ring.h"
#include "trace/perf/perf_record.h"

#define THREAD_NAME "hwsamp-probe"
#define RING_PAGES 4
#define SHORT_PERIOD 592 /* 37 times 16, as IBS demands */
#define ENOUGH_SAMPLES 64
#define ENOUGH_HANDLER_STACKS 8
/* Giving up takes both: time for counters to take turns, and work on a machine that crawls. */
#define PATIENCE_NS (20 * HS_NS_PER_MS)
#define PATIENCE_ROUNDS 200
#define LOADS_PER_ROUND 64

struct trial {
	const struct hs_sampled_event *event;
	struct hs_err *err;
	int result;
};

struct group {
	int leader, fd;
};

struct findings {
	const struct perf_event_attr *attr;
	u32 samples, with_branches, with_handler_branches, with_address;
};

static void close_group(struct group *group)
{
	hs_close_fd(&group->fd);
	hs_close_fd(&group->leader);
}

static int explain(int errnum, const struct hs_sampled_event *event, struct hs_err *err)
{
	if (errnum == EOPNOTSUPP && event->attr.branch_sample_type)
		return hs_fail(err, errnum, NULL,
			       "the CPU records no branches, or hides them from this guest");
	if (errnum == EINVAL && event->attr.branch_sample_type && hs_pmu_has_brs(event->pmu))
		return hs_fail(
			err, EOPNOTSUPP, NULL,
			"the CPU has only AMD's BRS, which records no branches with samples of %s",
			event->stream.name);
	if (errnum == EINVAL && hs_pmu_is_ibs(event->pmu))
		return hs_fail(err, errnum,
			       "sample the whole system with -a, or use a newer kernel",
			       "this kernel cannot sample single tasks with IBS");
	return hs_perf_explain(errnum, event->stream.name, 0, err);
}

static int open_on_self(struct perf_event_attr attr, int leader)
{
	attr.disabled = leader < 0;
	return hs_perf_open(&attr, 0, -1, leader, 0);
}

static int open_group(const struct hs_sampled_event *event, struct group *group, struct hs_err *err)
{
	if (event->has_leader && (group->leader = open_on_self(event->leader, -1)) < 0)
		return explain(-group->leader, event, err);
	group->fd = open_on_self(event->attr, group->leader);
	return group->fd < 0 ? explain(-group->fd, event, err) : 0;
}

static void load_and_branch(void)
{
	static volatile u64 words[LOADS_PER_ROUND];

	for (volatile int i = 0; i < LOADS_PER_ROUND; i++)
		(void)words[i];
}

static void note_record(void *context, const struct perf_event_header *header,
			struct hs_cursor body)
{
	struct findings *found = context;
	struct hs_event event;

	if (hs_perf_record_decode(found->attr, header, body, &event) != 1 ||
	    event.type != HS_EVENT_SAMPLE)
		return;
	found->samples++;
	found->with_branches += event.sample.branch_count > 1;
	found->with_handler_branches += hs_branch_stack_is_handlers(&event.sample);
	found->with_address += event.sample.address != 0;
}

static bool lbr_runs_on(const struct findings *found)
{
	return found->with_handler_branches > found->samples / 2;
}

/* What is still missing, or NULL. */
static const char *lack_in(const struct findings *found)
{
	if (!found->samples)
		return "gives no samples";
	if (found->attr->branch_sample_type && !found->with_branches)
		return "its branch stacks are empty";
	if (lbr_runs_on(found))
		return "its branch stacks show only the interrupt handler, as the CPU does not freeze them";
	if (found->attr->sample_type & PERF_SAMPLE_ADDR && !found->with_address)
		return "gives no addresses";
	return NULL;
}

static struct findings await_samples(struct hs_perf_ring *ring, const struct perf_event_attr *attr)
{
	u64 deadline = hs_clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
	struct findings found = { .attr = attr };

	for (u32 round = 0; lack_in(&found) && found.samples < ENOUGH_SAMPLES &&
			    found.with_handler_branches < ENOUGH_HANDLER_STACKS;
	     round++) {
		if (round >= PATIENCE_ROUNDS && hs_clock_ns(CLOCK_THREAD_CPUTIME_ID) >= deadline)
			break;
		load_and_branch();
		hs_perf_ring_drain(ring, note_record, &found);
	}
	return found;
}

static struct hs_sampled_event hastened(struct hs_sampled_event event)
{
	event.attr.freq = 0;
	event.attr.sample_period = SHORT_PERIOD;
	event.attr.wakeup_events = 1; /* or PEBS would hold the samples back */
	event.attr.exclude_kernel = event.leader.exclude_kernel = !hs_pmu_is_ibs(event.pmu);
	event.attr.exclude_user = event.leader.exclude_user = 0;
	if (event.attr.branch_sample_type)
		event.attr.branch_sample_type |= PERF_SAMPLE_BRANCH_USER;
	return event;
}

static int check_delivery(const struct hs_sampled_event *wanted, struct hs_err *err)
{
	__attribute__((cleanup(close_group))) struct group group = { -1, -1 };
	const struct hs_sampled_event event = hastened(*wanted);
	struct hs_perf_ring ring;
	int ret = open_group(&event, &group, err);

	if (ret)
		return ret;
	/* The source will need far more locked memory, and says so better. */
	if (hs_perf_ring_map(&ring, group.fd, (size_t)RING_PAGES * getpagesize(), err))
		return 0;
	ioctl(event.has_leader ? group.leader : group.fd, PERF_EVENT_IOC_ENABLE, 0);
	struct findings found = await_samples(&ring, &event.attr);

	hs_perf_ring_unmap(&ring);
	if (!lack_in(&found))
		return 0;
	return hs_fail(err, lbr_runs_on(&found) ? ESTALE : ENODATA, NULL, "%s opens, but %s",
		       event.stream.name, lack_in(&found));
}

static int check_opening(const struct hs_sampled_event *event, struct hs_err *err)
{
	__attribute__((cleanup(close_group))) struct group group = { -1, -1 };

	return open_group(event, &group, err);
}

/* Our loop causes no cache misses. It does not run in the kernel, but shows how the LBR behaves. */
static bool can_be_provoked(const struct hs_sampled_event *event)
{
	bool is_plain_load = event->stream.flags & HS_STREAM_AUXILIARY;

	return event->pmu && (!event->attr.exclude_user || event->attr.branch_sample_type) &&
	       (event->stream.unit != HS_UNIT_OTHER || is_plain_load);
}

static void *run_in_thread(void *data)
{
	struct trial *trial = data;

	trial->result = check_opening(trial->event, trial->err);
	if (!trial->result && can_be_provoked(trial->event) &&
	    hs_pmu_move_thread_to(trial->event->pmu))
		trial->result = check_delivery(trial->event, trial->err);
	return NULL;
}

int hs_trial_run(const struct hs_sampled_event *event, struct hs_err *err)
{
	struct trial trial = { event, err, 0 };

	if (!event->pmu)
		return check_opening(event, err);
	g_thread_join(g_thread_new(THREAD_NAME, run_in_thread, &trial));
	/* Before Linux 6.2, IBS takes only events that are bound to a CPU. */
	if (trial.result == -EINVAL && hs_pmu_is_ibs(event->pmu) &&
	    !(event->stream.flags & HS_STREAM_PER_TASK))
		return 0;
	return trial.result;
}
