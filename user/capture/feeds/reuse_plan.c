#include "capture/feeds/reuse.h"
#include "capture/host/module.h"
#include "capture/pmu/trial.h"

/*
 * MEM_INST_RETIRED.ALL_LOADS and .ALL_STORES, or MEM_UOPS_RETIRED's, from Haswell and Goldmont on.
 * The event that sysfs calls mem-loads will not do: it counts only the loads that it picks.
 */
#define ALL_LOADS 0x81d0
#define ALL_STORES 0x82d0
#define MOST_PRECISE 2 /* the third level would tie both events to one counter */

#define NEEDS_PEBS "use an Intel CPU from Haswell on, outside a virtual machine"

static int add_events(struct hwsamp_watch *plan, const struct hs_pmu *pmu, struct hs_err *err)
{
	struct hwsamp_access_event event = { .type = pmu->type,
					     .precise_ip = MIN(pmu->max_precise, MOST_PRECISE),
					     .config = ALL_LOADS };

	if (!event.precise_ip || !hs_pmu_has_event(pmu, "mem-loads"))
		return hs_fail(err, EOPNOTSUPP, NEEDS_PEBS,
			       "the PMU %s has no precise memory events (PEBS)", pmu->name);
	if (plan->event_count == HWSAMP_MAX_ACCESS_EVENTS)
		return hs_fail(err, E2BIG, NULL, "this CPU has more than %d kinds of core",
			       HWSAMP_MAX_ACCESS_EVENTS / 2);
	plan->events[plan->event_count++] = event;
	event.config = ALL_STORES;
	event.flags = HWSAMP_REUSE_STORE;
	plan->events[plan->event_count++] = event;
	return 0;
}

static int choose_events(struct hwsamp_watch *plan, struct hs_err *err)
{
	hs_auto(hs_pmu) struct hs_pmu *ibs = hs_pmu_find(HS_PMU_DIRECTORY, "ibs_op");
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(HS_PMU_DIRECTORY);
	int ret = 0;

	if (ibs)
		return hs_fail(
			err, EOPNOTSUPP, NEEDS_PEBS,
			"this CPU has no precise memory events (AMD's IBS samples operations, and does not count accesses)");
	if (!cores->len)
		return hs_fail(
			err, ENOENT, NEEDS_PEBS,
			"this machine has no hardware counters, so no precise memory events");
	for (u32 i = 0; !ret && i < cores->len; i++)
		ret = add_events(plan, cores->pdata[i], err);
	return ret;
}

/* No other source can stand in for the module here, so the remedy must not offer one. */
static int check_module(struct hs_err *err)
{
	hs_auto_fd int fd = hs_module_open(err);

	if (fd < 0 && err->remedy && strstr(err->remedy, "--source"))
		err->remedy =
			"load it with 'sudo modprobe hwsamp', on a kernel that accepts it; 'hwsamp doctor' tells more";
	return MIN(fd, 0);
}

int hs_reuse_plan(const struct hs_reuse_config *config, struct hwsamp_watch *plan,
		  struct hs_err *err)
{
	struct hs_err module = {}, events = {};

	*plan = (struct hwsamp_watch){ .period = config->period ?: HS_DEFAULT_REUSE_PERIOD,
				       .watchpoint_count =
					       config->watchpoints ?: HWSAMP_MAX_WATCHPOINTS };
	int no_module = check_module(&module), no_events = choose_events(plan, &events);

	if (no_module && no_events)
		return hs_fail(err, -no_events,
			       NEEDS_PEBS ", and load the module with 'sudo modprobe hwsamp'",
			       "cannot measure reuse: %s; and %s", module.cause, events.cause);
	const struct hs_err *lack = no_module ? &module : &events;

	if (no_module || no_events)
		return hs_fail(err, -(no_module ?: no_events), lack->remedy,
			       "cannot measure reuse: %s", lack->cause);
	return 0;
}

int hs_reuse_try(const struct hwsamp_watch *plan, struct hs_err *err)
{
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(HS_PMU_DIRECTORY);
	struct hs_sampled_event loads = {
		.attr = { .size = sizeof(loads.attr),
			  .type = plan->events[0].type,
			  .config = plan->events[0].config,
			  .precise_ip = plan->events[0].precise_ip,
			  .sample_period = plan->period,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR,
			  .exclude_kernel = 1 },
		.pmu = cores->len ? cores->pdata[0] : NULL,
		.stream = { .name = "the event for loads",
			    .flags = HS_STREAM_AUXILIARY | HS_STREAM_PER_TASK },
	};

	return hs_trial_run(&loads, err);
}
