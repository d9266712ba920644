#include "perf_file.h"

#include "trace/perf/perf_walk.h"

#define TASK ((u64)PERF_FILE_PID << 32 | PERF_FILE_PID)
#define FILE_HEADER_WORDS 13

struct perf_event_attr *perf_file_add_event(struct perf_file *file, u32 type, u64 config,
					    u64 more_fields)
{
	file->attrs[file->attr_count] = (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_period = 1000,
		.sample_id_all = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | more_fields,
	};
	return &file->attrs[file->attr_count++];
}

static void put_header(struct hs_buffer *out, u32 type, u16 misc, size_t body_size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + body_size };

	hs_buffer_bytes(out, &header, sizeof(header));
}

void perf_file_record(struct perf_file *file, u32 type, u16 misc, const void *body, size_t size)
{
	put_header(&file->records, type, misc, size);
	hs_buffer_bytes(&file->records, body, size);
}

void perf_file_sample(struct perf_file *file, u32 event, u64 time_ns, u64 ip, const u64 *more,
		      size_t more_count)
{
	u64 head[] = { event + 1, ip, TASK, time_ns };

	put_header(&file->records, PERF_RECORD_SAMPLE, 0, sizeof(head) + more_count * sizeof(u64));
	hs_buffer_bytes(&file->records, head, sizeof(head));
	hs_buffer_bytes(&file->records, more, more_count * sizeof(u64));
}

void perf_file_sideband(struct perf_file *file, u32 type, u64 time_ns, const u64 *words,
			size_t count)
{
	u64 trailer[] = { TASK, time_ns, time_ns > 0 };

	put_header(&file->records, type, 0, count * sizeof(u64) + sizeof(trailer));
	hs_buffer_bytes(&file->records, words, count * sizeof(u64));
	hs_buffer_bytes(&file->records, trailer, sizeof(trailer));
}

void perf_file_compress(struct perf_file *file, u32 type, size_t piece)
{
	size_t size = ZSTD_compressBound(file->records.size);
	g_autofree u8 *packed = g_malloc(size);

	size = ZSTD_compress(packed, size, file->records.data, file->records.size, 1);
	file->records.size = 0;
	for (size_t at = 0; at < size; at += piece) {
		size_t length = MIN(piece, size - at);

		if (type == HS_PERF_RECORD_COMPRESSED) {
			perf_file_record(file, type, 0, packed + at, length);
			continue;
		}
		put_header(&file->records, type, 0, sizeof(u64) + length + -length % 8);
		hs_buffer_integer(&file->records, length, sizeof(u64));
		hs_buffer_bytes(&file->records, packed + at, length);
		hs_buffer_integer(&file->records, 0, -length % 8);
	}
}

static void put_attr(struct hs_buffer *out, struct perf_event_attr attr, u32 size)
{
	attr.size = size;
	hs_buffer_bytes(out, &attr, MIN(size, sizeof(attr)));
	for (size_t at = sizeof(attr); at < size; at++)
		hs_buffer_integer(out, 0xee, 1);
}

static void put_pipe_header(struct hs_buffer *out, const struct perf_file *file, u32 attr_size)
{
	hs_buffer_integer(out, 2 * sizeof(u64), sizeof(u64));
	for (u32 i = 0; i < file->attr_count; i++) {
		put_header(out, HS_PERF_RECORD_ATTR, 0, attr_size + sizeof(u64));
		put_attr(out, file->attrs[i], attr_size);
		hs_buffer_integer(out, i + 1, sizeof(u64));
	}
}

static void put_file_header(struct hs_buffer *out, const struct perf_file *file, u32 attr_size)
{
	u64 ids_at = FILE_HEADER_WORDS * sizeof(u64),
	    attrs_at = ids_at + file->attr_count * sizeof(u64);
	u64 entry_size = attr_size + 2 * sizeof(u64), attrs_size = file->attr_count * entry_size;
	u64 fields[FILE_HEADER_WORDS - 1] = {
		ids_at, entry_size, attrs_at, attrs_size, attrs_at + attrs_size, file->records.size
	};

	hs_buffer_bytes(out, fields, sizeof(fields));
	for (u32 i = 0; i < file->attr_count; i++)
		hs_buffer_integer(out, i + 1, sizeof(u64));
	for (u32 i = 0; i < file->attr_count; i++) {
		put_attr(out, file->attrs[i], attr_size);
		hs_buffer_integer(out, ids_at + i * sizeof(u64), sizeof(u64));
		hs_buffer_integer(out, sizeof(u64), sizeof(u64));
	}
}

GBytes *perf_file_finish(struct perf_file *file, bool as_pipe)
{
	struct hs_buffer out = {};

	hs_buffer_bytes(&out, "PERFILE2", 8);
	(as_pipe ? put_pipe_header : put_file_header)(&out, file,
						      file->attr_size ?: sizeof(*file->attrs));
	hs_buffer_bytes(&out, file->records.data, file->records.size);
	hs_buffer_release(&file->records);
	return g_bytes_new_take(g_realloc(out.data, out.size), out.size);
}
