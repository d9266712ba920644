/* Reads a recording: every intact chunk, in time order, with JIT code named from its birth. */
#include "trace/hws/chunk_finder.h"
#include "trace/hws/format.h"
#include "trace/hws/late_bytes.h"
#include "trace/hws/late_code.h"

#define HEADER_SEARCH_BYTES (1 << 20)

struct reader {
	struct hs_chunk_finder *finder;
	bool holds_event; /* the decoder's has yet to be handed out */
	bool is_in_gap;
	u64 start_ns, time_ns;
	struct hs_late_code late_code;
	struct hs_late_bytes late_bytes;
};

/* Even a file cut inside its header is a recording, if one with nothing in it. */
static bool has_magic(struct hs_cursor contents)
{
	size_t size = MIN(hs_cursor_left(&contents), strlen(HS_FILE_MAGIC));

	return size && !memcmp(contents.at, HS_FILE_MAGIC, size);
}

static bool recognises(struct hs_cursor contents)
{
	return has_magic(contents) ||
	       hs_holds_chunk_header(hs_cursor_over(
		       contents.at, MIN(hs_cursor_left(&contents), HEADER_SEARCH_BYTES)));
}

static void gather_late_code(struct reader *reader)
{
	hs_auto(hs_chunk_finder) struct hs_chunk_finder *finder =
		hs_chunk_finder_new(reader->finder->file);
	struct hs_damage ignored = {};

	finder->wanted_flags = HS_CHUNK_HAS_LATE_CODE;
	while (hs_chunk_finder_next(finder, &ignored))
		while (hs_chunk_decode(&finder->decoder) > 0)
			if (!hs_late_code_gather(&reader->late_code, &finder->decoder.event))
				return;
}

static void gather_late_bytes(struct reader *reader)
{
	hs_auto(hs_chunk_finder) struct hs_chunk_finder *finder =
		hs_chunk_finder_new(reader->finder->file);
	struct hs_damage ignored = {};

	finder->wanted_flags = HS_CHUNK_HAS_LATE_BYTES;
	while (hs_chunk_finder_next(finder, &ignored))
		while (hs_chunk_decode_code(&finder->decoder))
			if (!hs_late_bytes_gather(&reader->late_bytes, &finder->decoder.event))
				return;
}

static int open_reader(struct hs_input *input, struct hs_cursor contents, struct hs_err *err)
{
	if (has_magic(contents)) {
		struct hs_cursor header = hs_cursor_part(&contents, sizeof(struct hs_file_header));

		hs_cursor_bytes(&header, offsetof(struct hs_file_header, version));
		u32 version = hs_cursor_u32(&header);

		if (!header.overrun && version != HS_FORMAT_VERSION)
			return hs_fail(err, EPROTO, "read it with a newer hwsamp",
				       "%s has format version %u, and this hwsamp reads version %d",
				       input->path, version, HS_FORMAT_VERSION);
	}
	struct reader *reader = input->reader = g_new0(struct reader, 1);

	reader->finder = hs_chunk_finder_new(contents);
	gather_late_code(reader);
	gather_late_bytes(reader);
	return 0;
}

static void close_reader(void *state)
{
	struct reader *reader = state;

	if (!reader)
		return;
	hs_chunk_finder_free(reader->finder);
	hs_late_code_release(&reader->late_code);
	hs_late_bytes_release(&reader->late_bytes);
	g_free(reader);
}

/* Leaves the next event in the decoder, or returns false at the end. */
static bool decode(struct reader *reader, struct hs_input *input)
{
	struct hs_chunk_finder *finder = reader->finder;
	struct hs_damage *damage = &input->damage;
	int ret;

	while ((ret = hs_chunk_decode(&finder->decoder)) <= 0) {
		u64 missing_before = damage->chunks;

		damage->chunks += ret < 0;
		damage->bytes += ret < 0 ? finder->stored_size : 0;
		hs_input_release_before(input, finder->file.at);
		bool found = hs_chunk_finder_next(finder, damage);

		if (!missing_before)
			damage->from_ns = reader->time_ns - reader->start_ns;
		reader->is_in_gap |= damage->chunks > missing_before;
		if (!found) {
			damage->truncated = !finder->saw_last;
			return false;
		}
	}
	return true;
}

static void note_time(struct reader *reader, struct hs_damage *damage, struct hs_event *event)
{
	/* No writer goes back in time, and no analysis expects it. */
	reader->time_ns = event->time_ns = MAX(event->time_ns, reader->time_ns);
	reader->start_ns = reader->start_ns ?: reader->time_ns;
	damage->read_ns = reader->time_ns - reader->start_ns;
	if (reader->is_in_gap)
		damage->until_ns = damage->read_ns;
	reader->is_in_gap = false;
}

static int next_event(struct hs_input *input, const struct hs_event **event, struct hs_err *err)
{
	struct reader *reader = input->reader;
	struct hs_event *decoded = &reader->finder->decoder.event;

	if (!reader->holds_event && !decode(reader, input))
		return reader->finder->starts_over
			       ? hs_fail(err, EINVAL, "join the original files with 'hwsamp merge'",
					 "%s is several recordings, one after another", input->path)
			       : 0;
	note_time(reader, &input->damage, decoded);
	if (decoded->type == HS_EVENT_CODE)
		hs_late_bytes_supply(&reader->late_bytes, decoded);
	const struct hs_event *code = hs_late_code_due(&reader->late_code, reader->time_ns);

	reader->holds_event = code;
	*event = code ?: decoded;
	return 1;
}

const struct hs_input_format hs_recording_format = {
	.recognises = recognises,
	.open = open_reader,
	.next = next_event,
	.close = close_reader,
	.holds_code = true,
};
