/* A recording that is cut or damaged anywhere gives every intact chunk, and says so. */
#include "synthetic.h"
#include "trace/hws/format.h"
#include "unit.h"

#define CHUNKS 4

struct specimen {
	GBytes *contents;
	size_t ends[CHUNKS]; /* of each chunk; the n-th holds 2^n samples */
};

static struct specimen make_specimen(void)
{
	struct synthetic recording = synthetic_begin();
	struct specimen specimen = {};

	for (int chunk = 0; chunk < CHUNKS; chunk++) {
		for (int i = 0; i < 1 << chunk; i++)
			synthetic_add(&recording, EVENT(SAMPLE, 7, .sample.ip = 0x1000 + i * 977));
		recording.time_ns += HS_NS_PER_S;
		if (chunk + 1 == CHUNKS)
			break;
		synthetic_end_chunk(&recording);
		specimen.ends[chunk] = hs_writer_size(recording.writer);
	}
	specimen.contents = synthetic_finish(&recording);
	specimen.ends[CHUNKS - 1] = g_bytes_get_size(specimen.contents);
	return specimen;
}

static int chunk_at(const struct specimen *specimen, size_t offset)
{
	int chunk = 0;

	while (chunk < CHUNKS && offset >= specimen->ends[chunk])
		chunk++;
	return chunk;
}

TEST(cut_at_any_byte)
{
	struct specimen specimen = make_specimen();
	g_autoptr(GBytes) whole = specimen.contents;
	struct hs_err warning;

	for (size_t size = 1; size <= g_bytes_get_size(whole); size++) {
		g_autoptr(GBytes) cut = g_bytes_new(g_bytes_get_data(whole, NULL), size);
		hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(cut, NULL);
		int intact = chunk_at(&specimen, size);

		assert_int_equal(read->profile->samples, (1 << intact) - 1);
		assert_int_equal(read->input->damage.truncated, intact < CHUNKS);
		assert_int_equal(hs_input_explain_damage(read->input, &warning), intact < CHUNKS);
	}
}

enum harm {
	FLIP,
	REMOVE,
	HARMS
};

static GBytes *harm_byte(GBytes *whole, size_t offset, enum harm harm)
{
	GByteArray *bytes = g_bytes_unref_to_array(g_bytes_ref(whole));

	if (harm == FLIP)
		bytes->data[offset] ^= 1 << offset % 8;
	else
		g_byte_array_remove_index(bytes, offset);
	return g_byte_array_free_to_bytes(bytes);
}

TEST(any_byte_changed_or_lost_costs_only_its_chunk)
{
	struct specimen specimen = make_specimen();
	g_autoptr(GBytes) whole = specimen.contents;
	struct hs_err warning;

	for (size_t at = sizeof(struct hs_file_header); at < g_bytes_get_size(whole); at++) {
		for (int harm = 0; harm < HARMS; harm++) {
			g_autoptr(GBytes) harmed = harm_byte(whole, at, harm);
			hs_auto(hs_aggregator) struct hs_aggregator *read =
				synthetic_read(harmed, NULL);
			int chunk = chunk_at(&specimen, at);

			assert_int_equal(read->profile->samples, (1 << CHUNKS) - 1 - (1 << chunk));
			assert_true(hs_input_explain_damage(read->input, &warning));
			if (chunk == 1)
				assert_contains(warning.cause, "between 0.000 s and 2.000 s");
			assert_contains(warning.cause,
					chunk + 1 < CHUNKS ? "1 of its chunks" : "first 2.000 s");
		}
	}
}

TEST(a_lost_file_header_costs_nothing)
{
	struct specimen specimen = make_specimen();
	GByteArray *bytes = g_bytes_unref_to_array(specimen.contents);

	memset(bytes->data, 0, sizeof(struct hs_file_header));
	g_autoptr(GBytes) harmed = g_byte_array_free_to_bytes(bytes);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(harmed, NULL);

	assert_int_equal(read->profile->samples, (1 << CHUNKS) - 1);
}

TEST(files_joined_with_cat_are_refused_even_if_the_first_was_cut)
{
	struct specimen specimen = make_specimen();
	g_autoptr(GBytes) whole = specimen.contents;
	const u8 *data = g_bytes_get_data(whole, NULL);

	for (size_t cut = 0; cut < 10; cut += 9) {
		size_t size = g_bytes_get_size(whole);
		g_autoptr(GBytes) joined = g_byte_array_free_to_bytes(g_byte_array_append(
			g_byte_array_append(g_byte_array_new(), data, size - cut), data, size));
		hs_auto(hs_input) struct hs_input *input = NULL;
		const struct hs_event *event;
		struct hs_err err;
		int ret;

		assert_ok(hs_input_open_bytes("joined", joined, &input, &err));
		while ((ret = hs_input_next(input, &event, &err)) > 0)
			continue;
		assert_int_equal(ret, -EINVAL);
		assert_contains(err.cause, "several recordings");
	}
}

/* ASan reads the whole haystack at each memmem(), which is quadratic below. The fuzzer keeps that.
 */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "intercept_memmem=0";
}

/* Each header claims the rest of the file. Were all checked, that would take hours. */
TEST(headers_that_overlap_are_not_all_checked)
{
	const u32 count = 400000;
	GByteArray *bytes = g_byte_array_new();

	for (u32 i = 0; i < count; i++) {
		struct hs_chunk_header header = { HS_CHUNK_MAGIC, .sequence = 1,
						  .stored_size = (count - 1 - i) * sizeof(header) };

		header.header_crc = hs_chunk_header_crc(&header);
		g_byte_array_append(bytes, (const u8 *)&header, sizeof(header));
	}
	g_autoptr(GBytes) contents = g_byte_array_free_to_bytes(bytes);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(contents, NULL);

	assert_true(read->input->damage.truncated);
	assert_int_equal(read->input->damage.bytes, g_bytes_get_size(contents));
}

RUN_TESTS(cmocka_unit_test(cut_at_any_byte),
	  cmocka_unit_test(any_byte_changed_or_lost_costs_only_its_chunk),
	  cmocka_unit_test(a_lost_file_header_costs_nothing),
	  cmocka_unit_test(files_joined_with_cat_are_refused_even_if_the_first_was_cut),
	  cmocka_unit_test(headers_that_overlap_are_not_all_checked))
