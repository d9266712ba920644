/*
 * Fills caches of any size, up to a reach, as the process had left them. The lines that the program
 * will use are touched oldest first. Lines of a spare buffer stand in for all others between them,
 * so each ends up as deep in the LRU stack as it was (after NSL-BLRL: Van Ertvelde and others,
 * 2006).
 */
#pragma once

#include "base/buffer.h"
#include "regions/programs/window.h"

#define HS_USUAL_REACH_BYTES (UINT64_C(32) << 20)
#define HS_MOST_REACH_BYTES (UINT64_C(1) << 30)

struct hs_warming {
	GArray *lines; /* of struct hs_window_line; it is sorted here */
	u64 reach_lines;
	u64 known_lines; /* how deep the stack was */
	double dirty_share; /* of the lines that are stood in for */
	bool evicts_all; /* the caches hold other things, so stand-ins go on to the reach */
	u64 spare; /* the address of a buffer of the reach */
};

/* Appends the list of struct hs_warming_run. Returns how much of the spare buffer it uses. */
u64 hs_warming_encode(const struct hs_warming *warming, struct hs_buffer *out);

/* The lines of a window that were last used before its lookback. */
struct hs_unseen_lines {
	u64 count;
	u64 seen, all; /* lines that the lookback used, and that the process has */
	u64 in_older_half; /* of the window's other lines, those in the older half of @seen */
};

u64 hs_guess_depth(const struct hs_unseen_lines *unseen, u64 address);
