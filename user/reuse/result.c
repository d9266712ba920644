#include "reuse/result.h"

#define FEW_SAMPLES 200

static void clear_pair(void *data)
{
	struct hs_reuse_pair *pair = data;

	g_free(pair->use);
	g_free(pair->use_source);
	g_free(pair->reuse);
	g_free(pair->reuse_source);
}

static void free_phase(void *data)
{
	struct hs_reuse_phase *phase = data;

	g_clear_pointer(&phase->summary.pairs, g_array_unref);
	g_free(phase->function);
	g_free(phase);
}

static void free_task(void *data)
{
	struct hs_reuse_task *task = data;

	g_clear_pointer(&task->summary.pairs, g_array_unref);
	g_ptr_array_unref(task->phases);
	g_free(task->comm);
	g_free(task);
}

struct hs_reuse_result *hs_reuse_result_new(u32 sampled_bytes, u32 line_bytes)
{
	struct hs_reuse_result *result = g_new0(struct hs_reuse_result, 1);

	result->sampled_bytes = sampled_bytes;
	result->line_bytes = sampled_bytes > HWSAMP_WORD_BYTES ?
				     sampled_bytes :
				     line_bytes ?: HS_REUSE_USUAL_LINE_BYTES;
	result->tasks = g_ptr_array_new_with_free_func(free_task);
	result->notes = g_ptr_array_new_with_free_func(g_free);
	return result;
}

void hs_reuse_result_free(struct hs_reuse_result *result)
{
	if (!result)
		return;
	g_clear_pointer(&result->whole.pairs, g_array_unref);
	g_ptr_array_unref(result->tasks);
	g_ptr_array_unref(result->notes);
	g_free(result);
}

struct hs_reuse_task *hs_reuse_result_add_task(struct hs_reuse_result *result)
{
	struct hs_reuse_task *task = g_new0(struct hs_reuse_task, 1);

	task->phases = g_ptr_array_new_with_free_func(free_phase);
	g_ptr_array_add(result->tasks, task);
	return task;
}

struct hs_reuse_phase *hs_reuse_task_add_phase(struct hs_reuse_task *task)
{
	struct hs_reuse_phase *phase = g_new0(struct hs_reuse_phase, 1);

	g_ptr_array_add(task->phases, phase);
	return phase;
}

#define note(result, ...) g_ptr_array_add((result)->notes, g_strdup_printf(__VA_ARGS__))

void hs_reuse_result_add_notes(struct hs_reuse_result *result)
{
	const u64 *counts = result->whole.counts;
	u64 finished = counts[HWSAMP_REUSE_REUSED] + counts[HWSAMP_REUSE_NEVER];

	if (hs_reuse_is_upper_bound(result))
		note(result,
		     "Reuse was measured for %u-byte words, and each is charged a %u-byte line. That is an upper bound: for dense arrays, sizes and miss ratios are up to %u times too large.",
		     result->sampled_bytes, result->line_bytes,
		     result->line_bytes / result->sampled_bytes);
	if (counts[HWSAMP_REUSE_DISORDERED])
		note(result,
		     "Dropped %" PRIu64
		     " of the samples for equal or reversed times: a reuse must end after it begins.",
		     counts[HWSAMP_REUSE_DISORDERED]);
	if (counts[HWSAMP_REUSE_MISSED])
		note(result,
		     "Dropped %" PRIu64
		     " of the samples: they had no data address or came too late, or the counters were throttled or taken.",
		     counts[HWSAMP_REUSE_MISSED]);
	if (counts[HWSAMP_REUSE_UNWATCHED])
		note(result,
		     "Left out %" PRIu64
		     " of the threads: a debugger or another tool held their debug registers.",
		     counts[HWSAMP_REUSE_UNWATCHED]);
	if (finished < FEW_SAMPLES)
		note(result, "The curve is rough: it rests on %" PRIu64 " finished sample%s.",
		     finished, finished == 1 ? "" : "s");
}

void hs_reuse_summary_describe(struct hs_reuse_summary *summary, const struct hs_u64map *tally,
			       const struct hs_place_namer *namer)
{
	g_autoptr(GArray) sums = hs_reuse_tally_pairs(tally, HS_REUSE_MAX_PAIRS);
	u64 accesses = hs_reuse_tally_accesses(tally);

	for (u32 outcome = 0; outcome < HWSAMP_REUSE_OUTCOMES; outcome++)
		summary->counts[outcome] = hs_reuse_tally_count(tally, outcome);
	summary->pairs = g_array_new(FALSE, FALSE, sizeof(struct hs_reuse_pair));
	g_array_set_clear_func(summary->pairs, clear_pair);
	hs_for_each(const struct hs_reuse_pair_sum, sum, sums) {
		struct hs_reuse_pair pair = { .share = (double)sum->weight /
						       MAX(accesses, sum->weight),
					      .distance = sum->distance };

		pair.use = namer->name(namer->context, sum->places.use, &pair.use_source);
		pair.reuse = namer->name(namer->context, sum->places.reuse, &pair.reuse_source);
		g_array_append_val(summary->pairs, pair);
	}
}

u64 hs_reuse_summary_samples(const struct hs_reuse_summary *summary)
{
	return summary->counts[HWSAMP_REUSE_REUSED] + summary->counts[HWSAMP_REUSE_NEVER] +
	       summary->counts[HWSAMP_REUSE_UNFINISHED] + summary->counts[HWSAMP_REUSE_EVICTED];
}
