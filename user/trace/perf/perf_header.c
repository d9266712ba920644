/* The layout is that of tools/perf/Documentation/perf.data-file-format.txt in Linux. */
#include "trace/perf/perf_header.h"

#include "trace/perf/perf_features.h"
#include "trace/perf/perf_walk.h"

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"
#define MAGIC_BYTES 8
#define PIPE_HEADER_BYTES 16
#define FEATURE_WORDS 4
#define UPDATE_OF_NAME 2
#define COPY_AGAIN "copy the file again, or record it again"

struct section {
	u64 offset, size;
};

static bool starts_with(struct hs_cursor contents, const char *magic)
{
	const void *start = hs_cursor_bytes(&contents, MAGIC_BYTES);

	return start && !memcmp(start, magic, MAGIC_BYTES);
}

bool hs_perf_header_recognises(struct hs_cursor contents)
{
	return starts_with(contents, MAGIC) || starts_with(contents, BIG_ENDIAN_MAGIC) ||
	       starts_with(contents, FIRST_MAGIC);
}

static struct section get_section(struct hs_cursor *in)
{
	u64 offset = hs_cursor_u64(in);

	return (struct section){ offset, hs_cursor_u64(in) };
}

static struct hs_cursor contents_of(struct hs_cursor file, struct section section)
{
	hs_cursor_bytes(&file, section.offset);
	return hs_cursor_part(&file, section.size);
}

static int add_event(struct hs_perf_header *header, struct hs_cursor attr, struct hs_cursor ids,
		     const char *path, struct hs_err *err)
{
	struct hs_perf_event event = {};

	if (hs_cursor_left(&attr) < PERF_ATTR_SIZE_VER0 || ids.overrun)
		return hs_fail(err, EBADMSG, COPY_AGAIN, "%s has a damaged list of events", path);
	header->id_count += hs_cursor_left(&ids) / sizeof(u64);
	if (header->events->len == HS_MAX_STREAMS || header->id_count > HS_PERF_MAX_IDS)
		return hs_fail(err, E2BIG, "record fewer events",
			       "%s has more than %d events or %d counters", path, HS_MAX_STREAMS,
			       HS_PERF_MAX_IDS);
	memcpy(&event.attr, attr.at, MIN(hs_cursor_left(&attr), sizeof(event.attr)));
	g_array_append_val(header->events, event);
	while (hs_cursor_left(&ids) >= sizeof(u64)) {
		u64 id = hs_cursor_u64(&ids);

		if (id && id != HS_U64MAP_NO_KEY)
			*hs_u64map_at(&header->event_by_id, id) = header->events->len;
	}
	return 0;
}

static int read_events(struct hs_perf_header *header, struct hs_cursor file, struct hs_cursor list,
		       u64 entry_size, const char *path, struct hs_err *err)
{
	int ret;

	do {
		struct hs_cursor attr = hs_cursor_part(&list, entry_size - sizeof(struct section));

		ret = add_event(header, attr, contents_of(file, get_section(&list)), path, err);
	} while (!ret && hs_cursor_left(&list));
	return ret;
}

/* A table with a section for each feature follows the records. */
static void read_features(struct hs_perf_header *header, struct hs_cursor file, const u64 *present)
{
	struct hs_cursor table = { .at = header->records.end, .end = file.end };

	for (u32 feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
		if (!(present[feature / 64] >> feature % 64 & 1))
			continue;
		struct hs_cursor contents = contents_of(file, get_section(&table));

		header->is_truncated |= table.overrun || contents.overrun;
		hs_perf_feature_read(header, feature, contents);
	}
}

/* perf writes the size of the records last, so a file whose writer was killed says 0. */
static void find_records(struct hs_perf_header *header, struct hs_cursor file, struct section data)
{
	hs_cursor_bytes(&file, data.offset);
	header->is_truncated = !data.size || data.size > hs_cursor_left(&file);
	header->records = header->is_truncated ? file : hs_cursor_part(&file, data.size);
}

static int read_file_header(struct hs_perf_header *header, struct hs_cursor file,
			    struct hs_cursor fields, const char *path, struct hs_err *err)
{
	u64 entry_size = hs_cursor_u64(&fields), features[FEATURE_WORDS];
	struct section events = get_section(&fields), data = get_section(&fields);

	if (fields.overrun)
		return hs_fail(err, EBADMSG, COPY_AGAIN, "the header of %s is cut short or damaged",
			       path);
	get_section(&fields); /* no longer used */
	for (int i = 0; i < FEATURE_WORDS; i++)
		features[i] = hs_cursor_u64(&fields);
	header->has_ring_files = features[0] >> HS_PERF_FEATURE_DIRECTORY & 1;
	int ret = read_events(header, file, contents_of(file, events), entry_size, path, err);

	find_records(header, file, data);
	if (!ret && !header->is_truncated)
		read_features(header, file, features);
	return ret;
}

int hs_perf_header_read(struct hs_perf_header *header, struct hs_cursor contents, const char *path,
			struct hs_err *err)
{
	struct hs_cursor in = contents;

	*header = (struct hs_perf_header){
		.events = g_array_new(FALSE, FALSE, sizeof(struct hs_perf_event)),
		.build_ids = hs_perf_build_ids_new(),
		.pmu_names = g_hash_table_new(NULL, NULL),
		.texts = g_string_chunk_new(1024),
	};
	if (starts_with(contents, BIG_ENDIAN_MAGIC))
		return hs_fail(err, ENOTSUP, "read it with 'perf report'",
			       "%s is from a big-endian machine, which hwsamp cannot read", path);
	if (starts_with(contents, FIRST_MAGIC))
		return hs_fail(err, ENOTSUP, "record it again with a newer perf",
			       "%s is in the first perf.data format, which hwsamp cannot read",
			       path);
	hs_cursor_bytes(&in, MAGIC_BYTES);
	u64 size = hs_cursor_u64(&in);

	if (size != PIPE_HEADER_BYTES)
		return read_file_header(header, contents,
					hs_cursor_part(&in, size - PIPE_HEADER_BYTES), path, err);
	header->records = in;
	return 0;
}

static void update_event(struct hs_perf_header *header, struct hs_cursor body)
{
	u64 kind = hs_cursor_u64(&body);
	u64 number = hs_u64map_get(&header->event_by_id, hs_cursor_u64(&body));

	if (kind == UPDATE_OF_NAME && number)
		hs_perf_event_at(header, number - 1)->name =
			g_string_chunk_insert(header->texts, hs_cursor_string(&body));
}

int hs_perf_header_add_record(struct hs_perf_header *header, const struct perf_event_header *record,
			      struct hs_cursor body, const char *path, struct hs_err *err)
{
	if (record->type == HS_PERF_RECORD_ATTR) {
		struct hs_cursor start = body;
		u64 size = hs_cursor_u64(&start) >> 32; /* it follows the type */
		struct hs_cursor attr = hs_cursor_part(&body, size ?: PERF_ATTR_SIZE_VER0);

		return add_event(header, attr, body, path, err);
	}
	if (record->type == HS_PERF_RECORD_FEATURE) {
		u64 feature = hs_cursor_u64(&body);

		hs_perf_feature_read(header, feature, body);
	} else if (record->type == HS_PERF_RECORD_BUILD_ID) {
		hs_perf_build_id_read(header, record->misc, body);
	} else if (record->type == HS_PERF_RECORD_EVENT_UPDATE) {
		update_event(header, body);
	}
	return 0;
}

void hs_perf_header_release(struct hs_perf_header *header)
{
	g_array_unref(header->events);
	hs_u64map_release(&header->event_by_id);
	hs_perf_build_ids_free(header->build_ids);
	g_hash_table_unref(header->pmu_names);
	g_string_chunk_free(header->texts);
}
