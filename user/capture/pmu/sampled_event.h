/* One event on one PMU, encoded for sampling. What differs between CPU designs is known here. */
#pragma once

#include "capture/pmu/event_name.h"
#include "capture/pmu/pmu.h"
#include "trace/event.h"

#define HS_SHORTER_PERIODS 2

struct hs_sampled_event {
	struct perf_event_attr attr; /* says what to sample, and leaves the target to a source */
	const struct hs_pmu *pmu; /* NULL for a timer */
	bool has_leader; /* it works only in a group that @leader, a counting event, leads */
	struct perf_event_attr leader;
	struct hs_stream stream; /* its name is interned */
	u64 shorter_periods[HS_SHORTER_PERIODS]; /* for short tasks; descending, and then 0 */
};

struct hs_event_settings {
	u64 period, frequency; /* @period counts unless it is 0 */
	bool user, kernel;
	bool branches, only_user_branches, memory;
	u32 precise_ip;
};

/* @pmu is NULL for a software event. */
int hs_sampled_event_build(const struct hs_event_name *name, const struct hs_pmu *pmu,
			   const struct hs_event_settings *settings, struct hs_sampled_event *event,
			   struct hs_err *err);

/* AMD's precise sampler. It counts in both modes whatever the stream's flags ask for. */
bool hs_pmu_is_ibs(const struct hs_pmu *pmu);

/* On a hybrid machine, the other kinds of core refuse it with ENOENT. */
static inline bool hs_sampled_event_suits_some_cpus(const struct hs_sampled_event *event)
{
	return event->pmu && event->pmu->cpus;
}
