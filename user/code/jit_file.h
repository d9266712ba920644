/*
 * The two files in which a JIT compiler names its code, parsed piece by piece as they grow.
 * The target writes them, so nothing in them is trusted.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "code/jit_table.h"

#define HS_MAX_JIT_NAME_BYTES 1024 /* a longer one is cut */
#define HS_MAX_PERF_MAP_LINE_BYTES (64 << 10)
#define HS_MAX_JITDUMP_RECORD_BYTES (16 << 20)
#define HS_MAX_BAD_JIT_ENTRIES 1000

/* By its name. A compiler maps its jitdump as executable, just so that it is noticed. */
bool hs_is_jitdump(const char *path);

struct hs_jit_parser {
	/*
	 * @entry is borrowed, and its since_ns is 0 if the file does not say. Code that has only
	 * been moved has no name, and @moved_from is where it was.
	 */
	void (*found)(void *context, struct hs_jit_entry *entry, u64 moved_from);
	void *context;

	u64 bad_entries; /* that were skipped */
	bool has_header, has_times; /* of a jitdump */
};

/*
 * Each takes the complete entries from the front of @in, and leaves the rest for when more has
 * been written. After an error, nothing more of the file can be read.
 */
typedef int hs_jit_parse_fn(struct hs_jit_parser *parser, struct hs_cursor *in, struct hs_err *err);
hs_jit_parse_fn hs_perf_map_parse, hs_jitdump_parse;
