#include "trace/mix.h"

#include "base/u64map.h"
#include "trace/hws/late_code.h"

struct part {
	struct hs_input *input;
	u32 index;
	struct hs_u64map ordinals; /* its own: the mix's */
	struct hs_u64map runs; /* by its own ordinal: what identify_run() gave */
	u64 first_ns, last_ns;
	u64 origin_ns; /* the time of its own that it is aligned by */
	s64 clock_offset_ns; /* from its times to the time of day; 0 if unknown */
	u64 shift_ns;
	char *caveat;
	bool owes_caveat;
	struct hs_event next;
};

enum kinship {
	NOT_PARTS,
	MAYBE_PARTS,
	PARTS, /* of one recording */
};

struct hs_mix {
	enum hs_alignment alignment;
	GPtrArray *parts;
	u32 workload_count;
	GSequence *queue; /* of the parts that have a next event, by its time; NULL at first */
	struct hs_late_code late_code; /* of parts: one may name the code of those before it */
	bool holds_event; /* the first in the queue has yet to be handed out */
};

static void free_part(void *data)
{
	struct part *part = data;

	hs_input_free(part->input);
	hs_u64map_release(&part->ordinals);
	hs_u64map_release(&part->runs);
	g_free(part->caveat);
	g_free(part);
}

struct hs_mix *hs_mix_new(enum hs_alignment alignment)
{
	struct hs_mix *mix = g_new0(struct hs_mix, 1);

	mix->alignment = alignment;
	mix->parts = g_ptr_array_new_with_free_func(free_part);
	return mix;
}

void hs_mix_free(struct hs_mix *mix)
{
	if (!mix)
		return;
	g_clear_pointer(&mix->queue, g_sequence_free);
	g_ptr_array_unref(mix->parts);
	hs_late_code_release(&mix->late_code);
	g_free(mix);
}

static s64 clock_offset_of(const struct hs_event *session)
{
	u64 unix_time_ns = session->session.unix_time_ns;

	return unix_time_ns ? unix_time_ns - session->time_ns : 0;
}

/*
 * 0 if unknown. The offset tells a run from a copy that a mix has moved in time. Alone it will not
 * do: all runs of one boot have the same, to within nanoseconds.
 */
static u64 identify_run(const struct hs_event *session)
{
	return hs_mix64(session->session.run_id) ^ clock_offset_of(session);
}

static int survey(struct hs_mix *mix, struct part *part, struct hs_input *input, struct hs_err *err)
{
	u32 room = HS_MAX_WORKLOADS - mix->workload_count;
	const struct hs_event *event;
	int ret;

	while ((ret = hs_input_next(input, &event, err)) > 0) {
		hs_u64map_at(&part->ordinals, event->workload);
		if (part->ordinals.count > room)
			return hs_fail(err, E2BIG, "merge fewer files",
				       "with %s, the mix has more than the limit of %d workloads",
				       input->path, HS_MAX_WORKLOADS);
		if (mix->alignment == HS_ALIGN_PARTS)
			hs_late_code_gather(&mix->late_code, event);
		part->first_ns = part->first_ns ?: event->time_ns;
		part->last_ns = event->time_ns;
		if (event->type == HS_EVENT_SESSION) {
			part->clock_offset_ns = part->clock_offset_ns ?: clock_offset_of(event);
			*hs_u64map_at(&part->runs, event->workload) = identify_run(event);
		}
	}
	return ret;
}

static void assign_ordinals(struct hs_mix *mix, struct part *part)
{
	g_autofree struct hs_pair *own = hs_u64map_by_key(&part->ordinals);

	for (u32 i = 0, count = part->ordinals.count; i < count; i++)
		*hs_u64map_at(&part->ordinals, own[i].key) =
			mix->alignment == HS_ALIGN_PARTS ? own[i].key : mix->workload_count++;
}

/* A rotated mix need not have every workload in every file, so only shared ordinals can tell. */
static enum kinship kinship_of(const struct part *a, const struct part *b)
{
	enum kinship kinship = MAYBE_PARTS;

	hs_u64map_for_each(&a->runs, run) {
		const struct hs_pair *other =
			b->runs.count ? hs_u64map_probe(&b->runs, run->key) : NULL;

		if (!other || other->key != run->key)
			continue;
		if (other->value != run->value)
			return NOT_PARTS;
		if (run->value)
			kinship = PARTS;
	}
	return g_bytes_equal(a->input->contents, b->input->contents) ? NOT_PARTS : kinship;
}

static int check_alignment(const struct hs_mix *mix, const struct part *part, const char *path,
			   struct hs_err *err)
{
	if (mix->alignment == HS_ALIGN_CLOCK && part->ordinals.count && !part->clock_offset_ns)
		return hs_fail(err, EINVAL, "use --align start",
			       "%s does not say at what time of day it was recorded", path);
	for (u32 i = 0; mix->alignment == HS_ALIGN_PARTS && i < part->index; i++) {
		const struct part *other = mix->parts->pdata[i];

		if (!part->ordinals.count || !other->ordinals.count)
			continue;
		if (kinship_of(other, part) == NOT_PARTS)
			return hs_fail(err, EINVAL,
				       "name each file of one run once, or leave out --align parts",
				       "%s and %s are not two parts of one recording",
				       other->input->path, path);
	}
	return 0;
}

int hs_mix_add(struct hs_mix *mix, struct hs_input *input, const char *caveat, struct hs_err *err)
{
	struct part *part = g_new0(struct part, 1);
	struct hs_err damage;

	part->index = mix->parts->len;
	g_ptr_array_add(mix->parts, part);
	int ret = survey(mix, part, input, err);

	ret = ret ?: hs_input_reopen(input, &part->input, err);
	ret = ret ?: check_alignment(mix, part, input->path, err);
	if (ret)
		return ret;
	assign_ordinals(mix, part);
	part->caveat = g_strdup(hs_input_explain_damage(input, &damage) ? damage.cause : caveat);
	part->owes_caveat = part->caveat;
	part->origin_ns =
		mix->alignment == HS_ALIGN_CLOCK ? -(u64)part->clock_offset_ns : part->first_ns;
	return part->ordinals.count;
}

bool hs_mix_splits_a_run(const struct hs_mix *mix)
{
	for (u32 i = 1; mix->alignment != HS_ALIGN_PARTS && i < mix->parts->len; i++) {
		const struct part *before = mix->parts->pdata[i - 1], *part = mix->parts->pdata[i];

		if (part->first_ns >= before->last_ns && kinship_of(before, part) == PARTS)
			return true;
	}
	return false;
}

/* Times only ever move later, so that none falls below zero. */
static void set_shifts(struct hs_mix *mix)
{
	const struct part *latest = NULL;

	for (u32 i = 0; mix->alignment != HS_ALIGN_PARTS && i < mix->parts->len; i++) {
		const struct part *part = mix->parts->pdata[i];

		if (part->ordinals.count &&
		    (!latest || (s64)(part->origin_ns - latest->origin_ns) > 0))
			latest = part;
	}
	for (u32 i = 0; latest && i < mix->parts->len; i++) {
		struct part *part = mix->parts->pdata[i];

		part->shift_ns = latest->origin_ns - part->origin_ns;
	}
}

/* 0 is an unknown time, and stays so. */
static void shift(const struct part *part, u64 *time_ns)
{
	if (*time_ns && __builtin_add_overflow(*time_ns, part->shift_ns, time_ns))
		*time_ns = UINT64_MAX;
}

/* Returns 1 with the part's next event in part->next, as the mix numbers and dates it. */
static int advance(struct part *part, struct hs_err *err)
{
	struct hs_event *next = &part->next;
	const struct hs_event *event;

	if (part->owes_caveat && next->type == HS_EVENT_SESSION) {
		part->owes_caveat = false;
		next->type = HS_EVENT_NOTE;
		next->note = (struct hs_note){ HS_CAVEAT_TOPIC "damage", part->caveat };
		return 1;
	}
	int ret = hs_input_next(part->input, &event, err);

	if (ret <= 0)
		return ret;
	*next = *event;
	next->workload = hs_u64map_get(&part->ordinals, event->workload);
	shift(part, &next->time_ns);
	if (next->type == HS_EVENT_TASK)
		shift(part, &next->task.start_ns);
	else if (next->type == HS_EVENT_JIT)
		shift(part, &next->jit.since_ns);
	return 1;
}

static int compare_parts(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct part *a = left, *b = right;

	return HS_COMPARE(a->next.time_ns, b->next.time_ns) ?: HS_COMPARE(a->index, b->index);
}

static int fill_queue(struct hs_mix *mix, struct hs_err *err)
{
	int ret = 0;

	mix->queue = g_sequence_new(NULL);
	for (u32 i = 0; ret >= 0 && i < mix->parts->len; i++) {
		ret = advance(mix->parts->pdata[i], err);
		if (ret > 0)
			g_sequence_insert_sorted(mix->queue, mix->parts->pdata[i], compare_parts,
						 NULL);
	}
	return ret;
}

static int advance_first(GSequence *queue, struct hs_err *err)
{
	GSequenceIter *first = g_sequence_get_begin_iter(queue);

	if (g_sequence_iter_is_end(first))
		return 0;
	int ret = advance(g_sequence_get(first), err);

	if (ret > 0)
		g_sequence_sort_changed(first, compare_parts, NULL);
	else
		g_sequence_remove(first);
	return ret;
}

static int next_event(struct hs_input *input, const struct hs_event **event, struct hs_err *err)
{
	struct hs_mix *mix = input->reader;
	int ret = 0;

	if (!mix->holds_event)
		ret = mix->queue ? advance_first(mix->queue, err) : fill_queue(mix, err);
	if (ret < 0 || g_sequence_is_empty(mix->queue))
		return MIN(ret, 0);
	const struct part *first = g_sequence_get(g_sequence_get_begin_iter(mix->queue));
	const struct hs_event *code = hs_late_code_due(&mix->late_code, first->next.time_ns);

	mix->holds_event = code;
	*event = code ?: &first->next;
	return 1;
}

static void close_mix(void *mix)
{
	hs_mix_free(mix);
}

struct hs_input *hs_mix_into_input(struct hs_mix *mix)
{
	static const struct hs_input_format format = { .next = next_event,
						       .close = close_mix,
						       .holds_code = true };
	struct hs_input *input = g_new0(struct hs_input, 1);

	set_shifts(mix);
	input->format = &format;
	input->reader = mix;
	input->path = g_strdup("the mix");
	return input;
}
