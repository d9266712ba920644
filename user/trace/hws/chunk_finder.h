/* Walks the chunks of a recording. One that fails its checks is skipped: the next has a magic. */
#pragma once

#include <zstd.h>

#include "trace/hws/chunk.h"
#include "trace/input.h"

struct hs_chunk_finder {
	struct hs_cursor file; /* what follows the chunk that was found last */
	u32 wanted_flags; /* chunks that lack these are passed over, unread */
	struct hs_chunk_decoder decoder; /* of that chunk */
	u32 stored_size;
	bool saw_last;
	bool starts_over; /* another recording follows */

	ZSTD_DCtx *decompressor;
	struct hs_buffer payload;
	u64 next_sequence;
	u64 patience_bytes; /* that may still be checked in vain */
};

struct hs_chunk_finder *hs_chunk_finder_new(struct hs_cursor file);
void hs_chunk_finder_free(struct hs_chunk_finder *finder);
HS_DEFINE_AUTO(hs_chunk_finder, hs_chunk_finder_free)

/* Starts the decoder on the next intact chunk, and adds what it had to skip to @damage. */
bool hs_chunk_finder_next(struct hs_chunk_finder *finder, struct hs_damage *damage);

/* Whether an intact chunk header lies anywhere in @bytes. */
bool hs_holds_chunk_header(struct hs_cursor bytes);
