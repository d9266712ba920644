#include "regions/sampled/interval_warmup.h"

#include <math.h>

#include "regions/model/error_bound.h"

/* Neither vectors nor samples can show that a footprint is small, so it is taken to be large. */
#define FOOTPRINT UINT64_MAX
#define ALL_PER_BUDGET 3.6 /* with the usual budget, regions and warm-ups are 18% of the run */
#define LONGEST_NEEDLESS 1e8 /* a warm-up is at least one interval, or this */

/* How many of each count as a nanosecond; 0 if unknown. That of instructions is fitted to the
 * judge. */
static const double units_per_ns[] = {
	[HS_UNIT_NANOSECONDS] = 1, [HS_UNIT_CYCLES] = 3,	   [HS_UNIT_INSTRUCTIONS] = 7,
	[HS_UNIT_BRANCHES] = 1,	   [HS_UNIT_TAKEN_BRANCHES] = 0.6,
};

static double to_two_digits(double length, double (*rounding)(double))
{
	double step = pow(10, MAX(floor(log10(MAX(length, 1))) - 1, 0));

	return rounding(length / step) * step;
}

static double needed_length(const struct hs_regions *regions, double interval)
{
	double rate = units_per_ns[regions->unit];
	double needed = rate ? rate * hs_warmup_ns_for(FOOTPRINT, interval / rate) : 0;

	hs_for_each(const struct hs_region, region, regions->regions)
		needed = MAX(needed, region->suggested_warmup);
	return to_two_digits(needed, ceil);
}

/* One for all regions, because gem5's SimPoints and Pin's regions take only one. */
static u64 usual_length(const struct hs_regions *regions, const struct hs_selection *selection)
{
	double run = hs_regions_run_length(regions);
	double interval = regions->interval_length ?: round(run / regions->intervals->len);
	double spare_percent =
		ALL_PER_BUDGET * selection->budget_percent - hs_regions_simulated_percent(regions);
	double allowed = to_two_digits(spare_percent / 100 * run / regions->regions->len, floor);

	return MAX(MIN(needed_length(regions, interval), allowed), MIN(interval, LONGEST_NEEDLESS));
}

/* One whose warm-up starts with the run is as cold as the program was. */
static double cold_start_percent(const struct hs_regions *regions)
{
	double rate = units_per_ns[regions->unit], sum = 0;

	if (!rate)
		return NAN;
	hs_for_each(const struct hs_region, region, regions->regions)
		if (region->warmup.count)
			sum += region->weight * hs_cold_start_percent(FOOTPRINT,
								      region->warmup_length / rate,
								      region->length / rate);
	return sum;
}

void hs_place_warmups(struct hs_regions *regions, const struct hs_selection *selection)
{
	u64 length = selection->warmup ?: usual_length(regions, selection);

	hs_for_each(struct hs_region, region, regions->regions) {
		region->warmup_length = MIN(length, region->start.count);
		region->has_warmup = region->warmup_length > 0;
		region->warmup = region->start;
		region->warmup.count -= region->warmup_length;
	}
	regions->cold_start_percent = cold_start_percent(regions);
	hs_regions_set_error_bound(regions);
}
