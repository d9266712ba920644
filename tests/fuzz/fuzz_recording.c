/*
 * An input that begins as a recording does is one. Any other is the payloads of chunks, between
 * which stands "HWSC": they are compressed and framed here, or none would pass its checksums.
 * The events go through a report, a view, and a merge whose result must hold the same samples.
 */
#include <sys/mman.h>
#include <zstd.h>

#include "base/buffer.h"
#include "record/recorder.h"
#include "report/event_text.h"
#include "report/report.h"
#include "topdown/top_down.h"
#include "trace/hws/format.h"
#include "trace/mix.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void add_chunk(struct hs_buffer *file, u32 sequence, const u8 *payload, size_t size)
{
	struct hs_chunk_header header = {
		HS_CHUNK_MAGIC, sequence, .flags = HS_CHUNK_HAS_LATE_CODE | HS_CHUNK_HAS_LATE_BYTES
	};
	size_t room = ZSTD_compressBound(size);
	g_autofree u8 *stored = g_malloc(room);

	header.stored_size = ZSTD_compress(stored, room, payload, size, 1);
	header.stored_crc = crc32(0, stored, header.stored_size);
	header.header_crc = hs_chunk_header_crc(&header);
	hs_buffer_bytes(file, &header, sizeof(header));
	hs_buffer_bytes(file, stored, header.stored_size);
}

static GBytes *frame(const u8 *data, size_t size)
{
	const struct hs_file_header header = { HS_FILE_MAGIC, HS_FORMAT_VERSION, 0 };
	const size_t magic_size = strlen(HS_CHUNK_MAGIC);
	struct hs_buffer file = {};

	if (size >= sizeof(header.magic) && !memcmp(data, header.magic, sizeof(header.magic)))
		return g_bytes_new(data, size);
	hs_buffer_bytes(&file, &header, sizeof(header));
	for (size_t at = 0, sequence = 0; at < size; sequence++) {
		const u8 *next = memmem(data + at, size - at, HS_CHUNK_MAGIC, magic_size);
		size_t length = (next ?: data + size) - (data + at);

		add_chunk(&file, sequence, data + at, length);
		at += length + magic_size;
	}
	return g_bytes_new_take(file.data, file.size);
}

static FILE *nowhere;

static void print_event(void *profile, const struct hs_event *event,
			const struct hs_attribution *attribution)
{
	hs_event_print(nowhere, profile, event, attribution);
}

/* Takes @input. Returns false if it is refused. */
static bool report_on(struct hs_input *input, u64 *samples)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = hs_aggregator_of_input(
		input, &(struct hs_aggregator_options){ .finds_phases = true });
	struct hs_report report = { .aggregator = aggregator, .rows = 10 };
	struct hs_err err;

	nowhere = nowhere ?: fopen("/dev/null", "we");
	hs_top_down_attach(aggregator, 0);
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ aggregator->profile, .event = print_event });
	if (hs_aggregator_finish(aggregator, &err))
		return false;
	hs_report_print(nowhere, &report);
	hs_report_print_json(nowhere, &report);
	*samples = aggregator->profile->samples;
	return true;
}

static u64 samples_after_merge(GBytes *contents)
{
	hs_auto_fd int fd = memfd_create("merged", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
	const struct hs_aggregator_options options = {};
	hs_auto(hs_aggregator) struct hs_aggregator *merging = NULL, *merged = NULL;
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	hs_auto(hs_input) struct hs_input *input = NULL;
	struct hs_mix *mix = hs_mix_new(HS_ALIGN_START);
	struct hs_err err;

	if (hs_input_open_bytes("input", contents, &input, &err) ||
	    hs_mix_add(mix, input, NULL, &err) < 0)
		g_error("%s", err.cause);
	merging = hs_aggregator_of_input(hs_mix_into_input(mix), &options);
	if (hs_recorder_open(merging, path, &recorder, &err) ||
	    hs_aggregator_finish(merging, &err) ||
	    hs_aggregator_open_file(path, &options, &merged, &err) ||
	    hs_aggregator_finish(merged, &err) || hs_input_explain_damage(merged->input, &err))
		g_error("%s", err.cause);
	return merged->profile->samples;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autoptr(GBytes) contents = frame(data, size);
	struct hs_input *input;
	struct hs_err err;
	u64 samples;

	if (!hs_input_open_bytes("input", contents, &input, &err) && report_on(input, &samples) &&
	    samples != samples_after_merge(contents))
		abort();
	return 0;
}
