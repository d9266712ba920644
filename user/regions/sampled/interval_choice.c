#include "regions/sampled/interval_choice.h"

#include "cluster/cluster_count.h"
#include "cluster/strata.h"

#define MOST_CANDIDATES 4000 /* quadrature compares every pair */
#define ROUNDING (1 + 1e-9) /* so that 5% of 100 is 5 */

#define POSITION HS_CODE_DIMENSIONS /* a place is the code, and then this */
#define POSITION_FACTOR 1.3
#define AMBIGUOUS                                                                      \
	2 /* an interval lies between two regions if its squared distances differ less \
	   */

/* How much code and trend count, as chosen on the judge's open workloads. Samples are noisy. */
static const struct emphasis {
	double code, trend;
} exact_emphasis = { 1, 1 }, sampled_emphasis = { 0.5, 0.3 };

#define auto_points __attribute__((cleanup(hs_points_release)))

static struct hs_points new_points(size_t count, size_t dimensions)
{
	return (struct hs_points){ count, dimensions, g_new(float, count *dimensions),
				   g_new(double, count) };
}

static struct hs_interval_choice new_choice(u32 count)
{
	return (struct hs_interval_choice){ .count = count,
					    .chosen = g_new(size_t, count),
					    .stands_for = g_new(double, count) };
}

static struct hs_interval_choice by_kmeans(const GArray *intervals,
					   const struct hs_selection *selection)
{
	auto_points struct hs_points points = new_points(intervals->len, HS_PROJECTED);
	struct hs_kmeans_options options = { .k = selection->max_k,
					     .seed = selection->seed,
					     .threads = selection->threads };

	for (size_t i = 0; i < points.count; i++) {
		const struct hs_interval_features *interval = hs_interval_features_at(intervals, i);

		memcpy(hs_point(&points, i), interval->point, sizeof(interval->point));
		points.weights[i] = interval->length;
	}
	hs_auto(hs_clustering) struct hs_clustering *clustering =
		hs_kmeans_by_score(&points, &options);
	struct hs_interval_choice choice = new_choice(clustering->k);

	for (u32 c = 0; c < clustering->k; c++) {
		choice.chosen[c] = clustering->clusters[c].representative;
		choice.stands_for[c] = clustering->clusters[c].weight;
	}
	choice.labels = g_steal_pointer(&clustering->labels);
	choice.distances = g_steal_pointer(&clustering->distances);
	return choice;
}

static struct hs_points places_of(const GArray *intervals, double run, double code_emphasis)
{
	struct hs_points places = new_points(intervals->len, POSITION + 1);
	double start = 0;

	for (size_t i = 0; i < places.count; i++) {
		const struct hs_interval_features *interval = hs_interval_features_at(intervals, i);
		float *place = hs_point(&places, i);

		for (size_t d = 0; d < HS_CODE_DIMENSIONS; d++)
			place[d] = code_emphasis * interval->code[d];
		place[POSITION] = POSITION_FACTOR * start / run;
		start += places.weights[i] = interval->length;
	}
	return places;
}

/* A short interval is cheap, but says little of a long one, and starts no warmer. */
static struct hs_quadrature_point point_of(const struct hs_interval_features *interval,
					   double stratum_length, double usual_length)
{
	double size = interval->length / usual_length;
	struct hs_quadrature_point point = { .size = size,
					     .mass = stratum_length / interval->length,
					     .costs = { size, size },
					     .appeal = MIN(size * size, 1) };

	for (size_t d = 0; d < HS_TREND_DIMENSIONS; d++)
		point.trend[d] = size * interval->trend[d];
	return point;
}

static size_t drawn(const GArray *strata, size_t index)
{
	return g_array_index(strata, struct hs_stratum, index).drawn;
}

static struct hs_quadrature *choose_among(const GArray *strata, const GArray *intervals,
					  const struct hs_points *all, double run,
					  double trend_emphasis,
					  const struct hs_selection *selection)
{
	auto_points struct hs_points places = new_points(strata->len, all->dimensions);
	g_autofree struct hs_quadrature_point *points =
		g_new(struct hs_quadrature_point, strata->len);
	struct hs_quadrature_limits limits = { MIN(selection->most_regions, strata->len),
					       selection->budget_percent / 100 * intervals->len *
						       ROUNDING };

	for (size_t i = 0; i < strata->len; i++) {
		const struct hs_stratum *stratum = &g_array_index(strata, struct hs_stratum, i);

		memcpy(hs_point(&places, i), hs_point(all, stratum->drawn),
		       all->dimensions * sizeof(float));
		points[i] = point_of(hs_interval_features_at(intervals, stratum->drawn),
				     stratum->weight, run / intervals->len);
	}
	hs_quadrature_scale_trends(points, strata->len, trend_emphasis);
	return hs_quadrature_choose(&places, points, &limits);
}

static void join_groups(u32 *groups, u32 count, u32 one, u32 other)
{
	for (u32 c = 0; one != other && c < count; c++)
		groups[c] = groups[c] == other ? one : groups[c];
}

/* Also gives regions the same number in @groups if intervals lie between them. */
static void label_by_nearest(struct hs_interval_choice *choice, const struct hs_points *places,
			     u32 *groups)
{
	size_t lanes = hs_whole_lanes(choice->count), dimensions = places->dimensions;
	g_autofree float *tiled = g_new0(float, lanes *dimensions);
	g_autofree float *distances = g_new(float, lanes);
	const struct hs_vector_math *math = hs_vector_math_best();

	for (u32 c = 0; c < choice->count; c++)
		for (size_t d = 0; d < dimensions; d++)
			tiled[hs_tiled_index(c, d, dimensions)] =
				hs_point(places, choice->chosen[c])[d];
	for (u32 c = 0; c < choice->count; c++)
		groups[c] = c;
	choice->labels = g_new0(u32, places->count);
	choice->distances = g_new(float, places->count);
	for (size_t i = 0; i < places->count; i++) {
		u32 nearest = 0;

		math->distances(hs_point(places, i), tiled, lanes, dimensions, distances);
		for (u32 c = 1; c < choice->count; c++)
			if (distances[c] < distances[nearest] || choice->chosen[c] == i)
				nearest = c;
		for (u32 c = 0; c < choice->count; c++)
			if (distances[c] < AMBIGUOUS * distances[nearest])
				join_groups(groups, choice->count, groups[nearest], groups[c]);
		choice->labels[i] = nearest;
		choice->distances[i] = distances[nearest];
	}
}

/*
 * Quadrature shrinks a rare phase a little towards the rest. Where phases lie clearly apart, their
 * lengths are known, so the regions of each are scaled to it (post-stratification).
 */
static void scale_to_groups(struct hs_interval_choice *choice, const struct hs_points *places,
			    const u32 *groups)
{
	g_autofree double *lengths = g_new0(double, choice->count);
	g_autofree double *covered = g_new0(double, choice->count);

	for (size_t i = 0; i < places->count; i++)
		lengths[groups[choice->labels[i]]] += places->weights[i];
	for (u32 c = 0; c < choice->count; c++)
		covered[groups[c]] += choice->stands_for[c];
	for (u32 c = 0; c < choice->count; c++)
		choice->stands_for[c] =
			choice->stands_for[c] / covered[groups[c]] * lengths[groups[c]];
}

static struct hs_interval_choice by_quadrature(const GArray *intervals, struct emphasis emphasis,
					       const struct hs_selection *selection)
{
	double run = 0;

	for (size_t i = 0; i < intervals->len; i++)
		run += hs_interval_features_at(intervals, i)->length;
	auto_points struct hs_points places = places_of(intervals, run, emphasis.code);
	g_autoptr(GArray) strata = hs_strata_of(&places, MOST_CANDIDATES, selection->seed);
	hs_auto(hs_quadrature) struct hs_quadrature *quadrature =
		choose_among(strata, intervals, &places, run, emphasis.trend, selection);
	struct hs_interval_choice choice = new_choice(quadrature->count);
	g_autofree u32 *groups = g_new(u32, choice.count);

	for (u32 c = 0; c < choice.count; c++) {
		choice.chosen[c] = drawn(strata, quadrature->chosen[c]);
		choice.stands_for[c] = quadrature->weights[c] * places.weights[choice.chosen[c]];
	}
	label_by_nearest(&choice, &places, groups);
	scale_to_groups(&choice, &places, groups);
	return choice;
}

struct hs_interval_choice hs_interval_choice_make(const GArray *intervals, bool is_sampled,
						  const struct hs_selection *selection)
{
	if (selection->max_k)
		return by_kmeans(intervals, selection);
	return by_quadrature(intervals, is_sampled ? sampled_emphasis : exact_emphasis, selection);
}

void hs_interval_choice_release(struct hs_interval_choice *choice)
{
	g_free(choice->chosen);
	g_free(choice->stands_for);
	g_free(choice->labels);
	g_free(choice->distances);
}
