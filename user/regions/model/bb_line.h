/* One line of a .bb file. */
#pragma once

#include "regions/model/bb.h"

/* Zeroed is ready. */
struct hs_bb_line {
	bool is_interval; /* else it is a comment, a title, or another tool's annotation */
	struct hs_bb_row row;
	const char *fault; /* what is wrong with it, or NULL */
	const char *fault_at;
	u64 *blocks;
	double *values;
	size_t capacity;
};

/* Parses the line at @at, and returns where the next starts. Lines end in LF, CRLF or CR. */
const char *hs_bb_line_parse(struct hs_bb_line *line, const char *at, const char *end);
void hs_bb_line_release(struct hs_bb_line *line);

static inline bool hs_bb_ends_line(char character)
{
	return character == '\n' || character == '\r';
}
