/* The records of a perf.data in file order, with the compressed ones unpacked. */
#pragma once

#include <linux/perf_event.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* Records that perf adds to the kernel's: enum perf_user_event_type in its sources. */
enum {
	HS_PERF_RECORD_ATTR = 64,
	HS_PERF_RECORD_TRACING_DATA = 66,
	HS_PERF_RECORD_BUILD_ID = 67,
	HS_PERF_RECORD_AUXTRACE = 71,
	HS_PERF_RECORD_EVENT_UPDATE = 78,
	HS_PERF_RECORD_FEATURE = 80,
	HS_PERF_RECORD_COMPRESSED = 81,
	HS_PERF_RECORD_COMPRESSED2 = 83,
};

/* A file may unpack to this many times its size, and HS_PERF_UNPACKED_ALLOWANCE more. */
#define HS_PERF_MAX_EXPANSION 4096
#define HS_PERF_UNPACKED_ALLOWANCE (1 << 20)
#define HS_PERF_READ_AHEAD_BYTES 1024

enum hs_perf_walk_end {
	HS_PERF_WALK_WHOLE,
	HS_PERF_WALK_CUT, /* in the middle of a record */
	HS_PERF_WALK_DAMAGED, /* there is no telling where the next record starts */
	HS_PERF_WALK_TOO_LARGE,
};

struct hs_perf_walk {
	struct perf_event_header header; /* of the current record */
	struct hs_cursor body; /* aligned to 8 bytes */
	enum hs_perf_walk_end end;
	bool has_trace; /* there was data of Intel PT, CoreSight or the like */

	struct hs_cursor rest; /* of the file */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool may_unpack_more;
	u8 *window;
	struct hs_cursor unpacked; /* in @window */
	u64 allowance; /* bytes that may still be unpacked */
	struct hs_buffer aligned;
};

void hs_perf_walk_start(struct hs_perf_walk *walk, struct hs_cursor records);
void hs_perf_walk_release(struct hs_perf_walk *walk);
bool hs_perf_walk_step(struct hs_perf_walk *walk);

/* Moves to the next record. Returns false, and sets @end, if there is none. */
static inline bool hs_perf_walk_next(struct hs_perf_walk *walk)
{
	struct hs_cursor *from = walk->zstd ? &walk->unpacked : &walk->rest;
	const struct perf_event_header *header = (const void *)from->at;
	size_t left = hs_cursor_left(from);

	/* All but a whole, aligned sample takes the long way. */
	if (walk->end || left < sizeof(*header) || (uintptr_t)from->at % sizeof(u64) ||
	    header->type != PERF_RECORD_SAMPLE || header->size < sizeof(*header) ||
	    header->size > left)
		return hs_perf_walk_step(walk);
	/* Records are read once, and should not push the profile's tables out of the cache. */
	__builtin_prefetch((const void *)((uintptr_t)header + HS_PERF_READ_AHEAD_BYTES), 0, 0);
	walk->header = *header;
	from->at += header->size;
	walk->body = (struct hs_cursor){ .at = (const u8 *)(header + 1), .end = from->at };
	return true;
}
