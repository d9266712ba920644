#include "trace/hws/chunk.h"

#define COLUMN(name) (&decoder->columns[HS_COLUMN_##name])

void hs_chunk_decoder_start(struct hs_chunk_decoder *decoder, struct hs_cursor payload)
{
	hs_chunk_model_reset(&decoder->model);
	for (int i = 0; i < HS_COLUMNS; i++)
		decoder->columns[i] =
			i >= HS_COLUMN_STACKS && !hs_cursor_left(&payload)
				? (struct hs_cursor){}
				: hs_cursor_part(&payload, hs_cursor_varint(&payload));
	if (payload.overrun)
		hs_cursor_fail(COLUMN(TAGS));
}

static struct hs_bytes get_counted(struct hs_cursor *in)
{
	struct hs_cursor part = hs_cursor_part(in, hs_cursor_varint(in));

	return (struct hs_bytes){ part.at, hs_cursor_left(&part) };
}

static void get_words(struct hs_cursor *in, struct hs_words *words)
{
	words->count = hs_cursor_varint(in);
	if (words->count > HS_MAX_WORDS)
		hs_cursor_fail(in);
	for (u64 i = 0; i < words->count && !in->overrun; i++)
		words->values[i] = hs_cursor_varint(in);
}

static u64 get_frame(struct hs_chunk_decoder *decoder, u64 outer_address)
{
	GArray *frames = decoder->model.frames;
	u64 id = hs_cursor_varint(COLUMN(FRAMES));

	if (!id) {
		u64 address = outer_address + hs_cursor_delta(COLUMN(NEW_FRAMES));

		id = g_array_append_val(frames, address)->len;
	} else if (id > frames->len) {
		hs_cursor_fail(COLUMN(FRAMES));
		return 0;
	}
	return g_array_index(frames, u64, id - 1);
}

static struct hs_call_stack get_stack(struct hs_chunk_decoder *decoder)
{
	GArray *stacks = decoder->model.stacks;
	u64 id = hs_cursor_varint(COLUMN(STACKS)), added = hs_cursor_varint(COLUMN(STACKS));
	struct hs_call_stack frames = { .addresses = decoder->frames };

	if (id >= stacks->len || added > hs_cursor_left(COLUMN(FRAMES)) ||
	    added > HS_MAX_CALLERS - g_array_index(stacks, struct hs_chunk_stack, id).depth) {
		hs_cursor_fail(COLUMN(STACKS));
		return frames;
	}
	for (; added; added--) {
		const struct hs_chunk_stack *outer =
			&g_array_index(stacks, struct hs_chunk_stack, id);
		struct hs_chunk_stack fresh = { get_frame(decoder, outer->address), id,
						outer->depth + 1 };

		id = g_array_append_val(stacks, fresh)->len - 1;
	}
	for (const struct hs_chunk_stack *all = (const void *)stacks->data; id; id = all[id].parent)
		decoder->frames[frames.count++] = all[id].address;
	return frames;
}

static void get_field(struct hs_chunk_decoder *decoder, struct hs_cursor *in,
		      const struct hs_field *field)
{
	struct hs_event *event = &decoder->event;
	struct hs_bytes id;

	switch (field->kind) {
	case HS_FIELD_COUNT:
	case HS_FIELD_ADDRESS:
		*HS_FIELD_OF(event, field, u64) = hs_cursor_varint(in);
		break;
	case HS_FIELD_TEXT:
		*HS_FIELD_OF(event, field, const char *) = hs_cursor_string(in);
		break;
	case HS_FIELD_BUILD_ID:
		id = get_counted(in);
		*HS_FIELD_OF(event, field, struct hs_build_id) = hs_build_id_from(id.data, id.size);
		break;
	case HS_FIELD_BYTES:
		*HS_FIELD_OF(event, field, struct hs_bytes) = get_counted(in);
		break;
	case HS_FIELD_WORDS:
		get_words(in, HS_FIELD_OF(event, field, struct hs_words));
		break;
	case HS_FIELD_FRAMES:
		if (hs_cursor_varint(in))
			*HS_FIELD_OF(event, field, struct hs_call_stack) = get_stack(decoder);
		break;
	}
}

/* Returns false for a type that this version does not know. */
static bool get_record(struct hs_chunk_decoder *decoder)
{
	struct hs_event *event = &decoder->event;
	u64 type = hs_cursor_varint(COLUMN(RECORDS));

	decoder->model.time_ns += hs_cursor_delta(COLUMN(RECORDS));
	struct hs_cursor body = hs_cursor_part(COLUMN(RECORDS), hs_cursor_varint(COLUMN(RECORDS)));

	if (type == HS_EVENT_SAMPLE || type == HS_EVENT_SWITCH || type >= HS_EVENT_TYPES)
		return false;
	memset(event, 0, sizeof(*event));
	event->type = type;
	event->time_ns = decoder->model.time_ns;
	event->restated = hs_cursor_varint(&body) & 1;
	event->workload = hs_cursor_varint(&body);
	event->cpu = hs_cursor_varint(&body) - 1;
	event->pid = hs_cursor_varint(&body);
	event->tid = event->pid + hs_cursor_delta(&body);
	for (const struct hs_field *field = hs_event_layouts[type].fields; field->name; field++) {
		/* Fields that an older writer did not know read as 0 or "". */
		struct hs_cursor absent = {};

		get_field(decoder, hs_cursor_left(&body) ? &body : &absent, field);
	}
	if (body.overrun)
		hs_cursor_fail(COLUMN(RECORDS));
	return true;
}

static struct hs_chunk_context *get_context(struct hs_chunk_decoder *decoder, u64 tag)
{
	GArray *contexts = decoder->model.contexts;

	if (tag == contexts->len + 1) {
		struct hs_chunk_context fresh = { .time_ns = decoder->model.time_ns };

		fresh.key.workload = hs_cursor_varint(COLUMN(CONTEXTS));
		fresh.key.cpu = hs_cursor_varint(COLUMN(CONTEXTS)) - 1;
		fresh.key.pid = hs_cursor_varint(COLUMN(CONTEXTS));
		fresh.key.tid = fresh.key.pid + hs_cursor_delta(COLUMN(CONTEXTS));
		fresh.key.stream = hs_cursor_varint(COLUMN(CONTEXTS));
		fresh.key.flags = hs_cursor_varint(COLUMN(CONTEXTS));
		g_array_append_val(contexts, fresh);
	}
	return tag <= contexts->len ? &g_array_index(contexts, struct hs_chunk_context, tag - 1)
				    : NULL;
}

static u64 get_ip(struct hs_chunk_decoder *decoder)
{
	GArray *zones = decoder->model.zones;
	u64 id = hs_cursor_varint(COLUMN(ZONES));

	if (!id) {
		u64 zone = g_array_index(zones, u64, zones->len - 1) +
			   hs_cursor_delta(COLUMN(NEW_ZONES));

		id = g_array_append_val(zones, zone)->len - 1;
	} else if (id >= zones->len) {
		hs_cursor_fail(COLUMN(ZONES));
		return 0;
	}
	return g_array_index(zones, u64, id) << HS_ZONE_BITS | hs_cursor_u8(COLUMN(IPS_LOW));
}

static void get_memory(struct hs_chunk_decoder *decoder, struct hs_chunk_context *context,
		       struct hs_sample *sample)
{
	if (sample->flags & HWSAMP_SAMPLE_ADDRESS)
		sample->address = context->address += hs_cursor_delta(COLUMN(MEMORY));
	if (sample->flags & HWSAMP_SAMPLE_WEIGHT)
		sample->weight = hs_cursor_varint(COLUMN(MEMORY));
	if (sample->flags & HWSAMP_SAMPLE_DATA_SOURCE)
		sample->data_source = hs_cursor_varint(COLUMN(MEMORY));
}

static u32 get_edge(struct hs_chunk_decoder *decoder, u32 previous)
{
	GArray *edges = decoder->model.edges;
	struct hs_chunk_edge *before = &g_array_index(edges, struct hs_chunk_edge, previous);
	u64 code = hs_cursor_varint(COLUMN(EDGES));

	if (code == 1) {
		struct hs_chunk_edge fresh = {};

		fresh.branch.from = before->branch.to + hs_cursor_delta(COLUMN(NEW_EDGES));
		fresh.branch.to = fresh.branch.from + hs_cursor_delta(COLUMN(NEW_EDGES));
		fresh.branch.flags = hs_cursor_varint(COLUMN(NEW_EDGES));
		before->successor = edges->len;
		return g_array_append_val(edges, fresh)->len - 1;
	}
	if (code >= edges->len + 2)
		hs_cursor_fail(COLUMN(EDGES));
	else if (code)
		before->successor = code - 2;
	return before->successor;
}

static void get_branches(struct hs_chunk_decoder *decoder, struct hs_sample *sample)
{
	u64 count = hs_cursor_varint(COLUMN(BRANCH_COUNTS));
	u32 edge = 0;

	if (count > HS_MAX_BRANCHES) {
		hs_cursor_fail(COLUMN(BRANCH_COUNTS));
		return;
	}
	sample->branch_count = count;
	sample->branches = decoder->branches;
	while (count-- > 0) {
		struct hwsamp_branch *branch = &decoder->branches[count];

		edge = get_edge(decoder, edge);
		*branch = g_array_index(decoder->model.edges, struct hs_chunk_edge, edge).branch;
		branch->flags |= hs_cursor_varint(COLUMN(CYCLES)) << HS_BRANCH_CYCLES_SHIFT;
	}
}

static u64 get_time(struct hs_chunk_decoder *decoder, const struct hs_chunk_context *context,
		    u64 predicted_ns)
{
	u64 high = hs_cursor_delta(COLUMN(TIMES_HIGH));

	if (context->key.flags & HS_CONTEXT_WHOLE_US)
		return (predicted_ns / HS_NS_PER_US + high) * HS_NS_PER_US;
	return predicted_ns + (high << 8) + hs_cursor_u8(COLUMN(TIMES_LOW));
}

static void get_sample(struct hs_chunk_decoder *decoder, struct hs_chunk_context *context)
{
	struct hs_event *event = &decoder->event;
	const struct hs_context_key *key = &context->key;
	u64 period = context->period + hs_cursor_delta(COLUMN(PERIODS));

	event->type = HS_EVENT_SAMPLE;
	event->restated = false;
	event->workload = key->workload;
	event->cpu = key->cpu;
	event->pid = key->pid;
	event->tid = key->tid;
	event->time_ns = get_time(decoder, context, hs_chunk_predict_time(context, period));
	hs_chunk_learn_sample(&decoder->model, context, event->time_ns, period);
	event->sample = (struct hs_sample){ .ip = get_ip(decoder),
					    .period = period,
					    .stream = key->stream,
					    .flags = key->flags &
						     ~(HS_CONTEXT_WHOLE_US | HS_SAMPLE_BLOCKS) };
	get_memory(decoder, context, &event->sample);
	get_branches(decoder, &event->sample);
	if (key->flags & HS_SAMPLE_STACK) {
		struct hs_call_stack callers = get_stack(decoder);

		event->sample.callers = callers.addresses;
		event->sample.caller_count = callers.count;
	}
}

static bool is_damaged(const struct hs_chunk_decoder *decoder)
{
	bool overrun = false;

	for (int i = 0; i < HS_COLUMNS; i++)
		overrun |= decoder->columns[i].overrun;
	return overrun;
}

int hs_chunk_decode(struct hs_chunk_decoder *decoder)
{
	bool found = false;

	while (!found && hs_cursor_left(COLUMN(TAGS))) {
		u64 tag = hs_cursor_varint(COLUMN(TAGS));
		struct hs_chunk_context *context = tag ? get_context(decoder, tag) : NULL;

		if (tag && !context)
			return -EBADMSG;
		if (context)
			get_sample(decoder, context);
		found = context || get_record(decoder);
	}
	return is_damaged(decoder) ? -EBADMSG : found;
}

bool hs_chunk_decode_code(struct hs_chunk_decoder *decoder)
{
	while (hs_cursor_left(COLUMN(RECORDS)))
		if (get_record(decoder) && decoder->event.type == HS_EVENT_CODE)
			return !COLUMN(RECORDS)->overrun;
	return false;
}
