#include "capture/pmu/event_name.h"
#include "capture/pmu/pmu.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct hs_pmu pmu = { .name = "cpu", .path = "/nonexistent", .type = PERF_TYPE_RAW };
	g_autofree char *text = g_strndup((const char *)data, size);
	struct hs_event_name name;
	struct perf_event_attr attr;
	struct hs_err err;

	if (text && !hs_event_name_parse(text, &name, &err))
		hs_pmu_encode(&pmu, name.terms, &attr, &err);
	return 0;
}
