/* The target can write anything to its slots, so no index read from them is trusted. */
#include "tracee/markers/reader.h"

#include <sys/mman.h>

#include "base/file.h"
#include "tracee/markers/arch.h"
#include "tracee/markers/slot.h"

/* Many threads share the cores, so each fills its ring slowly. The target pays in address space. */
#define ALL_RING_WORDS 0x1000000
#define MOST_RING_WORDS 0x20000
#define LEAST_RING_WORDS 0x800 /* the longest record fits */
/* A drain looks at every slot, so with many it must not follow each thread's start and end. */
#define SLOTS_PER_ENDED_THREAD 16
#define TICKS_BETWEEN_DRAINS 4000 /* for each slot in use */

struct thread {
	u32 index; /* of its slot */
	u64 head, tail;
	u64 next_ticks; /* of its oldest slice, during a drain */
	u64 cpu_ns, kernel_us, page_faults; /* at its last record */
	u64 end_ticks, end_cpu_ns; /* 0 while it runs */
	/* A signal handler's snapshot between two stores of the runtime sees hits too early. */
	s64 *excess; /* by counter; NULL until that happens */
};

struct hs_slot_reader {
	struct hs_slot_layout layout;
	struct hs_slice_sink sink;
	u8 *slots; /* the last is the spare */
	u64 address, ring_words;
	struct thread *threads;
	u32 slots_used;
	GHashTable *running; /* struct thread, by tid */
	GTree *free_slots; /* those below @slots_used, as keys */
	u32 ended; /* threads whose last slices are yet to be read */
	u64 drained_ticks;
	struct hs_hits hits[HS_MAX_COUNTERS];
};

static u64 ring_words(const struct hs_slot_layout *layout)
{
	u64 words = MOST_RING_WORDS;

	while (words > LEAST_RING_WORDS && words * layout->threads > ALL_RING_WORDS)
		words /= 2;
	return words;
}

static size_t slot_offset(u64 words, u32 index)
{
	return index * (sizeof(struct hs_slot) + words * sizeof(u64));
}

size_t hs_slots_size(const struct hs_slot_layout *layout)
{
	return slot_offset(ring_words(layout), layout->threads + 1);
}

static struct hs_slot *slot_at(const struct hs_slot_reader *reader, u32 index)
{
	return (struct hs_slot *)(reader->slots + slot_offset(reader->ring_words, index));
}

static u64 prepare_slot(struct hs_slot_reader *reader, u32 index, u64 deadline)
{
	struct hs_slot *slot = slot_at(reader, index);

	memset(slot, 0, offsetof(struct hs_slot, tally));
	memset(slot->tally, 0, reader->layout.counters * sizeof(slot->tally[0]));
	memset(slot->pace, 0, reader->layout.counters * sizeof(slot->pace[0]));
	slot->self = reader->address + slot_offset(reader->ring_words, index);
	slot->period = reader->layout.period_ticks;
	slot->deadline = deadline;
	slot->counters = reader->layout.counters;
	slot->ring_mask = reader->ring_words - 1;
	return slot->self;
}

HS_DEFINE_ORDER(by_index, struct thread, HS_COMPARE(a->index, b->index))

int hs_slot_reader_open(int fd, u64 address, const struct hs_slot_layout *layout,
			struct hs_slice_sink sink, struct hs_slot_reader **out, struct hs_err *err)
{
	void *slots = mmap(NULL, hs_slots_size(layout), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (slots == MAP_FAILED)
		return hs_fail_errno(err, "raise ulimit -v by that much, or use fewer threads",
				     "cannot map %zu MiB of counters", hs_slots_size(layout) >> 20);
	*out = g_new0(struct hs_slot_reader, 1);
	**out = (struct hs_slot_reader){
		.layout = *layout,
		.sink = sink,
		.slots = slots,
		.address = address,
		.ring_words = ring_words(layout),
		.threads = g_new0(struct thread, layout->threads),
		.running = g_hash_table_new(NULL, NULL),
		.free_slots = g_tree_new(by_index),
	};
	prepare_slot(*out, layout->threads, UINT64_MAX);
	return 0;
}

void hs_slot_reader_close(struct hs_slot_reader *reader)
{
	if (!reader)
		return;
	munmap(reader->slots, hs_slots_size(&reader->layout));
	for (u32 i = 0; i < reader->slots_used; i++)
		g_free(reader->threads[i].excess);
	g_free(reader->threads);
	g_hash_table_unref(reader->running);
	g_tree_unref(reader->free_slots);
	g_free(reader);
}

static u64 thread_cpu_ns(pid_t tid)
{
	g_autofree char *line = hs_file_line("/proc/%d/task/%d/schedstat", tid, tid);

	return line ? strtoull(line, NULL, 10) : 0;
}

static u64 advance(u64 *reached, u64 now)
{
	u64 step = now > *reached ? now - *reached : 0;

	*reached += step;
	return step;
}

static void add_hits(struct hs_slot_reader *reader, struct hs_slice *slice, u32 counter, s64 count)
{
	struct thread *thread = &reader->threads[slice->thread];

	if (G_UNLIKELY(count < 0 && !thread->excess))
		thread->excess = g_new0(s64, reader->layout.counters);
	if (G_UNLIKELY(thread->excess)) {
		count -= thread->excess[counter];
		thread->excess[counter] = MAX(-count, 0);
	}
	if (count > 0)
		reader->hits[slice->hit_count++] = (struct hs_hits){ counter, count };
}

static u64 word_at(const struct hs_slot_reader *reader, const struct thread *thread, u64 offset)
{
	return slot_at(reader, thread->index)
		->ring[(thread->tail + offset) & (reader->ring_words - 1)];
}

static void read_record(struct hs_slot_reader *reader, struct thread *thread)
{
	u64 size = word_at(reader, thread, HS_RECORD_SIZE);
	u32 counters = reader->layout.counters, words = MIN(size >> 16, counters);
	struct hs_slice slice = {
		.thread = thread->index,
		.cpu_ns = advance(&thread->cpu_ns, word_at(reader, thread, HS_RECORD_CPU_NS)),
		.kernel_ns = 1000 * advance(&thread->kernel_us,
					    word_at(reader, thread, HS_RECORD_KERNEL_US)),
		.page_faults =
			advance(&thread->page_faults, word_at(reader, thread, HS_RECORD_FAULTS)),
		.next_counter = (u16)size % counters,
		.hits = reader->hits,
	};

	for (u32 i = 0; i < words; i++) {
		s64 word = word_at(reader, thread, HS_RECORD_WORDS + i);

		if ((u16)word < counters)
			add_hits(reader, &slice, (u16)word, word >> 16);
	}
	thread->tail += HS_RECORD_WORDS + words;
	reader->sink.take(reader->sink.context, &slice);
}

/* Passes on what an ended thread counted after its last record, and frees its slot. */
static void read_remainder(struct hs_slot_reader *reader, struct thread *thread)
{
	const struct hs_slot *slot = slot_at(reader, thread->index);
	struct hs_slice slice = { .thread = thread->index,
				  .cpu_ns = advance(&thread->cpu_ns, thread->end_cpu_ns),
				  .next_counter = -1,
				  .hits = reader->hits };

	for (u32 i = 0; i < reader->layout.counters; i++)
		add_hits(reader, &slice, i, (u64)slot->tally[i].armed - slot->tally[i].left);
	g_clear_pointer(&thread->excess, g_free);
	thread->end_ticks = 0;
	reader->ended--;
	g_tree_insert(reader->free_slots, thread, NULL);
	reader->sink.take(reader->sink.context, &slice);
}

HS_DEFINE_ORDER(by_next_slice, struct thread,
		HS_COMPARE(a->next_ticks, b->next_ticks) ?: by_index(a, b))

static struct thread *take_first(GTree *threads)
{
	GTreeNode *node = g_tree_node_first(threads);
	struct thread *thread = node ? g_tree_node_key(node) : NULL;

	if (thread)
		g_tree_remove(threads, thread);
	return thread;
}

static void queue_if_unread(const struct hs_slot_reader *reader, struct thread *thread,
			    GTree *queue)
{
	bool has_record = thread->tail < thread->head;

	thread->next_ticks =
		has_record ? word_at(reader, thread, HS_RECORD_TICKS) : thread->end_ticks;
	if (has_record || thread->end_ticks)
		g_tree_insert(queue, thread, NULL);
}

/* Merges the threads' slices by the time at which they ended. */
static void drain(struct hs_slot_reader *reader)
{
	g_autoptr(GTree) queue = g_tree_new(by_next_slice);

	for (u32 i = 0; i < reader->slots_used; i++) {
		struct thread *thread = &reader->threads[i];

		thread->head = MIN(__atomic_load_n(&slot_at(reader, i)->head, __ATOMIC_ACQUIRE),
				   thread->tail + reader->ring_words);
		queue_if_unread(reader, thread, queue);
	}
	for (struct thread *thread; (thread = take_first(queue));) {
		if (thread->tail < thread->head)
			read_record(reader, thread);
		else
			read_remainder(reader, thread);
		queue_if_unread(reader, thread, queue);
	}
	for (u32 i = 0; i < reader->slots_used; i++)
		__atomic_store_n(&slot_at(reader, i)->tail, reader->threads[i].tail,
				 __ATOMIC_RELEASE);
	reader->drained_ticks = hs_arch_ticks();
}

void hs_slot_reader_drain(struct hs_slot_reader *reader)
{
	if (hs_arch_ticks() - reader->drained_ticks >=
	    (u64)TICKS_BETWEEN_DRAINS * reader->slots_used)
		drain(reader);
}

u64 hs_slot_reader_add(struct hs_slot_reader *reader, pid_t tid)
{
	if (reader->ended && reader->slots_used == reader->layout.threads &&
	    !g_tree_nnodes(reader->free_slots))
		drain(reader);
	struct thread *thread = take_first(reader->free_slots);

	if (!thread && reader->slots_used == reader->layout.threads)
		return 0;
	thread = thread ?: &reader->threads[reader->slots_used++];
	*thread =
		(struct thread){ .index = thread - reader->threads, .cpu_ns = thread_cpu_ns(tid) };
	g_hash_table_insert(reader->running, GINT_TO_POINTER(tid), thread);
	return prepare_slot(reader, thread->index, 0);
}

u64 hs_slot_reader_spare(const struct hs_slot_reader *reader)
{
	return reader->address + slot_offset(reader->ring_words, reader->layout.threads);
}

void hs_slot_reader_remove(struct hs_slot_reader *reader, pid_t tid)
{
	struct thread *thread = g_hash_table_lookup(reader->running, GINT_TO_POINTER(tid));

	if (!thread)
		return;
	g_hash_table_remove(reader->running, GINT_TO_POINTER(tid));
	thread->end_ticks = hs_arch_ticks();
	thread->end_cpu_ns = thread_cpu_ns(tid);
	if (++reader->ended * SLOTS_PER_ENDED_THREAD >= reader->slots_used ||
	    !g_hash_table_size(reader->running))
		drain(reader);
}
