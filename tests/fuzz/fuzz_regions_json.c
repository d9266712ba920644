#include "regions/model/regions_json.h"
#include "simulators/consumer.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *const names[] = { "gem5", "looppoint", "champsim", "dynamorio", "jobs" };
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;

	if (hs_regions_parse((const char *)data, size, "input", &regions, &err))
		return 0;
	json_decref(hs_regions_to_json(regions));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		hs_auto(hs_export) struct hs_export *export = NULL;

		hs_export_make(hs_consumer_find(names[i]), regions, "/result",
			       "run {id} {start_file} {command}", &export, &err);
	}
	return 0;
}
