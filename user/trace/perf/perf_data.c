/*
 * The file is read twice. The survey learns the events and build ids, and for each stretch of
 * records the earliest time that is still to come. So the second pass holds back only what is
 * out of order, whether or not the writer marked rounds, and whether or not they are true.
 * Of a directory's files, it always goes on with the one that has the earliest time to come.
 */
#include "trace/perf/perf_data.h"

#include "trace/merger.h"
#include "trace/perf/perf_group.h"
#include "trace/perf/perf_stack.h"
#include "trace/perf/perf_streams.h"
#include "trace/perf/perf_walk.h"

#define STRETCH_RECORDS 128
#define MISC_DROPPED_BY_FILTER (1 << 15) /* PERF_RECORD_MISC_LOST_SAMPLES_BPF */

struct stretch {
	u64 earliest_ns; /* after the survey: from here to the end of the file */
	u64 latest_ns;
	bool is_unsorted;
};

/* A perf.data, or one file of a directory. */
struct file {
	GBytes *contents;
	struct hs_cursor records;
	struct hs_perf_walk walk;
	GArray *stretches;
	u32 next_stretch;
	u64 latest_ns; /* of the records so far in this pass */
	size_t released_bytes;
};

struct reader {
	struct hs_perf_header header;
	struct file *files, *file; /* all, and the one being read */
	struct file *next_file; /* NULL once every stretch has been begun */
	u32 file_count;
	struct hs_merger *merger;

	u32 records_in_order; /* so many more may go past the merger */
	u64 held_events;
	u64 start_ns, now_ns, limit_ns;
	u64 kernel_start; /* 0 if unknown */
	bool reads_groups;
	struct hs_u64map group_counts;
	u64 lost_in_rings, lost_by_counters;

	GPtrArray *preamble; /* of struct hs_event: the session and streams */
	u32 next_in_preamble;
	struct hs_event event;
	struct hs_perf_stack_room stack_room;
};

/* Returns -1 if the id is of no event. Records that perf made up have id 0. */
static int event_of_record(const struct reader *reader)
{
	const struct hs_perf_header *header = &reader->header;

	if (header->events->len <= 1)
		return (int)header->events->len - 1;
	u64 id = hs_perf_record_id(&hs_perf_event_at(header, 0)->attr, &reader->file->walk.header,
				   reader->file->walk.body);
	int index = (int)hs_u64map_get(&header->event_by_id, id) - 1;

	return id && reader->file->walk.header.type == PERF_RECORD_SAMPLE ? index : MAX(index, 0);
}

/* Kernel addresses need no mapping, a filter's work is no loss, and only capture has switches. */
static bool is_of_no_use(const struct perf_event_header *record, const struct hs_event *event)
{
	if (record->type == PERF_RECORD_LOST_SAMPLES)
		return record->misc & MISC_DROPPED_BY_FILTER;
	return event->type == HS_EVENT_SWITCH ||
	       (event->type == HS_EVENT_MAP &&
		(event->pid == UINT32_MAX || hs_is_kernel_address(event->map.start)));
}

/*
 * What perf read from /proc has time 0, and holds from the start wherever it is in the file.
 * Other records that have no time keep their place. Returns whether it is of the first kind.
 */
static bool settle_time(struct reader *reader, const struct perf_event_attr *attr, bool is_sample,
			u64 *time_ns)
{
	if (*time_ns && *time_ns != UINT64_MAX) {
		reader->file->latest_ns = MAX(reader->file->latest_ns, *time_ns);
		return false;
	}
	bool is_initial = !is_sample && attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME;

	*time_ns = is_initial ? 0 : reader->file->latest_ns;
	return is_initial;
}

static void add_stack(struct reader *reader, const struct perf_event_attr *attr,
		      struct hs_sample *sample)
{
	const char *arch = reader->header.session.arch;

	hs_perf_sample_add_stack(attr, reader->file->walk.body, &reader->stack_room, sample);
	/* Another machine numbers its registers differently. */
	if (sample->dump && arch && *arch && strcmp(arch, "x86_64") != 0) {
		sample->dump = NULL;
		sample->flags |= HS_SAMPLE_STACK_CUT;
	}
}

/* Returns 1, 0 for a record that is no event, or -EBADMSG. */
static int decode(struct reader *reader, struct hs_event *event, bool *is_initial)
{
	const struct hs_perf_walk *walk = &reader->file->walk;

	if (walk->header.type >= HS_PERF_RECORD_ATTR)
		return 0;
	int index = event_of_record(reader);

	if (index < 0)
		return -EBADMSG;
	const struct perf_event_attr *attr = &hs_perf_event_at(&reader->header, index)->attr;
	int ret = walk->header.type == PERF_RECORD_SAMPLE
			  ? hs_perf_sample_decode(attr, walk->header.misc, walk->body.at,
						  hs_cursor_left(&walk->body), event)
			  : hs_perf_record_decode(attr, &walk->header, walk->body, event);

	if (ret > 0 && event->type == HS_EVENT_MAP &&
	    g_str_has_prefix(event->map.path, HS_PERF_KERNEL_PATH))
		reader->kernel_start = event->map.offset;
	if (ret <= 0 || is_of_no_use(&walk->header, event))
		return MIN(ret, 0);
	if (event->type == HS_EVENT_SAMPLE)
		event->sample.stream = index;
	if (event->type == HS_EVENT_SAMPLE && hs_perf_attr_has_stacks(attr))
		add_stack(reader, attr, &event->sample);
	*is_initial = settle_time(reader, attr, event->type == HS_EVENT_SAMPLE, &event->time_ns);
	return 1;
}

static void hold(struct reader *reader, const struct hs_event *event)
{
	hs_merger_add(reader->merger, event);
	reader->held_events++;
}

static inline void survey_time(struct reader *reader, struct stretch *stretch, u64 time_ns)
{
	stretch->is_unsorted |= time_ns < stretch->latest_ns;
	stretch->earliest_ns = MIN(stretch->earliest_ns, time_ns);
	stretch->latest_ns = MAX(stretch->latest_ns, time_ns);
	if (time_ns)
		reader->start_ns = MIN(reader->start_ns ?: UINT64_MAX, time_ns);
}

static inline void survey_sample(struct reader *reader, struct stretch *stretch)
{
	int index = event_of_record(reader);

	if (index < 0)
		return;
	struct hs_perf_event *event = hs_perf_event_at(&reader->header, index);
	u64 time_ns = hs_perf_sample_time(&event->attr, reader->file->walk.body);

	event->samples++;
	settle_time(reader, &event->attr, true, &time_ns);
	survey_time(reader, stretch, time_ns);
}

static void survey_sideband(struct reader *reader, struct stretch *stretch)
{
	u32 type = reader->file->walk.header.type;
	struct hs_event event;
	bool is_initial;

	if (decode(reader, &event, &is_initial) <= 0)
		return;
	if (event.type == HS_EVENT_MAP)
		hs_perf_build_ids_survey(reader->header.build_ids, &event);
	if (type == PERF_RECORD_LOST)
		reader->lost_in_rings += event.loss.count;
	if (!is_initial)
		survey_time(reader, stretch, event.time_ns);
	else if (type == PERF_RECORD_LOST_SAMPLES)
		reader->lost_by_counters += event.loss.count;
	else
		hold(reader, &event);
}

static void release_what_was_read(const struct hs_input *input, struct file *file)
{
	hs_input_release_in(input, file->contents, file->walk.rest.at, &file->released_bytes);
}

/* Returns 1 if there may be another, 0 or an error. */
static int survey_stretch(struct hs_input *input, struct reader *reader, struct hs_err *err)
{
	struct stretch stretch = { .earliest_ns = UINT64_MAX };
	struct hs_perf_walk *walk = &reader->file->walk;
	int taken = 0, ret = 0;

	for (; !ret && taken < STRETCH_RECORDS && hs_perf_walk_next(walk); taken++) {
		if (walk->header.type == PERF_RECORD_SAMPLE)
			survey_sample(reader, &stretch);
		else if (walk->header.type < HS_PERF_RECORD_ATTR)
			survey_sideband(reader, &stretch);
		else
			ret = hs_perf_header_add_record(&reader->header, &walk->header, walk->body,
							input->path, err);
	}
	g_array_append_val(reader->file->stretches, stretch);
	release_what_was_read(input, reader->file);
	return ret ?: taken == STRETCH_RECORDS;
}

static bool has_samples(const struct hs_perf_header *header)
{
	for (u32 i = 0; i < header->events->len; i++)
		if (hs_perf_event_at(header, i)->samples)
			return true;
	return false;
}

static int judge_file(struct hs_input *input, const struct reader *reader, struct hs_err *err)
{
	const struct hs_perf_walk *walk = &reader->file->walk;

	if (walk->end == HS_PERF_WALK_TOO_LARGE)
		return hs_fail(err, E2BIG, "record without -z",
			       "%s unpacks to more than %d times its size", input->path,
			       HS_PERF_MAX_EXPANSION);
	if (!reader->header.events->len)
		return hs_fail(err, EBADMSG, "see what 'perf record' printed, and record again",
			       "%s ends before it names an event", input->path);
	if (walk->has_trace && !has_samples(&reader->header))
		return hs_fail(err, ENOTSUP,
			       "make samples of it: 'perf inject --itrace=i100000il32 --strip'",
			       "%s holds a hardware trace and no samples", input->path);
	input->damage.truncated |= walk->end != HS_PERF_WALK_WHOLE;
	if (walk->end == HS_PERF_WALK_DAMAGED) {
		input->damage.chunks++;
		input->damage.bytes += hs_cursor_left(&walk->rest);
	}
	return 0;
}

static void rewind_file(struct file *file)
{
	hs_perf_walk_release(&file->walk);
	hs_perf_walk_start(&file->walk, file->records);
	file->latest_ns = file->released_bytes = 0;
}

static int survey_file(struct hs_input *input, struct reader *reader, GBytes *contents,
		       struct hs_cursor records, struct hs_err *err)
{
	struct file *file = reader->file = &reader->files[reader->file_count++];
	int ret;

	file->contents = contents;
	file->records = records;
	file->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
	rewind_file(file);
	do
		ret = survey_stretch(input, reader, err);
	while (ret > 0);

	struct stretch *stretches = (struct stretch *)file->stretches->data;

	for (u32 i = file->stretches->len - 1; i > 0; i--)
		stretches[i - 1].earliest_ns =
			MIN(stretches[i - 1].earliest_ns, stretches[i].earliest_ns);
	ret = ret ?: judge_file(input, reader, err);
	rewind_file(file);
	return ret;
}

/* Finds the file to go on with, and the time up to which events are complete until then. */
static void look_ahead(struct reader *reader)
{
	reader->next_file = NULL;
	reader->limit_ns = UINT64_MAX;
	for (struct file *file = reader->files; file < reader->files + reader->file_count; file++) {
		if (file->next_stretch == file->stretches->len)
			continue;
		u64 earliest_ns = g_array_index(file->stretches, struct stretch, file->next_stretch)
					  .earliest_ns;

		if (!reader->next_file || earliest_ns < reader->limit_ns) {
			reader->next_file = file;
			reader->limit_ns = earliest_ns;
		}
	}
}

static int survey(struct hs_input *input, struct reader *reader, struct hs_err *err)
{
	const struct hs_perf_header *header = &reader->header;
	u32 rings = input->rings ? input->rings->len : 0;

	if (header->has_ring_files && !rings)
		return hs_fail(err, ENOENT,
			       "name the whole directory that 'perf record --threads' wrote",
			       "%s is only the header of a perf.data directory", input->path);
	input->damage.truncated = header->is_truncated || input->lacks_a_ring;
	reader->files = g_new0(struct file, 1 + rings);
	int ret = survey_file(input, reader, input->contents, header->records, err);

	for (u32 i = 0; !ret && i < rings; i++) {
		GBytes *ring = input->rings->pdata[i];

		ret = survey_file(
			input, reader, ring,
			hs_cursor_over(g_bytes_get_data(ring, NULL), g_bytes_get_size(ring)), err);
	}
	look_ahead(reader);
	reader->limit_ns = 0;
	return ret;
}

static void write_preamble(struct reader *reader)
{
	struct hs_perf_header *header = &reader->header;
	g_autofree struct hs_stream *streams = g_new(struct hs_stream, header->events->len);
	struct hs_event event = { .type = HS_EVENT_SESSION,
				  .cpu = HS_NO_CPU,
				  .time_ns = reader->start_ns,
				  .session = header->session };

	event.session.source = "perf.data";
	event.session.evidence = hs_perf_streams_describe(header, streams);
	if (event.session.unix_time_ns)
		event.session.unix_time_ns += reader->start_ns - header->clock_ns;
	g_ptr_array_add(reader->preamble, hs_event_dup(&event));

	event.type = HS_EVENT_STREAM;
	for (u32 i = 0; i < header->events->len; i++) {
		event.stream = streams[i];
		g_ptr_array_add(reader->preamble, hs_event_dup(&event));
	}
	if (reader->kernel_start) {
		g_autofree char *start = g_strdup_printf("0x%" PRIx64, reader->kernel_start);

		event.type = HS_EVENT_NOTE;
		event.note = (struct hs_note){ HS_NOTE_KERNEL_START, start };
		g_ptr_array_add(reader->preamble, hs_event_dup(&event));
	}
	if (hs_perf_event_at(header, 0)->attr.use_clockid &&
	    hs_perf_event_at(header, 0)->attr.clockid == CLOCK_MONOTONIC) {
		event.type = HS_EVENT_NOTE;
		event.note = (struct hs_note){ HS_NOTE_MONOTONIC_CLOCK, "yes" };
		g_ptr_array_add(reader->preamble, hs_event_dup(&event));
	}
	/* Since 6.1, perf ends with each counter's total loss, which the rings have mostly told. */
	if (reader->lost_by_counters > reader->lost_in_rings) {
		event.type = HS_EVENT_LOSS;
		event.loss = (struct hs_loss){ HS_LOSS_SAMPLES,
					       reader->lost_by_counters - reader->lost_in_rings };
		g_ptr_array_add(reader->preamble, hs_event_dup(&event));
	}
}

static int open_reader(struct hs_input *input, struct hs_cursor contents, struct hs_err *err)
{
	struct reader *reader = input->reader = g_new0(struct reader, 1);

	reader->merger = hs_merger_new();
	reader->preamble = g_ptr_array_new_with_free_func(g_free);
	int ret = hs_perf_header_read(&reader->header, contents, input->path, err)
			  ?: survey(input, reader, err);

	if (ret)
		return ret;
	write_preamble(reader);
	reader->now_ns = reader->start_ns;
	return 0;
}

/* Gives reader->event its period by the counts that it holds, and makes samples of the others. */
static void weigh_by_group(const struct hs_input *input, struct reader *reader)
{
	const struct hs_perf_header *header = &reader->header;
	struct hs_event member = reader->event;
	const struct perf_event_attr *attr = &hs_perf_event_at(header, member.sample.stream)->attr;
	u64 id;

	if (!hs_perf_reads_group(attr))
		return;
	struct hs_perf_group_reads reads =
		hs_perf_group_reads(attr, reader->file->walk.body, member.tid);

	while (hs_perf_group_next(&reads, &reader->group_counts, &id, &member.sample.period)) {
		u32 index = hs_u64map_get(&header->event_by_id, id) - 1;

		if (index == reader->event.sample.stream) {
			reader->event.sample.period = member.sample.period;
		} else if (input->wants_group_members && index < header->events->len &&
			   member.sample.period) {
			member.sample.stream = index;
			member.sample.flags &= ~HS_SAMPLE_TIMER;
			if (hs_perf_attr_is_timer(&hs_perf_event_at(header, index)->attr))
				member.sample.flags |= HS_SAMPLE_TIMER;
			hold(reader, &member);
		}
	}
}

/* Returns whether the next record is one for reader->event. */
static bool read_record(struct hs_input *input, struct reader *reader)
{
	bool is_initial;
	int ret = hs_perf_walk_next(&reader->file->walk)
			  ? decode(reader, &reader->event, &is_initial)
			  : 0;

	if (ret < 0) {
		input->damage.chunks++;
		input->damage.bytes += reader->file->walk.header.size;
	}
	if (reader->reads_groups && ret > 0 && reader->event.type == HS_EVENT_SAMPLE)
		weigh_by_group(input, reader);
	return ret > 0 && !is_initial;
}

static void begin_stretch(struct hs_input *input, struct reader *reader)
{
	struct file *file = reader->file = reader->next_file;
	const struct stretch *stretch =
		&g_array_index(file->stretches, struct stretch, file->next_stretch++);

	release_what_was_read(input, file);
	look_ahead(reader);
	if (!reader->held_events && !reader->reads_groups && !stretch->is_unsorted &&
	    stretch->latest_ns <= reader->limit_ns) {
		reader->records_in_order = STRETCH_RECORDS;
		return;
	}
	for (int i = 0; i < STRETCH_RECORDS; i++)
		if (read_record(input, reader))
			hold(reader, &reader->event);
}

static const struct hs_event *next_in_order(struct hs_input *input, struct reader *reader)
{
	for (;; begin_stretch(input, reader)) {
		while (reader->records_in_order) {
			reader->records_in_order--;
			if (read_record(input, reader))
				return &reader->event;
		}
		const struct hs_event *held = hs_merger_next(reader->merger, reader->limit_ns);

		reader->held_events -= !!held;
		if (held || !reader->next_file)
			return held;
	}
}

/* Adds what only the whole file could tell. */
static const struct hs_event *amend(struct reader *reader, const struct hs_event *event)
{
	reader->now_ns = MAX(reader->now_ns, event->time_ns);
	if (event->time_ns == reader->now_ns && event->type != HS_EVENT_MAP)
		return event;
	reader->event = *event;
	reader->event.time_ns = reader->now_ns;
	if (event->type == HS_EVENT_MAP && !event->map.build_id.size)
		reader->event.map.build_id =
			hs_perf_build_id_of(reader->header.build_ids, &event->map);
	return &reader->event;
}

static const struct hs_event *note_groups(const struct hs_input *input, struct reader *reader,
					  struct hs_event *event)
{
	if (event->type != HS_EVENT_STREAM ||
	    !hs_perf_reads_group(&hs_perf_event_at(&reader->header, event->stream.index)->attr))
		return event;
	reader->reads_groups = true;
	if (input->wants_group_members)
		event->stream.flags &= ~(u64)(HS_STREAM_EMPTY | HS_STREAM_AUXILIARY);
	return event;
}

static int next_event(struct hs_input *input, const struct hs_event **event,
		      G_GNUC_UNUSED struct hs_err *err)
{
	struct reader *reader = input->reader;

	if (reader->next_in_preamble < reader->preamble->len) {
		*event = note_groups(input, reader,
				     reader->preamble->pdata[reader->next_in_preamble++]);
		return 1;
	}
	const struct hs_event *next = next_in_order(input, reader);

	if (next)
		*event = amend(reader, next);
	return next != NULL;
}

static void close_reader(void *data)
{
	struct reader *reader = data;

	if (!reader)
		return;
	hs_perf_header_release(&reader->header);
	for (u32 i = 0; i < reader->file_count; i++) {
		hs_perf_walk_release(&reader->files[i].walk);
		g_array_unref(reader->files[i].stretches);
	}
	g_free(reader->files);
	hs_u64map_release(&reader->group_counts);
	hs_merger_free(reader->merger);
	g_ptr_array_unref(reader->preamble);
	g_free(reader);
}

const struct hs_input_format hs_perf_data_format = {
	.recognises = hs_perf_header_recognises,
	.open = open_reader,
	.next = next_event,
	.close = close_reader,
};
