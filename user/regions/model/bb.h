/* SimPoint's basic block vectors: one line per interval, such as "T:1:900 :2:100". */
#pragma once

#include "base/error.h"
#include "base/u64map.h"
#include "regions/model/bb_remarks.h"

#define HS_BB_LONGEST_LINE (16 << 20)
#define HS_BB_MOST_INTERVALS 4000000

/*
 * Appends one interval. Keys are block ids, which count densely from 1; values are the work done
 * in each. SimPoint misreads an interval with no work, so give such a one a block of its own.
 */
void hs_bb_append(GString *text, const struct hs_pair *blocks, size_t count);
/* One " :block:work" of a line that the caller starts with 'T' and ends with a newline. */
void hs_bb_append_block(GString *text, u64 block, double work);

struct hs_bb_row {
	size_t count; /* may be 0 */
	const u64 *blocks;
	const double *values; /* finite, not negative */
	double sum;
};

/* Turns each interval into an item, so that a file of any size needs little memory. */
struct hs_bb_reading {
	const char *name; /* for messages */
	size_t item_size;
	void (*convert)(const struct hs_bb_row *row, void *item, void *context);
	void *context;
	u32 threads; /* 0 is one per CPU; only with 1 are rows converted in order */
	struct hs_bb_remarks *remarks; /* to fill, or NULL */
};

/*
 * Reads plain or gzipped @contents into *@items, which holds at least one. Unlike SimPoint it
 * takes any 64-bit id, and drops nothing silently: a damaged line is an error.
 */
int hs_bb_read(GBytes *contents, const struct hs_bb_reading *reading, GArray **items,
	       struct hs_err *err);

bool hs_bb_is_gzip(GBytes *contents);
