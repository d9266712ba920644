/*
 * Hits become shares of time through a cost per hit, which starts from the samples and is then
 * fitted to the intervals' times. Page faults count as one more counter. Measured time is noisy,
 * so it only places an interval among its like; the counts, which are exact, carry the trend.
 */
#include "regions/counted/counted_features.h"

#include <math.h>

#include "base/u64map.h"
#include "regions/counted/counted_markers.h"

#define FAULTS HS_MAX_COUNTERS /* the column after the counters' */
#define COLUMNS (HS_MAX_COUNTERS + 1)
#define FAULT_NS 1000
#define MOST_FAULT_SHARE 0.2
#define FITTING_ROUNDS 4 /* more would fit the noise */
#define UNEXPLAINED 0.02 /* of a usual interval's time is put down to no counter */

/* A place is the projected code, then these. The factors say how much each counts beside that. */
enum {
	CODE_DIMENSIONS = HS_TREND_DIMENSIONS + 16,
	POSITION = CODE_DIMENSIONS,
	SLOWNESS,
	THREADS
};
#define POSITION_FACTOR 1.3
#define SLOWNESS_FACTOR 0.6
#define MOST_SLOWNESS 1.5
#define THREADS_FACTOR 0.2

#define GAP 3 /* an interval this many times the usual length had no counter in it for long */

struct cell {
	u32 column;
	float hits;
};

struct table {
	const struct hs_counted_run *run;
	GArray *cells;
	u32 *row_starts;
	double totals[COLUMNS], ns_per_hit[COLUMNS];
	double floor_ns;
};

#define for_each_cell(table, row, cell)                                                     \
	for (const struct cell *(cell) =                                                    \
		     (struct cell *)(table)->cells->data + (table)->row_starts[row];        \
	     (cell) < (struct cell *)(table)->cells->data + (table)->row_starts[(row) + 1]; \
	     (cell)++)

static bool is_feature(const struct hs_counter *counter)
{
	return !counter->retired && counter->use != HS_COUNTER_SPIN;
}

static void fill_table(struct table *table)
{
	const struct hs_counted_run *run = table->run;

	for (u32 row = 0; row < run->intervals->len; row++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, row);
		struct cell cells[COLUMNS];
		u32 count = 0;

		for (u32 i = 0; i < run->counter_count; i++)
			if (hs_counted_hits(interval, i) && is_feature(&run->counters[i]))
				cells[count++] = (struct cell){ i, hs_counted_hits(interval, i) };
		if (interval->page_faults)
			cells[count++] = (struct cell){ FAULTS, interval->page_faults };
		for (u32 i = 0; i < count; i++)
			table->totals[cells[i].column] += cells[i].hits;
		g_array_append_vals(table->cells, cells, count);
		table->row_starts[row + 1] = table->cells->len;
	}
}

static void guess_costs(struct table *table, double all_ns)
{
	const struct hs_counted_run *run = table->run;
	double samples = 0;

	for (u32 i = 0; i < run->counter_count; i++)
		samples += table->totals[i] ? run->counters[i].samples + 0.5 : 0;
	for (u32 i = 0; i < run->counter_count; i++)
		if (table->totals[i])
			table->ns_per_hit[i] = (run->counters[i].samples + 0.5) / samples * all_ns /
					       table->totals[i];
	if (table->totals[FAULTS])
		table->ns_per_hit[FAULTS] =
			MIN(FAULT_NS, MOST_FAULT_SHARE * all_ns / table->totals[FAULTS]);
}

static double predicted_ns(const struct table *table, u32 row)
{
	double sum = table->floor_ns;

	for_each_cell(table, row, cell) sum += cell->hits * table->ns_per_hit[cell->column];
	return sum;
}

/* One multiplicative step of a non-negative fit. */
static void refine_costs(struct table *table)
{
	double votes[COLUMNS] = {};

	for (u32 row = 0; row < table->run->intervals->len; row++) {
		double ratio = hs_counted_length(hs_counted_interval_at(table->run, row)) /
			       predicted_ns(table, row);

		for_each_cell(table, row, cell) votes[cell->column] += ratio * cell->hits;
	}
	for (u32 i = 0; i < COLUMNS; i++)
		if (table->totals[i])
			table->ns_per_hit[i] *= votes[i] / table->totals[i];
}

/* A row for each column of the table, and one for the unexplained time. */
static float *random_directions(u64 seed)
{
	float *directions = g_new(float, (COLUMNS + 1) * CODE_DIMENSIONS);

	for (u32 column = 0; column <= COLUMNS; column++) {
		u64 signs = hs_mix64(hs_mix64(hs_mix64(seed) + column + 1));

		for (int d = 0; d < CODE_DIMENSIONS; d++)
			directions[column * CODE_DIMENSIONS + d] =
				(signs >> d & 1 ? 1 : -1) / sqrt(CODE_DIMENSIONS);
	}
	return directions;
}

/* Square roots of shares keep the hottest code from drowning out the rest. */
static void add_share(float *restrict place, float *restrict trend, const float *restrict direction,
		      float share, float size)
{
	float root = sqrtf(share), amount = share * size;

	for (int d = 0; d < CODE_DIMENSIONS; d++)
		place[d] += root * direction[d];
	for (int d = 0; d < HS_TREND_DIMENSIONS; d++)
		trend[d] += amount * direction[d];
}

static void place_interval(struct hs_counted_features *features, const struct table *table, u32 row,
			   const float *directions)
{
	const struct hs_counted_interval *interval = hs_counted_interval_at(table->run, row);
	float *place = hs_point(&features->places, row), *trend = features->points[row].trend;
	double all_ns = predicted_ns(table, row), size = all_ns / features->usual_ns;
	double slowness = log(hs_counted_length(interval) / all_ns);

	for_each_cell(table, row, cell)
		add_share(place, trend, directions + cell->column * CODE_DIMENSIONS,
			  cell->hits * table->ns_per_hit[cell->column] / all_ns, size);
	add_share(place, trend, directions + COLUMNS * CODE_DIMENSIONS, table->floor_ns / all_ns,
		  size);
	place[POSITION] = POSITION_FACTOR * interval->start->work_ns / table->run->work_ns;
	place[SLOWNESS] = SLOWNESS_FACTOR * CLAMP(slowness, -MOST_SLOWNESS, MOST_SLOWNESS);
	for (size_t d = THREADS; d < features->places.dimensions; d++)
		place[d] = THREADS_FACTOR * interval->threads[d - THREADS];
}

/*
 * Simulation is paid by the instruction, and two things hint at those: user time, and the
 * lengths of the counted blocks. The second is blind in a gap, which tends to be a tight loop.
 */
static void estimate_costs(struct hs_counted_features *features, const struct table *table)
{
	const struct hs_counted_run *run = table->run;
	g_autofree double *instructions = g_new0(double, run->intervals->len);
	double all = 1;

	for (u32 row = 0; row < run->intervals->len; row++) {
		for_each_cell(table, row, cell) if (cell->column != FAULTS) instructions[row] +=
			cell->hits * run->counters[cell->column].instructions;
		all += instructions[row] * features->points[row].mass;
	}
	for (u32 row = 0; row < run->intervals->len; row++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, row);
		struct hs_quadrature_point *point = &features->points[row];
		double user = MAX(point->size - interval->kernel_ns / features->usual_ns,
				  point->size / 8);

		point->costs[0] = user;
		point->costs[1] = MAX(instructions[row] / all * run->work_ns / features->usual_ns,
				      2 * (user - GAP / 2.0));
		point->costs[1] = MAX(point->costs[1], 0);
	}
}

struct hs_counted_features *hs_counted_features_new(const struct hs_counted_run *run)
{
	struct hs_counted_features *features = g_new0(struct hs_counted_features, 1);
	u32 count = run->intervals->len;
	size_t dimensions = THREADS + (run->threads > 1 ? HS_THREAD_FEATURES : 0);
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
	g_autofree u32 *row_starts = g_new0(u32, count + 1);
	g_autofree float *directions = random_directions(run->cutting.seed);
	struct table table = { .run = run, .cells = cells, .row_starts = row_starts };
	double all_ns = 0;

	features->places =
		(struct hs_points){ count, dimensions, g_new0(float, count *dimensions), NULL };
	features->points = g_new0(struct hs_quadrature_point, count);
	features->usual_ns = run->cutting.interval_ns;
	for (u32 row = 0; row < count; row++) {
		const struct hs_counted_interval *interval = hs_counted_interval_at(run, row);

		features->points[row].size = hs_counted_length(interval) / features->usual_ns;
		features->points[row].mass =
			(double)interval->stretch_ns / hs_counted_length(interval);
		all_ns += hs_counted_length(interval);
	}
	table.floor_ns = UNEXPLAINED * features->usual_ns;
	fill_table(&table);
	guess_costs(&table, all_ns);
	for (int round = 0; round < FITTING_ROUNDS; round++)
		refine_costs(&table);
	for (u32 row = 0; row < count; row++)
		place_interval(features, &table, row, directions);
	hs_quadrature_scale_trends(features->points, count, 1);
	estimate_costs(features, &table);
	memcpy(features->ns_per_hit, table.ns_per_hit, sizeof(features->ns_per_hit));
	return features;
}

/* A retired counter's code, which is often the hottest, takes its part of its heir's time. */
static void share_time(const struct hs_counted_run *run, const struct hs_counted_features *features,
		       const struct hs_counted_interval *interval, double *ns)
{
	const struct hs_counter *counters = run->counters;

	for (u32 i = 0; i < run->counter_count; i++) {
		u32 last = i;

		while (counters[last].heir)
			last = counters[last].heir - 1;
		double per_sample = hs_counted_hits(interval, last) * features->ns_per_hit[last] /
				    (counters[last].samples + 0.5);

		ns[i] += per_sample * (counters[i].samples + (last == i ? 0.5 : 0));
		if (last != i)
			ns[counters[i].heir - 1] -= per_sample * counters[i].samples;
	}
}

u32 hs_hottest_function(const struct hs_counted_run *run,
			const struct hs_counted_features *features,
			const struct hs_counted_interval *interval)
{
	double ns[HS_MAX_COUNTERS] = {}, sum = 0, most = 0;
	u32 hottest = HS_NO_MARKER;

	share_time(run, features, interval, ns);
	for (u32 i = 0, busiest = 0; i < run->counter_count; i++) {
		if (!hs_same_function(&run->counters[i], &run->counters[busiest])) {
			busiest = i;
			sum = 0;
		}
		busiest = ns[i] > ns[busiest] ? i : busiest;
		sum += ns[i];
		if (sum > most) {
			most = sum;
			hottest = busiest;
		}
	}
	return hottest;
}

void hs_counted_features_free(struct hs_counted_features *features)
{
	if (!features)
		return;
	hs_points_release(&features->places);
	g_free(features->points);
	g_free(features);
}
