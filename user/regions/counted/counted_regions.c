#include "regions/counted/counted_regions.h"

#include <math.h>

#include "cluster/cluster_count.h"
#include "regions/counted/counted_features.h"
#include "regions/counted/counted_markers.h"
#include "regions/model/bb.h"
#include "regions/model/error_bound.h"

#define USUAL_REGIONS 80
#define SHORTEST_INTERVAL_NS (HS_NS_PER_MS / 4)
#define LONGEST_INTERVAL_NS \
	(25 * HS_NS_PER_MS) /* per thread: LoopPoint's 100 M instructions or so */
#define MOST_THREADS_STRETCH 4 /* of an interval, which leaves a quarter of the regions */
#define LEAST_VECTOR_SHARE 0.005
#define ERROR_PER_UNCERTAINTY 0.25 /* the judge's mean CPI error over the model's uncertainty */
#define UNSEEN_ERROR 0.003 /* from what no counter shows, in the part that is not simulated */
#define NOTABLE_SHARE 0.05
#define NOTABLE_DRIFT 0.25
#define LEAST_MARKABLE_SHARE 0.05 /* less is the start-up, which cannot stand for the run */
#define LEAST_APPEAL 0.04 /* below it, a boundary is expected to be off by five regions' length */
#define MOST_BARRED_SHARE 0.05
#define GAP 10 /* intervals' time */

struct hs_cutting hs_cutting_for(const struct hs_selection *selection, u64 work_ns, u32 threads)
{
	u64 by_budget = selection->budget_percent / 100 * work_ns / USUAL_REGIONS;
	u64 interval_ns = MAX(selection->interval ?: MIN(by_budget, threads * LONGEST_INTERVAL_NS),
			      SHORTEST_INTERVAL_NS);
	u64 warmup = selection->warmup ? (selection->warmup + interval_ns - 1) / interval_ns
				       : HS_MOST_WARMUP_INTERVALS;

	return (struct hs_cutting){
		.interval_ns = interval_ns,
		.warmup_intervals = MIN(warmup, HS_MAX_WARMUP_INTERVALS),
		.fits_warmup = !selection->warmup,
		.max_count = UINT64_MAX,
		.is_threaded = threads > 1,
		.seed = selection->seed,
	};
}

void hs_cutting_fit_threads(struct hs_cutting *cutting, u32 threads)
{
	cutting->interval_ns = CLAMP(threads * SHORTEST_INTERVAL_NS, cutting->interval_ns,
				     MOST_THREADS_STRETCH * cutting->interval_ns);
}

static struct hs_quadrature_limits limits_of(const struct hs_counted_run *run,
					     const struct hs_counted_features *features,
					     const struct hs_selection *selection)
{
	/* The costs are estimates, and may add up to more than the run. */
	if (!selection->max_k && selection->budget_percent >= 100)
		return (struct hs_quadrature_limits){ selection->most_regions, INFINITY };
	if (!selection->max_k)
		return (struct hs_quadrature_limits){ selection->most_regions,
						      selection->budget_percent / 100 *
							      run->work_ns / features->usual_ns };
	struct hs_kmeans_options options = { .k = selection->max_k,
					     .seed = selection->seed,
					     .threads = selection->threads };
	hs_auto(hs_clustering) struct hs_clustering *clustering =
		hs_kmeans_by_score(&features->places, &options);

	return (struct hs_quadrature_limits){ clustering->k, INFINITY };
}

static void add_regions(const struct hs_counted_run *run,
			const struct hs_counted_features *features,
			const struct hs_quadrature *quadrature, struct hs_regions *regions,
			GArray *busiest)
{
	double total = 0;

	for (u32 i = 0; i < quadrature->count; i++) {
		const struct hs_counted_interval *interval =
			hs_counted_interval_at(run, quadrature->chosen[i]);
		struct hs_region region = { .id = i + 1,
					    .interval = quadrature->chosen[i],
					    .multiplier = quadrature->weights[i] };
		u32 counter = hs_hottest_function(run, features, interval);

		hs_markers_place(run, interval, &region);
		region.weight = region.multiplier * region.length;
		total += region.weight;
		g_array_append_val(regions->regions, region);
		g_array_append_val(busiest, counter);
	}
	for (u32 i = 0; i < quadrature->count; i++)
		hs_region_at(regions, i)->weight /= total;
}

/* Block n is counter n - 1, and the last takes the rest. Values are nanoseconds. */
static void append_vector(GString *text, const struct hs_counted_run *run,
			  const struct hs_counted_features *features,
			  const struct hs_counted_interval *interval)
{
	struct hs_pair blocks[HS_MAX_COUNTERS + 1];
	double all_ns = 1, least = LEAST_VECTOR_SHARE * interval->stretch_ns;
	u64 rest = interval->stretch_ns;
	size_t count = 0;

	for (u32 i = 0; i < run->counter_count; i++)
		all_ns += hs_counted_hits(interval, i) * features->ns_per_hit[i];
	for (u32 i = 0; i < run->counter_count; i++) {
		u64 ns = hs_counted_hits(interval, i) * features->ns_per_hit[i] *
			 (interval->stretch_ns / all_ns);

		if (ns > least && ns < rest) {
			blocks[count++] = (struct hs_pair){ i + 1, ns };
			rest -= ns;
		}
	}
	blocks[count++] = (struct hs_pair){ run->counter_count + 1, rest };
	hs_bb_append(text, blocks, count);
}

static void add_intervals(const struct hs_counted_run *run,
			  const struct hs_counted_features *features,
			  const struct hs_quadrature *quadrature, struct hs_regions *regions)
{
	GString *vectors = g_string_new(NULL);

	for (u32 i = 0; i < run->intervals->len; i++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, i);
		struct hs_region_interval listed = { interval->stretch_ns, quadrature->nearest[i],
						     sqrtf(quadrature->distances[i]) };

		g_array_append_val(regions->intervals, listed);
		append_vector(vectors, run, features, interval);
	}
	regions->vectors = g_string_free_to_bytes(vectors);
}

static int by_rising_appeal(const void *left, const void *right, void *points)
{
	const struct hs_quadrature_point *all = points;

	return HS_COMPARE(all[*(const u32 *)left].appeal, all[*(const u32 *)right].appeal);
}

/*
 * Once the rest is well known, an odd interval would be chosen however little its appeal. With a
 * marker that lands far away, it does more harm than having no region for a small part of the run.
 */
static void bar_riskiest(const struct hs_counted_run *run, struct hs_quadrature_point *points)
{
	g_autofree u32 *order = g_new(u32, run->intervals->len);
	double barred_ns = 0;

	for (u32 i = 0; i < run->intervals->len; i++)
		order[i] = i;
	qsort_r(order, run->intervals->len, sizeof(*order), by_rising_appeal, points);
	for (u32 i = 0; i < run->intervals->len && points[order[i]].appeal < LEAST_APPEAL; i++) {
		if (!points[order[i]].appeal)
			continue;
		barred_ns += hs_counted_interval_at(run, order[i])->stretch_ns;
		if (barred_ns > MOST_BARRED_SHARE * run->work_ns)
			break;
		points[order[i]].appeal = 0;
	}
}

/* Returns the share of the run that no region can stand for well. */
static double set_appeal(const struct hs_counted_run *run, struct hs_counted_features *features)
{
	double unmarked_ns = 0;

	for (u32 i = 0; i < run->intervals->len; i++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, i);
		struct hs_quadrature_point *point = &features->points[i];
		double risk = hs_markers_choose(run, interval).risk / MAX(point->size, 1);

		point->appeal = 1 / (1 + risk * risk);
		if (isinf(risk) || point->costs[0] > GAP)
			unmarked_ns += interval->stretch_ns;
	}
	bar_riskiest(run, features->points);
	return unmarked_ns / run->work_ns;
}

static double markable_share(const struct hs_counted_run *run,
			     const struct hs_counted_features *features)
{
	double markable_ns = 0;

	for (u32 i = 0; i < run->intervals->len; i++)
		if (features->points[i].appeal > 0)
			markable_ns += hs_counted_interval_at(run, i)->stretch_ns;
	return markable_ns / run->work_ns;
}

static void add_notes(const struct hs_counted_run *run, double unmarked, struct hs_regions *regions)
{
	if (unmarked > NOTABLE_SHARE)
		hs_regions_note(
			regions,
			"%.0f%% of the run lies in long stretches with no usable marker, so "
			"the error may be larger than expected",
			100 * unmarked);
	if (run->drifting_share > NOTABLE_DRIFT)
		hs_regions_note(
			regions,
			"%.0f%% of the time is in code whose counts differ from run to run: "
			"markers avoid it where they can, and fixed seeds may steady it",
			100 * run->drifting_share);
	if (run->spin_ns > NOTABLE_SHARE * run->work_ns)
		hs_regions_note(regions, "%.0f%% of the CPU time was spin-waiting, and is left out",
				100.0 * run->spin_ns / (run->spin_ns + run->work_ns));
	if (run->intervals_per_stretch > 1)
		hs_regions_note(regions,
				"each interval listed is a stretch of %" PRIu64
				" region lengths, described by one of them drawn at random",
				run->intervals_per_stretch);
}

static double expected_error_percent(const struct hs_regions *regions,
				     const struct hs_quadrature *quadrature)
{
	double left_out = MAX(1 - hs_regions_simulated_percent(regions) / 100, 0);

	return 100 *
	       (UNSEEN_ERROR * sqrt(left_out) + ERROR_PER_UNCERTAINTY * quadrature->uncertainty);
}

/* One that starts with the program is as cold as the program was. */
static double cold_start_percent(const struct hs_counted_run *run, const struct hs_regions *regions)
{
	double sum = 0;

	hs_for_each(const struct hs_region, region, regions->regions)
		if ((region->has_warmup ? region->warmup.kind : region->start.kind) != HS_AT_START)
			sum += region->weight *
			       hs_cold_start_percent(hs_counted_interval_at(run, region->interval)
							     ->footprint_bytes,
						     region->warmup_length, region->length);
	return sum;
}

int hs_counted_regions_choose(const struct hs_counted_run *run,
			      const struct hs_selection *selection, struct hs_regions *regions,
			      GArray *busiest, struct hs_err *err)
{
	hs_auto(hs_counted_features) struct hs_counted_features *features =
		hs_counted_features_new(run);
	double unmarked = set_appeal(run, features);

	/* Among a few regions, a scrap such as the run's last would stand for far too much. */
	for (u32 i = 0; selection->max_k && i < run->intervals->len; i++)
		features->points[i].appeal *= MIN(2 * features->points[i].size, 1);
	struct hs_quadrature_limits limits = limits_of(run, features, selection);
	hs_auto(hs_quadrature) struct hs_quadrature *quadrature =
		hs_quadrature_choose(&features->places, features->points, &limits);

	if (!quadrature->count || markable_share(run, features) < LEAST_MARKABLE_SHARE)
		return hs_fail(err, ENOENT,
			       "make the program deterministic: fix its seeds and threads",
			       "next to no interval has a usable marker at both ends");
	regions->unit = HS_UNIT_NANOSECONDS;
	add_regions(run, features, quadrature, regions, busiest);
	add_intervals(run, features, quadrature, regions);
	regions->expected_error_percent = expected_error_percent(regions, quadrature);
	regions->cold_start_percent = cold_start_percent(run, regions);
	hs_regions_set_error_bound(regions);
	add_notes(run, unmarked, regions);
	if (selection->interval && selection->interval < SHORTEST_INTERVAL_NS)
		hs_regions_note(regions,
				"--interval was raised to %g ms, the shortest that is counted",
				(double)SHORTEST_INTERVAL_NS / HS_NS_PER_MS);
	if (!selection->max_k && hs_regions_simulated_percent(regions) > selection->budget_percent)
		hs_regions_note(
			regions,
			quadrature->count == 1
				? "even one region is more than the budget allows"
				: "the regions pass the budget only by their time in the kernel");
	return 0;
}
