#include "regions/programs/threaded/calibration.h"

#include "cluster/raking.h"
#include "regions/counted/counted_features.h"
#include "regions/counted/marker_drift.h"

#define UNCOUNTED 0.02 /* of a usual region's time is put down to no counter */
#define MOST_GROWTH 4 /* of a multiplier, where a program has kept little of its region */
#define ALL_TOLERANCE 0.0005 /* of the run */
#define COUNTER_TOLERANCE 0.15 /* of the part of the run that a usual region stands for */

/* Work is hits, each at its counter's cost. A region without a program counts as it was. */
static double work_ns(const struct hs_counted_features *features, u32 counter, const u64 *hits,
		      const struct hs_counted_interval *native)
{
	return features->ns_per_hit[counter] *
	       (double)(hits ? hits[counter] : hs_counted_hits(native, counter));
}

/* The multiplier also serves those who run the original program, so its markers must agree. */
static void move_end_marker(struct hs_region *region, const u64 *hits,
			    const struct hs_counted_run *run)
{
	struct hs_boundary *start = &region->start, *end = &region->end;

	if (start->kind != HS_AT_MARKER || end->kind != HS_AT_MARKER ||
	    start->image != end->image || start->address != end->address)
		return;
	for (u32 i = 0; i < run->counter_count; i++) {
		if (run->counters[i].binary != end->image ||
		    run->counters[i].address != end->address || !hits[i] ||
		    start->count + hits[i] + hs_drift_margin(run, i) > run->totals[i])
			continue;
		u64 change = start->count + hits[i] - end->count; /* which may wrap */

		end->count += change;
		end->since_start += change;
		end->since_warmup += region->has_warmup ? change : 0;
	}
}

void hs_calibrate_by_counters(struct hs_regions *regions, const u64 *const *hits,
			      const struct hs_counted_run *run)
{
	hs_auto(hs_counted_features) struct hs_counted_features *features =
		hs_counted_features_new(run);
	u32 count = regions->regions->len, total_count = 1 + run->counter_count;
	g_autofree struct hs_known_total *totals = g_new0(struct hs_known_total, total_count);
	g_autofree double *parts = g_new0(double, (size_t)total_count *count);
	g_autofree double *multipliers = g_new(double, count), *sizes = g_new(double, count);
	double floor_ns = UNCOUNTED * features->usual_ns, weights = 0;

	for (u32 i = 0; i < run->counter_count; i++) {
		totals[1 + i] = (struct hs_known_total){
			parts + (size_t)(1 + i) * count,
			features->ns_per_hit[i] * (double)run->totals[i],
			COUNTER_TOLERANCE * (double)run->work_ns / count,
		};
		totals->total += totals[1 + i].total;
	}
	totals->parts = parts;
	totals->tolerance = ALL_TOLERANCE * (double)run->work_ns;
	for (u32 r = 0; r < count; r++) {
		struct hs_region *region = hs_region_at(regions, r);
		const struct hs_counted_interval *native =
			hs_counted_interval_at(run, region->interval);
		double native_ns = floor_ns;

		for (u32 i = 0; i < run->counter_count; i++) {
			native_ns += work_ns(features, i, NULL, native);
			parts[r] += parts[(size_t)(1 + i) * count + r] =
				work_ns(features, i, hits[r], native);
		}
		multipliers[r] =
			region->multiplier * MIN(native_ns / (floor_ns + parts[r]), MOST_GROWTH);
		sizes[r] = (floor_ns + parts[r]) / (double)run->work_ns;
		if (hits[r])
			move_end_marker(region, hits[r], run);
	}
	hs_rake(multipliers, sizes, count, totals, total_count);
	for (u32 r = 0; r < count; r++)
		weights += multipliers[r] * sizes[r];
	for (u32 r = 0; r < count; r++) {
		struct hs_region *region = hs_region_at(regions, r);

		region->multiplier = multipliers[r];
		region->weight = multipliers[r] * sizes[r] / weights;
	}
}
