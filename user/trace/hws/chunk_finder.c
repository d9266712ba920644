#include "trace/hws/chunk_finder.h"

#include "trace/hws/format.h"

struct hs_chunk_finder *hs_chunk_finder_new(struct hs_cursor file)
{
	struct hs_chunk_finder *finder = g_new0(struct hs_chunk_finder, 1);

	finder->file = file;
	finder->patience_bytes = 2 * hs_cursor_left(&file);
	finder->decompressor = ZSTD_createDCtx();
	hs_chunk_model_init(&finder->decoder.model);
	return finder;
}

void hs_chunk_finder_free(struct hs_chunk_finder *finder)
{
	if (!finder)
		return;
	ZSTD_freeDCtx(finder->decompressor);
	hs_buffer_release(&finder->payload);
	hs_chunk_model_release(&finder->decoder.model);
	g_free(finder);
}

static bool read_header(struct hs_cursor *file, struct hs_chunk_header *header)
{
	const void *bytes = hs_cursor_bytes(file, sizeof(*header));

	if (bytes)
		memcpy(header, bytes, sizeof(*header));
	return bytes && header->header_crc == hs_chunk_header_crc(header);
}

static size_t distance_to_next_magic(const struct hs_cursor *file)
{
	const u8 *next = memmem(file->at + 1, hs_cursor_left(file) - 1, HS_CHUNK_MAGIC,
				strlen(HS_CHUNK_MAGIC));

	return (next ?: file->end) - file->at;
}

bool hs_holds_chunk_header(struct hs_cursor bytes)
{
	for (; hs_cursor_left(&bytes); hs_cursor_bytes(&bytes, distance_to_next_magic(&bytes))) {
		struct hs_cursor here = bytes;
		struct hs_chunk_header header;

		if (read_header(&here, &header))
			return true;
	}
	return false;
}

static bool unpack(struct hs_chunk_finder *finder, const struct hs_chunk_header *header,
		   const void *stored)
{
	u64 size = ZSTD_getFrameContentSize(stored, header->stored_size);

	if (crc32(0, stored, header->stored_size) != header->stored_crc ||
	    size > HS_MAX_PAYLOAD_BYTES)
		return false;
	u8 *payload = hs_buffer_reserve(&finder->payload, size);

	if (ZSTD_decompressDCtx(finder->decompressor, payload, size, stored, header->stored_size) !=
	    size)
		return false;
	hs_chunk_decoder_start(&finder->decoder, hs_cursor_over(payload, size));
	return true;
}

/* Returns 1 for a wanted chunk at the file's position, 0 for another, or -EBADMSG. */
static int take_chunk(struct hs_chunk_finder *finder, struct hs_damage *damage)
{
	struct hs_cursor file = finder->file;
	struct hs_chunk_header header;

	if (!read_header(&file, &header))
		return -EBADMSG;
	finder->starts_over = !header.sequence && finder->next_sequence;
	const void *stored = hs_cursor_bytes(&file, header.stored_size);
	bool is_wanted = (header.flags & finder->wanted_flags) == finder->wanted_flags;

	if (!stored || header.sequence < finder->next_sequence ||
	    header.stored_size > finder->patience_bytes)
		return -EBADMSG;
	if (is_wanted && !unpack(finder, &header, stored)) {
		/* Headers that overlap could otherwise have every byte checked again and again. */
		finder->patience_bytes -= header.stored_size;
		return -EBADMSG;
	}
	damage->chunks += header.sequence - finder->next_sequence;
	finder->next_sequence = (u64)header.sequence + 1;
	finder->saw_last = header.flags & HS_CHUNK_IS_LAST;
	finder->stored_size = header.stored_size;
	finder->file = file;
	return is_wanted;
}

bool hs_chunk_finder_next(struct hs_chunk_finder *finder, struct hs_damage *damage)
{
	memset(finder->decoder.columns, 0, sizeof(finder->decoder.columns));
	while (!finder->saw_last && !finder->starts_over && hs_cursor_left(&finder->file)) {
		int ret = take_chunk(finder, damage);

		if (ret > 0)
			return true;
		size_t skipped = ret ? distance_to_next_magic(&finder->file) : 0;

		damage->bytes += skipped;
		hs_cursor_bytes(&finder->file, skipped);
	}
	if (finder->saw_last && hs_holds_chunk_header(finder->file))
		finder->starts_over = true;
	return false;
}
