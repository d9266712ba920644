/*
 * The LRU stack of all lines, as in the Memory Timestamp Record (Barr and others, ISPASS 2005).
 * Each line keeps the time of its last use, on a clock that counts the filter's misses. A line's
 * depth is the number of lines with a later stamp, which a histogram of the stamps gives.
 */
#include "engine.h"

#define BUCKET_BITS 8 /* so depths are right to 16 KiB */
#define LAST_STAMP 0xffffffffU

UInt recency_clock;
ULong lines_seen, dirty_lines_seen;

static UShort stamps_in[1UL << (32 - BUCKET_BITS)];

/* A cache holds the @lines whose stamps are in buckets from @oldest on. */
static struct {
	UInt oldest;
	ULong lines;
} caches[ENGINE_CACHES];

/* Returns how many of the caches missed. */
static UInt restamp(UInt *stamp)
{
	UInt bucket = *stamp >> BUCKET_BITS, missed = 0;

	if (*stamp)
		stamps_in[bucket]--;
	else
		lines_seen++;
	for (; missed < ENGINE_CACHES && (!*stamp || bucket < caches[missed].oldest); missed++)
		for (caches[missed].lines++;
		     caches[missed].lines > (ULong)ENGINE_SMALLEST_CACHE_LINES << 2 * missed;)
			caches[missed].lines -= stamps_in[caches[missed].oldest++];
	if (UNLIKELY(recency_clock == LAST_STAMP))
		end_job(False);
	*stamp = ++recency_clock;
	stamps_in[*stamp >> BUCKET_BITS]++;
	return missed;
}

void recency_refresh(struct page *page, UInt line)
{
	restamp(&page->stamps[line]);
}

void recency_use(struct page *page, UInt line, Bool is_store)
{
	UInt missed = restamp(&page->stamps[line]);
	Bool was_dirty = page->dirty_lines >> line & 1;
	/* One that comes from beyond a few MiB has been written back in most machines. */
	Bool is_dirty = is_store || (was_dirty && missed <= ENGINE_CACHES / 2);

	for (UInt i = 0; i < missed; i++)
		totals.misses[i]++;
	page->dirty_lines ^= (ULong)(was_dirty ^ is_dirty) << line;
	dirty_lines_seen += is_dirty - was_dirty;
}

struct depths recency_depths(void)
{
	UInt newest = recency_clock >> BUCKET_BITS;
	struct depths depths = { .clock = recency_clock };
	ULong depth = 0;

	for (; depths.count <= newest && depth < job.reach_lines; depths.count++)
		depth += stamps_in[newest - depths.count];
	depths.by_age = ALLOCATE(UInt, depths.count);
	depth = 0;
	for (UInt age = 0; age < depths.count; age++) {
		depths.by_age[age] = depth + stamps_in[newest - age] / 2;
		depth += stamps_in[newest - age];
	}
	return depths;
}

Bool depth_of(const struct depths *depths, UInt stamp, ULong *depth)
{
	UInt age = (depths->clock >> BUCKET_BITS) - (stamp >> BUCKET_BITS);

	if (age < depths->count)
		*depth = depths->by_age[age];
	return age < depths->count;
}
