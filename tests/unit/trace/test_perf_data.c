#include "perf_file.h"
#include "trace/input.h"
#include "trace/perf/perf_walk.h"
#include "unit.h"

#define WORDS(...) (const u64[]){ __VA_ARGS__ }, sizeof((const u64[]){ __VA_ARGS__ }) / sizeof(u64)
#define SHUFFLED_SAMPLES 12000

static struct hs_damage damage;

/* Copies of the events of @type. */
static GPtrArray *events_of(GBytes *contents, enum hs_event_type type)
{
	GPtrArray *events = g_ptr_array_new_with_free_func(g_free);
	hs_auto(hs_input) struct hs_input *input = NULL;
	const struct hs_event *event;
	struct hs_err err;
	u64 time_ns = 0;

	assert_ok(hs_input_open_bytes("file", contents, &input, &err));
	while (input && hs_input_next(input, &event, &err) > 0) {
		assert_true(event->time_ns >= time_ns);
		time_ns = event->time_ns;
		damage = input->damage;
		if (event->type == type || type == HS_EVENT_TYPES)
			g_ptr_array_add(events, hs_event_dup(event));
	}
	return events;
}

static GPtrArray *read_back(struct perf_file *file, enum hs_event_type type)
{
	g_autoptr(GBytes) contents = perf_file_finish(file, false);

	return events_of(contents, type);
}

static const struct hs_event *at(const GPtrArray *events, u32 index)
{
	assert_true(index < events->len);
	return events->pdata[index];
}

static void assert_refused(struct perf_file *file, bool as_pipe, const char *cause)
{
	g_autoptr(GBytes) contents = perf_file_finish(file, as_pipe);
	struct hs_input *input;
	struct hs_err err;

	assert_true(hs_input_open_bytes("file", contents, &input, &err) < 0);
	assert_contains(err.cause, cause);
}

/* The IP of each is its place in the file. Most times are near it, and a few far before it. */
static GBytes *shuffled_file(u32 attr_size, bool as_pipe, u32 compression, u32 count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(attr_size);
	struct perf_file file = { .attr_size = attr_size };

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0);
	perf_file_add_event(&file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS,
			    PERF_SAMPLE_PERIOD);
	for (u32 i = 0; i < count; i++) {
		u64 time_ns = i % 997 ? i / 4 + g_rand_int_range(random, 1, 300) : 1 + i / 100;

		perf_file_sample(&file, i % 2, time_ns, i, &(u64){ i }, i % 2);
	}
	if (compression)
		perf_file_compress(&file, compression, 1001);
	return perf_file_finish(&file, as_pipe);
}

TEST(every_container_gives_the_same_samples_in_stable_time_order)
{
	static const u32 sizes[] = { PERF_ATTR_SIZE_VER0, PERF_ATTR_SIZE_VER5, 200 };
	static const u32 compressions[] = { 0, HS_PERF_RECORD_COMPRESSED,
					    HS_PERF_RECORD_COMPRESSED2 };

	for (u32 form = 0; form < 18; form++) {
		g_autoptr(GBytes) contents = shuffled_file(
			sizes[form % 3], form / 9, compressions[form / 3 % 3], SHUFFLED_SAMPLES);
		g_autoptr(GPtrArray) samples = events_of(contents, HS_EVENT_SAMPLE);

		assert_int_equal(samples->len, SHUFFLED_SAMPLES);
		assert_false(damage.truncated || damage.chunks);
		for (u32 i = 1; i < samples->len; i++) {
			const struct hs_event *before = at(samples, i - 1), *event = at(samples, i);
			u64 place = event->sample.ip;

			assert_true(before->time_ns < event->time_ns || before->sample.ip < place);
			assert_true(place % 997 || event->time_ns == 1 + place / 100);
			assert_int_equal(event->sample.stream, place % 2);
			assert_int_equal(event->sample.period, place % 2 ? place : 1000);
		}
	}
}

TEST(a_file_cut_anywhere_gives_its_whole_records)
{
	g_autoptr(GBytes) whole = shuffled_file(0, false, 0, 20);
	size_t size = g_bytes_get_size(whole), start = size - 10 * (40 + 48);

	for (size_t cut = start; cut < size; cut++) {
		g_autoptr(GBytes) part = g_bytes_new_from_bytes(whole, 0, cut);
		g_autoptr(GPtrArray) samples = events_of(part, HS_EVENT_SAMPLE);

		assert_true(damage.truncated);
		assert_int_equal(samples->len, (cut - start) / 88 * 2 + ((cut - start) % 88 >= 40));
	}
}

TEST(bad_records_are_counted_and_a_bad_size_ends_the_file)
{
	struct perf_file file = {};

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, PERF_SAMPLE_BRANCH_STACK);
	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 1, 0);
	perf_file_sample(&file, 0, 1, 1, WORDS(2, 1, 1, 0)); /* its stack is too short */
	perf_file_sample(&file, 3, 2, 2, NULL, 0); /* of no event */
	perf_file_sample(&file, 1, 3, 3, NULL, 0);
	hs_buffer_integer(&file.records, PERF_RECORD_SAMPLE, sizeof(u64));
	perf_file_sample(&file, 1, 4, 4, NULL, 0);
	g_autoptr(GPtrArray) samples = read_back(&file, HS_EVENT_SAMPLE);

	assert_int_equal(samples->len, 1);
	assert_int_equal(at(samples, 0)->sample.ip, 3);
	assert_int_equal(damage.chunks, 3);
	assert_true(damage.truncated);
}

TEST(fields_after_those_that_are_skipped_are_found)
{
	struct perf_file file = {};
	struct perf_event_attr *attr = perf_file_add_event(
		&file, PERF_TYPE_RAW, 0x1cd,
		PERF_SAMPLE_ADDR | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
			PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
			PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC);

	attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST |
			    PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19;
	attr->sample_regs_user = 0x101;
	perf_file_sample(&file, 0, 1, 1,
			 WORDS(0xadd, /* group: */ 2, 9, 9, 9, 9, 9, 9, 9, /* chain: */ 2, 9, 9,
			       /* raw: */ 12, 9, /* stack, index and counters: */ 1, 9, 0xf0, 0x70,
			       1, 9,
			       /* registers: */ 2, 9, 9, /* user stack: */ 8, 9, 8, 42, 0x142));
	g_autoptr(GPtrArray) samples = read_back(&file, HS_EVENT_SAMPLE);
	const struct hs_sample *sample = &at(samples, 0)->sample;

	assert_int_equal(sample->address, 0xadd);
	assert_int_equal(sample->branch_count, 1);
	assert_int_equal(sample->branches[0].to, 0x70);
	assert_int_equal(sample->weight, 42);
	assert_int_equal(sample->data_source, 0x142);
}

TEST(a_guests_addresses_are_not_taken_for_the_hosts)
{
	static const u16 modes[] = { PERF_RECORD_MISC_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_USER,
				     PERF_RECORD_MISC_USER };
	struct perf_file file = {};

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, 0);
	for (u64 i = 0; i < G_N_ELEMENTS(modes); i++) {
		const u64 body[] = { 1, 0x1000, PERF_FILE_PID, 1 + i };

		perf_file_record(&file, PERF_RECORD_SAMPLE, modes[i], body, sizeof(body));
	}
	g_autoptr(GPtrArray) samples = read_back(&file, HS_EVENT_SAMPLE);

	assert_int_equal(at(samples, 0)->sample.ip, HS_GUEST_IP);
	assert_int_equal(at(samples, 1)->sample.ip, HS_GUEST_IP);
	assert_int_equal(at(samples, 2)->sample.ip, 0x1000);
}

TEST(what_perf_adds_last_holds_from_the_start)
{
	u64 build_id[] = { (u64)0xab << 32, 0, 0, 1 | (u64)('/' | 'x' << 8) << 32 };
	struct perf_file file = {};

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, 0);
	for (u32 i = 0; i < 1000; i++)
		perf_file_sample(&file, 0, 500 + i, 0x1000, NULL, 0);
	perf_file_sideband(&file, PERF_RECORD_MMAP, 0,
			   WORDS(PERF_FILE_PID, 0x1000, 0x1000, 0, '/' | 'x' << 8));
	perf_file_record(&file, HS_PERF_RECORD_BUILD_ID, 1 << 15 | PERF_RECORD_MISC_USER, build_id,
			 sizeof(build_id));
	g_autoptr(GPtrArray) events = read_back(&file, HS_EVENT_TYPES);

	assert_int_equal(at(events, 2)->type, HS_EVENT_MAP);
	assert_int_equal(at(events, 2)->time_ns, 500);
	assert_string_equal(hs_build_id_text(&at(events, 2)->map.build_id).hex, "ab");
}

TEST(a_loss_that_is_told_twice_counts_once)
{
	struct perf_file file = {};
	u64 lost = 0;

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, 0);
	perf_file_sideband(&file, PERF_RECORD_LOST, 5, WORDS(1, 100));
	perf_file_sideband(&file, PERF_RECORD_LOST_SAMPLES, 6, WORDS(7)); /* by the hardware */
	perf_file_sideband(&file, PERF_RECORD_LOST_SAMPLES, 0, WORDS(130)); /* perf's total */
	g_autoptr(GPtrArray) losses = read_back(&file, HS_EVENT_LOSS);

	for (u32 i = 0; i < losses->len; i++)
		lost += at(losses, i)->loss.count;
	assert_int_equal(lost, 137);
}

/* Bit n of each mask is about the event at index n. */
static void assert_choice(struct perf_file *file, u32 sampled, u32 primary,
			  enum hs_evidence evidence)
{
	for (u32 i = 0; i < file->attr_count; i++)
		if (sampled >> i & 1)
			perf_file_sample(file, i, 1, 1, WORDS(0));
	g_autoptr(GPtrArray) events = read_back(file, HS_EVENT_TYPES);

	assert_int_equal(at(events, 0)->session.evidence, evidence);
	for (u32 i = 0; i < file->attr_count; i++)
		assert_int_equal(!(at(events, 1 + i)->stream.flags & HS_STREAM_AUXILIARY),
				 primary >> i & 1);
	*file = (struct perf_file){};
}

TEST(the_best_event_that_has_samples_makes_the_vectors)
{
	struct perf_file file = {};

	for (u32 sampled = 3; sampled <= 7; sampled += 4) {
		perf_file_add_event(&file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0)
			->precise_ip = 2;
		perf_file_add_event(&file, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0);
		perf_file_add_event(&file, PERF_TYPE_RAW, 0x5300c0, 0);
		assert_choice(&file, sampled, sampled == 7 ? 4 : 2,
			      sampled == 7 ? HS_EVIDENCE_INSTRUCTIONS : HS_EVIDENCE_CYCLES);
	}
	/* Both kinds of core, but not one of them twice. */
	perf_file_add_event(&file, PERF_TYPE_HARDWARE, (u64)4 << 32, 0);
	perf_file_add_event(&file, PERF_TYPE_HARDWARE, (u64)8 << 32, 0);
	perf_file_add_event(&file, PERF_TYPE_HARDWARE, (u64)8 << 32, 0);
	assert_choice(&file, 7, 3, HS_EVIDENCE_CYCLES);

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, PERF_SAMPLE_BRANCH_STACK)
		->branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
	assert_choice(&file, 1, 1, HS_EVIDENCE_CYCLES);
}

TEST(trace_data_is_stepped_over_and_alone_is_refused)
{
	for (int has_sample = 0; has_sample < 2; has_sample++) {
		struct perf_file file = {};

		perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, 0);
		perf_file_record(&file, HS_PERF_RECORD_AUXTRACE, 0, (u64[5]){ 8 }, 5 * sizeof(u64));
		hs_buffer_integer(&file.records, 0, 8);
		if (!has_sample) {
			assert_refused(&file, false, "hardware trace");
			continue;
		}
		perf_file_sample(&file, 0, 1, 1, NULL, 0);
		g_autoptr(GPtrArray) samples = read_back(&file, HS_EVENT_SAMPLE);

		assert_int_equal(samples->len, 1);
	}
}

TEST(input_past_a_limit_is_refused)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct perf_file file = {};

	assert_refused(&file, true, "before it names an event");
	for (u32 i = 0; i <= HS_MAX_STREAMS; i++)
		perf_file_record(&file, HS_PERF_RECORD_ATTR, 0, &attr, sizeof(attr));
	assert_refused(&file, true, "more than 4096 events");

	perf_file_add_event(&file, PERF_TYPE_HARDWARE, 0, 0);
	for (u32 i = 0; i < 300000; i++)
		perf_file_sample(&file, 0, 1, 1, NULL, 0);
	perf_file_compress(&file, HS_PERF_RECORD_COMPRESSED, 60000);
	assert_refused(&file, false, "unpacks to more than");
}

TEST(chains_become_callers_and_one_at_the_limit_is_cut)
{
	const u64 kernel = UINT64_C(0xffffffff81000000);
	struct perf_file file = {};

	perf_file_add_event(&file, PERF_TYPE_SOFTWARE, 0, PERF_SAMPLE_CALLCHAIN)->sample_max_stack =
		5;
	perf_file_sample(&file, 0, 1, kernel,
			 WORDS(6, PERF_CONTEXT_KERNEL, kernel, kernel + 9, PERF_CONTEXT_USER,
			       0x1010, 0x1020));
	perf_file_sample(&file, 0, 2, 0x1010,
			 WORDS(6, PERF_CONTEXT_USER, 0x1010, 0x20, 0x30, 0x40, 0x50));
	g_autoptr(GPtrArray) samples = read_back(&file, HS_EVENT_SAMPLE);
	const struct hs_sample *whole = &at(samples, 0)->sample, *cut = &at(samples, 1)->sample;
	const u64 through_kernel[] = { kernel + 8, 0x1010, 0x101f },
		  deep[] = { 0x1f, 0x2f, 0x3f, 0x4f };

	assert_int_equal(whole->flags & ~HS_SAMPLE_TIMER, HS_SAMPLE_STACK);
	assert_int_equal(whole->caller_count, G_N_ELEMENTS(through_kernel));
	assert_memory_equal(whole->callers, through_kernel, sizeof(through_kernel));
	assert_true(cut->flags & HS_SAMPLE_STACK_CUT);
	assert_int_equal(cut->caller_count, G_N_ELEMENTS(deep));
	assert_memory_equal(cut->callers, deep, sizeof(deep));
}

RUN_TESTS(cmocka_unit_test(chains_become_callers_and_one_at_the_limit_is_cut),
	  cmocka_unit_test(every_container_gives_the_same_samples_in_stable_time_order),
	  cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_records),
	  cmocka_unit_test(bad_records_are_counted_and_a_bad_size_ends_the_file),
	  cmocka_unit_test(fields_after_those_that_are_skipped_are_found),
	  cmocka_unit_test(a_guests_addresses_are_not_taken_for_the_hosts),
	  cmocka_unit_test(what_perf_adds_last_holds_from_the_start),
	  cmocka_unit_test(a_loss_that_is_told_twice_counts_once),
	  cmocka_unit_test(the_best_event_that_has_samples_makes_the_vectors),
	  cmocka_unit_test(trace_data_is_stepped_over_and_alone_is_refused),
	  cmocka_unit_test(input_past_a_limit_is_refused))
