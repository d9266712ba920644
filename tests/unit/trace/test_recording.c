/* The recording format: what is written is read back, field for field. */
#include "unit.h"

#include <sys/stat.h>

#include "base/file.h"
#include "trace/hws/chunk.h"
#include "trace/hws/writer.h"
#include "trace/input.h"

/* Values of every width, often repeated, so that both predictions and escapes are used. */
static u64 random_value(GRand *random)
{
	static const u64 common[] = { 0, 1, 0x401000, 0x401234, UINT64_MAX, 0xffffffff81000010 };
	u64 value = (u64)g_rand_int(random) << 32 | g_rand_int(random);

	if (g_rand_boolean(random))
		return common[value % G_N_ELEMENTS(common)];
	return value >> g_rand_int_range(random, 0, 64);
}

/* Mostly of a few addresses, so that stacks share their outer frames. Valid until the next. */
static struct hs_call_stack random_frames(GRand *random)
{
	static u64 addresses[40];
	u32 count = g_rand_int_range(random, 0, G_N_ELEMENTS(addresses));

	for (u32 i = g_rand_int_range(random, 0, G_N_ELEMENTS(addresses)); i-- > 0;)
		addresses[i] = i % 7 ? 0x1000U + g_rand_boolean(random) : random_value(random);
	return (struct hs_call_stack){ addresses + G_N_ELEMENTS(addresses) - count, count };
}

static void fill_sample(GRand *random, struct hs_sample *sample, struct hwsamp_branch *branches)
{
	*sample = (struct hs_sample){ .ip = random_value(random),
				      .period = random_value(random),
				      .stream = g_rand_int_range(random, 0, 2),
				      .flags = g_rand_int(random) & 0x38f,
				      .branch_count = g_rand_int_range(random, 0, 4) * 11,
				      .branches = branches };
	if (sample->flags & HS_SAMPLE_STACK) {
		struct hs_call_stack callers = random_frames(random);

		sample->callers = callers.addresses;
		sample->caller_count = callers.count;
	}
	sample->address = sample->flags & HWSAMP_SAMPLE_ADDRESS ? random_value(random) : 0;
	sample->weight = sample->flags & HWSAMP_SAMPLE_WEIGHT ? random_value(random) : 0;
	sample->data_source = sample->flags & HWSAMP_SAMPLE_DATA_SOURCE ? random_value(random) : 0;
	for (u32 i = 0; i < sample->branch_count; i++)
		branches[i] = i > 2 && g_rand_boolean(random)
				      ? branches[i - 2]
				      : (struct hwsamp_branch){ random_value(random),
								random_value(random),
								random_value(random) };
}

static void fill_field(GRand *random, struct hs_event *event, const struct hs_field *field)
{
	static const char text[] = "some \xff text\n, twenty bytes or more";
	struct hs_words *words = HS_FIELD_OF(event, field, struct hs_words);
	u32 size = g_rand_int_range(random, 0, sizeof(text));

	if (field->kind == HS_FIELD_TEXT)
		*HS_FIELD_OF(event, field, const char *) = text + size;
	else if (field->kind == HS_FIELD_BUILD_ID)
		*HS_FIELD_OF(event, field, struct hs_build_id) = hs_build_id_from(text, size);
	else if (field->kind == HS_FIELD_BYTES)
		*HS_FIELD_OF(event, field, struct hs_bytes) =
			(struct hs_bytes){ (const u8 *)text, size };
	else if (field->kind == HS_FIELD_FRAMES)
		*HS_FIELD_OF(event, field, struct hs_call_stack) = random_frames(random);
	else if (field->kind == HS_FIELD_WORDS)
		while (words->count < MIN(size, HS_MAX_WORDS))
			words->values[words->count++] = random_value(random);
	else
		*HS_FIELD_OF(event, field, u64) = random_value(random);
}

static struct hs_event *random_event(GRand *random, u64 time_ns)
{
	struct hwsamp_branch branches[64];
	struct hs_event event;

	memset(&event, 0, sizeof(event));
	event.type = g_rand_boolean(random) ? HS_EVENT_SAMPLE
					    : g_rand_int_range(random, 0, HS_EVENT_SWITCH);
	event.restated = event.type != HS_EVENT_SAMPLE && g_rand_boolean(random);
	event.restated |= event.type == HS_EVENT_JIT; /* or the reader also hands it out early */
	event.restated |= event.type == HS_EVENT_JIT; /* a fresh one is moved to its since_ns */
	event.workload = g_rand_int_range(random, 0, 2);
	event.cpu = g_rand_int_range(random, -1, 2);
	event.pid = g_rand_boolean(random) ? 7 : random_value(random);
	event.tid = g_rand_boolean(random) ? 7 : random_value(random);
	event.time_ns = time_ns;
	if (event.type == HS_EVENT_SAMPLE)
		fill_sample(random, &event.sample, branches);
	for (const struct hs_field *field = hs_event_layouts[event.type].fields; field->name;
	     field++)
		fill_field(random, &event, field);
	return hs_event_dup(&event);
}

static void assert_same_frames(struct hs_call_stack a, struct hs_call_stack b)
{
	assert_int_equal(a.count, b.count);
	if (a.count)
		assert_memory_equal(a.addresses, b.addresses, a.count * sizeof(*a.addresses));
}

static void assert_same_sample(const struct hs_sample *a, const struct hs_sample *b)
{
	assert_memory_equal(a, b, offsetof(struct hs_sample, branch_count));
	assert_int_equal(a->branch_count, b->branch_count);
	assert_same_frames((struct hs_call_stack){ a->callers, a->caller_count },
			   (struct hs_call_stack){ b->callers, b->caller_count });
	if (a->branch_count)
		assert_memory_equal(a->branches, b->branches,
				    a->branch_count * sizeof(*a->branches));
}

static void assert_same_field(const struct hs_event *a, const struct hs_event *b,
			      const struct hs_field *field)
{
	static const size_t sizes[] = { [HS_FIELD_COUNT] = sizeof(u64),
					[HS_FIELD_ADDRESS] = sizeof(u64),
					[HS_FIELD_BUILD_ID] = sizeof(struct hs_build_id),
					[HS_FIELD_WORDS] = sizeof(struct hs_words) };
	const struct hs_bytes *left = HS_FIELD_OF(a, field, struct hs_bytes);
	const struct hs_bytes *right = HS_FIELD_OF(b, field, struct hs_bytes);

	if (field->kind == HS_FIELD_TEXT) {
		assert_string_equal(*HS_FIELD_OF(a, field, char *), *HS_FIELD_OF(b, field, char *));
	} else if (field->kind == HS_FIELD_FRAMES) {
		assert_same_frames(*HS_FIELD_OF(a, field, struct hs_call_stack),
				   *HS_FIELD_OF(b, field, struct hs_call_stack));
	} else if (field->kind == HS_FIELD_BYTES) {
		assert_int_equal(left->size, right->size);
		assert_memory_equal(left->data, right->data, left->size);
	} else {
		assert_memory_equal(left, right, sizes[field->kind]);
	}
}

static void assert_same_event(const struct hs_event *a, const struct hs_event *b)
{
	assert_int_equal(a->type, b->type);
	assert_int_equal(a->restated, b->restated);
	assert_memory_equal(&a->workload, &b->workload, 4 * sizeof(u32));
	assert_int_equal(a->time_ns, b->time_ns);
	if (a->type == HS_EVENT_SAMPLE)
		assert_same_sample(&a->sample, &b->sample);
	for (const struct hs_field *field = hs_event_layouts[a->type].fields; field->name; field++)
		assert_same_field(a, b, field);
}

static GPtrArray *write_random_events(const char *path, u32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
	hs_auto(hs_writer) struct hs_writer *writer = NULL;
	struct hs_err err;
	u64 time_ns = 0;

	assert_ok(hs_writer_open(path, &writer, &err));
	for (u32 i = 0; i < 3000; i++) {
		time_ns += random_value(random) >> 14;
		time_ns += i % 2 ? HS_NS_PER_US - time_ns % HS_NS_PER_US : 0;
		g_ptr_array_add(events, random_event(random, time_ns));
		hs_writer_add(writer, events->pdata[i]);
		if (!g_rand_int_range(random, 0, 700))
			assert_ok(hs_writer_flush(writer, &err));
	}
	assert_ok(hs_writer_finish(writer, &err));
	return events;
}

TEST(every_event_reads_back)
{
	for (u32 seed = 1; seed <= 5; seed++) {
		g_autoptr(GPtrArray) events = write_random_events(scratch_path("random"), seed);
		hs_auto(hs_input) struct hs_input *input = NULL;
		const struct hs_event *event;
		struct hs_err err;

		assert_ok(hs_input_open(scratch_path("random"), &input, &err));
		for (u32 i = 0; i < events->len; i++) {
			assert_int_equal(hs_input_next(input, &event, &err), 1);
			assert_same_event(event, events->pdata[i]);
		}
		assert_int_equal(hs_input_next(input, &event, &err), 0);
		assert_false(hs_input_explain_damage(input, &err));
	}
}

TEST(a_recording_is_private_and_keeps_the_one_before)
{
	g_autofree char *old = NULL;
	struct stat status;
	struct hs_err err;

	assert_true(g_file_set_contents(scratch_path("kept"), "earlier", -1, NULL));
	g_ptr_array_unref(write_random_events(scratch_path("kept"), 1));
	assert_int_equal(stat(scratch_path("kept"), &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_ok(hs_file_read(scratch_path("kept.old"), 100, &old, NULL, &err));
	assert_string_equal(old, "earlier");
}

/* As a later version would write it: a new type, a known type with more fields, a new column. */
TEST(what_a_later_version_adds_is_skipped)
{
	static const u8 payload[] = {
		2,
		0,
		0, /* tags: two records */
		20, /* records */
		99,
		10,
		3,
		1,
		2,
		3, /* type 99, 5 ns later */
		HS_EVENT_COMM,
		4,
		11,
		0,
		0,
		0,
		7,
		0,
		'x',
		0,
		1,
		42,
		42,
		42,
		[24 + HS_COLUMNS - 2] = 1,
		42,
	};
	g_autofree struct hs_chunk_decoder *decoder = g_new0(struct hs_chunk_decoder, 1);

	hs_chunk_model_init(&decoder->model);
	hs_chunk_decoder_start(decoder, hs_cursor_over(payload, sizeof(payload)));
	assert_int_equal(hs_chunk_decode(decoder), 1);
	assert_int_equal(decoder->event.type, HS_EVENT_COMM);
	assert_int_equal(decoder->event.time_ns, 7);
	assert_int_equal(decoder->event.tid, 7);
	assert_string_equal(decoder->event.comm.name, "x");
	assert_true(decoder->event.comm.is_exec);
	assert_int_equal(hs_chunk_decode(decoder), 0);
	hs_chunk_model_release(&decoder->model);
}

TEST(a_later_format_version_is_refused_by_number)
{
	g_autoptr(GBytes) file = g_bytes_new_static("HWSAMP\r\n\x09\0\0\0\0\0\0\0", 16);
	struct hs_input *input;
	struct hs_err err;

	assert_int_equal(hs_input_open_bytes("new.hws", file, &input, &err), -EPROTO);
	assert_contains(err.cause, "version 9");
}

RUN_TESTS(cmocka_unit_test(every_event_reads_back),
	  cmocka_unit_test(a_recording_is_private_and_keeps_the_one_before),
	  cmocka_unit_test(what_a_later_version_adds_is_skipped),
	  cmocka_unit_test(a_later_format_version_is_refused_by_number))
