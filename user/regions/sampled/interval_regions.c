#include "regions/sampled/interval_regions.h"

#include <math.h>

#include "base/u64map.h"
#include "cluster/cluster_count.h"

#define NO_WORK_BLOCK UINT64_MAX
#define DIRECTION_RANGE 128 /* dividing by it gives coordinates of -1 to 1, like SimPoint's */

void hs_project_interval(const u64 *blocks, const double *values, size_t count, double sum,
			 u64 seed, struct hs_projected_interval *interval)
{
	static const u64 no_work = NO_WORK_BLOCK;
	static const double whole = 1;
	const struct hs_vector_math *math = hs_vector_math_best();
	u64 mixed = hs_mix64(~seed);

	interval->length = sum;
	if (sum >= FLT_MIN) {
		math->project(blocks, values, count, mixed, interval->point);
	} else {
		math->project(&no_work, &whole, 1, mixed, interval->point);
		sum = whole;
	}
	for (size_t d = 0; d < HS_PROJECTED; d++)
		interval->point[d] /= sum * DIRECTION_RANGE;
}

static struct hs_clustering *cluster(const GArray *intervals, const struct hs_selection *selection)
{
	__attribute__((cleanup(hs_points_release))) struct hs_points points = {
		.count = intervals->len,
		.dimensions = HS_PROJECTED,
		.values = g_new(float, (size_t)intervals->len *HS_PROJECTED),
		.weights = g_new(double, intervals->len),
	};
	struct hs_kmeans_options options = { .k = selection->max_k ?: selection->most_regions,
					     .seed = selection->seed,
					     .threads = selection->threads };

	for (size_t i = 0; i < points.count; i++) {
		const struct hs_projected_interval *interval =
			&g_array_index(intervals, struct hs_projected_interval, i);

		memcpy(hs_point(&points, i), interval->point, sizeof(interval->point));
		points.weights[i] = interval->length;
	}
	if (selection->max_k)
		return hs_kmeans_by_score(&points, &options);
	return hs_kmeans_by_budget(&points, &options, selection->budget_percent / 100);
}

static void place_region(struct hs_region *region, enum hs_boundary_kind kind, u64 start,
			 u64 warmup)
{
	region->warmup_length = MIN(warmup, start);
	region->has_warmup = region->warmup_length > 0;
	region->warmup = (struct hs_boundary){ kind, .count = start - region->warmup_length };
	region->start = (struct hs_boundary){ kind, .count = start };
	region->end = (struct hs_boundary){ kind, .count = start + region->length };
}

void hs_choose_interval_regions(struct hs_regions *regions, const GArray *intervals,
				const struct hs_selection *selection, enum hs_boundary_kind kind,
				u64 warmup)
{
	hs_auto(hs_clustering) struct hs_clustering *clustering = cluster(intervals, selection);
	u64 position = 0;

	for (size_t i = 0; i < intervals->len; i++) {
		struct hs_region_interval interval = {
			.length = g_array_index(intervals, struct hs_projected_interval, i).length,
			.cluster = clustering->labels[i],
			.distance = sqrtf(clustering->distances[i]),
		};
		const struct hs_cluster *own = &clustering->clusters[interval.cluster];
		struct hs_region region = { .id = interval.cluster + 1,
					    .interval = i,
					    .length = interval.length,
					    .multiplier = own->weight / interval.length };

		g_array_append_val(regions->intervals, interval);
		if (own->representative == i) {
			place_region(&region, kind, position, warmup);
			g_array_append_val(regions->regions, region);
		}
		position += interval.length;
	}
	for (u32 c = 0; c < clustering->k; c++)
		hs_region_at(regions, c)->weight =
			MIN(clustering->clusters[c].weight / position, 1);
	if (!selection->max_k && clustering->k == 1 &&
	    hs_regions_simulated_percent(regions) > selection->budget_percent * 1.001)
		hs_regions_note(regions,
				"the run has so few intervals that one is over the budget");
}
