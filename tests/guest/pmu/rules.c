// SPDX-License-Identifier: GPL-2.0
/* Which events and groups are accepted, with the errors that Linux's x86 drivers give. */
#include <linux/slab.h>

#include "pmu.h"

#define ATOM_COUNTERS 6
#define ATOM_FIXED_COUNTERS 3
#define EVENT_AND_UMASK 0xffff

/* As from Ice Lake on, where branch stacks too fit in a PEBS record. */
#define LARGE_PEBS_FIELDS                                                                          \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER | \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_REGS_INTR |                 \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CODE_PAGE_SIZE |                 \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_BRANCH_STACK)

static const u64 fixed_codes[] = { PMU_INSTRUCTIONS, PMU_CYCLES, PMU_REFERENCE_CYCLES, PMU_SLOTS };

static bool is_ours(struct perf_event *event)
{
	return event->pmu->event_init == pmu_event_init;
}

static bool has_metrics(struct perf_event *event)
{
	return pmu_model.metrics && unit_of(event)->kind == UNIT_CORE;
}

static bool is_metric(struct perf_event *event)
{
	return has_metrics(event) &&
	       (counter_of(event)->code & EVENT_AND_UMASK & ~0x0700) == 0x8000;
}

static bool is_raw(struct perf_event *event, u64 config)
{
	return is_ours(event) && event->attr.type == event->pmu->type &&
	       (event->attr.config & EVENT_AND_UMASK) == config;
}

static bool take_fixed_counter(u64 code, int fixed_count, unsigned long *taken)
{
	for (int i = 0; i < min_t(int, fixed_count, ARRAY_SIZE(fixed_codes)); i++)
		if (fixed_codes[i] == code)
			return !__test_and_set_bit(i, taken);
	return false;
}

bool pmu_events_fit(struct perf_event *const *events, unsigned int count, bool with_watchdog)
{
	int general = pmu_model.counters, fixed = pmu_model.fixed_counters, ibs = 1;
	unsigned long taken = 0;

	if (unit_of(events[0])->kind == UNIT_ATOM) {
		general = min(general, ATOM_COUNTERS);
		fixed = min(fixed, ATOM_FIXED_COUNTERS);
	}
	if (with_watchdog && !take_fixed_counter(PMU_CYCLES, fixed, &taken))
		general--;
	for (unsigned int i = 0; i < count; i++) {
		if (unit_of(events[i])->kind == UNIT_IBS)
			ibs--;
		else if (events[i]->attr.precise_ip && !pmu_model.metrics)
			general--; /* before Ice Lake, fixed counters have no PEBS */
		else if (!is_metric(events[i]) &&
			 !take_fixed_counter(counter_of(events[i])->code, fixed, &taken))
			general--;
	}
	return general >= 0 && ibs >= 0;
}

/* Like the real check, this one forgets the watchdog: a group may open and never run. */
static int check_group(struct perf_event *event)
{
	struct perf_event *members[MAX_ACTIVE], *leader = event->group_leader, *sibling;
	unsigned int count = 0;

	members[count++] = event;
	if (leader != event) {
		if (is_ours(leader))
			members[count++] = leader;
		for_each_sibling_event(sibling, leader)
			if (is_ours(sibling) && count < MAX_ACTIVE)
				members[count++] = sibling;
	}
	for (unsigned int i = 0; i < count; i++)
		if (members[i]->pmu != event->pmu)
			return -EINVAL;
	return pmu_events_fit(members, count, false) ? 0 : -EINVAL;
}

static int check_metric(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;

	/* Only its fixed counter can count slots. */
	if (is_raw(event, PMU_SLOTS) && !has_metrics(event))
		return -EINVAL;
	if (!is_metric(event))
		return 0;
	if (event->attr.config & ~EVENT_AND_UMASK || event->attr.config1 ||
	    is_sampling_event(event))
		return -EINVAL;
	return is_raw(leader, PMU_SLOTS) && !is_sampling_event(leader) ? 0 : -EINVAL;
}

static int check_mem_loads(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *sibling;

	if (!has_metrics(event) || !is_raw(event, MEM_LOADS) ||
	    !(event->attr.sample_type & PERF_SAMPLE_DATA_SRC) || is_raw(leader, MEM_LOADS_AUX))
		return 0;
	if (leader == event)
		return -ENODATA;
	for_each_sibling_event(sibling, leader)
		if (is_raw(sibling, MEM_LOADS_AUX))
			return 0;
	return -ENODATA;
}

static int check_ibs(struct perf_event *event)
{
	if (has_branch_stack(event))
		return -EOPNOTSUPP;
	if (event_has_any_exclude_flag(event))
		return -EINVAL;
	return !event->attr.freq && event->attr.sample_period % 16 ? -EINVAL : 0;
}

/* The perf core tries again with the type that this leaves in the attributes. */
static int forward_to_ibs(struct perf_event *event, u64 code)
{
	bool counts_ops = is_raw(event, 0x00c1);

	if (event->attr.precise_ip > 2)
		return -EOPNOTSUPP;
	if (code != PMU_CYCLES && !counts_ops)
		return -ENOENT;
	event->attr.type = pmu_ibs_type();
	event->attr.config = counts_ops ? IBS_COUNT_OPS : 0;
	return -ENOENT;
}

static int check_core(struct perf_event *event)
{
	int only_cpu = unit_of(event)->only_cpu;

	if (only_cpu >= 0 && event->cpu >= 0 && event->cpu != only_cpu)
		return -ENOENT;
	if (event->attr.precise_ip && pmu_model.amd)
		return forward_to_ibs(event, counter_of(event)->code);
	if (event->attr.precise_ip > pmu_model.max_precise)
		return -EOPNOTSUPP;
	if (event->attr.precise_ip && !is_sampling_event(event))
		return -EINVAL;
	/* Golden Cove has level 3 on counter 0 only, where mem-loads cannot go. */
	if (event->attr.precise_ip == 3 && has_metrics(event) && is_raw(event, MEM_LOADS))
		return -EINVAL;
	if (has_branch_stack(event) && !pmu_model.branches)
		return -EOPNOTSUPP;
	if (has_branch_stack(event) && pmu_model.brs &&
	    (!is_raw(event, BRS_EVENT) || event->attr.freq))
		return -EINVAL;
	return check_metric(event) ?: check_mem_loads(event);
}

static bool uses_large_pebs(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u64 fields = LARGE_PEBS_FIELDS & ~(attr->use_clockid ? PERF_SAMPLE_TIME : 0);

	if (!attr->precise_ip || pmu_model.amd || attr->freq)
		return false;
	return !(attr->wakeup_events && !attr->watermark) && !(attr->sample_type & ~fields);
}

/* The perf core would start from a period of 1. */
static void guess_first_period(struct perf_event *event)
{
	u64 per_second = pmu_usual_rate(counter_of(event)->code) * 1000;

	event->hw.sample_period = max(per_second / event->attr.sample_freq, 1ULL);
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
}

static void destroy(struct perf_event *event)
{
	kfree(event->pmu_private);
}

int pmu_event_init(struct perf_event *event)
{
	struct counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL);
	int ret;

	if (!counter)
		return -ENOMEM;
	event->pmu_private = counter;
	ret = pmu_event_code(event, &counter->code);
	if (!ret)
		ret = unit_of(event)->kind == UNIT_IBS ? check_ibs(event) : check_core(event);
	if (!ret)
		ret = check_group(event);
	if (ret) {
		kfree(counter);
		event->pmu_private = NULL;
		return ret;
	}
	counter->large_pebs = uses_large_pebs(event);
	if (event->attr.freq && event->attr.sample_freq)
		guess_first_period(event);
	event->destroy = destroy;
	return 0;
}
