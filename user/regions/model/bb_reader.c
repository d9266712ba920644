/* The text is taken in batches of whole lines, and threads share each batch slice by slice. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/parallel.h"
#include "base/text.h"
#include "regions/model/bb_line.h"

#define BATCH_BYTES HS_BB_LONGEST_LINE
#define SLICES 64
#define LARGEST_TEXT (UINT64_C(64) << 30)
#define MOST_OTHER_TEXT (256 << 20) /* in a row, without an interval */
#define REMEDY "give a file of lines such as 'T:1:900 :2:100', as exp-bbv, Pin and QEMU write them"

struct slice {
	const char *start, *end;
	GArray *items;
	GPtrArray *remarks; /* of lines */
	size_t lines;
	const char *fault, *fault_at;
};

struct reader {
	const struct hs_bb_reading *reading;
	GArray *items;
	size_t lines;
	u64 bytes, bytes_since_interval;
	struct slice slices[SLICES];
};

static void parse_slice(size_t index, void *context)
{
	__attribute__((cleanup(hs_bb_line_release))) struct hs_bb_line line = {};
	struct reader *reader = context;
	const struct hs_bb_reading *reading = reader->reading;
	struct slice *slice = &reader->slices[index];
	const char *at = slice->start;

	for (; at < slice->end; slice->lines++) {
		const char *start = at + hs_byte_order_mark_size(at, slice->end - at);

		at = hs_bb_line_parse(&line, at, slice->end);
		if (line.fault)
			break;
		if (!line.is_interval && reading->remarks && hs_bb_is_remark(start, at))
			g_ptr_array_add(slice->remarks, g_strndup(start, at - start));
		if (!line.is_interval)
			continue;
		size_t count = slice->items->len;

		g_array_set_size(slice->items, count + 1);
		reading->convert(&line.row, slice->items->data + count * reading->item_size,
				 reading->context);
	}
	slice->fault = line.fault;
	slice->fault_at = line.fault_at;
}

/* Whether a line ends just before @at. The two halves of a CRLF stay together. */
static bool starts_line(const char *at, const char *end)
{
	return at[-1] == '\n' || (at[-1] == '\r' && at < end && *at != '\n');
}

static void cut_slices(struct reader *reader, const char *at, const char *end)
{
	size_t step = (end - at) / SLICES + 1;

	for (struct slice *slice = reader->slices; slice < reader->slices + SLICES; slice++) {
		*slice = (struct slice){ .start = at,
					 .items = slice->items,
					 .remarks = slice->remarks };
		for (at += MIN(step, (size_t)(end - at)); at < end && !starts_line(at, end);)
			at++;
		slice->end = at;
		g_array_set_size(slice->items, 0);
		g_ptr_array_set_size(slice->remarks, 0);
	}
}

static int report_fault(const struct reader *reader, const struct slice *slice, struct hs_err *err)
{
	int shown = 0;

	while (shown < 30 && slice->fault_at + shown < slice->end &&
	       !hs_bb_ends_line(slice->fault_at[shown]))
		shown++;
	if (!*slice->fault_at)
		return hs_fail(err, EINVAL, REMEDY, "%s, line %zu: %s", reader->reading->name,
			       reader->lines + 1, slice->fault);
	return hs_fail(err, EINVAL, REMEDY, "%s, line %zu, at '%.*s': %s", reader->reading->name,
		       reader->lines + 1, shown, slice->fault_at, slice->fault);
}

static int gather_slices(struct reader *reader, struct hs_err *err)
{
	const char *name = reader->reading->name;

	for (struct slice *slice = reader->slices; slice < reader->slices + SLICES; slice++) {
		reader->lines += slice->lines;
		if (slice->fault)
			return report_fault(reader, slice, err);
		if (reader->items->len + slice->items->len > HS_BB_MOST_INTERVALS)
			return hs_fail(err, EFBIG, "profile again with longer intervals",
				       "%s has more than the limit of %d intervals", name,
				       HS_BB_MOST_INTERVALS);
		g_array_append_vals(reader->items, slice->items->data, slice->items->len);
		for (size_t i = 0; i < slice->remarks->len; i++)
			hs_bb_remarks_add(reader->reading->remarks, slice->remarks->pdata[i]);
		reader->bytes += slice->end - slice->start;
		reader->bytes_since_interval += slice->end - slice->start;
		if (slice->items->len)
			reader->bytes_since_interval = 0;
	}
	if (reader->bytes_since_interval > MOST_OTHER_TEXT)
		return hs_fail(err, EFBIG, REMEDY, "%s has 256 MiB of text with no interval in it",
			       name);
	if (reader->bytes > LARGEST_TEXT)
		return hs_fail(err, EFBIG, "profile again with longer intervals",
			       "%s holds more than the limit of 64 GiB of text", name);
	return 0;
}

/* Parses the whole lines of @text, or all of it if @is_last. Returns their size, or an error. */
static ssize_t parse_batch(struct reader *reader, const char *text, size_t size, bool is_last,
			   struct hs_err *err)
{
	const char *end = text + size;

	while (!is_last && end > text && !starts_line(end, text + size))
		end--;
	if (end == text && !is_last)
		return hs_fail(err, EFBIG, REMEDY, "%s, line %zu: longer than the limit of 16 MiB",
			       reader->reading->name, reader->lines + 1);
	cut_slices(reader, text, end);
	hs_parallel_for(SLICES, reader->reading->threads, parse_slice, reader);
	return gather_slices(reader, err) ?: end - text;
}

static int read_plain(struct reader *reader, const char *text, size_t size, struct hs_err *err)
{
	while (size) {
		ssize_t used =
			parse_batch(reader, text, MIN(size, BATCH_BYTES), size <= BATCH_BYTES, err);

		if (used < 0)
			return used;
		text += used;
		size -= used;
	}
	return 0;
}

/* Inflates until the output is full (Z_OK) or the input is used up, across joined members. */
static int inflate_batch(z_stream *stream, const u8 *input_end)
{
	int status = Z_OK;

	while (status == Z_OK && stream->avail_out) {
		stream->avail_in = MIN(input_end - stream->next_in, INT32_MAX);
		status = inflate(stream, Z_NO_FLUSH);
		if (status == Z_STREAM_END && stream->next_in < input_end)
			status = inflateReset(stream);
	}
	return status;
}

static int read_gzip(struct reader *reader, const u8 *input, size_t size, struct hs_err *err)
{
	__attribute__((cleanup(inflateEnd))) z_stream stream = { .next_in = input };
	g_autofree char *text = g_malloc(BATCH_BYTES);
	size_t held = 0;
	int status = inflateInit2(&stream, 16 + MAX_WBITS);

	while (status == Z_OK) {
		stream.next_out = (u8 *)text + held;
		stream.avail_out = BATCH_BYTES - held;
		status = inflate_batch(&stream, input + size);
		if (status != Z_OK && status != Z_STREAM_END)
			break;
		held = BATCH_BYTES - stream.avail_out;
		ssize_t used = parse_batch(reader, text, held, status == Z_STREAM_END, err);

		if (used < 0)
			return used;
		held -= used;
		memmove(text, text + used, held);
	}
	if (status == Z_STREAM_END)
		return 0;
	return hs_fail(err, EINVAL, "copy or compress it again", "cannot decompress %s: %s",
		       reader->reading->name, stream.msg ?: "its end is missing");
}

bool hs_bb_is_gzip(GBytes *contents)
{
	size_t size;
	const u8 *data = g_bytes_get_data(contents, &size);

	return size >= 2 && data[0] == 0x1f && data[1] == 0x8b;
}

int hs_bb_read(GBytes *contents, const struct hs_bb_reading *reading, GArray **items,
	       struct hs_err *err)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, reading->item_size);
	struct reader reader = { .reading = reading, .items = all };
	size_t size;
	const void *data = g_bytes_get_data(contents, &size);

	for (size_t i = 0; i < SLICES; i++) {
		reader.slices[i].items = g_array_new(FALSE, TRUE, reading->item_size);
		reader.slices[i].remarks = g_ptr_array_new_with_free_func(g_free);
	}
	int ret = hs_bb_is_gzip(contents) ? read_gzip(&reader, data, size, err)
					  : read_plain(&reader, data, size, err);

	for (size_t i = 0; i < SLICES; i++) {
		g_array_unref(reader.slices[i].items);
		g_ptr_array_unref(reader.slices[i].remarks);
	}
	if (ret)
		return ret;
	if (!all->len)
		return hs_fail(err, EINVAL, REMEDY, "%s holds no intervals", reading->name);
	*items = g_steal_pointer(&all);
	return 0;
}
