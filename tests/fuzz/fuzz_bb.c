#include "regions/sampled/bb_regions.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct hs_selection selection = {
		.budget_percent = 50, .most_regions = 4, .max_k = size % 4, .threads = 1
	};
	g_autoptr(GBytes) contents = g_bytes_new_static(data, size);
	hs_auto(hs_regions) struct hs_regions *regions = NULL;
	struct hs_err err;

	if (!hs_regions_from_bb(contents, "input", &selection, &regions, &err))
		g_assert(regions->regions->len && hs_regions_simulated_percent(regions) < 100.001);
	return 0;
}
