#include "cli/report_views.h"

#include "cli/command.h"
#include "cli/output.h"
#include "hotspots/summary.h"
#include "profile/main_event.h"
#include "report/annotation.h"
#include "report/calls.h"
#include "report/folded.h"
#include "report/pprof.h"

#define GIVE_A_LISTED_NAME "give a name, or a part of one, that 'hwsamp report' lists"

struct view {
	const struct hs_report_options *options;
	const struct hs_run_part *part;
	const char *subject;
	struct hs_frames *frames;
};

static void open_json(struct hs_json_stream *stream, const struct view *view)
{
	const struct hs_run_part *part = view->part;
	const struct hs_task *task = part->task;
	g_autofree char *event = hs_main_event_name(part->profile);

	hs_json_open_object(stream, NULL);
	hs_json_put(stream, "event", hs_json_text(event));
	hs_json_put(stream, "phase",
		    task ? json_pack("{ss# so si si so}", "label", &part->label, 1, "workload",
				     hs_json_count(task->key.workload), "pid", (s32)task->key.pid,
				     "tid", (s32)task->key.tid, "comm",
				     hs_json_known_text(task->comm))
			 : json_null());
}

static void add_subject(struct hs_outline *outline, const struct view *view,
			const struct hs_calls *calls)
{
	g_autofree char *event = hs_main_event_name(view->part->profile);
	struct hs_weight all = hs_call_at(calls->tree, 0)->total;

	if (calls->measure == HS_ON_CPU)
		hs_outline_fact(outline, "Shares", "of %s, from the %" PRIu64 " samples of %s",
				event ?: "the sampled event", all.samples, view->subject);
	else
		hs_outline_fact(outline, "Shares", "of the %.3f s blocked in %s",
				(double)all.amount / HS_NS_PER_S, view->subject);
	if (calls->tree->cut.amount)
		hs_outline_warning(outline, "Stacks",
				   "%.1f%% were cut short, and lack their outer callers",
				   hs_call_percent(calls->tree, calls->tree->cut));
}

static int show_functions(const struct view *view)
{
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = stdout };

	if (view->options->json) {
		open_json(stream, view);
		hs_report_put_calls(stream, view->frames, view->part);
		hs_report_put_off_cpu(stream, view->frames, view->part);
		hs_json_close(stream);
		return HS_EXIT_DONE;
	}
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(view->options->rows);
	hs_auto(hs_calls) struct hs_calls *calls =
		hs_calls_of(view->frames, view->part, view->options->measure);

	add_subject(outline, view, calls);
	if (calls->measure == HS_OFF_CPU)
		hs_outline_stacks(outline, calls);
	else
		hs_outline_self_shares(outline, calls);
	if (calls->measure == HS_OFF_CPU || view->part->profile->stacks.are_recorded)
		hs_outline_total_shares(outline, calls);
	hs_outline_print(stdout, outline);
	return HS_EXIT_DONE;
}

static int fail_to_find(const struct view *view)
{
	struct hs_err err;

	hs_err_set(&err, GIVE_A_LISTED_NAME, "no function of %s has '%s' in its name",
		   view->subject, view->options->argument);
	return hs_report_failure(&err);
}

static int show_callers(const struct view *view)
{
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = stdout };
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(view->options->rows);
	hs_auto(hs_calls) struct hs_calls *calls =
		hs_calls_of(view->frames, view->part, view->options->measure);
	const struct hs_callee *function =
		hs_call_graph_find(calls->graph, view->options->argument);

	if (!function)
		return fail_to_find(view);
	if (view->options->json) {
		open_json(stream, view);
		hs_report_put_callers(stream, calls, function);
		hs_json_close(stream);
	} else {
		add_subject(outline, view, calls);
		hs_outline_callers(outline, calls, function);
		hs_outline_print(stdout, outline);
	}
	return HS_EXIT_DONE;
}

static int show_annotation(const struct view *view)
{
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = stdout };
	g_autoptr(GPtrArray) parts = hs_run_part_intervals(view->part);
	const struct hs_site *site =
		hs_find_hot_function(&view->part->profile->sites, parts, view->options->argument);
	struct hs_err err;

	if (!site)
		return fail_to_find(view);
	hs_auto(hs_annotation) struct hs_annotation *annotation = hs_annotate(site, parts);
	g_autofree char *name = hs_summary_function_label(site);

	if (!annotation->lines->len) {
		hs_err_set(
			&err,
			"kernel code needs root and /proc/kcore, and generated code a jitdump; for a perf.data, give --symfs",
			"the code of %s is not known", name);
		return hs_report_failure(&err);
	}
	if (view->options->json) {
		open_json(stream, view);
		hs_annotation_put(stream, site, annotation);
		hs_json_close(stream);
	} else {
		hs_annotation_print(stdout, site, annotation, view->subject);
	}
	return HS_EXIT_DONE;
}

static int show_folded(const struct view *view)
{
	hs_auto(hs_call_tree) struct hs_call_tree *tree = hs_call_tree_of(
		view->frames, view->part, view->options->measure, &view->options->grouping);

	hs_folded_print(stdout, tree);
	return HS_EXIT_DONE;
}

static int write_pprof(const struct view *view)
{
	g_autoptr(GBytes) profile = hs_pprof_of(view->part, view->options->measure);

	return hs_output_write(view->options->argument, g_bytes_get_data(profile, NULL),
			       g_bytes_get_size(profile));
}

static int check_stacks(const struct hs_stacks *stacks, const struct hs_report_options *options,
			struct hs_err *err)
{
	if (options->measure == HS_OFF_CPU && !stacks->has_wall_times)
		return hs_fail(err, ENODATA, "record with --off-cpu",
			       "%s holds no time off the CPU", options->path);
	if (options->measure == HS_OFF_CPU && !stacks->blocked_ns)
		return hs_fail(
			err, ENODATA,
			"without --off-cpu, the report has each thread's times, and any reason why stacks are absent",
			"%s holds no stack of a blocked task", options->path);
	if (options->measure == HS_ON_CPU && options->view == HS_VIEW_CALLERS &&
	    !stacks->are_recorded)
		return hs_fail(err, ENODATA, "record with -g", "%s holds no call stacks",
			       options->path);
	return 0;
}

/* These formats have no place to say what they are of. */
static void introduce_export(const struct view *view)
{
	struct hs_err warning;

	if (view->part->task)
		hs_say("this is %s; --task chooses among tasks", view->subject);
	if (view->options->measure == HS_OFF_CPU || view->part->profile->stacks.are_recorded)
		return;
	hs_err_set(&warning, "record with -g",
		   "%s holds no call stacks, so each sample has only its own function",
		   view->options->path);
	hs_report_warning(&warning);
}

int hs_report_show_view(const struct hs_aggregator *aggregator,
			const struct hs_report_options *options)
{
	static int (*const show[])(const struct view *) = {
		[HS_VIEW_FUNCTIONS] = show_functions,	[HS_VIEW_CALLERS] = show_callers,
		[HS_VIEW_ANNOTATION] = show_annotation, [HS_VIEW_FOLDED] = show_folded,
		[HS_VIEW_PPROF] = write_pprof,
	};
	const struct hs_profile *profile = aggregator->profile;
	hs_auto(hs_run_part) struct hs_run_part *part =
		options->phase ? NULL : hs_whole_run(profile);
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();
	struct hs_err err;

	if (check_stacks(&profile->stacks, options, &err) ||
	    (!part && hs_run_part_of_label(profile, options->phase, &part, &err)))
		return hs_report_failure(&err);
	g_autofree char *subject = hs_run_part_text(part);
	struct view view = { options, part, subject, frames };

	if (options->view >= HS_VIEW_FOLDED)
		introduce_export(&view);
	return show[options->view](&view);
}
