#include "topdown/probe.h"

#include <math.h>

#include "capture/pmu/perf_open.h"
#include "tma/plausible.h"

struct probe {
	struct hs_tma_lane *lane;
	const struct hs_tma_request *request;
	const struct hs_tma_event *plain; /* any general counter takes it */
	struct hs_err *err;
};

static int encode(const struct hs_tma_lane *lane, const struct hs_tma_event *event,
		  struct perf_event_attr *attr)
{
	g_autoptr(GString) terms = g_string_new(NULL);
	struct hs_err ignored;

	*attr = (struct perf_event_attr){ .exclude_user = !lane->user || event->kernel_only,
					  .exclude_kernel = !lane->kernel };
	g_string_printf(terms, "config1=%#" PRIx64, event->config1);
	for (int i = 0; i < event->terms.count; i++)
		g_string_append_printf(terms, ",%s=%#" PRIx64, event->terms.items[i].name,
				       event->terms.items[i].value);
	return hs_pmu_encode(lane->pmu, terms->str, attr, &ignored);
}

int hs_tma_lane_encode(const struct hs_tma_lane *lane, const struct hs_tma_group *group,
		       struct hs_counter_group *encoded)
{
	int ret = 0;

	for (int i = 0; !ret && i < group->event_count; i++)
		ret = encode(lane, group->events[i], &encoded->attrs[i]);
	encoded->count = ret ? 0 : group->event_count;
	return ret;
}

/* @event, which may be NULL, with @plain_count general counters filled beside it. */
static int try_beside(const struct probe *probe, const struct hs_tma_event *event, int plain_count)
{
	struct hs_tma_group group = { .event_count = event != NULL, .events = { event } };
	struct hs_counter_group encoded;

	while (plain_count--)
		group.events[group.event_count++] = probe->plain;
	return hs_tma_lane_encode(probe->lane, &group, &encoded)
		       ?: hs_group_try(probe->lane->pmu, &encoded);
}

bool hs_tma_lane_is_stuck(const struct hs_tma_lane *lane, const struct hs_tma_event *event)
{
	struct hs_counter_group encoded;

	return isfinite(hs_tma_event_sure_after(event)) &&
	       !hs_tma_lane_encode(lane, &(struct hs_tma_group){ 1, { event } }, &encoded) &&
	       hs_group_try_counting(lane->pmu, &encoded) == -ENODATA;
}

/* One that no fixed counter can take is best: with others, one counter too many is found. */
static int plainness(const struct hs_tma_event *event)
{
	if (event->kind != HS_TMA_COUNTER || event->shared_register || event->kernel_only ||
	    hs_tma_term(&event->terms, "any") || !(event->counters & HS_TMA_GENERAL_COUNTERS))
		return 0;
	return event->counters & ~HS_TMA_GENERAL_COUNTERS
		       ? 1
		       : 1 + __builtin_popcountll(event->counters);
}

static const struct hs_tma_event *plainest_event(const struct hs_tma_unit *unit)
{
	const struct hs_tma_event *best = NULL;

	hs_for_each(const struct hs_tma_event, event, unit->events)
		if (plainness(event) > (best ? plainness(best) : 0))
			best = event;
	return best;
}

static int probe_modes(const struct probe *probe)
{
	struct hs_tma_lane *lane = probe->lane;

	lane->user = !probe->request->only_kernel;
	lane->kernel = !probe->request->only_user;
	int ret = try_beside(probe, NULL, 1);

	if (ret && lane->user && lane->kernel) {
		lane->kernel = false;
		ret = try_beside(probe, NULL, 1);
	}
	if (ret == -EBUSY)
		return hs_fail(probe->err, EBUSY, "stop other profilers",
			       "every counter is in use");
	return ret ? hs_perf_explain(-ret, probe->plain->label, getpid(), probe->err) : 0;
}

/* One event of each sort tells for all. */
static void probe_event(const struct probe *probe, const struct hs_tma_event *event,
			u64 *tried_fixed)
{
	struct hs_tma_capacity *capacity = &probe->lane->capacity;
	u64 fixed = event->counters & ~HS_TMA_GENERAL_COUNTERS & ~*tried_fixed;

	if (!hs_tma_event_is_counted(event) || event->kernel_only)
		return;
	if (hs_tma_term(&event->terms, "any")) {
		capacity->any_thread = !try_beside(probe, event, 0);
	} else if (event->shared_register) {
		capacity->shared_registers &= !try_beside(probe, event, 0);
	} else if (event->kind == HS_TMA_SLOTS_FRACTION) {
		capacity->slots_fractions &= hs_pmu_has_event(probe->lane->pmu, event->key);
	} else if (fixed) {
		*tried_fixed |= fixed;
		capacity->fixed |= try_beside(probe, event, capacity->general) ? 0 : fixed;
	}
}

int hs_tma_lane_probe(struct hs_tma_lane *lane, const struct hs_tma_unit *unit,
		      const struct hs_tma_request *request, struct hs_err *err)
{
	const struct probe probe = { lane, request, plainest_event(unit), err };
	u64 tried_fixed = 0;

	if (!probe.plain)
		return hs_fail(err, ENOTSUP, "use --tables " HS_TABLES_BUILT_IN,
			       "the table's tree has no usable event");
	int ret = probe_modes(&probe);

	if (ret)
		return ret;
	lane->capacity = (struct hs_tma_capacity){
		.general = MIN(unit->general_counters, HS_TMA_MAX_GROUP_EVENTS - 1),
		.slots_fractions = true,
		.any_thread = true,
		.kernel = lane->kernel,
		.shared_registers = true,
	};
	while (lane->capacity.general > 1 && try_beside(&probe, NULL, lane->capacity.general))
		lane->capacity.general--;
	for (guint i = 0; i < unit->events->len; i++)
		probe_event(&probe, unit->events->pdata[i], &tried_fixed);
	return 0;
}
