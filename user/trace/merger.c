/*
 * A k-way merge (Knuth, The Art of Computer Programming, volume 3, 5.4.1). Each ring yields its
 * events in order, so they arrive in sorted runs. A run is a linked list, and a binary heap of runs
 * gives the oldest event: the cost grows with the number of rings, not of waiting events.
 *
 * Events are copied, so that a ring gets its room back at once. The copies are cut from blocks, and
 * a block is reused when its last event has been handed out. That spares a malloc() for each
 * sample.
 */
#include "trace/merger.h"

#define BLOCK_BYTES (64 << 10)
#define MOST_SPARE_BYTES (2 << 20)
#define LARGE_ENTRIES_PER_BLOCK 4 /* copies of stacks come in series */
/* Samples are kept without the room that other events need, which halves the memory traffic. */
#define SAMPLE_BYTES (offsetof(struct hs_event, sample) + sizeof(struct hs_sample))

struct block {
	struct block *next_spare;
	size_t used, size;
	size_t live_entries;
	u64 data[];
};

struct entry {
	struct entry *next_in_run;
	struct block *block;
	struct hs_event event; /* followed by what it points to */
};

struct run {
	u64 time_ns; /* of @first */
	u64 serial;
	struct entry *first;
};

struct hs_merger {
	GArray *heap; /* of struct run */
	struct entry *last_added; /* while its run can still grow */
	struct entry *handed_out;
	struct block *filling, *spares;
	u64 runs_started, time_ns, late_count;
	struct hs_event sample; /* the one handed out, at full size */
};

struct hs_merger *hs_merger_new(void)
{
	struct hs_merger *merger = g_new0(struct hs_merger, 1);

	merger->heap = g_array_new(FALSE, FALSE, sizeof(struct run));
	return merger;
}

static void recycle_if_idle(struct hs_merger *merger, struct block *block)
{
	if (!block || block->live_entries || block == merger->filling)
		return;
	if (block->size > MOST_SPARE_BYTES) {
		g_free(block);
		return;
	}
	block->next_spare = merger->spares;
	merger->spares = block;
}

static void start_block(struct hs_merger *merger, size_t least_size)
{
	struct block *full = merger->filling, *block = merger->spares;

	if (block)
		merger->spares = block->next_spare;
	if (!block || block->size < least_size) {
		size_t size = CLAMP(least_size * LARGE_ENTRIES_PER_BLOCK, BLOCK_BYTES,
				    MAX(least_size, MOST_SPARE_BYTES));

		g_free(block);
		block = g_malloc(sizeof(*block) + size);
		block->size = size;
	}
	block->used = block->live_entries = 0;
	merger->filling = block;
	recycle_if_idle(merger, full);
}

static struct entry *allocate(struct hs_merger *merger, size_t event_bytes)
{
	size_t size = offsetof(struct entry, event) + event_bytes;

	if (!merger->filling || merger->filling->size - merger->filling->used < size)
		start_block(merger, size);
	struct block *block = merger->filling;
	struct entry *entry = (struct entry *)((u8 *)block->data + block->used);

	block->used += size;
	block->live_entries++;
	entry->next_in_run = NULL;
	entry->block = block;
	return entry;
}

static struct entry *store(struct hs_merger *merger, const struct hs_event *event)
{
	struct entry *entry;

	if (event->type != HS_EVENT_SAMPLE) {
		entry = allocate(merger, hs_event_copy_size(event));
		hs_event_copy_to(&entry->event, event);
		return entry;
	}
	size_t tail_bytes = hs_sample_tail_size(&event->sample);

	entry = allocate(merger, SAMPLE_BYTES + tail_bytes);
	memcpy(&entry->event, event, SAMPLE_BYTES);
	if (tail_bytes)
		hs_sample_move_tail(&entry->event.sample, (u8 *)&entry->event + SAMPLE_BYTES);
	return entry;
}

static bool precedes(const struct run *a, const struct run *b)
{
	return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->serial < b->serial);
}

static void push_run(GArray *heap, struct run run)
{
	size_t at = heap->len;
	struct run *runs = (struct run *)g_array_set_size(heap, at + 1)->data;

	for (; at && precedes(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = run;
}

static void replace_top(GArray *heap, struct run run)
{
	struct run *runs = (struct run *)heap->data;
	size_t at = 0;

	for (size_t child = 1; child < heap->len; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->len && precedes(&runs[child + 1], &runs[child]);
		if (!precedes(&runs[child], &run))
			break;
		runs[at] = runs[child];
	}
	runs[at] = run;
}

void hs_merger_add(struct hs_merger *merger, const struct hs_event *event)
{
	struct entry *entry = store(merger, event);

	if (entry->event.time_ns < merger->time_ns) {
		entry->event.time_ns = merger->time_ns;
		merger->late_count++;
	}
	if (merger->last_added && merger->last_added->event.time_ns <= entry->event.time_ns)
		merger->last_added->next_in_run = entry;
	else
		push_run(merger->heap,
			 (struct run){ entry->event.time_ns, merger->runs_started++, entry });
	merger->last_added = entry;
}

const struct hs_event *hs_merger_next(struct hs_merger *merger, u64 limit_ns)
{
	GArray *heap = merger->heap;

	if (merger->handed_out) {
		struct block *block = g_steal_pointer(&merger->handed_out)->block;

		block->live_entries--;
		recycle_if_idle(merger, block);
	}
	if (!heap->len || g_array_index(heap, struct run, 0).time_ns > limit_ns)
		return NULL;

	struct run run = g_array_index(heap, struct run, 0);
	struct entry *entry = run.first;

	if (entry->next_in_run) {
		run.first = entry->next_in_run;
		run.time_ns = run.first->event.time_ns;
	} else {
		run = g_array_index(heap, struct run, heap->len - 1);
		g_array_set_size(heap, heap->len - 1);
	}
	if (heap->len)
		replace_top(heap, run);
	if (entry == merger->last_added)
		merger->last_added = NULL;
	merger->handed_out = entry;
	merger->time_ns = entry->event.time_ns;
	return entry->event.type == HS_EVENT_SAMPLE
		       ? memcpy(&merger->sample, &entry->event, SAMPLE_BYTES)
		       : &entry->event;
}

u64 hs_merger_take_late_count(struct hs_merger *merger)
{
	u64 count = merger->late_count;

	merger->late_count = 0;
	return count;
}

void hs_merger_free(struct hs_merger *merger)
{
	if (!merger)
		return;
	while (hs_merger_next(merger, UINT64_MAX))
		continue;
	while (merger->spares) {
		struct block *block = merger->spares;

		merger->spares = block->next_spare;
		g_free(block);
	}
	g_free(merger->filling);
	g_array_unref(merger->heap);
	g_free(merger);
}
