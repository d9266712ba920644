#include "base/json.h"
#include "report/reuse.h"

static json_t *counts_json(const u64 *counts)
{
	return json_pack("{so so so so so so}", "reused",
			 hs_json_count(counts[HWSAMP_REUSE_REUSED]), "never_reused",
			 hs_json_count(counts[HWSAMP_REUSE_NEVER]), "unfinished",
			 hs_json_count(counts[HWSAMP_REUSE_UNFINISHED]), "evicted",
			 hs_json_count(counts[HWSAMP_REUSE_EVICTED]), "dropped_disordered",
			 hs_json_count(counts[HWSAMP_REUSE_DISORDERED]), "dropped_missed",
			 hs_json_count(counts[HWSAMP_REUSE_MISSED]));
}

static json_t *curve_json(const struct hs_reuse_result *result,
			  const struct hs_reuse_summary *summary)
{
	g_autoptr(GArray) curve = hs_reuse_curve(result, summary);
	json_t *list = json_array();

	hs_for_each(const struct hs_curve_point, point, curve)
		json_array_append_new(list,
				      json_pack("{so so}", "bytes", hs_json_count(point->bytes),
						"miss_ratio", hs_json_real(point->miss_ratio)));
	return list;
}

static json_t *knees_json(const struct hs_reuse_result *result,
			  const struct hs_reuse_summary *summary)
{
	g_autoptr(GArray) knees = hs_reuse_knees(result, summary);
	json_t *list = json_array();

	hs_for_each(const struct hs_knee, knee, knees)
		json_array_append_new(list,
				      json_pack("{so so}", "bytes", hs_json_count(knee->bytes),
						"fall", hs_json_real(knee->fall)));
	return list;
}

static json_t *histogram_json(const struct hs_histogram *distances)
{
	double total = hs_histogram_total(distances);
	json_t *list = json_array();

	for (u32 bin = 0; bin < HS_REUSE_BINS; bin++)
		if (distances->bins[bin] > 0)
			json_array_append_new(
				list,
				json_pack("{so so so}", "from",
					  hs_json_count(hs_histogram_bin_start(bin)), "to",
					  hs_json_count(hs_histogram_bin_start(bin + 1) - 1),
					  "share", hs_json_real(distances->bins[bin] / total)));
	return list;
}

static json_t *pairs_json(const GArray *pairs)
{
	json_t *list = json_array();

	hs_for_each(const struct hs_reuse_pair, pair, pairs)
		json_array_append_new(list, json_pack("{so so so so so so}", "use",
						      hs_json_text(pair->use), "use_source",
						      hs_json_text(pair->use_source), "reuse",
						      hs_json_text(pair->reuse), "reuse_source",
						      hs_json_text(pair->reuse_source), "share",
						      hs_json_real(pair->share), "distance",
						      hs_json_real(pair->distance)));
	return list;
}

/* Returns @object. */
static json_t *with_summary(json_t *object, const struct hs_reuse_result *result,
			    const struct hs_reuse_summary *summary)
{
	double total = hs_histogram_total(&summary->distances);

	json_object_set_new(object, "samples", counts_json(summary->counts));
	json_object_set_new(object, "accesses",
			    result->is_usf ? json_null() : hs_json_count(MIN(total + 0.5, 1e18)));
	json_object_set_new(object, "not_reused",
			    total > 0 ? hs_json_real(summary->distances.beyond / total)
				      : json_null());
	json_object_set_new(object, "knees", knees_json(result, summary));
	json_object_set_new(object, "curve", curve_json(result, summary));
	json_object_set_new(object, "histogram", histogram_json(&summary->distances));
	json_object_set_new(object, "pairs", pairs_json(summary->pairs));
	return object;
}

static json_t *task_json(const struct hs_reuse_result *result, const struct hs_reuse_task *task)
{
	json_t *object =
		json_pack("{so so so so}", "workload", hs_json_count(task->workload), "pid",
			  result->is_usf ? json_null() : hs_json_count(task->pid), "tid",
			  hs_json_count(task->tid), "comm", hs_json_text(task->comm));
	json_t *phases = json_array();

	hs_for_each(const struct hs_reuse_phase, phase, task->phases)
		json_array_append_new(
			phases, with_summary(json_pack("{ss# so}", "label", &phase->label, 1,
						       "function", hs_json_text(phase->function)),
					     result, &phase->summary));
	json_object_set_new(with_summary(object, result, &task->summary), "phases", phases);
	return object;
}

json_t *hs_reuse_json(const struct hs_reuse_result *result)
{
	json_t *notes = json_array(), *tasks = json_array();

	for (u32 i = 0; i < result->notes->len; i++)
		json_array_append_new(notes, hs_json_text(result->notes->pdata[i]));
	for (u32 i = 0; i < result->tasks->len; i++)
		json_array_append_new(tasks, task_json(result, result->tasks->pdata[i]));
	json_t *object = json_pack(
		"{ss si si sb so so si}", "source", result->is_usf ? "usf" : "watchpoints",
		"sampled_bytes", result->sampled_bytes, "line_bytes", result->line_bytes,
		"upper_bound", hs_reuse_is_upper_bound(result), "notes", notes, "unwatched_threads",
		hs_json_count(result->whole.counts[HWSAMP_REUSE_UNWATCHED]), "omitted_tasks",
		result->omitted_tasks);

	json_object_set_new(with_summary(object, result, &result->whole), "tasks", tasks);
	return object;
}

json_t *hs_reuse_section_json(const struct hs_profile *profile)
{
	hs_auto(hs_reuse_result) struct hs_reuse_result *result = hs_reuse_of_profile(profile, 0);

	return result ? hs_reuse_json(result) : json_null();
}
