#include "profile/loads.h"

#include <linux/perf_event.h>

#define LATENCY_BITS 8
/* Newer than the headers that we build with. */
#define LEVEL_L2_MISS_BUFFER 0x05
#define LEVEL_MEMORY_SIDE_CACHE 0x06
#define LEVEL_UNCACHED 0x08

const char *hs_load_source_name(enum hs_load_source source)
{
	static const char *const names[HS_LOAD_SOURCES] = {
		"L1",	"fill buffer",	"L2",	       "L3",	     "other core", "other cache",
		"DRAM", "remote cache", "remote DRAM", "far memory", "uncached",   "unknown",
	};

	return names[source];
}

static enum hs_load_source source_by_number(union perf_mem_data_src data)
{
	static const enum hs_load_source sources[16] = {
		[0] = HS_LOAD_UNKNOWN,
		[PERF_MEM_LVLNUM_L1] = HS_LOAD_L1,
		[PERF_MEM_LVLNUM_L2] = HS_LOAD_L2,
		[PERF_MEM_LVLNUM_L3] = HS_LOAD_L3,
		[PERF_MEM_LVLNUM_L4] = HS_LOAD_OTHER_CACHE,
		[LEVEL_L2_MISS_BUFFER] = HS_LOAD_FILL_BUFFER,
		[LEVEL_MEMORY_SIDE_CACHE] = HS_LOAD_OTHER_CACHE,
		[0x07] = HS_LOAD_UNKNOWN,
		[LEVEL_UNCACHED] = HS_LOAD_UNCACHED,
		[PERF_MEM_LVLNUM_CXL] = HS_LOAD_FAR_MEMORY,
		[PERF_MEM_LVLNUM_IO] = HS_LOAD_UNCACHED,
		[PERF_MEM_LVLNUM_ANY_CACHE] = HS_LOAD_OTHER_CACHE,
		[PERF_MEM_LVLNUM_LFB] = HS_LOAD_FILL_BUFFER,
		[PERF_MEM_LVLNUM_RAM] = HS_LOAD_DRAM,
		[PERF_MEM_LVLNUM_PMEM] = HS_LOAD_FAR_MEMORY,
		[PERF_MEM_LVLNUM_NA] = HS_LOAD_UNKNOWN,
	};
	enum hs_load_source source = sources[data.mem_lvl_num];

	if (!data.mem_remote || source > HS_LOAD_DRAM)
		return source;
	return source == HS_LOAD_DRAM ? HS_LOAD_REMOTE_DRAM : HS_LOAD_REMOTE_CACHE;
}

/* Older kernels and CPUs give only these bits. */
static enum hs_load_source source_by_bits(u64 level)
{
	static const u16 bits[HS_LOAD_UNKNOWN] = {
		[HS_LOAD_L1] = PERF_MEM_LVL_L1,
		[HS_LOAD_FILL_BUFFER] = PERF_MEM_LVL_LFB,
		[HS_LOAD_L2] = PERF_MEM_LVL_L2,
		[HS_LOAD_L3] = PERF_MEM_LVL_L3,
		[HS_LOAD_DRAM] = PERF_MEM_LVL_LOC_RAM,
		[HS_LOAD_REMOTE_CACHE] = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
		[HS_LOAD_REMOTE_DRAM] = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
		[HS_LOAD_UNCACHED] = PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC,
	};

	for (int source = HS_LOAD_UNKNOWN; source--;)
		if (level & bits[source])
			return source;
	return HS_LOAD_UNKNOWN;
}

enum hs_load_source hs_load_source_of(u64 data_source)
{
	union perf_mem_data_src data = { .val = data_source };
	enum hs_load_source source = source_by_number(data);

	/* The level that was missed is not where the data was. */
	if ((data.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS)
		return HS_LOAD_UNKNOWN;
	if (source == HS_LOAD_UNKNOWN)
		source = source_by_bits(data.mem_lvl);
	return data.mem_snoop & PERF_MEM_SNOOP_HITM && source < HS_LOAD_DRAM ? HS_LOAD_OTHER_CORE
									     : source;
}

/* Any event may be asked for these fields; those that have no load leave them empty. */
static bool is_load(const struct hs_sample *sample, u32 latency)
{
	if (sample->flags & HWSAMP_SAMPLE_DATA_SOURCE)
		return sample->data_source & PERF_MEM_S(OP, LOAD);
	return latency > 0;
}

void hs_loads_tally(struct hs_interval *interval, const struct hs_sample *sample, u32 site_id)
{
	u32 latency = sample->flags & HWSAMP_SAMPLE_WEIGHT ? sample->weight : 0;

	if (!is_load(sample, latency))
		return;
	enum hs_load_source source = hs_load_source_of(sample->data_source);
	u64 loads = MIN(hs_sample_period(sample), UINT32_MAX);

	hs_interval_tally(interval, HS_TALLY_MEMORY, hs_load_key(HS_LOAD_SAMPLES_BY_SOURCE, source),
			  1);
	hs_interval_tally(interval, HS_TALLY_MEMORY, hs_load_key(HS_LOAD_SAMPLES_BY_SITE, site_id),
			  1);
	hs_interval_tally(interval, HS_TALLY_MEMORY, hs_load_key(HS_LOADS_BY_SOURCE, source),
			  loads);
	hs_interval_tally(interval, HS_TALLY_MEMORY, hs_load_key(HS_LOADS_BY_SITE, site_id), loads);
	if (!latency)
		return;
	int dropped_bits = MAX((int)g_bit_storage(latency) - LATENCY_BITS, 0);
	const struct hs_pair amounts[] = {
		{ hs_load_key(HS_TIMED_LOADS_BY_SOURCE, source), loads },
		{ hs_load_key(HS_LOAD_CYCLES_BY_SOURCE, source), loads * latency },
		{ hs_load_key(HS_TIMED_LOADS_BY_SITE, site_id), loads },
		{ hs_load_key(HS_LOAD_CYCLES_BY_SITE, site_id), loads * latency },
		{ hs_load_key(HS_LOADS_BY_LATENCY, latency >> dropped_bits << dropped_bits),
		  loads },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
		hs_interval_tally(interval, HS_TALLY_MEMORY, amounts[i].key, amounts[i].value);
}
