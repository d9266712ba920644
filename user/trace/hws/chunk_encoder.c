/*
 * zstd does poorly on whole samples, whose fields change at different rates. So each field goes to
 * a column of its own, and what can be predicted is left out:
 *
 * - what samples share (CPU, task, event) is a numbered context;
 * - a time is the error of a prediction from the context's last sample, as with the differences of
 * differences in Pelkonen et al., "Gorilla", VLDB 2015;
 * - an address is a numbered zone of 256 bytes, which repeats, and a low byte, which is nearly
 * noise;
 * - a branch is a numbered edge, predicted to be the one that last followed the edge before it;
 * - a call stack is a numbered node of a tree, so only frames that branch off anew are spelt out.
 *
 * The decoder learns the same tables as it reads, so none is stored.
 */
#include "trace/hws/chunk.h"

#define COLUMN(name) (&encoder->columns[HS_COLUMN_##name])

void hs_chunk_encoder_init(struct hs_chunk_encoder *encoder)
{
	*encoder = (struct hs_chunk_encoder){};
	hs_chunk_model_init(&encoder->model);
	encoder->last_path = g_array_new(FALSE, FALSE, sizeof(u32));
}

void hs_chunk_encoder_reset(struct hs_chunk_encoder *encoder)
{
	for (int i = 0; i < HS_COLUMNS; i++)
		encoder->columns[i].size = 0;
	hs_chunk_model_reset(&encoder->model);
	hs_u64map_clear(&encoder->context_ids);
	hs_u64map_clear(&encoder->zone_ids);
	hs_u64map_clear(&encoder->edge_ids);
	hs_u64map_clear(&encoder->stack_ids);
	hs_u64map_clear(&encoder->frame_ids);
	g_array_set_size(encoder->last_path, 0);
}

void hs_chunk_encoder_release(struct hs_chunk_encoder *encoder)
{
	for (int i = 0; i < HS_COLUMNS; i++)
		hs_buffer_release(&encoder->columns[i]);
	hs_buffer_release(&encoder->record);
	hs_chunk_model_release(&encoder->model);
	hs_u64map_release(&encoder->context_ids);
	hs_u64map_release(&encoder->zone_ids);
	hs_u64map_release(&encoder->edge_ids);
	hs_u64map_release(&encoder->stack_ids);
	hs_u64map_release(&encoder->frame_ids);
	g_array_unref(encoder->last_path);
}

size_t hs_chunk_encoder_size(const struct hs_chunk_encoder *encoder)
{
	size_t size = 0;

	for (int i = 0; i < HS_COLUMNS; i++)
		size += encoder->columns[i].size;
	return size;
}

/* Dictionaries are found by hash. After a collision the entry is merely defined once more. */
static u64 hash_of(u64 a, u64 b, u64 c)
{
	return (hs_mix64(a) + 3 * hs_mix64(b + c * UINT64_C(0xd6e8feb86659fd93))) >> 1;
}

static bool is_stack(const GArray *stacks, u32 id, u32 parent, u64 address)
{
	const struct hs_chunk_stack *stack = &g_array_index(stacks, struct hs_chunk_stack, id);

	return id && stack->parent == parent && stack->address == address;
}

static u32 put_frame(struct hs_chunk_encoder *encoder, u32 parent, u64 address)
{
	GArray *stacks = encoder->model.stacks, *frames = encoder->model.frames;
	const struct hs_chunk_stack *outer = &g_array_index(stacks, struct hs_chunk_stack, parent);
	struct hs_chunk_stack fresh = { address, parent, outer->depth + 1 };
	u64 *id = hs_u64map_at(&encoder->frame_ids, hash_of(address, 0, 0));

	if (*id && g_array_index(frames, u64, *id - 1) == address) {
		hs_buffer_varint(COLUMN(FRAMES), *id);
	} else {
		hs_buffer_varint(COLUMN(FRAMES), 0);
		hs_buffer_delta(COLUMN(NEW_FRAMES), address - outer->address);
		*id = g_array_append_val(frames, address)->len;
	}
	*hs_u64map_at(&encoder->stack_ids, hash_of(address, parent, 0)) = stacks->len;
	return g_array_append_val(stacks, fresh)->len - 1;
}

static void put_stack(struct hs_chunk_encoder *encoder, const u64 *addresses, u32 count)
{
	const GArray *stacks = encoder->model.stacks;
	u32 last_count = encoder->last_path->len, depth = 0, id = 0;
	u32 *path = (u32 *)g_array_set_size(encoder->last_path, count)->data;

	/* Most of a deep stack is as in the last one, which spares the hashing. */
	for (; depth < count; id = path[depth++]) {
		u64 address = addresses[count - 1 - depth];

		if (depth < last_count && is_stack(stacks, path[depth], id, address))
			continue;
		path[depth] = hs_u64map_get(&encoder->stack_ids, hash_of(address, id, 0));
		if (!is_stack(stacks, path[depth], id, address))
			break;
	}
	hs_buffer_varint(COLUMN(STACKS), id);
	hs_buffer_varint(COLUMN(STACKS), count - depth);
	for (; depth < count; depth++)
		id = path[depth] = put_frame(encoder, id, addresses[count - 1 - depth]);
}

static void put_counted(struct hs_buffer *out, const void *bytes, size_t size)
{
	hs_buffer_varint(out, size);
	hs_buffer_bytes(out, bytes, size);
}

static void put_field(struct hs_chunk_encoder *encoder, const struct hs_event *event,
		      const struct hs_field *field)
{
	struct hs_buffer *out = &encoder->record;
	const struct hs_call_stack *frames = HS_FIELD_OF(event, field, struct hs_call_stack);
	const struct hs_build_id *id = HS_FIELD_OF(event, field, struct hs_build_id);
	const struct hs_bytes *bytes = HS_FIELD_OF(event, field, struct hs_bytes);
	const struct hs_words *words = HS_FIELD_OF(event, field, struct hs_words);

	switch (field->kind) {
	case HS_FIELD_COUNT:
	case HS_FIELD_ADDRESS:
		hs_buffer_varint(out, *HS_FIELD_OF(event, field, u64));
		break;
	case HS_FIELD_TEXT:
		hs_buffer_string(out, *HS_FIELD_OF(event, field, const char *));
		break;
	case HS_FIELD_BUILD_ID:
		put_counted(out, id->bytes, id->size);
		break;
	case HS_FIELD_BYTES:
		put_counted(out, bytes->data, bytes->size);
		break;
	case HS_FIELD_WORDS:
		hs_buffer_varint(out, words->count);
		for (u64 i = 0; i < words->count; i++)
			hs_buffer_varint(out, words->values[i]);
		break;
	case HS_FIELD_FRAMES:
		hs_buffer_varint(out, frames->count > 0);
		if (frames->count)
			put_stack(encoder, frames->addresses, frames->count);
		break;
	}
}

static void put_record(struct hs_chunk_encoder *encoder, const struct hs_event *event)
{
	struct hs_buffer *body = &encoder->record;

	body->size = 0;
	hs_buffer_varint(body, event->restated);
	hs_buffer_varint(body, event->workload);
	hs_buffer_varint(body, (u32)(event->cpu + 1));
	hs_buffer_varint(body, event->pid);
	hs_buffer_delta(body, (u64)event->tid - event->pid);
	for (const struct hs_field *field = hs_event_layouts[event->type].fields; field->name;
	     field++)
		put_field(encoder, event, field);

	hs_buffer_varint(COLUMN(TAGS), 0);
	hs_buffer_varint(COLUMN(RECORDS), event->type);
	hs_buffer_delta(COLUMN(RECORDS), event->time_ns - encoder->model.time_ns);
	put_counted(COLUMN(RECORDS), body->data, body->size);
	encoder->model.time_ns = event->time_ns;
}

static struct hs_chunk_context *put_context(struct hs_chunk_encoder *encoder,
					    const struct hs_event *event)
{
	GArray *contexts = encoder->model.contexts;
	struct hs_context_key key = { event->workload, event->cpu,	     event->pid,
				      event->tid,      event->sample.stream, event->sample.flags };

	if (key.flags & HS_SAMPLE_TIMER && event->time_ns % HS_NS_PER_US == 0)
		key.flags |= HS_CONTEXT_WHOLE_US;
	u64 *tag = hs_u64map_at(&encoder->context_ids, hash_of((u64)key.pid << 32 | key.tid,
							       (u64)key.workload << 32 | key.cpu,
							       (u64)key.stream << 32 | key.flags));

	if (!*tag || memcmp(&g_array_index(contexts, struct hs_chunk_context, *tag - 1).key, &key,
			    sizeof(key)) != 0) {
		struct hs_chunk_context fresh = { .key = key, .time_ns = encoder->model.time_ns };

		*tag = g_array_append_val(contexts, fresh)->len;
		hs_buffer_varint(COLUMN(CONTEXTS), key.workload);
		hs_buffer_varint(COLUMN(CONTEXTS), (u32)(key.cpu + 1));
		hs_buffer_varint(COLUMN(CONTEXTS), key.pid);
		hs_buffer_delta(COLUMN(CONTEXTS), (u64)key.tid - key.pid);
		hs_buffer_varint(COLUMN(CONTEXTS), key.stream);
		hs_buffer_varint(COLUMN(CONTEXTS), key.flags);
	}
	hs_buffer_varint(COLUMN(TAGS), *tag);
	return &g_array_index(contexts, struct hs_chunk_context, *tag - 1);
}

static void put_ip(struct hs_chunk_encoder *encoder, u64 ip)
{
	GArray *zones = encoder->model.zones;
	u64 zone = ip >> HS_ZONE_BITS, *id = hs_u64map_at(&encoder->zone_ids, zone);

	hs_buffer_varint(COLUMN(ZONES), *id);
	if (!*id) {
		hs_buffer_delta(COLUMN(NEW_ZONES),
				zone - g_array_index(zones, u64, zones->len - 1));
		*id = g_array_append_val(zones, zone)->len - 1;
	}
	hs_buffer_integer(COLUMN(IPS_LOW), ip, 1);
}

static void put_memory(struct hs_chunk_encoder *encoder, struct hs_chunk_context *context,
		       const struct hs_sample *sample)
{
	if (sample->flags & HWSAMP_SAMPLE_ADDRESS) {
		hs_buffer_delta(COLUMN(MEMORY), sample->address - context->address);
		context->address = sample->address;
	}
	if (sample->flags & HWSAMP_SAMPLE_WEIGHT)
		hs_buffer_varint(COLUMN(MEMORY), sample->weight);
	if (sample->flags & HWSAMP_SAMPLE_DATA_SOURCE)
		hs_buffer_varint(COLUMN(MEMORY), sample->data_source);
}

static bool is_same_branch(const struct hwsamp_branch *a, const struct hwsamp_branch *b)
{
	return a->from == b->from && a->to == b->to && a->flags == b->flags;
}

/* Codes @branch, which follows the edge @previous, and returns its own edge. */
static u32 put_edge(struct hs_chunk_encoder *encoder, u32 previous, struct hwsamp_branch branch)
{
	GArray *array = encoder->model.edges;
	struct hs_chunk_edge *edges = (struct hs_chunk_edge *)array->data;
	u32 predicted = edges[previous].successor;

	if (is_same_branch(&edges[predicted].branch, &branch)) {
		hs_buffer_varint(COLUMN(EDGES), 0);
		return predicted;
	}
	u64 *id = hs_u64map_at(&encoder->edge_ids, hash_of(branch.from, branch.to, branch.flags));

	if (is_same_branch(&edges[*id].branch, &branch)) {
		hs_buffer_varint(COLUMN(EDGES), *id + 2);
		return edges[previous].successor = *id;
	}
	struct hs_chunk_edge fresh = { .branch = branch };

	hs_buffer_varint(COLUMN(EDGES), 1);
	hs_buffer_delta(COLUMN(NEW_EDGES), branch.from - edges[previous].branch.to);
	hs_buffer_delta(COLUMN(NEW_EDGES), branch.to - branch.from);
	hs_buffer_varint(COLUMN(NEW_EDGES), branch.flags);
	*id = edges[previous].successor = array->len;
	g_array_append_val(array, fresh);
	return *id;
}

static void put_branches(struct hs_chunk_encoder *encoder, const struct hs_sample *sample)
{
	u32 edge = 0;

	hs_buffer_varint(COLUMN(BRANCH_COUNTS), sample->branch_count);
	for (u32 i = sample->branch_count; i-- > 0;) {
		struct hwsamp_branch branch = sample->branches[i];

		hs_buffer_varint(COLUMN(CYCLES),
				 (branch.flags & HS_BRANCH_CYCLES_MASK) >> HS_BRANCH_CYCLES_SHIFT);
		branch.flags &= ~HS_BRANCH_CYCLES_MASK;
		edge = put_edge(encoder, edge, branch);
	}
}

static void put_time(struct hs_chunk_encoder *encoder, const struct hs_chunk_context *context,
		     u64 time_ns, u64 predicted_ns)
{
	if (context->key.flags & HS_CONTEXT_WHOLE_US) {
		hs_buffer_delta(COLUMN(TIMES_HIGH),
				time_ns / HS_NS_PER_US - predicted_ns / HS_NS_PER_US);
		return;
	}
	/* The low byte is noise. Alone in its column, it does not spoil the rest. */
	hs_buffer_integer(COLUMN(TIMES_LOW), time_ns - predicted_ns, 1);
	hs_buffer_delta(COLUMN(TIMES_HIGH), (s64)(time_ns - predicted_ns) >> 8);
}

static void put_sample(struct hs_chunk_encoder *encoder, const struct hs_event *event)
{
	const struct hs_sample *sample = &event->sample;
	struct hs_chunk_context *context = put_context(encoder, event);

	hs_buffer_delta(COLUMN(PERIODS), sample->period - context->period);
	put_time(encoder, context, event->time_ns, hs_chunk_predict_time(context, sample->period));
	hs_chunk_learn_sample(&encoder->model, context, event->time_ns, sample->period);
	put_ip(encoder, sample->ip);
	put_memory(encoder, context, sample);
	put_branches(encoder, sample);
	if (sample->flags & HS_SAMPLE_STACK)
		put_stack(encoder, sample->callers, sample->caller_count);
}

void hs_chunk_encode(struct hs_chunk_encoder *encoder, const struct hs_event *event)
{
	if (event->type == HS_EVENT_SAMPLE)
		put_sample(encoder, event);
	else
		put_record(encoder, event);
}
