/* What profilers write between the intervals of a .bb file, about what they counted. */
#pragma once

#include "base/types.h"

/* Zeroed is ready. */
struct hs_bb_remarks {
	bool is_one_of_threads; /* the program had other threads, whose work is not here */
	bool sums_threads; /* LoopPoint's global profile */
	bool is_filtered; /* some code was left out of the vectors */
	u64 counted; /* the last total of the vectors that was stated */
	GArray *unfiltered; /* of u64: all instructions up to each interval's end; or NULL */
};

/* Whether the text from @at to @end, which is no interval, is worth hs_bb_remarks_add(). */
bool hs_bb_is_remark(const char *at, const char *end);
/* Lines come in the file's order. */
void hs_bb_remarks_add(struct hs_bb_remarks *remarks, const char *line);
void hs_bb_remarks_release(struct hs_bb_remarks *remarks);

/* Whether the file of another thread lies beside that of the first, as profilers name them. */
bool hs_bb_has_second_thread(const char *path);
