#include "report/pprof.h"

#include <zlib.h>

#include "base/text.h"
#include "code/lines.h"
#include "hotspots/summary.h"
#include "profile/main_event.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define ZLIB_MEMORY_LEVEL 8
#define MAPPING_BITS 48 /* each object gets such a part of a made-up address space */

/* The fields of profile.proto, by message. */
/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE, TIME_NANOS = 9,
       DURATION_NANOS, PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_SAMPLE_TYPE };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
/* clang-format on */

/* Protocol buffers let a message's fields come in any order, so each is written on first use. */
struct pprof {
	const struct hs_profile *profile;
	struct hs_buffer out;
	GHashTable *strings; /* text: its index */
	struct hs_u64map mappings, locations, functions; /* an image, a site, two strings: an id */
	struct hs_buffer sample, numbers; /* for the sample that is being written */
};

static void put_number(struct hs_buffer *message, u32 field, u64 value)
{
	hs_buffer_varint(message, field << 3);
	hs_buffer_varint(message, value);
}

static void put_bytes(struct hs_buffer *message, u32 field, const void *bytes, size_t size)
{
	hs_buffer_varint(message, field << 3 | 2);
	hs_buffer_varint(message, size);
	hs_buffer_bytes(message, bytes, size);
}

/* Releases @part. */
static void put_message(struct hs_buffer *message, u32 field, struct hs_buffer *part)
{
	put_bytes(message, field, part->data, part->size);
	hs_buffer_release(part);
}

/* A ValueType, a Label or a Line: each has two numbers, as its fields 1 and 2. */
static void put_pair(struct hs_buffer *message, u32 field, u64 first, u64 second)
{
	struct hs_buffer pair = {};

	put_number(&pair, 1, first);
	put_number(&pair, 2, second);
	put_message(message, field, &pair);
}

static u32 string_index(struct pprof *pprof, const char *text)
{
	void *known;

	if (g_hash_table_lookup_extended(pprof->strings, text, NULL, &known))
		return GPOINTER_TO_UINT(known);
	g_autofree char *safe = hs_text_safe(text);
	u32 index = g_hash_table_size(pprof->strings);

	g_hash_table_insert(pprof->strings, g_strdup(text), GUINT_TO_POINTER(index));
	put_bytes(&pprof->out, STRING_TABLE, safe, strlen(safe));
	return index;
}

/* It says that it has names and lines, or pprof would look for them in this machine's files. */
static u64 mapping_id(struct pprof *pprof, const struct hs_image *image)
{
	u64 *id = hs_u64map_at(&pprof->mappings, GPOINTER_TO_SIZE(image));
	struct hs_buffer mapping = {};

	if (*id)
		return *id;
	struct hs_build_id_text build_id = hs_build_id_text(&image->key.build_id);

	*id = pprof->mappings.count;
	put_number(&mapping, MAPPING_ID, *id);
	put_number(&mapping, MAPPING_START, *id << MAPPING_BITS);
	put_number(&mapping, MAPPING_LIMIT, (*id + 1) << MAPPING_BITS);
	put_number(&mapping, MAPPING_FILE, string_index(pprof, image->key.name));
	put_number(&mapping, MAPPING_BUILD_ID, string_index(pprof, build_id.hex));
	for (u32 field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_number(&mapping, field, true);
	put_message(&pprof->out, MAPPING, &mapping);
	return *id;
}

static void put_line(struct pprof *pprof, struct hs_buffer *location, const char *name,
		     struct hs_source_line line)
{
	u64 name_index = string_index(pprof, name), file_index = string_index(pprof, line.file);
	u64 *id = hs_u64map_at(&pprof->functions, name_index << 32 | file_index);
	struct hs_buffer function = {};

	if (!*id) {
		*id = pprof->functions.count;
		put_number(&function, FUNCTION_ID, *id);
		put_number(&function, FUNCTION_NAME, name_index);
		put_number(&function, FUNCTION_FILE, file_index);
		put_message(&pprof->out, FUNCTION, &function);
	}
	put_pair(location, LOCATION_LINE, *id, line.line);
}

/* Innermost first. Each outer function is at the line where it calls the one before. */
static void put_lines(struct pprof *pprof, struct hs_buffer *location, const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);
	g_autofree char *name = hs_site_function_name(site);
	struct hs_inlined inlined[HS_MAX_INLINED];
	struct hs_source_line line;

	if (!function || !hs_function_line_at(function, site->offset, &line))
		line = (struct hs_source_line){ "", 0 };
	for (u32 i = hs_site_inlined(site, inlined); i-- > 0;) {
		put_line(pprof, location, inlined[i].name, line);
		line = (struct hs_source_line){ inlined[i].call_file, inlined[i].call_line };
	}
	put_line(pprof, location, name, line);
}

/* Without a @site, the mark of a cut stack. */
static u64 location_id(struct pprof *pprof, const struct hs_site *site)
{
	u64 *id = hs_u64map_at(&pprof->locations, GPOINTER_TO_SIZE(site));
	struct hs_buffer location = {};

	if (*id)
		return *id;
	*id = pprof->locations.count;
	put_number(&location, LOCATION_ID, *id);
	if (site) {
		u64 mapping = mapping_id(pprof, site->image);

		put_number(&location, LOCATION_MAPPING, mapping);
		put_number(&location, LOCATION_ADDRESS,
			   mapping << MAPPING_BITS | site->offset % (UINT64_C(1) << MAPPING_BITS));
		put_lines(pprof, &location, site);
	} else {
		put_line(pprof, &location, HS_CUT_FRAME, (struct hs_source_line){ "", 0 });
	}
	put_message(&pprof->out, LOCATION, &location);
	return *id;
}

static void put_sample(struct pprof *pprof, u32 stack, const u64 values[3],
		       const struct hs_buffer *labels)
{
	const struct hs_stacks *stacks = &pprof->profile->stacks;
	struct hs_buffer *sample = &pprof->sample, *numbers = &pprof->numbers;

	sample->size = numbers->size = 0;
	hs_stack_for_each_frame(stacks, stack, node)
		hs_buffer_varint(numbers, location_id(pprof, node->site));
	if (hs_stack_by_id(stacks, stack)->is_cut)
		hs_buffer_varint(numbers, location_id(pprof, NULL));
	put_bytes(sample, SAMPLE_LOCATIONS, numbers->data, numbers->size);
	numbers->size = 0;
	for (int i = 0; i < 2 + stacks->has_wall_times; i++)
		hs_buffer_varint(numbers, MIN(values[i], INT64_MAX));
	put_bytes(sample, SAMPLE_VALUES, numbers->data, numbers->size);
	hs_buffer_bytes(sample, labels->data, labels->size);
	put_bytes(&pprof->out, SAMPLE, sample->data, sample->size);
}

static void put_label(struct pprof *pprof, struct hs_buffer *labels, const char *key,
		      const char *text)
{
	u32 key_index = string_index(pprof, key);

	if (*text)
		put_pair(labels, SAMPLE_LABEL, key_index, string_index(pprof, text));
}

static void put_piece(struct pprof *pprof, const struct hs_piece *piece)
{
	const struct hs_u64map *tallies = piece->sum->tallies;
	struct hs_buffer labels = {};

	if (!tallies[HS_TALLY_STACKS].count && !tallies[HS_TALLY_BLOCKED].count)
		return;
	for (int key = HS_GROUP_COMMAND; key <= HS_GROUP_CGROUP; key++) {
		g_autofree char *text = hs_group_value_of_task(piece->task, key);

		put_label(pprof, &labels, hs_group_key_names[key], text);
	}
	put_label(pprof, &labels, "phase", (char[]){ piece->label, 0 });
	hs_u64map_for_each(&tallies[HS_TALLY_STACKS], stack) {
		u64 samples = hs_u64map_get(&tallies[HS_TALLY_STACK_SAMPLES], stack->key);

		if (piece->is_in_shares)
			put_sample(pprof, stack->key, (u64[]){ samples, stack->value, 0 }, &labels);
	}
	hs_u64map_for_each(&tallies[HS_TALLY_BLOCKED], stack)
		put_sample(pprof, stack->key, (u64[]){ 0, 0, stack->value }, &labels);
	hs_buffer_release(&labels);
}

static u32 put_type(struct pprof *pprof, u32 field, const char *name, const char *unit)
{
	u32 name_index = string_index(pprof, name);

	put_pair(&pprof->out, field, name_index, string_index(pprof, unit));
	return name_index;
}

/* Time is called "cpu", as in Go's profiles, so that the two can be merged or compared. */
static void put_head(struct pprof *pprof, const struct hs_run_part *part, enum hs_measure shown)
{
	const struct hs_profile *profile = pprof->profile;
	const struct hs_stream *event = profile->main_event;
	bool is_time = event && event->unit == HS_UNIT_NANOSECONDS;
	g_autofree char *name = is_time ? g_strdup("cpu") : hs_main_event_name(profile);
	g_autofree char *subject = hs_run_part_text(part);
	const char *unit = is_time ? "nanoseconds" : "count";
	u32 types[2] = {};

	put_type(pprof, SAMPLE_TYPE, "samples", "count");
	types[HS_ON_CPU] = put_type(pprof, SAMPLE_TYPE, name ?: "events", unit);
	if (profile->stacks.has_wall_times)
		types[HS_OFF_CPU] = put_type(pprof, SAMPLE_TYPE, "blocked", "nanoseconds");
	put_number(&pprof->out, DEFAULT_SAMPLE_TYPE, types[shown]);
	put_type(pprof, PERIOD_TYPE, name ?: "events", unit);
	put_number(&pprof->out, PERIOD, event ? event->period : 0);
	put_number(&pprof->out, TIME_NANOS, hs_profile_session(profile)->unix_time_ns);
	put_number(&pprof->out, DURATION_NANOS, profile->end_ns - profile->start_ns);
	if (part->task)
		put_number(&pprof->out, COMMENT, string_index(pprof, subject));
}

/* pprof takes the first mapping for the program. */
static void put_main_mapping(struct pprof *pprof)
{
	g_autoptr(GArray) objects = hs_summary_objects(pprof->profile);

	hs_for_each(const struct hs_share, object, objects)
		if (*object->image->key.name == '/' && !strstr(object->image->key.name, ".so")) {
			mapping_id(pprof, object->image);
			break;
		}
}

static GBytes *gzip(const struct hs_buffer *plain)
{
	z_stream stream = { .next_in = plain->data };
	struct hs_buffer packed = {};
	int ret = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			       ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (ret == Z_OK) {
		size_t left = plain->size - stream.total_in;

		stream.avail_in = MIN(left, UINT_MAX);
		stream.avail_out = UINT16_MAX;
		stream.next_out = hs_buffer_reserve(&packed, stream.avail_out);
		ret = deflate(&stream, left == stream.avail_in ? Z_FINISH : Z_NO_FLUSH);
		packed.size = stream.total_out;
	}
	if (ret != Z_STREAM_END)
		g_error("out of memory");
	deflateEnd(&stream);
	return g_bytes_new_take(packed.data, packed.size);
}

GBytes *hs_pprof_of(const struct hs_run_part *part, enum hs_measure shown)
{
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct pprof pprof = { .profile = part->profile, .strings = strings };

	string_index(&pprof, ""); /* the first must be */
	put_head(&pprof, part, shown);
	put_main_mapping(&pprof);
	hs_for_each(const struct hs_piece, piece, part->pieces)
		put_piece(&pprof, piece);
	GBytes *packed = gzip(&pprof.out);

	hs_u64map_release(&pprof.mappings);
	hs_u64map_release(&pprof.locations);
	hs_u64map_release(&pprof.functions);
	hs_buffer_release(&pprof.sample);
	hs_buffer_release(&pprof.numbers);
	hs_buffer_release(&pprof.out);
	return packed;
}
