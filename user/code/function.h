/* A function, or a piece of code that no symbol or unwind entry covers, and its basic blocks. */
#pragma once

#include "base/buffer.h"
#include "base/u64map.h"

#define HS_MAX_FUNCTION_BYTES (1 << 20) /* a longer one is cut into pieces */

/* Positions are offsets in the image's file; in the kernel and anonymous code, addresses. */
struct hs_block {
	u64 start;
	u32 size;
	u32 instructions;
};

struct hs_function {
	u64 start, size;
	u64 address; /* of @start, as the ELF file numbers it */
	char *name; /* demangled; NULL if it has none */
	u8 *bytes; /* @size of them; NULL if they could not be read or are another machine's */
	struct hs_buffer lines; /* see code/lines.h */
	struct hs_provider *lines_provider; /* set while the lines are still to be read */
	struct hs_buffer inlines; /* see code/inlines.h */
	struct hs_provider *inlines_provider; /* likewise */
	GArray *blocks; /* made on first use */

	/* The recorder's: */
	u64 since_ns; /* of JIT code; else 0 */
	u32 written_epoch, times_written;
	u32 samples; /* since it was first written to this file */
	bool bytes_are_written, lines_are_written;
	struct hs_u64map written_inlines; /* a set of where their rows start */
};

void hs_function_free(struct hs_function *function);

/*
 * The block that holds @offset, or NULL if the code is unknown. A block ends at any branch,
 * call or return, and before the target of any direct branch of the same function.
 */
const struct hs_block *hs_function_block_at(struct hs_function *function, u64 offset);
