/* Gives a reader of simulation results two regions, and estimates from what it accepts. */
#pragma once

#include "simulators/estimate/results.h"

static int read_and_estimate(int (*read)(struct hs_results *results, const char *text, size_t size,
					 struct hs_err *err),
			     const u8 *data, size_t size)
{
	__attribute__((cleanup(hs_estimate_release))) struct hs_estimate estimate = {};
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	g_autoptr(GString) text = g_string_new_len((const char *)data, size);
	struct hs_err err;

	for (u32 id = 1; id <= 2; id++)
		g_array_append_vals(regions->regions,
				    &(struct hs_region){ .id = id, .weight = 0.5, .multiplier = 3 },
				    1);
	hs_auto(hs_results) struct hs_results *results = hs_results_new(regions);

	if (!read(results, text->str, size, &err))
		hs_estimate(results, &estimate, &err);
	return 0;
}
