#include "profile/branches.h"

#include "profile/profile.h"
#include "trace/perf/perf_record.h"

#define CACHE_BITS 14
#define CACHE_SETS (1 << CACHE_BITS)
#define LONE_ADDRESS (UINT64_C(1) << 63) /* in a key's space: it is of a range with no start */

struct key {
	u64 start, end;
	u64 space; /* see hs_task_space() */
};

/* The cache spares two look-ups of a site and one of a range for nearly every entry. */
struct hs_range_set {
	struct slot {
		struct key key;
		struct hs_range *range;
	} slots[2]; /* newest first */
};

void hs_branches_release(struct hs_branches *branches)
{
	for (int kind = 0; kind < HS_PAIR_CLASSES; kind++) {
		hs_u64map_for_each(&branches->ranges[kind], pair)
			g_free(hs_range_of_pair(pair));
		hs_u64map_release(&branches->ranges[kind]);
	}
	g_aligned_free(branches->cache);
}

static struct hs_range *range_of(struct hs_profile *profile, struct hs_site *start,
				 struct hs_site *end, enum hs_pair_class kind)
{
	u64 *kept = hs_u64map_at(&profile->branches.ranges[kind],
				 (u64)(start ? start->id : 0) << 32 | end->id);

	if (!*kept)
		*kept = GPOINTER_TO_SIZE(hs_range_new(&profile->sites, start, end, kind));
	return GSIZE_TO_POINTER(*kept);
}

/* A recording has to hold the functions that a range only passes through, too. */
static void use_inner_functions(struct hs_profile *profile, struct hs_task *task,
				const struct hs_range *range, u64 start_address)
{
	for (u32 i = 1; i < range->block_count; i++) {
		const struct hs_site *block = hs_site_by_id(&profile->sites, range->blocks[i].id);

		if (block->id == block->function_id)
			hs_profile_site(profile, task,
					start_address + (block->offset - range->start->offset));
	}
}

static G_GNUC_NO_INLINE struct hs_range *resolve(struct hs_profile *profile, struct hs_task *task,
						 struct key key)
{
	struct hs_site *end = hs_profile_site(profile, task, key.end);

	if (key.space & LONE_ADDRESS)
		return range_of(profile, NULL, end, HS_PAIR_ZERO);
	struct hs_site *start = hs_profile_site(profile, task, key.start);
	struct hs_range *range =
		range_of(profile, start, end, hs_pair_class_of(start, key.start, end, key.end));

	if (range->block_count && start->function_id != end->function_id)
		use_inner_functions(profile, task, range, key.start);
	return range;
}

/* In a new epoch, every address has to pass through hs_profile_site() again. */
static void prepare_cache(struct hs_branches *branches, u32 epoch)
{
	if (!branches->cache)
		branches->cache = g_aligned_alloc0(CACHE_SETS, sizeof(*branches->cache),
						   sizeof(*branches->cache));
	else if (branches->cache_epoch != epoch)
		memset(branches->cache, 0, CACHE_SETS * sizeof(*branches->cache));
	branches->cache_epoch = epoch;
}

static inline struct key key_of(const struct hs_task *task, u64 start, u64 end)
{
	return (struct key){ start, end, hs_task_space(task, hs_is_kernel_address(start & end)) };
}

static inline struct key lone_key_of(const struct hs_task *task, u64 address)
{
	struct key key = key_of(task, address, address);

	key.space |= LONE_ADDRESS;
	return key;
}

static inline struct hs_range_set *set_of(const struct hs_branches *branches, struct key key)
{
	u64 hash = (key.start + (key.end << 20) + (key.space >> 32)) * UINT64_C(0x9e3779b97f4a7c15);

	return &branches->cache[hash >> (64 - CACHE_BITS)];
}

static inline struct hs_range *look_up(struct hs_profile *profile, struct hs_task *task,
				       struct key key)
{
	struct slot *slots = set_of(&profile->branches, key)->slots;

	for (int way = 0; way < 2; way++)
		if (G_LIKELY(slots[way].key.start == key.start && slots[way].key.end == key.end &&
			     slots[way].key.space == key.space))
			return slots[way].range;
	slots[1] = slots[0];
	slots[0] = (struct slot){ key, resolve(profile, task, key) };
	return slots[0].range;
}

static bool is_zero(const struct hwsamp_branch *entry)
{
	return !(entry->from | entry->to);
}

/* Of the range that entry @index ends. */
static inline struct key entry_key(const struct hs_task *task, const struct hs_sample *sample,
				   u32 index)
{
	const struct hwsamp_branch *entry = &sample->branches[index];

	return index + 1 == sample->branch_count || is_zero(entry + 1)
		       ? lone_key_of(task, entry->from)
		       : key_of(task, entry[1].to, entry->from);
}

/* Finds each entry's range, or NULL if it is unused. Two passes let cache misses overlap. */
static void find_ranges(struct hs_profile *profile, struct hs_task *task,
			const struct hs_sample *sample, struct hs_range **ranges)
{
	for (u32 i = 0; i < sample->branch_count; i++)
		__builtin_prefetch(set_of(&profile->branches, entry_key(task, sample, i)));
	for (u32 i = 0; i < sample->branch_count; i++) {
		const struct hwsamp_branch *entry = &sample->branches[i];

		ranges[i] =
			is_zero(entry) ? NULL : look_up(profile, task, entry_key(task, sample, i));
		__builtin_prefetch(ranges[i]);
		if (ranges[i] && (!i || !ranges[i - 1]))
			look_up(profile, task, lone_key_of(task, entry->to));
	}
}

/*
 * Skylake and its successors may repeat the newest entry, which looks like one turn of a loop.
 * A real loop also shows further down some stack, where nothing is repeated falsely.
 */
static bool is_false_duplicate(const struct hs_sample *sample, u32 index, struct hs_range *range)
{
	const struct hwsamp_branch *entries = sample->branches;

	if (index || entries[0].from != entries[1].from || entries[0].to != entries[1].to)
		range->is_confirmed = true;
	return !range->is_confirmed;
}

static inline void admit(struct hs_branches *branches, const struct hs_sample *sample, u32 index,
			 struct hs_range *range)
{
	struct hs_stack *stack = &branches->stack;

	if (is_false_duplicate(sample, index, range)) {
		branches->totals.duplicates++;
	} else if (!range->block_count) {
		branches->totals.impossible++;
	} else {
		stack->ranges[stack->range_count++] = range;
		stack->cycles += hs_branch_cycles(&sample->branches[index]);
	}
}

static inline void count_entry(struct hs_branches *branches, const struct hwsamp_branch *entry,
			       struct hs_range *range)
{
	range->count++;
	branches->stack.taken_count++;
	branches->totals.has_predictions |= hs_branch_tells_prediction(entry);
	branches->totals.cycles += hs_branch_cycles(entry);
	if (hs_branch_was_mispredicted(entry)) {
		range->mispredicts++;
		branches->stack.mispredicted[branches->stack.mispredict_count++] = range->end->id;
	}
}

static void add_taken_branches(struct hs_profile *profile, struct hs_task *task,
			       const struct hs_sample *sample, bool is_complete)
{
	struct hs_branches *branches = &profile->branches;
	struct hs_branch_totals *totals = &branches->totals;

	branches->stack.newest_target = sample->branch_count ? sample->branches[0].to : 0;
	find_ranges(profile, task, sample, branches->found);
	for (u32 index = sample->branch_count; index--;) {
		struct hs_range *range = branches->found[index];

		totals->pairs[range ? range->kind : HS_PAIR_ZERO] +=
			index + 1 < sample->branch_count;
		if (!range) {
			totals->zero_entries++;
			continue;
		}
		count_entry(branches, &sample->branches[index], range);
		if (range->kind == HS_PAIR_VALID && is_complete)
			admit(branches, sample, index, range);
	}
	totals->used += branches->stack.range_count;
	totals->mispredicts += branches->stack.mispredict_count;
}

static void add_calls(struct hs_profile *profile, struct hs_task *task,
		      const struct hs_sample *sample)
{
	for (u32 i = 0; i < sample->branch_count; i++) {
		if (is_zero(&sample->branches[i])) {
			profile->branches.totals.zero_entries++;
			continue;
		}
		look_up(profile, task, lone_key_of(task, sample->branches[i].from));
		look_up(profile, task, lone_key_of(task, sample->branches[i].to));
	}
}

/* @sample with only the branches that retired. */
static struct hs_sample without_wrong_path(struct hs_branches *branches, struct hs_sample sample)
{
	u32 first = 0, kept = 0;

	while (first < sample.branch_count && !hs_branch_is_wrong_path(&sample.branches[first]))
		first++;
	if (G_LIKELY(first == sample.branch_count))
		return sample;
	for (u32 i = 0; i < sample.branch_count; i++)
		if (!hs_branch_is_wrong_path(&sample.branches[i]))
			branches->retired[kept++] = sample.branches[i];
	branches->totals.wrong_path_entries += sample.branch_count - kept;
	sample.branches = branches->retired;
	sample.branch_count = kept;
	return sample;
}

/*
 * Only a user IP proves that an LBR runs on. From then on, the kernel's samples on such a CPU are
 * taken to have the handler's stacks too, unless the newest branch leads to the IP.
 */
static bool is_handlers_stack(const struct hs_branch_totals *totals, const struct hs_sample *sample)
{
	const struct hwsamp_branch *newest = sample->branches;

	if (hs_branch_stack_is_handlers(sample))
		return true;
	return totals->handler_stacks && sample->branch_count && hs_branch_is_amds(newest) &&
	       hs_is_kernel_address(newest->to) && sample->ip - newest->to > HS_MAX_RANGE_BYTES;
}

static G_GNUC_NO_INLINE void add_stack(struct hs_profile *profile, struct hs_task *task,
				       const struct hs_stream *stream,
				       const struct hs_sample *sample)
{
	struct hs_branch_totals *totals = &profile->branches.totals;

	totals->stacks++;
	totals->empty_stacks += !sample->branch_count;
	totals->entries += sample->branch_count;
	totals->max_depth = MAX(totals->max_depth, sample->branch_count);
	prepare_cache(&profile->branches, profile->epoch);
	if (stream->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		add_calls(profile, task, sample);
		return;
	}
	const struct hs_sample retired = without_wrong_path(&profile->branches, *sample);
	bool is_handlers = is_handlers_stack(totals, &retired);
	struct hs_stack *stack = &profile->branches.stack;

	add_taken_branches(profile, task, &retired,
			   !is_handlers && hs_branch_stack_is_complete(stream->branch_sample_type));
	if (is_handlers) {
		totals->handler_stacks++;
		stack->taken_count = stack->mispredict_count = 0;
	}
}

void hs_branches_add(struct hs_profile *profile, struct hs_task *task,
		     const struct hs_stream *stream, const struct hs_sample *sample)
{
	struct hs_stack *stack = &profile->branches.stack;

	stack->range_count = stack->taken_count = stack->mispredict_count = stack->cycles = 0;
	if (sample->branch_count || stream->branch_sample_type)
		add_stack(profile, task, stream, sample);
}

void hs_branches_extend_to_ip(struct hs_profile *profile, struct hs_task *task,
			      const struct hs_sample *sample)
{
	struct hs_stack *stack = &profile->branches.stack;
	u64 start = stack->newest_target;

	if (sample->ip - start > HS_MAX_RANGE_BYTES)
		return;
	const struct hs_range *range = look_up(profile, task, key_of(task, start, sample->ip));

	if (range->block_count)
		stack->ranges[stack->range_count++] = range;
}
