#include "capture/counters/constants.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/host/cpus.h"

#define TSC_TIMING_US 2000
#define TSC_TIMING_TRIES 5

/* A sibling that is offline is not listed. */
static bool has_online_siblings(void)
{
	g_autoptr(GArray) online = hs_cpus_read("online");

	for (guint i = 0; i < online->len; i++) {
		g_autofree char *list =
			hs_file_line("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
				     g_array_index(online, int, i));

		if (list && strpbrk(list, ",-"))
			return true;
	}
	return false;
}

#ifdef __x86_64__
/* Of several tries, the one that was interrupted least. */
static void read_both_clocks(u64 *ticks, u64 *time_ns)
{
	u64 shortest = UINT64_MAX;

	for (int i = 0; i < TSC_TIMING_TRIES; i++) {
		u64 before = __builtin_ia32_rdtsc(), now_ns = hs_now_ns();
		u64 taken = __builtin_ia32_rdtsc() - before;

		if (taken < shortest) {
			shortest = taken;
			*ticks = before;
			*time_ns = now_ns;
		}
	}
}

static double tsc_hz(void)
{
	u64 ticks[2] = {}, times_ns[2] = {};

	read_both_clocks(&ticks[0], &times_ns[0]);
	g_usleep(TSC_TIMING_US);
	read_both_clocks(&ticks[1], &times_ns[1]);
	return (double)(ticks[1] - ticks[0]) * HS_NS_PER_S / (times_ns[1] - times_ns[0]);
}
#else
static double tsc_hz(void)
{
	return 0;
}
#endif

/* Counts are divided among tasks, so they are never those of whole cores. */
json_t *hs_counters_constants(const struct hs_pmu *pmu)
{
	g_autofree char *slots = hs_file_line("%s/caps/slots", pmu->path);
	json_t *constants = json_pack(
		"{si si si sf si}", "smt_on", has_online_siblings(), "core_wide", 0, "has_pmem",
		!access("/sys/firmware/acpi/tables/NFIT", F_OK), "system_tsc_freq", tsc_hz(),
		"num_cpus_online", (int)sysconf(_SC_NPROCESSORS_ONLN));

	if (slots && g_ascii_strtoull(slots, NULL, 0))
		json_object_set_new(constants, "slots",
				    json_integer(g_ascii_strtoll(slots, NULL, 0)));
	return constants;
}
