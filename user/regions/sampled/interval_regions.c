#include "regions/sampled/interval_regions.h"

#include <math.h>

#include "regions/sampled/interval_choice.h"

/*
 * The judge's mean CPI error, were there one region. It shrinks with the root of their effective
 * number, which foretells it better than quadrature's own uncertainty. The measurements are in
 * docs/guide/regions-from-files.md.
 */
#define EXACT_PERCENT 7
#define SAMPLED_PERCENT 26

static double expected_error_percent(const struct hs_regions *regions, bool is_sampled)
{
	double left_out = MAX(1 - hs_regions_simulated_percent(regions) / 100, 0), squares = 0;

	hs_for_each(const struct hs_region, region, regions->regions)
		squares += region->weight * region->weight;
	return (is_sampled ? SAMPLED_PERCENT : EXACT_PERCENT) * sqrt(left_out * squares);
}

void hs_choose_interval_regions(struct hs_regions *regions, const GArray *intervals,
				const struct hs_selection *selection, enum hs_boundary_kind kind)
{
	bool is_sampled = g_strcmp0(regions->provenance.evidence, "vectors") != 0;
	__attribute__((cleanup(hs_interval_choice_release))) struct hs_interval_choice choice =
		hs_interval_choice_make(intervals, is_sampled, selection);
	u64 position = 0;

	for (size_t i = 0; i < intervals->len; i++) {
		u64 length = hs_interval_features_at(intervals, i)->length;
		u32 own = choice.labels[i];
		struct hs_region_interval interval = { length, own, sqrtf(choice.distances[i]) };
		struct hs_region region = { .id = own + 1,
					    .interval = i,
					    .start = { kind, .count = position },
					    .end = { kind, .count = position + length },
					    .length = length,
					    .multiplier = choice.stands_for[own] / length };

		g_array_append_val(regions->intervals, interval);
		if (choice.chosen[own] == i)
			g_array_append_val(regions->regions, region);
		position += length;
	}
	for (u32 c = 0; c < choice.count; c++)
		hs_region_at(regions, c)->weight = MIN(choice.stands_for[c] / position, 1);
	regions->expected_error_percent = expected_error_percent(regions, is_sampled);
	if (!selection->max_k && choice.count == 1 &&
	    hs_regions_simulated_percent(regions) > selection->budget_percent * 1.001)
		hs_regions_note(regions,
				"the run has so few intervals that one is over the budget");
}
