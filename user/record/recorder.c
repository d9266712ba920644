#include "record/recorder.h"

#include "base/clock.h"
#include "capture/capture.h"
#include "record/chunk_needs.h"

/* So that a chunk is written within 250 ms of the one before. */
#define FLUSH_AFTER_NS (250 * HS_NS_PER_MS - HS_DRAIN_INTERVAL_NS)
/* Left free below the size limit, for the names and mappings that one more event can bring. */
#define RESERVE_BYTES (24 << 10)
#define LEAST_CHUNK_BYTES (4 << 10)

struct hs_recorder {
	struct hs_chunk_needs needs; /* its writer is NULL between files */
	struct hs_capture *capture; /* or NULL */
	char *path;
	struct hs_rotation rotation;
	struct hs_recorder_totals totals; /* the bytes are those of finished files */
	u64 file_start_ns, last_flush_ns;
	bool chunk_is_empty;
	int status; /* of a write that failed while an event was being taken */
	struct hs_err failure;
};

char *hs_recorder_part_path(const char *path, u64 number)
{
	return g_strdup_printf("%s.%04" PRIu64, path, number);
}

static int begin_file(struct hs_recorder *recorder, struct hs_err *err)
{
	const struct hs_rotation *rotation = &recorder->rotation;
	struct hs_chunk_needs *needs = &recorder->needs;
	u64 number = ++recorder->totals.files;
	g_autofree char *part = hs_recorder_part_path(recorder->path, number);

	if (rotation->keep && number > rotation->keep) {
		g_autofree char *oldest =
			hs_recorder_part_path(recorder->path, number - rotation->keep);

		unlink(oldest); /* the user may have moved it away already */
	}
	needs->first_epoch = ++needs->profile->epoch;
	needs->samples = recorder->file_start_ns = 0;
	recorder->chunk_is_empty = true;
	return hs_writer_open(rotation->rotates ? part : recorder->path, &needs->writer, err);
}

static int end_file(struct hs_recorder *recorder, struct hs_err *err)
{
	hs_auto(hs_writer) struct hs_writer *writer = g_steal_pointer(&recorder->needs.writer);
	int ret = hs_writer_finish(writer, err);

	recorder->totals.bytes += hs_writer_size(writer);
	return ret;
}

static int end_chunk(struct hs_recorder *recorder, struct hs_err *err)
{
	recorder->chunk_is_empty = true;
	recorder->needs.profile->epoch++;
	return hs_writer_flush(recorder->needs.writer, err);
}

/* What the file can still take, were the open chunk not to compress at all. */
static u64 room_left(const struct hs_recorder *recorder)
{
	const struct hs_writer *writer = recorder->needs.writer;
	u64 most = recorder->rotation.max_bytes;

	if (!most)
		return UINT64_MAX;
	u64 pending = hs_writer_pending_bytes(writer);

	return most - MIN(most, hs_writer_size(writer) + pending + pending / 128 + RESERVE_BYTES);
}

static int after_event(struct hs_recorder *recorder, u64 time_ns, struct hs_err *err)
{
	const struct hs_rotation *rotation = &recorder->rotation;

	recorder->chunk_is_empty = false;
	recorder->file_start_ns = recorder->file_start_ns ?: time_ns;
	if (rotation->max_ns && time_ns - recorder->file_start_ns >= rotation->max_ns)
		return end_file(recorder, err);
	if (room_left(recorder) &&
	    !(recorder->needs.wrote_code && hs_writer_is_full(recorder->needs.writer)))
		return 0;
	int ret = end_chunk(recorder, err);

	if (ret || room_left(recorder) >= LEAST_CHUNK_BYTES)
		return ret;
	recorder->totals.reached_max_bytes = !rotation->rotates;
	return end_file(recorder, err);
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_recorder *recorder = context;

	if (recorder->status || !recorder->needs.writer)
		return;
	recorder->needs.room = room_left(recorder);
	if (!hs_write_with_needs(&recorder->needs, event, attribution))
		return;
	recorder->totals.samples += event->type == HS_EVENT_SAMPLE;
	recorder->status = after_event(recorder, event->time_ns, &recorder->failure);
	if (!recorder->status && !recorder->needs.writer && recorder->rotation.rotates)
		recorder->status = begin_file(recorder, &recorder->failure);
}

/* The samples first, since the lines may take a while. */
static int end_last_file(struct hs_recorder *recorder, struct hs_err *err)
{
	int ret = end_chunk(recorder, err);

	if (ret)
		return ret;
	recorder->needs.room = room_left(recorder);
	hs_write_last_needs(&recorder->needs);
	return end_file(recorder, err);
}

static int on_batch_done(void *context, bool is_last, struct hs_err *err)
{
	struct hs_recorder *recorder = context;
	u64 now_ns = recorder->capture ? hs_now_ns() : 0;

	if (recorder->status) {
		*err = recorder->failure;
		return recorder->status;
	}
	if (!recorder->needs.writer) {
		if (recorder->capture)
			hs_capture_stop(recorder->capture);
		return 0;
	}
	if (is_last)
		return end_last_file(recorder, err);
	if (recorder->chunk_is_empty || (now_ns - recorder->last_flush_ns < FLUSH_AFTER_NS &&
					 !hs_writer_is_full(recorder->needs.writer)))
		return 0;
	recorder->last_flush_ns = now_ns;
	return end_chunk(recorder, err);
}

int hs_recorder_open_series(struct hs_aggregator *aggregator, const char *path,
			    const struct hs_rotation *rotation, struct hs_recorder **out,
			    struct hs_err *err)
{
	hs_auto(hs_recorder) struct hs_recorder *recorder = g_new0(struct hs_recorder, 1);

	recorder->needs.profile = aggregator->profile;
	recorder->capture = aggregator->capture;
	recorder->path = g_strdup(path);
	recorder->rotation = *rotation;
	int ret = begin_file(recorder, err);

	if (ret)
		return ret;
	hs_aggregator_observe(aggregator, (struct hs_observer){ .context = recorder,
								.event = on_event,
								.batch_done = on_batch_done });
	*out = g_steal_pointer(&recorder);
	return 0;
}

int hs_recorder_open(struct hs_aggregator *aggregator, const char *path, struct hs_recorder **out,
		     struct hs_err *err)
{
	return hs_recorder_open_series(aggregator, path, &(struct hs_rotation){}, out, err);
}

void hs_recorder_free(struct hs_recorder *recorder)
{
	if (!recorder)
		return;
	hs_writer_free(recorder->needs.writer);
	hs_buffer_release(&recorder->needs.inlines);
	g_free(recorder->path);
	g_free(recorder);
}

struct hs_recorder_totals hs_recorder_totals(const struct hs_recorder *recorder)
{
	struct hs_recorder_totals totals = recorder->totals;

	totals.bytes += recorder->needs.writer ? hs_writer_size(recorder->needs.writer) : 0;
	return totals;
}
