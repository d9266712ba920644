#include "simulators/champsim/trace_file.h"

#include <fcntl.h>
#include <lzma.h>

#include "base/draft.h"
#include "base/file.h"
#include "simulators/champsim/records.h"

#define BATCH_RECORDS 4096
#define OUTPUT_BYTES 65536
#define BLOCK_BYTES (16 << 20)
#define DICTIONARY_BYTES (1 << 20)
#define LONGEST_MATCH 273

struct writer {
	struct hs_champsim_trace *trace;
	struct hs_champsim_recorder recorder;
	u64 instructions; /* the open one too */
	u64 unplaced_at_start;
	struct hs_champsim_record *batch;
	size_t batched;
	lzma_stream xz;
	int fd, errnum;
};

/* Records are wide and alike, so a shallow search finds long matches, and position says much. */
static int start_compressing(lzma_stream *xz, u32 threads)
{
	lzma_options_lzma options = { .dict_size = DICTIONARY_BYTES,
				      .lp = LZMA_LCLP_MAX,
				      .pb = LZMA_PB_MAX,
				      .mode = LZMA_MODE_FAST,
				      .nice_len = LONGEST_MATCH,
				      .mf = LZMA_MF_HC4,
				      .depth = 4 };
	lzma_filter filters[] = { { LZMA_FILTER_LZMA2, &options }, { LZMA_VLI_UNKNOWN, NULL } };
	lzma_mt settings = { .threads = threads,
			     .block_size = BLOCK_BYTES,
			     .filters = filters,
			     .check = LZMA_CHECK_CRC64 };

	return lzma_stream_encoder_mt(xz, &settings) == LZMA_OK ? 0 : ENOMEM;
}

static int compress_batch(struct writer *writer, lzma_action action)
{
	lzma_stream *xz = &writer->xz;
	u8 output[OUTPUT_BYTES];
	lzma_ret ret;

	xz->next_in = (const u8 *)writer->batch;
	xz->avail_in = writer->batched * sizeof(*writer->batch);
	do {
		xz->next_out = output;
		xz->avail_out = sizeof(output);
		ret = lzma_code(xz, action);
		if (ret != LZMA_OK && ret != LZMA_STREAM_END)
			return ENOMEM;
		if (hs_write_all(writer->fd, output, sizeof(output) - xz->avail_out))
			return errno;
	} while (action == LZMA_FINISH ? ret != LZMA_STREAM_END : xz->avail_in > 0);
	return writer->trace->advance(writer->trace->context, writer->batched) ? 0 : ECANCELED;
}

static void put_record(struct writer *writer, struct hs_champsim_record record)
{
	writer->batch[writer->batched++] = record;
	if (writer->batched < BATCH_RECORDS)
		return;
	writer->errnum = writer->errnum ?: compress_batch(writer, LZMA_RUN);
	writer->batched = 0;
}

/* The queues' backlog counts too: what is in it at the region's end comes too late. */
static u64 unplaced_lines(const struct hs_champsim_recorder *recorder)
{
	u64 lines = recorder->lost;

	for (size_t i = 0; i < G_N_ELEMENTS(recorder->waiting); i++)
		lines += recorder->waiting[i].added - recorder->waiting[i].taken;
	return lines;
}

static void close_record(struct writer *writer, u64 next)
{
	const struct hs_region_program *span = writer->trace->span;

	put_record(writer, hs_champsim_close(&writer->recorder, next));
	if (writer->instructions == span->start_instruction)
		writer->unplaced_at_start = unplaced_lines(&writer->recorder);
	if (writer->instructions == span->end_instruction)
		writer->trace->unplaced_lines =
			MAX(unplaced_lines(&writer->recorder), writer->unplaced_at_start) -
			writer->unplaced_at_start;
}

static bool on_instruction(void *context, const struct hs_traced_instruction *instruction)
{
	struct writer *writer = context;

	if (writer->instructions)
		close_record(writer, instruction->address);
	hs_champsim_open(&writer->recorder, instruction);
	writer->instructions++;
	return !writer->errnum;
}

static void on_access(void *context, u64 address, bool is_store)
{
	hs_champsim_access(&((struct writer *)context)->recorder, address, is_store);
}

/* Where the program exits within the margin, the rest is records that do nothing, at that place. */
static int write_records(struct writer *writer, struct hs_err *err)
{
	const struct hs_champsim_trace *trace = writer->trace;
	u64 end = trace->span->end_instruction, length = end + HS_CHAMPSIM_MARGIN;
	int ret = trace->tracer(trace->program, end, length,
				&(struct hs_trace_sink){ writer, on_instruction, on_access }, err);

	if (ret || writer->errnum)
		return ret;
	close_record(writer, writer->recorder.fall_through);
	for (; writer->instructions < length; writer->instructions++)
		put_record(writer, (struct hs_champsim_record){ .ip = writer->recorder.open.ip });
	writer->errnum = writer->errnum ?: compress_batch(writer, LZMA_FINISH);
	return 0;
}

int hs_champsim_trace_write(struct hs_champsim_trace *trace, struct hs_err *err)
{
	g_autofree struct hs_champsim_record *batch =
		g_new(struct hs_champsim_record, BATCH_RECORDS);
	struct writer writer = { .trace = trace, .batch = batch, .xz = LZMA_STREAM_INIT };

	/* Addresses and branches give away much of the data. */
	writer.fd = open(trace->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, HS_PRIVATE);
	writer.errnum = writer.fd < 0 ? errno : start_compressing(&writer.xz, trace->threads);
	int ret = writer.errnum ? 0 : write_records(&writer, err);

	lzma_end(&writer.xz);
	hs_champsim_recorder_release(&writer.recorder);
	if (writer.fd >= 0 && close(writer.fd))
		writer.errnum = writer.errnum ?: errno;
	if (ret || !writer.errnum || writer.errnum == ECANCELED)
		return ret;
	errno = writer.errnum;
	return hs_fail_errno(err, "a trace takes about a byte an instruction: make room for it",
			     "cannot write %s", trace->final_path);
}
