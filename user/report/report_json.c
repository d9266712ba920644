#include "aggregator/history.h"
#include "base/json_stream.h"
#include "code/unnamed.h"
#include "hotspots/hot_code.h"
#include "hotspots/summary.h"
#include "profile/main_event.h"
#include "report/calls.h"
#include "report/groups.h"
#include "report/hotspots.h"
#include "report/profile_json.h"
#include "report/report.h"
#include "report/report_places.h"
#include "report/reuse.h"
#include "report/top_down.h"

#define FUNCTIONS_PER_PHASE 5

static json_t *streams_json(const struct hs_workload *workload)
{
	json_t *list = json_array();

	for (u32 i = 0; i < workload->streams->len; i++) {
		const struct hs_stream *stream = hs_workload_stream(workload, i);

		json_array_append_new(
			list,
			json_pack("{so so so so so sb sb}", "name",
				  hs_json_known_text(stream->name), "samples",
				  hs_json_count(g_array_index(workload->stream_samples, u64, i)),
				  "period", hs_json_known_count(stream->period), "frequency",
				  hs_json_known_count(stream->frequency), "precise_ip",
				  hs_json_count(stream->precise_ip), "user",
				  !!(stream->flags & HS_STREAM_USER), "kernel",
				  !!(stream->flags & HS_STREAM_KERNEL)));
	}
	return list;
}

static json_t *workload_json(const struct hs_profile *profile, const struct hs_workload *workload)
{
	const struct hs_session *session = hs_workload_session(workload);
	json_t *object = json_object();

	json_object_set_new(object, "workload", hs_json_count(workload->ordinal));
	json_object_set_new(object, "samples", hs_json_count(workload->samples));
	json_object_set_new(object, "percent",
			    hs_json_real(hs_workload_percent(profile, workload)));
	json_object_set_new(object, "source", hs_json_known_text(session->source));
	json_object_set_new(object, "evidence", hs_export_evidence_json(session));
	json_object_set_new(object, "target", hs_json_known_text(session->target));
	json_object_set_new(object, "host", hs_json_known_text(session->host));
	json_object_set_new(object, "kernel", hs_json_known_text(session->kernel));
	json_object_set_new(object, "arch", hs_json_known_text(session->arch));
	json_object_set_new(object, "cpu", hs_json_known_text(session->cpu_name));
	json_object_set_new(object, "cpuid", hs_json_known_text(session->cpuid));
	json_object_set_new(object, "cpus", hs_json_known_count(session->cpu_count));
	json_object_set_new(object, "unix_time",
			    hs_json_known_count(session->unix_time_ns / HS_NS_PER_S));
	json_object_set_new(object, "events", streams_json(workload));
	return object;
}

static void put_workloads(struct hs_json_stream *stream, const struct hs_report *report)
{
	g_autoptr(GList) workloads = hs_report_workloads(report);

	hs_json_open_list(stream, "workloads");
	for (const GList *link = workloads; link; link = link->next)
		hs_json_put(stream, NULL, workload_json(report->aggregator->profile, link->data));
	hs_json_close(stream);
}

static void put_spans(struct hs_json_stream *stream, const struct hs_task *task)
{
	g_autoptr(GArray) spans = hs_history_spans(task);

	hs_json_open_list(stream, "phases");
	hs_for_each(const struct hs_span, span, spans)
		hs_json_put(stream, NULL,
			    hs_export_span_json(span->phase->label, span->start_ns, span->end_ns,
						span->samples));
	hs_json_close(stream);
}

static json_t *phase_json(const struct hs_profile *profile, const struct hs_task *task,
			  const struct hs_phase *phase)
{
	g_autoptr(GArray) hot = hs_hot_code_of(&profile->sites, &phase->sum, HS_FUNCTIONS);
	json_t *functions = json_array();

	for (u32 i = 0; i < MIN(hot->len, FUNCTIONS_PER_PHASE); i++) {
		const struct hs_hot_place *place = &g_array_index(hot, struct hs_hot_place, i);
		g_autofree char *name = hs_summary_function_label(place->site);

		json_array_append_new(functions, json_pack("{so sf}", "name", hs_json_text(name),
							   "percent", place->percent));
	}
	return json_pack("{ss# so so so}", "label", &phase->label, 1, "samples",
			 hs_json_count(phase->sum.samples), "percent",
			 hs_json_real(hs_phase_percent(task, phase)), "functions", functions);
}

static void put_task(struct hs_json_stream *stream, const struct hs_aggregator *aggregator,
		     const struct hs_task *task)
{
	json_t *object = json_object(), *phases = json_array();

	for (u32 i = 0; task->timeline && i < task->timeline->phases->len; i++) {
		const struct hs_phase *phase = task->timeline->phases->pdata[i];

		json_array_append_new(phases, phase_json(aggregator->profile, task, phase));
		hs_export_add_phase_hotspots(json_array_get(phases, i), aggregator->profile,
					     &phase->sum);
		hs_export_add_top_down(json_array_get(phases, i), aggregator, task, phase);
	}
	json_object_set_new(object, "workload", hs_json_count(task->key.workload));
	json_object_set_new(object, "id", hs_json_count(hs_task_id(&task->key)));
	json_object_set_new(object, "pid", json_integer((s32)task->key.pid));
	json_object_set_new(object, "tid", json_integer((s32)task->key.tid));
	json_object_set_new(object, "comm", hs_json_known_text(task->comm));
	json_object_set_new(object, "idle", json_boolean(hs_task_is_idle(task)));
	json_object_set_new(object, "samples", hs_json_count(task->samples));
	json_object_set_new(object, "percent",
			    hs_json_real(hs_task_percent(aggregator->profile, task)));
	json_object_set_new(object, "cpu_percent",
			    hs_json_real(hs_task_cpu_percent(aggregator->profile,
							     &aggregator->options.filter, task)));
	json_object_set_new(
		object, "cpu_ns",
		hs_json_known_count(hs_task_is_idle(task) ? 0 : hs_cpu_time_ns(&task->cpu_time)));
	json_object_set_new(object, "start_ns", hs_json_count(task->start_ns));
	json_object_set_new(object, "cgroup", hs_json_known_text(task->cgroup));
	json_object_set_new(object, "container", hs_json_known_text(task->container));
	json_object_set_new(object, "inner_pid", hs_json_known_count(task->inner_pid));
	json_object_set_new(object, "inner_tid", hs_json_known_count(task->inner_tid));
	json_object_set_new(object, "phase_totals", phases);
	hs_export_add_top_down(object, aggregator, task, NULL);
	hs_json_open_object(stream, NULL);
	hs_json_put_members(stream, object);
	put_spans(stream, task);
	hs_json_close(stream);
}

static void put_tasks(struct hs_json_stream *stream, const struct hs_aggregator *aggregator)
{
	g_autoptr(GPtrArray) tasks = hs_summary_tasks(aggregator->profile);

	hs_json_open_list(stream, "tasks");
	for (u32 i = 0; i < tasks->len; i++)
		put_task(stream, aggregator, tasks->pdata[i]);
	hs_json_close(stream);
}

static void put_commands(struct hs_json_stream *stream, const struct hs_profile *profile)
{
	g_autoptr(GArray) commands = hs_summary_commands(profile);

	hs_json_open_list(stream, "commands");
	hs_for_each(const struct hs_command_share, command, commands)
		hs_json_put(stream, NULL,
			    json_pack("{so so so so so}", "command", hs_json_text(command->name),
				      "processes", hs_json_count(command->processes), "threads",
				      hs_json_count(command->threads), "samples",
				      hs_json_count(command->portion.samples), "percent",
				      hs_json_real(hs_portion_percent(command->portion,
								      profile->portion))));
	hs_json_close(stream);
}

static json_t *object_json(const struct hs_share *share)
{
	const struct hs_image_key *key = &share->image->key;
	struct hs_build_id_text id = hs_build_id_text(&key->build_id);

	return json_pack("{so so so}", "object", hs_json_text(key->name), "build_id",
			 hs_json_known_text(id.hex), "samples", hs_json_count(share->samples));
}

static json_t *function_json(const struct hs_share *share)
{
	const struct hs_function *function = share->function;

	return json_pack(
		"{so so so so so}", "name", hs_json_known_text(function ? function->name : NULL),
		"why_unnamed", hs_json_known_text(hs_why_unnamed(share->image, function)), "object",
		hs_json_text(share->image->key.name), "start",
		function ? hs_json_address(function->since_ns ? function->address : function->start)
			 : json_null(),
		"samples", hs_json_count(share->samples));
}

/* Takes @shares. */
static void put_shares(struct hs_json_stream *stream, const char *key,
		       const struct hs_profile *profile, GArray *shares,
		       json_t *(*row_json)(const struct hs_share *))
{
	hs_json_open_list(stream, key);
	hs_for_each(const struct hs_share, share, shares) {
		json_t *row = row_json(share);

		json_object_set_new(
			row, "percent",
			hs_json_real(hs_portion_percent(share->portion, profile->portion)));
		hs_json_put(stream, NULL, row);
	}
	g_array_unref(shares);
	hs_json_close(stream);
}

static void put_stacks(struct hs_json_stream *stream, const struct hs_profile *profile)
{
	hs_auto(hs_run_part) struct hs_run_part *run = hs_whole_run(profile);
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();

	hs_report_put_calls(stream, frames, run);
	hs_report_put_off_cpu(stream, frames, run);
}

static json_t *losses_json(const u64 *losses)
{
	return json_pack("{so so so so}", "samples", hs_json_count(losses[HS_LOSS_SAMPLES]),
			 "records", hs_json_count(losses[HS_LOSS_RECORDS]), "times_throttled",
			 hs_json_count(losses[HS_LOSS_THROTTLED]), "late_but_kept",
			 hs_json_count(losses[HS_LOSS_LATE]));
}

void hs_report_print_json(FILE *out, const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;
	const struct hs_damage *damage = &report->aggregator->input->damage;
	const struct hs_session *session = hs_profile_session(profile);
	g_autofree char *event = hs_main_event_name(profile);
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = out };

	hs_json_open_object(stream, NULL);
	hs_json_put(stream, "source", hs_json_known_text(session->source));
	hs_json_put(stream, "evidence", hs_export_evidence_json(session));
	hs_json_put(stream, "samples", hs_json_count(profile->samples));
	hs_json_put(stream, "event", hs_json_text(event));
	hs_json_put(stream, "event_samples", hs_json_count(profile->portion.samples));
	hs_json_put(stream, "cpu_time_lacks_kernel",
		    json_boolean(hs_summary_lacks_kernel_time(profile)));
	hs_json_put(stream, "lost", hs_json_count(hs_profile_lost(profile)));
	hs_json_put(stream, "losses", losses_json(profile->losses));
	hs_json_put(stream, "truncated", json_boolean(damage->truncated));
	hs_json_put(stream, "damaged_chunks", hs_json_count(damage->chunks));
	hs_json_put(stream, "start_ns", hs_json_count(profile->start_ns));
	hs_json_put(stream, "end_ns", hs_json_count(profile->end_ns));
	put_workloads(stream, report);
	hs_report_put_places(stream, report);
	put_commands(stream, profile);
	put_tasks(stream, report->aggregator);
	hs_json_put(stream, "top_down", hs_export_top_down_json(report->aggregator));
	hs_json_put(stream, "reuse", hs_reuse_section_json(profile));
	put_shares(stream, "objects", profile, hs_summary_objects(profile), object_json);
	put_shares(stream, "functions", profile, hs_summary_functions(profile), function_json);
	if (report->groups)
		hs_report_put_groups(stream, profile, report->groups);
	put_stacks(stream, profile);
	hs_export_put_hotspots(stream, profile);
	hs_json_close(stream);
}
