/* The PMUs that the kernel lists in sysfs, and how events are encoded for them. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

#define HS_PMU_DIRECTORY "/sys/bus/event_source/devices"

struct hs_pmu {
	char *name, *path;
	char *model; /* the kernel's name for the design, as in "skylake"; may be NULL */
	u32 type;
	char *cpus; /* as in "0-7,16"; NULL if it serves them all */
	u32 max_precise, branch_depth; /* 0 where sysfs does not say */
};

/* NULL if @directory has no such PMU. */
struct hs_pmu *hs_pmu_find(const char *directory, const char *name);
void hs_pmu_free(struct hs_pmu *pmu);
HS_DEFINE_AUTO(hs_pmu, hs_pmu_free)

/* One struct hs_pmu for each kind of core, the one that PERF_TYPE_RAW means first. May be empty. */
GPtrArray *hs_pmu_list_cores(const char *directory);

bool hs_pmu_serves(const struct hs_pmu *pmu, int cpu);
/* Binds the calling thread to its CPUs. Fails if a cpuset allows none of them. */
bool hs_pmu_move_thread_to(const struct hs_pmu *pmu);
bool hs_pmu_has_event(const struct hs_pmu *pmu, const char *name);
/* Zen 3's branch sampler, which serves only an event of its own, at a fixed period. */
static inline bool hs_pmu_has_brs(const struct hs_pmu *pmu)
{
	return pmu && hs_pmu_has_event(pmu, "branch-brs");
}

/*
 * Sets the type and configs of @attr from @terms, such as "mem-loads,ldlat=30": events and fields
 * that sysfs lists, or config, config1 and config2. A field without a value is 1; a later one wins.
 */
int hs_pmu_encode(const struct hs_pmu *pmu, const char *terms, struct perf_event_attr *attr,
		  struct hs_err *err);

/* Sets the type and config of a PERF_COUNT_HW_* event, so that it counts on this PMU's cores. */
void hs_pmu_encode_generic(const struct hs_pmu *pmu, u64 event, struct perf_event_attr *attr);
