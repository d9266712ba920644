/*
 * Events are kept in segments, coded as a recording's chunks are. Each repeats the tasks and
 * mappings that it needs, so the oldest can be dropped. Code stays in the profile.
 */
#include "record/flight_recorder.h"

#include "record/recorder.h"
#include "record/synthesize.h"
#include "trace/hws/chunk.h"

#define SEGMENT_NS (5 * HS_NS_PER_S)
#define LEAST_SEGMENTS 32

struct function_use {
	const struct hs_site *site;
	u32 workload, pid, tid;
};

struct segment {
	u64 start_ns;
	GBytes *payload; /* NULL while it is open */
	GArray *functions; /* of struct function_use */
};

struct hs_flight_recorder {
	struct hs_profile *profile;
	u64 history_ns;
	size_t most_bytes, bytes;
	GQueue segments; /* the oldest first */
	struct segment *open; /* not among them; NULL until an event comes */
	struct hs_chunk_encoder encoder;
};

static size_t segment_bytes(const struct segment *segment)
{
	return g_bytes_get_size(segment->payload) +
	       segment->functions->len * sizeof(struct function_use);
}

static void free_segment(void *data)
{
	struct segment *segment = data;

	if (!segment)
		return;
	g_bytes_unref(segment->payload);
	g_array_unref(segment->functions);
	g_free(segment);
}

static void close_segment(struct hs_flight_recorder *flight)
{
	struct segment *segment = g_steal_pointer(&flight->open);
	struct hs_buffer payload = {};

	if (!segment)
		return;
	for (int i = 0; i < HS_COLUMNS; i++) {
		const struct hs_buffer *column = &flight->encoder.columns[i];

		hs_buffer_varint(&payload, column->size);
		hs_buffer_bytes(&payload, column->data, column->size);
	}
	segment->payload = g_bytes_new(payload.data, payload.size);
	hs_buffer_release(&payload);
	hs_chunk_encoder_reset(&flight->encoder);
	g_queue_push_tail(&flight->segments, segment);
	flight->bytes += segment_bytes(segment);
	flight->profile->epoch++;
}

static void drop_old_segments(struct hs_flight_recorder *flight)
{
	while (flight->segments.length > 1) {
		const struct segment *second = g_queue_peek_nth(&flight->segments, 1);

		if (flight->bytes <= flight->most_bytes &&
		    flight->profile->end_ns - second->start_ns <= flight->history_ns)
			return;
		flight->bytes -= segment_bytes(g_queue_peek_head(&flight->segments));
		free_segment(g_queue_pop_head(&flight->segments));
	}
}

static void encode(void *encoder, const struct hs_event *event)
{
	hs_chunk_encode(encoder, event);
}

static void note_functions(struct hs_flight_recorder *flight, const struct hs_event *event)
{
	const struct hs_profile *profile = flight->profile;

	for (u32 i = 0; i < profile->first_used_sites->len; i++) {
		struct function_use use = { profile->first_used_sites->pdata[i], event->workload,
					    event->pid, event->tid };
		struct hs_function *function = hs_site_function(use.site);

		if (!function || function->written_epoch == profile->epoch)
			continue;
		function->written_epoch = profile->epoch;
		g_array_append_val(flight->open->functions, use);
	}
}

static bool describes_session(const struct hs_event *event)
{
	return event->type == HS_EVENT_SESSION || event->type == HS_EVENT_STREAM ||
	       event->type == HS_EVENT_NOTE;
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_flight_recorder *flight = context;

	if (hs_is_synthesized_on_demand(event) || describes_session(event))
		return;
	if (!flight->open) {
		flight->open = g_new0(struct segment, 1);
		flight->open->start_ns = event->time_ns;
		flight->open->functions = g_array_new(FALSE, FALSE, sizeof(struct function_use));
	}
	if (attribution->task && hs_is_measurement(event)) {
		hs_synthesize_task_and_mappings(
			flight->profile, event, attribution->task,
			&(struct hs_event_sink){ encode, &flight->encoder });
		note_functions(flight, event);
	}
	hs_chunk_encode(&flight->encoder, event);
}

static int on_batch_done(void *context, G_GNUC_UNUSED bool is_last,
			 G_GNUC_UNUSED struct hs_err *err)
{
	struct hs_flight_recorder *flight = context;

	if (flight->open &&
	    (flight->profile->end_ns - flight->open->start_ns >= SEGMENT_NS ||
	     hs_chunk_encoder_size(&flight->encoder) >= flight->most_bytes / LEAST_SEGMENTS)) {
		close_segment(flight);
		drop_old_segments(flight);
	}
	return 0;
}

static void on_free(void *context)
{
	struct hs_flight_recorder *flight = context;

	g_queue_clear_full(&flight->segments, free_segment);
	free_segment(flight->open);
	hs_chunk_encoder_release(&flight->encoder);
	g_free(flight);
}

struct hs_flight_recorder *hs_flight_recorder_new(struct hs_aggregator *aggregator, u64 history_ns,
						  size_t most_bytes)
{
	struct hs_flight_recorder *flight = g_new0(struct hs_flight_recorder, 1);

	flight->profile = aggregator->profile;
	flight->profile->epoch = 1;
	flight->history_ns = history_ns;
	flight->most_bytes = most_bytes;
	hs_chunk_encoder_init(&flight->encoder);
	hs_aggregator_observe(aggregator, (struct hs_observer){ flight, on_event, on_batch_done,
								on_free, false });
	return flight;
}

/* An excerpt is read as a file would be, and so is recorded by the same code as a live run. */
struct excerpt_reader {
	u64 from_ns, to_ns;
	struct hs_u64map threads, processes; /* sets */
	GHashTable *sent_functions;
	bool wants_inlines;
	GQueue preamble; /* of struct hs_event: what comes before the decoder's next */
	struct hs_event *current;
	const GList *next_segment;
	struct hs_chunk_decoder decoder;
};

static u64 id_key(u32 workload, u32 id)
{
	return (u64)(workload & INT32_MAX) << 32 | id;
}

static void add_to_preamble(void *reader, const struct hs_event *event)
{
	g_queue_push_tail(&((struct excerpt_reader *)reader)->preamble, hs_event_dup(event));
}

static void start_segment(struct excerpt_reader *reader, const struct segment *segment)
{
	hs_for_each(const struct function_use, use, segment->functions) {
		struct hs_event cause = { .workload = use->workload,
					  .pid = use->pid,
					  .tid = use->tid,
					  .time_ns = MAX(segment->start_ns, reader->from_ns) };
		struct hs_function *function = hs_site_function(use->site);

		if (!function || !g_hash_table_add(reader->sent_functions, function))
			continue;
		if (reader->wants_inlines && !function->lines_provider)
			hs_function_fetch_inlines(function);
		struct hs_event code = hs_synthesize_function(&cause, use->site);

		add_to_preamble(reader, &code);
	}
	hs_chunk_decoder_start(&reader->decoder,
			       hs_cursor_over(g_bytes_get_data(segment->payload, NULL),
					      g_bytes_get_size(segment->payload)));
}

/* What earlier events said of the wanted processes still holds at the excerpt's start. */
static bool is_in_excerpt(const struct excerpt_reader *reader, const struct hs_event *event)
{
	if (event->time_ns > reader->to_ns)
		return false;
	if (event->type == HS_EVENT_LOSS || event->type == HS_EVENT_CPU)
		return event->time_ns >= reader->from_ns;
	if (hs_is_measurement(event))
		return event->time_ns >= reader->from_ns &&
		       hs_u64map_get(&reader->threads, id_key(event->workload, event->tid));
	return hs_u64map_get(&reader->processes, id_key(event->workload, event->pid));
}

static int next_of_excerpt(struct hs_input *input, const struct hs_event **event,
			   G_GNUC_UNUSED struct hs_err *err)
{
	struct excerpt_reader *reader = input->reader;
	struct hs_event *decoded = &reader->decoder.event;

	g_free(reader->current);
	while (!(*event = reader->current = g_queue_pop_head(&reader->preamble))) {
		if (hs_chunk_decode(&reader->decoder) <= 0) {
			if (!reader->next_segment)
				return 0;
			start_segment(reader, reader->next_segment->data);
			reader->next_segment = reader->next_segment->next;
		} else if (is_in_excerpt(reader, decoded)) {
			reader->current = hs_event_dup(decoded);
			reader->current->time_ns = MAX(decoded->time_ns, reader->from_ns);
			*event = reader->current;
			break;
		}
	}
	return 1;
}

static void close_excerpt(void *data)
{
	struct excerpt_reader *reader = data;

	hs_u64map_release(&reader->threads);
	hs_u64map_release(&reader->processes);
	g_hash_table_unref(reader->sent_functions);
	g_queue_clear_full(&reader->preamble, g_free);
	g_free(reader->current);
	hs_chunk_model_release(&reader->decoder.model);
	g_free(reader);
}

static struct hs_input *open_excerpt(const struct hs_flight_recorder *flight,
				     const struct hs_excerpt *excerpt)
{
	static const struct hs_input_format format = { .next = next_of_excerpt,
						       .close = close_excerpt,
						       .holds_code = true };
	struct excerpt_reader *reader = g_new0(struct excerpt_reader, 1);
	struct hs_input *input = g_new0(struct hs_input, 1);
	const GList *first = flight->segments.head;

	while (first->next && ((struct segment *)first->next->data)->start_ns < excerpt->from_ns)
		first = first->next;
	reader->next_segment = first;
	reader->from_ns = MAX(excerpt->from_ns, ((struct segment *)first->data)->start_ns);
	reader->to_ns = excerpt->to_ns;
	for (const struct hs_task_key *task = excerpt->tasks;
	     task < excerpt->tasks + excerpt->task_count; task++) {
		*hs_u64map_at(&reader->threads, id_key(task->workload, task->tid)) = true;
		*hs_u64map_at(&reader->processes, id_key(task->workload, task->pid)) = true;
	}
	reader->wants_inlines = hs_wants_inlines(flight->profile);
	reader->sent_functions = g_hash_table_new(NULL, NULL);
	hs_chunk_model_init(&reader->decoder.model);
	hs_synthesize_sessions(flight->profile, reader->from_ns,
			       &(struct hs_event_sink){ add_to_preamble, reader });
	input->format = &format;
	input->reader = reader;
	return input;
}

int hs_flight_recorder_save(struct hs_flight_recorder *flight, const struct hs_excerpt *excerpt,
			    const char *path, struct hs_saved *saved, struct hs_err *err)
{
	close_segment(flight);
	const struct segment *oldest = g_queue_peek_head(&flight->segments);

	if (!oldest || !excerpt->task_count)
		return hs_fail(err, ENODATA, NULL, "there are no samples in view to save");
	if (oldest->start_ns > excerpt->to_ns)
		return hs_fail(err, ENODATA, "resume, and save what is in view then",
			       "the samples in view are no longer kept");
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = hs_aggregator_of_input(
		open_excerpt(flight, excerpt), &(struct hs_aggregator_options){});
	hs_auto(hs_recorder) struct hs_recorder *recorder = NULL;
	int ret = hs_recorder_open(aggregator, path, &recorder, err)
			  ?: hs_aggregator_finish(aggregator, err);

	*saved = (struct hs_saved){ aggregator->profile->samples,
				    excerpt->to_ns - MAX(excerpt->from_ns, oldest->start_ns) };
	return ret;
}
