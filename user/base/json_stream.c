#include "base/json_stream.h"

static void begin_line(const struct hs_json_stream *stream)
{
	if (stream->one_line)
		return;
	putc_unlocked('\n', stream->out);
	for (int i = 0; i < stream->depth; i++)
		putc_unlocked(' ', stream->out);
}

static void begin_item(struct hs_json_stream *stream, const char *key)
{
	if (stream->has_items)
		fputc(',', stream->out);
	if (stream->depth)
		begin_line(stream);
	if (key)
		fprintf(stream->out, "\"%s\":%s", key, stream->one_line ? "" : " ");
	stream->has_items = true;
}

static void open_with(struct hs_json_stream *stream, const char *key, const char *brackets)
{
	g_assert(stream->depth < HS_JSON_STREAM_DEPTH);
	begin_item(stream, key);
	fputc(brackets[0], stream->out);
	stream->closers[stream->depth++] = brackets[1];
	stream->has_items = false;
}

void hs_json_open_object(struct hs_json_stream *stream, const char *key)
{
	open_with(stream, key, "{}");
}

void hs_json_open_list(struct hs_json_stream *stream, const char *key)
{
	open_with(stream, key, "[]");
}

void hs_json_close(struct hs_json_stream *stream)
{
	stream->depth--;
	if (stream->has_items)
		begin_line(stream);
	fputc(stream->closers[stream->depth], stream->out);
	stream->has_items = stream->depth;
	if (!stream->depth)
		fputc('\n', stream->out);
}

/* A newline within a string is escaped, so each that comes here begins a line. */
static int write_indented(const char *text, size_t size, void *context)
{
	const struct hs_json_stream *stream = context;

	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n')
			begin_line(stream);
		else
			putc_unlocked(text[i], stream->out);
	}
	return 0;
}

void hs_json_put(struct hs_json_stream *stream, const char *key, json_t *value)
{
	begin_item(stream, key);
	json_dump_callback(value, write_indented, stream,
			   JSON_ENCODE_ANY | hs_json_format(stream->one_line));
	json_decref(value);
}

void hs_json_put_members(struct hs_json_stream *stream, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		hs_json_put(stream, key, json_incref(value));
	json_decref(object);
}
