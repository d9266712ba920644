#include "hotspots/hotspots.h"

#include <math.h>

#include "hotspots/summary.h"
#include "profile/vector.h"

void hs_hotspots_sum_all(const struct hs_profile *profile, struct hs_interval *sum)
{
	for (const GList *link = profile->tasks.all.head; link; link = link->next)
		if (isnan(hs_task_percent(profile, link->data)))
			hs_task_sum(link->data, sum);
	/* Their loads and branches count, but their blocks are weighed by another event. */
	hs_u64map_clear(&sum->tallies[HS_TALLY_VECTOR]);
	for (const GList *link = profile->tasks.all.head; link; link = link->next)
		if (!isnan(hs_task_percent(profile, link->data)))
			hs_task_sum(link->data, sum);
}

static const char *weight_name(const struct hs_profile *profile, const struct hs_stream *stream)
{
	switch (hs_vector_unit(profile, stream)) {
	case HS_UNIT_INSTRUCTIONS:
		return "instructions";
	case HS_UNIT_CYCLES:
		return "cycles";
	case HS_UNIT_NANOSECONDS:
		return "time";
	default:
		return stream->name;
	}
}

const char *hs_hotspots_weight_name(const struct hs_profile *profile)
{
	g_autoptr(GList) workloads = g_hash_table_get_values(profile->workloads);
	const char *name = NULL;

	hs_for_each_linked(const struct hs_workload, workload, workloads) {
		if (workload->streams_are_marked && !workload->is_in_shares)
			continue;
		for (u32 i = 0; i < workload->streams->len; i++) {
			const struct hs_stream *stream = hs_workload_stream(workload, i);

			if (stream->flags & HS_STREAM_AUXILIARY)
				continue;
			if (name && strcmp(name, weight_name(profile, stream)) != 0)
				return NULL;
			name = weight_name(profile, stream);
			break;
		}
	}
	return name;
}

/* Site ids depend on the order of discovery, so ties go by place. */
static int compare_sites(const struct hs_site *a, const struct hs_site *b)
{
	return (a->image == b->image ? 0 : strcmp(a->image->key.name, b->image->key.name))
		       ?: HS_COMPARE(a->offset, b->offset);
}

static GArray *rank(GArray *rows, GCompareFunc compare, u32 most)
{
	g_array_sort(rows, compare);
	return g_array_set_size(rows, MIN(rows->len, most));
}

HS_DEFINE_ORDER(compare_blocks, struct hs_hot_block,
		HS_COMPARE(b->weight, a->weight) ?: compare_sites(a->site, b->site))

GArray *hs_hot_blocks(const struct hs_profile *profile, const struct hs_interval *interval,
		      u32 most)
{
	const struct hs_u64map *vector = &interval->tallies[HS_TALLY_VECTOR];
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct hs_hot_block));
	double total = 0;

	hs_u64map_for_each(vector, block)
		total += block->value;
	hs_u64map_for_each(vector, block) {
		struct hs_hot_block row = { hs_site_by_id(&profile->sites, block->key),
					    block->value, 100.0 * block->value / MAX(total, 1) };

		g_array_append_val(rows, row);
	}
	return rank(rows, compare_blocks, most);
}

struct hs_branch_count hs_branch_count_of(const struct hs_interval *interval)
{
	struct hs_branch_count all = {};

	hs_u64map_for_each(&interval->tallies[HS_TALLY_MISPREDICTS], pair)
		*(pair->key == HS_KEY_OF_TAKEN ? &all.taken : &all.mispredicts) += pair->value;
	return all;
}

static void count_branches(const struct hs_profile *profile, struct hs_u64map *mispredicts,
			   struct hs_u64map *taken)
{
	for (int kind = 0; kind < HS_PAIR_CLASSES; kind++) {
		hs_u64map_for_each(&profile->branches.ranges[kind], pair) {
			const struct hs_range *range = hs_range_of_pair(pair);

			*hs_u64map_at(taken, range->end->id) += range->count;
			if (range->mispredicts)
				*hs_u64map_at(mispredicts, range->end->id) += range->mispredicts;
		}
	}
}

HS_DEFINE_ORDER(compare_branches, struct hs_branch_count,
		HS_COMPARE(b->mispredicts, a->mispredicts) ?: compare_sites(a->site, b->site))

GArray *hs_mispredicted_branches(const struct hs_profile *profile,
				 const struct hs_interval *interval, u32 most)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct hs_branch_count));
	struct hs_u64map mispredicts = {}, taken = {};

	if (interval)
		hs_u64map_add_all(&mispredicts, &interval->tallies[HS_TALLY_MISPREDICTS]);
	else
		count_branches(profile, &mispredicts, &taken);
	hs_u64map_for_each(&mispredicts, pair) {
		if (pair->key == HS_KEY_OF_TAKEN)
			continue;
		struct hs_branch_count row = { hs_site_by_id(&profile->sites, pair->key),
					       pair->value, hs_u64map_get(&taken, pair->key) };

		g_array_append_val(rows, row);
	}
	hs_u64map_release(&mispredicts);
	hs_u64map_release(&taken);
	return rank(rows, compare_branches, most);
}

static u64 load_tally(const struct hs_interval *interval, enum hs_load_tally tally, u32 index)
{
	return hs_u64map_get(&interval->tallies[HS_TALLY_MEMORY], hs_load_key(tally, index));
}

/* The least latency that @percent of the loads do not exceed. */
static u32 percentile(const struct hs_pair *by_key, u32 count, u64 loads, u32 percent)
{
	u64 seen = 0;

	for (u32 i = 0; i < count; i++) {
		if (by_key[i].key >> 32 != HS_LOADS_BY_LATENCY)
			continue;
		seen += by_key[i].value;
		if (100 * seen >= percent * loads)
			return by_key[i].key;
	}
	return 0;
}

void hs_load_summary_of(const struct hs_interval *interval, struct hs_load_summary *summary)
{
	const struct hs_u64map *tallies = &interval->tallies[HS_TALLY_MEMORY];
	g_autofree struct hs_pair *by_key = hs_u64map_by_key(tallies);
	struct hs_load_count *all = &summary->all;

	*summary = (struct hs_load_summary){};
	for (int source = 0; source < HS_LOAD_SOURCES; source++) {
		struct hs_load_count *count = &summary->by_source[source];

		count->samples = load_tally(interval, HS_LOAD_SAMPLES_BY_SOURCE, source);
		count->loads = load_tally(interval, HS_LOADS_BY_SOURCE, source);
		count->timed_loads = load_tally(interval, HS_TIMED_LOADS_BY_SOURCE, source);
		count->cycles = load_tally(interval, HS_LOAD_CYCLES_BY_SOURCE, source);
		all->samples += count->samples;
		all->loads += count->loads;
		all->timed_loads += count->timed_loads;
		all->cycles += count->cycles;
	}
	summary->median_cycles = percentile(by_key, tallies->count, all->timed_loads, 50);
	summary->p90_cycles = percentile(by_key, tallies->count, all->timed_loads, 90);
	summary->p99_cycles = percentile(by_key, tallies->count, all->timed_loads, 99);
}

static int compare_loads(const void *left, const void *right)
{
	const struct hs_load_count *a = left, *b = right;

	return HS_COMPARE(b->cycles, a->cycles) ?: HS_COMPARE(b->loads, a->loads) ?: compare_sites(a->site, b->site);
}

GArray *hs_slow_loads(const struct hs_profile *profile, const struct hs_interval *interval,
		      u32 most)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct hs_load_count));

	hs_u64map_for_each(&interval->tallies[HS_TALLY_MEMORY], pair) {
		u32 id = pair->key;

		if (pair->key != hs_load_key(HS_LOADS_BY_SITE, id))
			continue;
		struct hs_load_count row = { hs_site_by_id(&profile->sites, id),
					     load_tally(interval, HS_LOAD_SAMPLES_BY_SITE, id),
					     pair->value,
					     load_tally(interval, HS_TIMED_LOADS_BY_SITE, id),
					     load_tally(interval, HS_LOAD_CYCLES_BY_SITE, id) };

		g_array_append_val(rows, row);
	}
	return rank(rows, compare_loads, most);
}

double hs_load_mean_cycles(const struct hs_load_count *count)
{
	return count->timed_loads ? (double)count->cycles / count->timed_loads : NAN;
}

static int compare_range_places(const void *left, const void *right)
{
	const struct hs_range_count *a = left, *b = right;

	return strcmp(a->object, b->object) ?: HS_COMPARE(a->start, b->start) ?: HS_COMPARE(a->end, b->end);
}

HS_DEFINE_ORDER(compare_range_counts, struct hs_range_count, HS_COMPARE(b->count, a->count))

GArray *hs_hot_ranges(const struct hs_profile *profile)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct hs_range_count));
	u32 kept = 0;

	hs_u64map_for_each(&profile->branches.ranges[HS_PAIR_VALID], pair) {
		const struct hs_range *range = hs_range_of_pair(pair);
		struct hs_range_count row = { range->end->image->key.name, range->start->offset,
					      range->end->offset, range->count };

		if (row.count)
			g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_range_places);
	struct hs_range_count *all = (struct hs_range_count *)rows->data;

	for (u32 i = 0; i < rows->len; i++) {
		if (kept && !compare_range_places(&all[kept - 1], &all[i]))
			all[kept - 1].count += all[i].count;
		else
			all[kept++] = all[i];
	}
	return rank(g_array_set_size(rows, kept), compare_range_counts, kept); /* a stable sort */
}
