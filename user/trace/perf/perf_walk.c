/* All compressed records of a file are one zstd stream, cut without regard to what it holds. */
#include "trace/perf/perf_walk.h"

#define WINDOW_BYTES (256 << 10)
#define FIRST_SIMPLEPERF_TYPE 32768 /* from here on, misc is the upper half of the size */

void hs_perf_walk_start(struct hs_perf_walk *walk, struct hs_cursor records)
{
	*walk = (struct hs_perf_walk){ .rest = records,
				       .allowance =
					       HS_PERF_UNPACKED_ALLOWANCE +
					       hs_cursor_left(&records) * HS_PERF_MAX_EXPANSION };
}

void hs_perf_walk_release(struct hs_perf_walk *walk)
{
	ZSTD_freeDStream(walk->zstd);
	g_free(walk->window);
	hs_buffer_release(&walk->aligned);
	*walk = (struct hs_perf_walk){};
}

/* Leaves @from as it is unless a whole record is there. */
static bool take_record(struct hs_perf_walk *walk, struct hs_cursor *from)
{
	struct hs_cursor in = *from;
	const void *start = hs_cursor_bytes(&in, sizeof(walk->header));
	struct perf_event_header header;

	if (!start)
		return false;
	memcpy(&header, start, sizeof(header));
	size_t size = header.size;

	if (G_UNLIKELY(header.type > FIRST_SIMPLEPERF_TYPE))
		size |= (size_t)header.misc << 16;
	if (size < sizeof(header))
		walk->end = HS_PERF_WALK_DAMAGED;
	struct hs_cursor body = hs_cursor_part(&in, size - sizeof(header));

	if (in.overrun)
		return false;
	walk->header = header;
	walk->body = body;
	from->at = in.at;
	return true;
}

static void unpack_more(struct hs_perf_walk *walk)
{
	size_t kept = hs_cursor_left(&walk->unpacked);
	ZSTD_outBuffer out = { walk->window, WINDOW_BYTES, kept };

	if (kept)
		memmove(walk->window, walk->unpacked.at, kept);
	if (kept == WINDOW_BYTES ||
	    ZSTD_isError(ZSTD_decompressStream(walk->zstd, &out, &walk->packed)))
		walk->end = HS_PERF_WALK_DAMAGED;
	else if (__builtin_sub_overflow(walk->allowance, out.pos - kept, &walk->allowance))
		walk->end = HS_PERF_WALK_TOO_LARGE;
	walk->unpacked = hs_cursor_over(walk->window, out.pos);
	walk->may_unpack_more = walk->packed.pos < walk->packed.size || out.pos == out.size;
}

static void start_unpacking(struct hs_perf_walk *walk)
{
	struct hs_cursor packed = walk->body;

	if (walk->header.type == HS_PERF_RECORD_COMPRESSED2)
		packed = hs_cursor_part(&walk->body, hs_cursor_u64(&walk->body));
	if (!walk->zstd) {
		walk->zstd = ZSTD_createDStream();
		walk->window = g_malloc(WINDOW_BYTES);
	}
	if (walk->body.overrun)
		walk->end = HS_PERF_WALK_DAMAGED;
	walk->packed = (ZSTD_inBuffer){ packed.at, hs_cursor_left(&packed), 0 };
	walk->may_unpack_more = true;
}

/* Two kinds of record are followed by data that their size leaves out. */
static void skip_attachment(struct hs_perf_walk *walk)
{
	struct hs_cursor body = walk->body;

	if (walk->header.type == HS_PERF_RECORD_AUXTRACE) {
		walk->has_trace = true;
		hs_cursor_bytes(&walk->rest, hs_cursor_u64(&body));
	} else if (walk->header.type == HS_PERF_RECORD_TRACING_DATA) {
		hs_cursor_bytes(&walk->rest, hs_cursor_u32(&body));
	}
}

static bool deliver(struct hs_perf_walk *walk)
{
	if ((uintptr_t)walk->body.at % sizeof(u64)) {
		walk->aligned.size = 0;
		hs_buffer_bytes(&walk->aligned, walk->body.at, hs_cursor_left(&walk->body));
		walk->body = hs_cursor_over(walk->aligned.data, walk->aligned.size);
	}
	return true;
}

bool hs_perf_walk_step(struct hs_perf_walk *walk)
{
	while (walk->end == HS_PERF_WALK_WHOLE) {
		if (take_record(walk, &walk->unpacked))
			return deliver(walk);
		if (walk->may_unpack_more) {
			unpack_more(walk);
		} else if (walk->end || !take_record(walk, &walk->rest)) {
			break;
		} else if (walk->header.type == HS_PERF_RECORD_COMPRESSED ||
			   walk->header.type == HS_PERF_RECORD_COMPRESSED2) {
			start_unpacking(walk);
		} else {
			skip_attachment(walk);
			return deliver(walk);
		}
	}
	if (!walk->end &&
	    (walk->rest.overrun || hs_cursor_left(&walk->rest) || hs_cursor_left(&walk->unpacked)))
		walk->end = HS_PERF_WALK_CUT;
	return false;
}
