#include <math.h>

#include "regions/model/regions_json.h"

#define REMEDY "write it again with 'hwsamp regions'"

/* Like a cursor, it goes on after a fault and remembers the first, so it is checked once. */
struct reader {
	struct hs_regions *regions;
	const char *bad_key, *expected;
	size_t region; /* the one being read, from 1; else 0 */
	size_t bad_region;
};

static void require(struct reader *reader, bool holds, const char *key, const char *expected)
{
	if (holds || reader->bad_key)
		return;
	reader->bad_key = key;
	reader->expected = expected;
	reader->bad_region = reader->region;
}

/* NULL for a member that is absent or null. */
static json_t *member(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

static u64 as_count(struct reader *reader, const json_t *value, const char *key, u64 most)
{
	json_int_t count = json_integer_value(value);
	bool fits = count >= 0 && (u64)count <= most;

	require(reader, !value || (json_is_integer(value) && fits), key, "a whole number in range");
	return fits ? count : 0;
}

static u64 get_count(struct reader *reader, const json_t *object, const char *key, u64 most)
{
	return as_count(reader, member(object, key), key, most);
}

static double get_real(struct reader *reader, const json_t *object, const char *key)
{
	json_t *value = member(object, key);

	require(reader, !value || json_is_number(value), key, "a number");
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *as_text(struct reader *reader, const json_t *value, const char *key)
{
	const char *encoded = json_string_value(json_object_get(value, "base64"));

	if (encoded) {
		gsize size = 0;
		g_autofree u8 *bytes = g_base64_decode(encoded, &size);

		return g_string_chunk_insert_len(reader->regions->texts, (char *)bytes, size);
	}
	require(reader, !value || json_is_string(value), key, "text");
	return hs_regions_text(reader->regions, json_string_value(value));
}

static const char *get_text(struct reader *reader, const json_t *object, const char *key)
{
	return as_text(reader, member(object, key), key);
}

static json_t *get_list(struct reader *reader, const json_t *object, const char *key)
{
	json_t *list = member(object, key);

	require(reader, !list || json_is_array(list), key, "a list");
	return list;
}

static char **get_texts(struct reader *reader, const json_t *object, const char *key)
{
	json_t *list = get_list(reader, object, key), *item;
	char **texts = list ? g_new0(char *, json_array_size(list) + 1) : NULL;
	size_t i;

	if (texts)
		json_array_foreach(list, i, item)
			texts[i] = g_strdup(as_text(reader, item, key) ?: "");
	return texts;
}

static u64 get_address(struct reader *reader, const json_t *object, const char *key)
{
	const char *text = get_text(reader, object, key);
	guint64 address = 0;

	require(reader,
		!text || (g_str_has_prefix(text, "0x") &&
			  g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, &address, NULL)),
		key, "an address such as \"0x1140\"");
	return address;
}

static u32 get_name(struct reader *reader, const json_t *object, const char *key,
		    const char *const *names)
{
	const char *name = get_text(reader, object, key);

	for (u32 i = 0; name && names[i]; i++)
		if (!strcmp(name, names[i]))
			return i;
	require(reader, false, key, "one of the names that this version knows");
	return 0;
}

static struct hs_build_id get_build_id(struct reader *reader, const json_t *object)
{
	const char *hex = get_text(reader, object, "build_id") ?: "";
	struct hs_build_id id = {};

	for (; id.size < HS_BUILD_ID_MAX && g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]);
	     hex += 2)
		id.bytes[id.size++] =
			16 * g_ascii_xdigit_value(hex[0]) + g_ascii_xdigit_value(hex[1]);
	require(reader, !*hex, "build_id", "at most 20 bytes in hex");
	return id;
}

static void read_provenance(struct reader *reader, const json_t *json)
{
	reader->regions->provenance = (struct hs_provenance){
		.input = get_text(reader, json, "input"),
		.command = get_texts(reader, json, "command"),
		.environment = get_texts(reader, json, "environment"),
		.directory = get_text(reader, json, "directory"),
		.standard_input = get_text(reader, json, "standard_input"),
		.comm = get_text(reader, json, "comm"),
		.is_forked = json_is_true(member(json, "forked")),
		.pid = get_count(reader, json, "pid", UINT32_MAX),
		.threads = get_count(reader, json, "threads", UINT32_MAX),
		.sums_threads = json_is_true(member(json, "sums_threads")),
		.evidence = get_text(reader, json, "evidence"),
		.counting = get_text(reader, json, "counting"),
		.consumer = get_text(reader, json, "consumer"),
		.seed = get_count(reader, json, "seed", INT64_MAX),
	};
}

static void read_image(struct reader *reader, const json_t *json)
{
	struct hs_region_image image = {
		.path = get_text(reader, json, "path"),
		.loaded_name = get_text(reader, json, "loaded_name"),
		.build_id = get_build_id(reader, json),
		.base = get_address(reader, json, "base"),
		.entry = get_address(reader, json, "entry"),
		.main = json_is_true(member(json, "main")),
	};

	require(reader, image.path && *image.path, "path", "the name of a file");
	g_array_append_val(reader->regions->images, image);
}

static struct hs_boundary read_boundary(struct reader *reader, const json_t *json)
{
	struct hs_boundary boundary = {
		.kind = get_name(reader, json, "kind", hs_boundary_kind_names),
		.count = get_count(reader, json, "count", INT64_MAX),
		.image = get_count(reader, json, "image", UINT32_MAX),
		.address = get_address(reader, json, "address"),
		.since_warmup = get_count(reader, json, "since_warmup", INT64_MAX),
		.since_start = get_count(reader, json, "since_start", INT64_MAX),
	};

	if (boundary.kind == HS_AT_MARKER) {
		require(reader, boundary.image < reader->regions->images->len, "image",
			"an index into \"images\"");
		require(reader, boundary.count, "count", "at least 1");
	}
	return boundary;
}

static GArray *read_top_down(struct reader *reader, const json_t *list)
{
	GArray *metrics = list ? g_array_new(FALSE, FALSE, sizeof(struct hs_region_metric)) : NULL;
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		struct hs_region_metric metric = { get_text(reader, item, "name") ?: "",
						   get_real(reader, item, "percent") };

		g_array_append_val(metrics, metric);
	}
	return metrics;
}

static bool in_order(const struct hs_boundary *first, const struct hs_boundary *second)
{
	if (first->kind == HS_AT_EXIT || second->kind == HS_AT_START)
		return false;
	return first->kind != second->kind || first->image != second->image ||
	       first->address != second->address || first->count < second->count;
}

static struct hs_program_marker read_program_marker(struct reader *reader, const json_t *json)
{
	return (struct hs_program_marker){ get_address(reader, json, "address"),
					   get_count(reader, json, "count", INT64_MAX) };
}

static struct hs_region_program read_program(struct reader *reader, const json_t *json)
{
	struct hs_region_program program = {
		.path = get_text(reader, json, "path"),
		.warmup_instruction = get_count(reader, json, "warmup_instruction", INT64_MAX),
		.start_instruction = get_count(reader, json, "start_instruction", INT64_MAX),
		.end_instruction = get_count(reader, json, "end_instruction", INT64_MAX),
		.warmup_marker = read_program_marker(reader, member(json, "warmup_marker")),
		.start_marker = read_program_marker(reader, member(json, "start_marker")),
		.end_marker = read_program_marker(reader, member(json, "end_marker")),
	};

	require(reader,
		program.warmup_instruction <= program.start_instruction &&
			program.start_instruction <= program.end_instruction,
		"program", "an object whose instructions are in order");
	return program;
}

static void read_region(struct reader *reader, const json_t *json)
{
	struct hs_region region = {
		.id = get_count(reader, json, "id", UINT32_MAX),
		.interval = get_count(reader, json, "interval", UINT32_MAX),
		.has_warmup = member(json, "warmup") != NULL,
		.start = read_boundary(reader, member(json, "start")),
		.end = read_boundary(reader, member(json, "end")),
		.length = get_count(reader, json, "length", INT64_MAX),
		.warmup_length = get_count(reader, json, "warmup_length", INT64_MAX),
		.weight = get_real(reader, json, "weight"),
		.multiplier = get_real(reader, json, "multiplier"),
		.function = get_text(reader, json, "function"),
		.bottleneck = get_text(reader, json, "bottleneck"),
		.top_down = read_top_down(reader, get_list(reader, json, "top_down")),
		.suggested_warmup = get_count(reader, json, "suggested_warmup", INT64_MAX),
		.program = read_program(reader, member(json, "program")),
	};
	size_t before = reader->regions->regions->len;

	if (region.has_warmup)
		region.warmup = read_boundary(reader, member(json, "warmup"));
	require(reader, region.id > (before ? hs_region_at(reader->regions, before - 1)->id : 0),
		"id", "above that of the region before, and at least 1");
	require(reader, region.weight >= 0 && region.weight <= 1, "weight", "from 0 to 1");
	require(reader, region.multiplier > 0, "multiplier", "above 0");
	require(reader, in_order(&region.start, &region.end), "end", "after \"start\"");
	require(reader, !region.has_warmup || in_order(&region.warmup, &region.start), "warmup",
		"before \"start\"");
	g_array_append_val(reader->regions->regions, region);
}

static void read_intervals(struct reader *reader, const json_t *json)
{
	json_t *lengths = get_list(reader, json, "length"), *length;
	json_t *clusters = get_list(reader, json, "cluster");
	json_t *distances = get_list(reader, json, "distance");
	u64 room = INT64_MAX;
	size_t i;

	require(reader, json_array_size(clusters) == json_array_size(lengths), "cluster",
		"a list as long as \"length\"");
	json_array_foreach(lengths, i, length) {
		struct hs_region_interval interval = {
			.length = as_count(reader, length, "length", room),
			.cluster = as_count(reader, json_array_get(clusters, i), "cluster",
					    UINT32_MAX),
			.distance = json_number_value(json_array_get(distances, i)),
		};

		room -= interval.length;
		g_array_append_val(reader->regions->intervals, interval);
	}
}

static void read_all(struct reader *reader, const json_t *json)
{
	struct hs_regions *regions = reader->regions;
	json_t *item;
	size_t i;

	read_provenance(reader, member(json, "provenance"));
	regions->unit = get_name(reader, json, "unit", hs_length_unit_names);
	regions->interval_length = get_count(reader, json, "interval_length", INT64_MAX);
	regions->vectors_bytes = get_count(reader, json, "vectors_bytes", INT64_MAX);
	regions->error_bound_percent = get_real(reader, json, "error_bound_percent");
	regions->cold_start_percent = get_real(reader, json, "cold_start_percent");
	regions->expected_error_percent = get_real(reader, json, "expected_error_percent");
	regions->covered_percent = get_real(reader, json, "covered_percent");
	json_array_foreach(get_list(reader, json, "notes"), i, item)
		hs_regions_note(regions, "%s", as_text(reader, item, "notes") ?: "");
	json_array_foreach(get_list(reader, json, "images"), i, item)
		read_image(reader, item);
	json_array_foreach(get_list(reader, json, "regions"), i, item) {
		reader->region = i + 1;
		read_region(reader, item);
	}
	reader->region = 0;
	require(reader, regions->regions->len, "regions", "a list of at least one region");
	read_intervals(reader, member(json, "intervals"));
}

static int check_version(const json_t *json, const char *name, struct hs_err *err)
{
	json_int_t version = json_integer_value(member(json, "version"));

	if (g_strcmp0(json_string_value(member(json, "format")), HS_REGIONS_FORMAT) != 0)
		return hs_fail(err, EINVAL, "name the directory that 'hwsamp regions -o' wrote",
			       "%s is not a result of 'hwsamp regions'", name);
	if (!version)
		return hs_fail(err, EINVAL, REMEDY, "%s: \"version\" must be a whole number", name);
	if (version != HS_REGIONS_VERSION)
		return hs_fail(err, EINVAL, "use the hwsamp that wrote it, or " REMEDY,
			       "%s has format version %lld, and this hwsamp reads version %d", name,
			       version, HS_REGIONS_VERSION);
	return 0;
}

int hs_regions_parse(const char *text, size_t size, const char *name, struct hs_regions **out,
		     struct hs_err *err)
{
	json_error_t error;
	json_auto_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);

	if (!json)
		return hs_fail(err, EINVAL, REMEDY, "%s, line %d: %s", name, error.line,
			       error.text);
	int ret = check_version(json, name, err);

	if (ret)
		return ret;
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	struct reader reader = { .regions = regions };

	read_all(&reader, json);
	if (reader.bad_region)
		return hs_fail(err, EINVAL, REMEDY,
			       "%s, entry %zu of \"regions\": \"%s\" must be %s", name,
			       reader.bad_region, reader.bad_key, reader.expected);
	if (reader.bad_key)
		return hs_fail(err, EINVAL, REMEDY, "%s: \"%s\" must be %s", name, reader.bad_key,
			       reader.expected);
	*out = g_steal_pointer(&regions);
	return 0;
}
