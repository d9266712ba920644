#include "regions/sampled/interval_cutter.h"

#include "regions/model/bb.h"
#include "regions/sampled/interval_features.h"

#define MOST_TEXT_PAIRS 16000000 /* about 250 MB */
#define MOST_LINE_PAIRS 30000 /* SimPoint reads lines of up to 1 MiB */
#define COLD_BLOCKS (HS_U64MAP_NO_KEY - 1)
#define FUNCTION_KEY (UINT64_C(1) << 63)
/* With tens of samples in an interval its functions are known well, and its blocks only roughly. */
#define BLOCK_EMPHASIS 0.5

struct hs_interval_cutter *hs_interval_cutter_new(const struct hs_surveyed_process *process,
						  const struct hs_sites *sites, u64 length,
						  const struct hs_selection *selection)
{
	struct hs_interval_cutter *cutter = g_new(struct hs_interval_cutter, 1);
	u64 count = process->work / length + 1;

	*cutter = (struct hs_interval_cutter){
		.process = process,
		.length = length,
		.selection = selection,
		.most_blocks = CLAMP(MOST_TEXT_PAIRS / count, 1, MOST_LINE_PAIRS),
		.intervals = g_array_new(FALSE, FALSE, hs_interval_features_size(selection)),
		.functions = g_array_new(FALSE, FALSE, sizeof(u32)),
		.text = g_string_new(""),
		.taken_slots = g_array_new(FALSE, TRUE, sizeof(bool)),
		.sites = sites,
	};
	return cutter;
}

void hs_interval_cutter_free(struct hs_interval_cutter *cutter)
{
	if (!cutter)
		return;
	g_array_unref(cutter->intervals);
	g_array_unref(cutter->functions);
	if (cutter->text)
		g_string_free(cutter->text, TRUE);
	hs_u64map_release(&cutter->blocks);
	hs_u64map_release(&cutter->block_ids);
	hs_u64map_release(&cutter->slots);
	g_array_unref(cutter->taken_slots);
	g_free(cutter);
}

static u64 block_id(struct hs_interval_cutter *cutter, u64 key)
{
	u64 *id = hs_u64map_at(&cutter->block_ids, key);

	return *id ?: (*id = cutter->block_ids.count);
}

static void write_line(struct hs_interval_cutter *cutter)
{
	size_t count = cutter->blocks.count, kept = MIN(count, cutter->most_blocks);
	g_autofree struct hs_pair *blocks = hs_u64map_by_falling_value(&cutter->blocks);

	if (count > kept) {
		blocks[kept].key = COLD_BLOCKS;
		for (size_t i = kept + 1; i < count; i++)
			blocks[kept].value += blocks[i].value;
		count = kept + 1;
		cutter->shortened_lines++;
	}
	for (size_t i = 0; i < count; i++)
		blocks[i].key = block_id(cutter, blocks[i].key);
	hs_bb_append(cutter->text, blocks, count);
}

static void add_features(const struct hs_interval_cutter *cutter, const struct hs_u64map *tally,
			 double emphasis, struct hs_interval_features *features)
{
	g_autofree u64 *keys = g_new(u64, tally->count);
	g_autofree double *values = g_new(double, tally->count);
	struct hs_work_vector vector = { 0, keys, values, cutter->filled };

	hs_u64map_for_each(tally, pair) {
		keys[vector.count] = pair->key;
		values[vector.count++] = pair->value;
	}
	hs_interval_features_add(features, &vector, emphasis, true, cutter->selection);
}

static u32 busiest_function(const struct hs_u64map *functions)
{
	__attribute__((cleanup(hs_u64map_release))) struct hs_u64map over_threads = {};
	struct hs_pair busiest = {};

	hs_u64map_for_each(functions, pair) {
		u64 work = *hs_u64map_at(&over_threads, (u32)pair->key) += pair->value;

		if (work > busiest.value)
			busiest = (struct hs_pair){ (u32)pair->key, work };
	}
	return busiest.key;
}

static void close_interval(struct hs_interval_cutter *cutter)
{
	__attribute__((cleanup(hs_u64map_release))) struct hs_u64map functions = {};
	struct hs_interval_features interval = { .length = cutter->filled };

	hs_u64map_for_each(&cutter->blocks, pair) {
		u32 function = hs_site_by_id(cutter->sites, (u32)pair->key)->function_id;

		*hs_u64map_at(&functions, FUNCTION_KEY | (pair->key >> 32 << 32) | function) +=
			pair->value;
	}
	u32 busiest = busiest_function(&functions);

	add_features(cutter, &functions, 1, &interval);
	add_features(cutter, &cutter->blocks, BLOCK_EMPHASIS, &interval);
	g_array_append_val(cutter->intervals, interval);
	g_array_append_val(cutter->functions, busiest);
	write_line(cutter);
	hs_u64map_clear(&cutter->blocks);
	cutter->filled = 0;
}

static u64 slot_of(struct hs_interval_cutter *cutter, const struct hs_task *task)
{
	u64 *known = hs_u64map_at(&cutter->slots, task->serial);
	GArray *taken = cutter->taken_slots;

	if (!*known) {
		while (*known < taken->len && g_array_index(taken, bool, *known))
			++*known;
		g_array_set_size(taken, MAX(taken->len, *known + 1));
		g_array_index(taken, bool, (*known)++) = true;
	}
	return *known - 1;
}

static bool is_user_block(const struct hs_interval_cutter *cutter, const struct hs_pair *block)
{
	return !hs_site_by_id(cutter->sites, block->key)->is_kernel;
}

/* Shares exactly @work among the sample's blocks. What rounding leaves goes to that of its IP. */
static void share_work(struct hs_interval_cutter *cutter, const struct hs_attribution *attribution,
		       u64 slot, u64 work)
{
	const struct hs_pair *vector = attribution->vector;
	double whole = 0;
	u64 left = work;

	for (size_t i = 0; i < attribution->vector_size; i++)
		whole += is_user_block(cutter, &vector[i]) ? vector[i].value : 0;
	for (size_t i = 0; whole && i < attribution->vector_size; i++) {
		u64 part = MIN(left, (u64)(vector[i].value / whole * work));

		if (!part || !is_user_block(cutter, &vector[i]))
			continue;
		*hs_u64map_at(&cutter->blocks, slot << 32 | vector[i].key) += part;
		left -= part;
	}
	if (left)
		*hs_u64map_at(&cutter->blocks, slot << 32 | attribution->site->block_id) += left;
	cutter->filled += work;
}

static void add_sample(struct hs_interval_cutter *cutter, const struct hs_sample *sample,
		       const struct hs_attribution *attribution)
{
	u64 work = hs_user_work(cutter->process, sample, attribution);
	u64 slot = work ? slot_of(cutter, attribution->task) : 0;

	/* A sample stands for a stretch of work, which may lie across boundaries. */
	while (work && cutter->intervals->len <= cutter->process->work / cutter->length) {
		u64 part = MIN(work, cutter->length - cutter->filled);

		share_work(cutter, attribution, slot, part);
		work -= part;
		if (cutter->filled == cutter->length)
			close_interval(cutter);
	}
}

void hs_interval_cutter_add(void *context, const struct hs_event *event,
			    const struct hs_attribution *attribution)
{
	struct hs_interval_cutter *cutter = context;
	const struct hs_task *task = attribution->task;

	if (!task || task->process->serial != cutter->process->serial)
		return;
	if (event->type == HS_EVENT_SAMPLE)
		add_sample(cutter, &event->sample, attribution);
	else if (event->type == HS_EVENT_EXIT && hs_u64map_get(&cutter->slots, task->serial))
		g_array_index(cutter->taken_slots, bool, slot_of(cutter, task)) = false;
}

void hs_interval_cutter_finish(struct hs_interval_cutter *cutter)
{
	if (cutter->filled)
		close_interval(cutter);
}
