/* What the counters really offer: guests get fewer, and the NMI watchdog holds one. */
#pragma once

#include "capture/counters/group.h"
#include "tma/plan.h"

/* One kind of core. */
struct hs_tma_lane {
	struct hs_pmu *pmu;
	struct hs_tma_capacity capacity;
	bool user, kernel; /* the modes that are counted */
	struct hs_tma_plan *plan;
};

/* Sets the capacity and modes of @lane by running groups of @unit's events on its PMU. */
int hs_tma_lane_probe(struct hs_tma_lane *lane, const struct hs_tma_unit *unit,
		      const struct hs_tma_request *request, struct hs_err *err);

/* Whether @event is one that our own thread has to raise, and its counter runs and stays 0. */
bool hs_tma_lane_is_stuck(const struct hs_tma_lane *lane, const struct hs_tma_event *event);

/* Fails, and leaves @encoded empty, if the PMU lacks a term that @group uses. */
int hs_tma_lane_encode(const struct hs_tma_lane *lane, const struct hs_tma_group *group,
		       struct hs_counter_group *encoded);
