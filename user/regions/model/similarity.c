#include "regions/model/similarity.h"

#include <math.h>

#include "regions/model/bb.h"
#include "regions/model/bb_line.h"

/* Blocks are folded into so many; two that collide only make stretches look more alike. */
#define BUCKETS 1021
/* Of larger vectors, every so-many-th interval stands for its neighbours. */
#define MOST_PARSED_BYTES (8 << 20)

struct pooling {
	const struct hs_regions *regions;
	u32 cells;
	double *pools; /* @cells by BUCKETS */
	double run_length, position;
	size_t interval;
};

struct cell_range {
	u32 first, last;
};

/* An interval counts for the cells whose middles it covers, or else for the one that it is in. */
static struct cell_range next_interval(struct pooling *pooling)
{
	const GArray *intervals = pooling->regions->intervals;
	double per_unit = pooling->cells / pooling->run_length,
	       start = pooling->position * per_unit;

	if (pooling->interval < intervals->len)
		pooling->position +=
			hs_region_interval_at(pooling->regions, pooling->interval++)->length;
	double end = pooling->position * per_unit;
	u32 first = lround(start), after = lround(end), middle = (start + end) / 2,
	    last = pooling->cells - 1;

	return after > first ? (struct cell_range){ MIN(first, last), MIN(after - 1, last) }
			     : (struct cell_range){ MIN(middle, last), MIN(middle, last) };
}

static void add_row(struct pooling *pooling, const struct hs_bb_row *row, struct cell_range range)
{
	for (size_t cell = range.first; cell <= range.last; cell++)
		for (size_t i = 0; i < row->count; i++)
			pooling->pools[cell * BUCKETS + row->blocks[i] % BUCKETS] += row->values[i];
}

static void pool_row(const struct hs_bb_row *row, G_GNUC_UNUSED void *item, void *pooling)
{
	add_row(pooling, row, next_interval(pooling));
}

/* Returns false if the lines that it took for intervals were not all of them. */
static bool pool_some_rows(struct pooling *pooling, const char *at, const char *end)
{
	size_t stride = (end - at) / MOST_PARSED_BYTES + 1;
	struct hs_bb_line line = {};
	u32 unserved = 0;

	for (const char *next; at < end; at = next) {
		next = (const char *)memchr(at, '\n', end - at) ?: end - 1;
		next++;
		if (*at != 'T')
			continue;
		struct cell_range range = next_interval(pooling);

		if (pooling->interval % stride && range.last < unserved)
			continue;
		hs_bb_line_parse(&line, at, next);
		if (line.is_interval && !line.fault)
			add_row(pooling, &line.row, range);
		unserved = range.last + 1;
	}
	hs_bb_line_release(&line);
	return pooling->interval == pooling->regions->intervals->len;
}

static bool fill_pools(struct pooling *pooling)
{
	struct hs_bb_reading reading = { .name = "vectors",
					 .item_size = 1,
					 .convert = pool_row,
					 .context = pooling,
					 .threads = 1 };
	GBytes *vectors = pooling->regions->vectors;
	size_t size;
	const char *text = g_bytes_get_data(vectors, &size);
	g_autoptr(GArray) items = NULL;
	struct hs_err ignored;

	if (size > MOST_PARSED_BYTES && !hs_bb_is_gzip(vectors) &&
	    pool_some_rows(pooling, text, text + size))
		return true;
	memset(pooling->pools, 0, sizeof(double) * pooling->cells * BUCKETS);
	pooling->position = pooling->interval = 0;
	return !hs_bb_read(vectors, &reading, &items, &ignored);
}

static void normalise(double *pool)
{
	double sum = 0;

	for (int i = 0; i < BUCKETS; i++)
		sum += pool[i];
	for (int i = 0; sum > 0 && i < BUCKETS; i++)
		pool[i] /= sum;
}

/* For vectors that sum to 1, this is 1 less half their Manhattan distance. */
static float overlap_of(const double *a, const double *b)
{
	double shared = 0;

	for (int i = 0; i < BUCKETS; i++)
		shared += MIN(a[i], b[i]);
	return shared;
}

struct hs_similarity *hs_similarity_of(const struct hs_regions *regions)
{
	size_t cells = MIN(regions->intervals->len, HS_SIMILARITY_MOST_CELLS);
	g_autofree double *pools = g_new0(double, cells *BUCKETS);
	struct pooling pooling = { .regions = regions,
				   .cells = cells,
				   .pools = pools,
				   .run_length = hs_regions_run_length(regions) };

	if (!regions->vectors || cells < 2 || !pooling.run_length || !fill_pools(&pooling))
		return NULL;
	struct hs_similarity *similarity = g_new(struct hs_similarity, 1);

	*similarity = (struct hs_similarity){ cells, g_new(float, cells *cells) };
	for (size_t a = 0; a < cells; a++) {
		normalise(pools + a * BUCKETS);
		for (size_t b = 0; b <= a; b++)
			similarity->overlap[a * cells + b] = similarity->overlap[b * cells + a] =
				overlap_of(pools + a * BUCKETS, pools + b * BUCKETS);
	}
	return similarity;
}

void hs_similarity_free(struct hs_similarity *similarity)
{
	if (!similarity)
		return;
	g_free(similarity->overlap);
	g_free(similarity);
}
