#include "hotspots/summary.h"
#include "report/calls.h"

static json_t *frame_json(const struct hs_frame *frame)
{
	return json_pack("{so so}", "name", hs_json_text(frame->name), "object",
			 hs_json_text(frame->object));
}

/* As PREFIXpercent, and PREFIXsamples or PREFIXns. */
static void add_weight(json_t *object, const char *prefix, const struct hs_calls *calls,
		       struct hs_weight weight)
{
	bool is_on_cpu = calls->measure == HS_ON_CPU;
	char key[32];

	g_snprintf(key, sizeof(key), "%s%s", prefix, is_on_cpu ? "samples" : "ns");
	json_object_set_new(object, key, hs_json_count(is_on_cpu ? weight.samples : weight.amount));
	g_snprintf(key, sizeof(key), "%spercent", prefix);
	json_object_set_new(object, key, hs_json_real(hs_call_percent(calls->tree, weight)));
}

static json_t *links_json(const struct hs_calls *calls, const GArray *links)
{
	json_t *list = json_array();

	hs_for_each(const struct hs_link, link, links) {
		json_t *row = frame_json(link->other->frame);

		add_weight(row, "", calls, link->weight);
		json_array_append_new(list, row);
	}
	return list;
}

static json_t *function_json(const struct hs_calls *calls, const struct hs_callee *function)
{
	json_t *object = frame_json(function->frame);

	json_object_set_new(object, "inlined", json_boolean(function->frame->is_inlined));
	add_weight(object, "self_", calls, function->self);
	add_weight(object, "total_", calls, function->total);
	json_object_set_new(object, "callers", links_json(calls, function->callers));
	json_object_set_new(object, "callees", links_json(calls, function->callees));
	return object;
}

void hs_report_put_callers(struct hs_json_stream *stream, const struct hs_calls *calls,
			   const struct hs_callee *function)
{
	hs_json_put_members(stream, function_json(calls, function));
}

static void put_functions(struct hs_json_stream *stream, const struct hs_calls *calls)
{
	hs_json_open_list(stream, "functions");
	hs_for_each(const struct hs_callee, function, calls->graph->functions)
		hs_json_put(stream, NULL, function_json(calls, function));
	hs_json_close(stream);
}

void hs_report_put_calls(struct hs_json_stream *stream, struct hs_frames *frames,
			 const struct hs_run_part *part)
{
	if (!part->profile->stacks.count) {
		hs_json_put(stream, "calls", json_null());
		return;
	}
	hs_auto(hs_calls) struct hs_calls *calls = hs_calls_of(frames, part, HS_ON_CPU);
	struct hs_weight all = hs_call_at(calls->tree, 0)->total;

	hs_json_open_object(stream, "calls");
	hs_json_put(stream, "samples", hs_json_count(all.samples));
	hs_json_put(stream, "periods", hs_json_count(all.amount));
	hs_json_put(stream, "cut_samples", hs_json_count(calls->tree->cut.samples));
	put_functions(stream, calls);
	hs_json_close(stream);
}

static void put_threads(struct hs_json_stream *stream, const struct hs_profile *profile)
{
	g_autoptr(GPtrArray) tasks = hs_summary_timed_tasks(profile);

	hs_json_open_list(stream, "threads");
	hs_for_each(const struct hs_task, task, tasks)
		hs_json_put(stream, NULL,
			    json_pack("{so si si so so so so so}", "workload",
				      hs_json_count(task->key.workload), "pid", (s32)task->key.pid,
				      "tid", (s32)task->key.tid, "comm",
				      hs_json_known_text(task->comm), "wall_ns",
				      hs_json_count(hs_wall_time_ns(&task->wall_time)),
				      "running_ns", hs_json_count(task->wall_time.running_ns),
				      "waiting_ns", hs_json_count(task->wall_time.waiting_ns),
				      "blocked_ns", hs_json_count(task->wall_time.blocked_ns)));
	hs_json_close(stream);
}

static void put_stacks(struct hs_json_stream *stream, const struct hs_calls *calls)
{
	const struct hs_call_tree *tree = calls->tree;
	g_autoptr(GArray) ends = hs_call_stack_ends(tree);

	hs_json_open_list(stream, "stacks");
	hs_for_each(const u32, end, ends) {
		json_t *names = json_array(), *stack = json_pack("{so}", "frames", names);

		for (u32 call = *end; call; call = hs_call_at(tree, call)->parent)
			json_array_insert_new(names, 0,
					      hs_json_text(hs_call_frame(tree, call)->name));
		add_weight(stack, "", calls, hs_call_at(tree, *end)->self);
		hs_json_put(stream, NULL, stack);
	}
	hs_json_close(stream);
}

void hs_report_put_off_cpu(struct hs_json_stream *stream, struct hs_frames *frames,
			   const struct hs_run_part *part)
{
	if (!part->profile->stacks.has_wall_times) {
		hs_json_put(stream, "off_cpu", json_null());
		return;
	}
	hs_auto(hs_calls) struct hs_calls *calls = hs_calls_of(frames, part, HS_OFF_CPU);

	hs_json_open_object(stream, "off_cpu");
	if (!part->task)
		put_threads(stream, part->profile);
	hs_json_put(stream, "stacks_ns", hs_json_count(hs_call_at(calls->tree, 0)->total.amount));
	hs_json_put(stream, "cut_ns", hs_json_count(calls->tree->cut.amount));
	put_stacks(stream, calls);
	put_functions(stream, calls);
	hs_json_close(stream);
}
