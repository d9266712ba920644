#include <math.h>

#include "hotspots/summary.h"
#include "report/profile_json.h"
#include "report/top.h"

static json_t *rounded(double value)
{
	return hs_json_real(round(value * 1000) / 1000);
}

static json_t *spans_json(const struct hs_task_view *view)
{
	json_t *list = json_array();

	hs_for_each(const struct hs_span_view, span, view->spans)
		json_array_append_new(list, hs_export_span_json(span->phase->label, span->start_ns,
								span->end_ns, span->samples));
	return list;
}

static json_t *level_one_json(const struct hs_brief *brief)
{
	const double *percent = brief->level_one;

	if (isnan(percent[HS_RETIRING]) && !brief->limit)
		return json_null();
	return json_pack("{so so so so ss?}", "retiring", rounded(percent[HS_RETIRING]),
			 "bad_speculation", rounded(percent[HS_SPECULATION]), "frontend_bound",
			 rounded(percent[HS_FRONTEND]), "backend_bound",
			 rounded(percent[HS_BACKEND]), "limit", brief->limit);
}

static void add_current_phase(json_t *object, struct hs_row *row)
{
	const struct hs_span_view *span = hs_task_view_span(row->lead);
	const struct hs_brief *brief = hs_row_brief(row);
	g_autofree char *function =
		brief->hottest_function ? hs_summary_function_label(brief->hottest_function) : NULL;

	json_object_set_new(object, "phase",
			    span ? json_stringn(&span->phase->label, 1) : json_null());
	json_object_set_new(object, "function", hs_json_text(function));
	json_object_set_new(object, "function_percent", rounded(brief->hottest_percent));
	json_object_set_new(object, "ipc", rounded(brief->ipc));
	json_object_set_new(object, "top_down", level_one_json(brief));
}

static json_t *row_json(struct hs_row *row)
{
	const struct hs_task_view *lead = row->lead;
	json_t *object = json_object();

	json_object_set_new(object, "workload", hs_json_count(lead->key.workload));
	json_object_set_new(object, "pid", json_integer((s32)lead->key.pid));
	json_object_set_new(object, "tid", json_integer((s32)lead->key.tid));
	json_object_set_new(object, "comm", hs_json_known_text(row->name));
	json_object_set_new(object, "cgroup", hs_json_known_text(lead->cgroup));
	json_object_set_new(object, "threads", hs_json_count(row->thread_count));
	json_object_set_new(object, "start_ns", hs_json_known_count(lead->start_ns));
	json_object_set_new(object, "exit_ns", hs_json_known_count(lead->exit_ns));
	json_object_set_new(object, "samples", hs_json_count(row->samples));
	json_object_set_new(object, "interval_samples", hs_json_count(row->interval_samples));
	json_object_set_new(object, "idle", json_boolean(lead->is_idle));
	json_object_set_new(object, "percent", rounded(row->percent));
	json_object_set_new(object, "cpu_percent", rounded(row->cpu_percent));
	add_current_phase(object, row);
	json_object_set_new(object, "phases", spans_json(lead));
	return object;
}

void hs_export_top_json(FILE *out, const struct hs_snapshot *snapshot, struct hs_rows *rows)
{
	const struct hs_session *session = snapshot->session;
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = out, .one_line = true };

	hs_json_open_object(stream, NULL);
	hs_json_put(stream, "time_ns", hs_json_count(snapshot->time_ns));
	hs_json_put(stream, "interval_ns",
		    hs_json_count(snapshot->time_ns - snapshot->interval_start_ns));
	hs_json_put(stream, "last", json_boolean(snapshot->has_ended));
	hs_json_put(stream, "source", hs_json_known_text(session->source));
	hs_json_put(stream, "evidence", hs_export_evidence_json(session));
	hs_json_put(stream, "samples", hs_json_count(snapshot->samples));
	hs_json_put(stream, "interval_samples", hs_json_count(snapshot->interval_samples));
	hs_json_put(stream, "samples_per_s", rounded(hs_snapshot_samples_per_s(snapshot)));
	hs_json_put(stream, "lost", hs_json_count(snapshot->lost));
	hs_json_put(stream, "times_throttled", hs_json_count(snapshot->times_throttled));
	hs_json_put(stream, "overhead_percent", rounded(snapshot->overhead_percent));
	hs_json_put(stream, "counted_percent", rounded(snapshot->counted_percent));
	hs_json_put(stream, "forgotten_tasks", hs_json_count(snapshot->forgotten_tasks));
	hs_json_open_list(stream, "tasks");
	for (u32 i = 0; i < rows->count; i++)
		hs_json_put(stream, NULL, row_json(&rows->at[i]));
	hs_json_close(stream);
	hs_json_close(stream);
}
