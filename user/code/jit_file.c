/* The formats are those of jit-interface.txt and jitdump-specification.txt in perf's sources. */
#include "code/jit_file.h"
#include "base/text.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_BYTES 40
#define JITDUMP_PREFIX_BYTES 16
#define JITDUMP_ARCH_TIMESTAMP 1 /* times are the CPU's own, and not CLOCK_MONOTONIC */

enum {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE
};

bool hs_is_jitdump(const char *path)
{
	const char *name = strrchr(path, '/');

	return *path == '/' && g_str_has_prefix(name, "/jit-") && g_str_has_suffix(name, ".dump");
}

static void deliver(struct hs_jit_parser *parser, struct hs_jit_entry entry, u64 moved_from)
{
	g_autofree char *name =
		g_strndup(entry.name, entry.name ? strnlen(entry.name, HS_MAX_JIT_NAME_BYTES) : 0);

	entry.name = name;
	if (entry.size > HS_MAX_FUNCTION_BYTES || entry.address + entry.size < entry.address)
		parser->bad_entries++;
	else if (entry.size)
		parser->found(parser->context, &entry, moved_from);
}

static int check_quality(const struct hs_jit_parser *parser, struct hs_err *err)
{
	if (parser->bad_entries <= HS_MAX_BAD_JIT_ENTRIES)
		return 0;
	return hs_fail(err, EBADMSG, NULL, "more than %d of its entries make no sense",
		       HS_MAX_BAD_JIT_ENTRIES);
}

static bool read_hex_field(char **at, u64 *value)
{
	if (!g_ascii_isxdigit(**at))
		return false;
	errno = 0;
	*value = g_ascii_strtoull(*at, at, 16);
	size_t gap = strspn(*at, " \t");

	*at += gap;
	return !errno && gap;
}

/* "START SIZE NAME" */
static void parse_line(struct hs_jit_parser *parser, char *line)
{
	struct hs_jit_entry entry = {};

	line += hs_byte_order_mark_size(line, SIZE_MAX);
	if (!*g_strstrip(line))
		return;
	if (!read_hex_field(&line, &entry.address) || !read_hex_field(&line, &entry.size)) {
		parser->bad_entries++;
		return;
	}
	entry.name = line;
	deliver(parser, entry, 0);
}

int hs_perf_map_parse(struct hs_jit_parser *parser, struct hs_cursor *in, struct hs_err *err)
{
	int ret = 0;

	while (!ret && hs_cursor_left(in)) {
		const u8 *end = memchr(in->at, '\n', hs_cursor_left(in));
		size_t length = (end ?: in->end) - in->at;

		if (length > HS_MAX_PERF_MAP_LINE_BYTES)
			return hs_fail(err, EFBIG, NULL,
				       "a line is longer than the limit of %d KiB",
				       HS_MAX_PERF_MAP_LINE_BYTES >> 10);
		if (!end)
			break;
		g_autofree char *line = g_strndup(hs_cursor_bytes(in, length + 1), length);

		for (char *rest = line; rest;)
			parse_line(parser, strsep(&rest, "\r"));
		ret = check_quality(parser, err);
	}
	return ret;
}

static int check_record_size(u32 size, u32 least, struct hs_err *err)
{
	if (size >= least && size <= HS_MAX_JITDUMP_RECORD_BYTES)
		return 0;
	return hs_fail(err, EBADMSG, NULL, "a record has %u bytes, and must have from %u to %d",
		       size, least, HS_MAX_JITDUMP_RECORD_BYTES);
}

static int parse_header(struct hs_jit_parser *parser, struct hs_cursor *in, struct hs_err *err)
{
	struct hs_cursor header = *in;
	u32 magic = hs_cursor_u32(&header), version = hs_cursor_u32(&header);
	u32 size = hs_cursor_u32(&header);

	hs_cursor_bytes(&header, 3 * sizeof(u32) + sizeof(u64)); /* machine, padding, pid, time */
	u64 flags = hs_cursor_u64(&header);

	if (header.overrun)
		return 0;
	if (magic != JITDUMP_MAGIC)
		return hs_fail(err, EBADMSG, NULL, "it is not a jitdump of this machine");
	if (version > 1)
		return hs_fail(err, EPROTO, NULL, "it has the unknown version %u", version);
	int ret = check_record_size(size, JITDUMP_HEADER_BYTES, err);

	if (ret || size > hs_cursor_left(in))
		return ret;
	hs_cursor_bytes(in, size);
	parser->has_header = true;
	parser->has_times = !(flags & JITDUMP_ARCH_TIMESTAMP);
	return 0;
}

static void parse_record(struct hs_jit_parser *parser, struct hs_cursor record)
{
	u32 kind = hs_cursor_u64(&record); /* the size follows it */
	u64 time_ns = hs_cursor_u64(&record), moved_from = 0;
	struct hs_jit_entry entry = { .since_ns = parser->has_times ? time_ns : 0 };

	if (kind != JIT_CODE_LOAD && kind != JIT_CODE_MOVE)
		return;
	hs_cursor_bytes(&record, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid, virtual address */
	if (kind == JIT_CODE_MOVE)
		moved_from = hs_cursor_u64(&record);
	entry.address = hs_cursor_u64(&record);
	entry.size = hs_cursor_u64(&record);
	hs_cursor_u64(&record); /* index */
	if (kind == JIT_CODE_LOAD) {
		entry.name = hs_cursor_string(&record);
		/* Anything between the name and the code is padding, as perf reads it. */
		if (entry.size <= hs_cursor_left(&record))
			entry.bytes = record.end - entry.size;
	}
	if (record.overrun)
		parser->bad_entries++;
	else
		deliver(parser, entry, moved_from);
}

int hs_jitdump_parse(struct hs_jit_parser *parser, struct hs_cursor *in, struct hs_err *err)
{
	int ret = parser->has_header ? 0 : parse_header(parser, in, err);

	while (!ret && parser->has_header && hs_cursor_left(in) >= JITDUMP_PREFIX_BYTES) {
		struct hs_cursor prefix = *in;
		u32 size = hs_cursor_u64(&prefix) >> 32;

		ret = check_record_size(size, JITDUMP_PREFIX_BYTES, err);
		if (ret || size > hs_cursor_left(in))
			break;
		parse_record(parser, hs_cursor_part(in, size));
		ret = check_quality(parser, err);
	}
	return ret;
}
