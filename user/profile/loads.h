/* Sampled loads: where their data came from, and how long that took. */
#pragma once

#include "profile/interval.h"
#include "trace/event.h"

/* Nearest first. */
enum hs_load_source {
	HS_LOAD_L1,
	HS_LOAD_FILL_BUFFER,
	HS_LOAD_L2,
	HS_LOAD_L3,
	HS_LOAD_OTHER_CORE, /* its cache held the line modified */
	HS_LOAD_OTHER_CACHE,
	HS_LOAD_DRAM,
	HS_LOAD_REMOTE_CACHE,
	HS_LOAD_REMOTE_DRAM,
	HS_LOAD_FAR_MEMORY, /* CXL or persistent */
	HS_LOAD_UNCACHED,
	HS_LOAD_UNKNOWN,
	HS_LOAD_SOURCES,
};

/*
 * A key of HS_TALLY_MEMORY is one of these above a 32-bit index. The first two count samples. In
 * the rest, a sample stands for as many loads as its period.
 */
enum hs_load_tally {
	HS_LOAD_SAMPLES_BY_SOURCE,
	HS_LOAD_SAMPLES_BY_SITE,
	HS_LOADS_BY_SOURCE,
	HS_TIMED_LOADS_BY_SOURCE,
	HS_LOAD_CYCLES_BY_SOURCE,
	HS_LOADS_BY_SITE,
	HS_TIMED_LOADS_BY_SITE,
	HS_LOAD_CYCLES_BY_SITE,
	HS_LOADS_BY_LATENCY, /* which keeps its 8 leading bits */
};

static inline u64 hs_load_key(enum hs_load_tally tally, u32 index)
{
	return (u64)tally << 32 | index;
}

/* Of a union perf_mem_data_src. */
enum hs_load_source hs_load_source_of(u64 data_source);
const char *hs_load_source_name(enum hs_load_source source);

/* Does nothing unless the sample is of a load. */
void hs_loads_tally(struct hs_interval *interval, const struct hs_sample *sample, u32 site_id);
