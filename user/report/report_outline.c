#include "report/report_outline.h"

#include <math.h>

#include "code/unnamed.h"
#include "hotspots/hot_code.h"
#include "hotspots/names.h"
#include "hotspots/summary.h"
#include "profile/main_event.h"
#include "report/calls.h"
#include "report/filter_text.h"
#include "report/report_places.h"
#include "report/sampling_text.h"

#define FUNCTIONS_PER_PHASE 3

static void add_recording(struct hs_outline *outline, const struct hs_aggregator *aggregator)
{
	const struct hs_profile *profile = aggregator->profile;
	const struct hs_session *session = hs_profile_session(profile);
	const struct hs_damage *damage = &aggregator->input->damage;
	bool is_mix = g_hash_table_size(profile->workloads) > 1;
	g_autofree char *machine = hs_machine_text(session);

	hs_outline_fact(outline, "Recording", "%s%s%s", aggregator->input->path,
			damage->truncated ? ", truncated" : "", damage->chunks ? ", damaged" : "");
	if (*session->target && !is_mix)
		hs_outline_fact(outline, "Target", "%s", session->target);
	if (*machine && !is_mix)
		hs_outline_fact(outline, "Machine", "%s", machine);
	if (*session->source)
		hs_outline_fact(outline, "Evidence", "%s, from source %s%s",
				hs_evidence_name(session->evidence), session->source,
				hs_evidence_weighs_time(session->evidence)
					? "; code is weighed by time, not by instructions"
					: "");
	if (!is_mix && profile->last_workload)
		hs_outline_sampling(outline, profile->last_workload);
}

static void add_samples(struct hs_outline *outline, const struct hs_profile *profile)
{
	(hs_profile_lost(profile) ? hs_outline_warning : hs_outline_fact)(
		outline, "Samples", "%" PRIu64 " in %.2f s of clock time, %" PRIu64 " lost",
		profile->samples, (double)(profile->end_ns - profile->start_ns) / HS_NS_PER_S,
		hs_profile_lost(profile));
	if (profile->losses[HS_LOSS_THROTTLED])
		hs_outline_warning(outline, "",
				   "the kernel throttled sampling %" PRIu64
				   " times, at an unknown cost",
				   profile->losses[HS_LOSS_THROTTLED]);
}

static void add_events(struct hs_outline *outline, const struct hs_profile *profile)
{
	g_autofree char *name = hs_main_event_name(profile);
	g_autoptr(GArray) others = hs_other_events(profile);
	struct hs_portion idle = hs_summary_idle(profile);

	if (name)
		hs_outline_fact(outline, "Shares",
				"of %s, from %" PRIu64 " samples weighed by their periods", name,
				profile->portion.samples);
	for (u32 i = 0; i < others->len; i++) {
		const struct hs_other_event *other =
			&g_array_index(others, struct hs_other_event, i);

		hs_outline_fact(outline, i ? "" : "Also with", "--event %s (%" PRIu64 " samples)",
				other->name, other->samples);
	}
	if (idle.samples)
		hs_outline_fact(
			outline, "Idle",
			"%.1f%% fell on idle CPUs, which is no task's, and counts under " HS_KERNEL_NAME,
			hs_portion_percent(idle, profile->portion));
}

static void add_stacks(struct hs_outline *outline, const struct hs_stacks *stacks)
{
	if (stacks->cut_count)
		hs_outline_warning(outline, "Stacks",
				   "%" PRIu64 " of %" PRIu64
				   " (%.1f%%) were cut short, and are shown under " HS_CUT_FRAME,
				   stacks->cut_count, stacks->count,
				   hs_percent(stacks->cut_count, stacks->count));
	else if (stacks->count)
		hs_outline_fact(outline, "Stacks", "%" PRIu64 ", none marked as cut short",
				stacks->count);
	if (stacks->cut_blocked_ns)
		hs_outline_warning(outline, stacks->count ? "" : "Stacks",
				   "%.1f%% of the time blocked is in stacks that were cut short",
				   hs_percent(stacks->cut_blocked_ns, stacks->blocked_ns));
}

void hs_report_outline_overview(struct hs_outline *outline, const struct hs_report *report)
{
	const struct hs_aggregator *aggregator = report->aggregator;
	g_autofree char *filter = hs_filter_text(&aggregator->options.filter);

	add_recording(outline, aggregator);
	add_samples(outline, aggregator->profile);
	add_events(outline, aggregator->profile);
	add_stacks(outline, &aggregator->profile->stacks);
	if (hs_filter_is_set(&aggregator->options.filter))
		hs_outline_warning(outline, "Filter", "left out %" PRIu64 " more samples, by %s",
				   aggregator->filtered_samples, filter);
	hs_report_outline_caveats(outline, report);
}

GPtrArray *hs_report_tasks(const struct hs_profile *profile)
{
	g_autoptr(GPtrArray) all = hs_summary_tasks(profile);
	GPtrArray *tasks = g_ptr_array_new();

	hs_for_each(struct hs_task, task, all)
		if (task->portion.samples && !hs_task_is_idle(task))
			g_ptr_array_add(tasks, task);
	return tasks;
}

static void add_commands(struct hs_outline *outline, const struct hs_profile *profile,
			 const GArray *commands)
{
	static const struct hs_column columns[] = { HS_SAMPLES_COLUMN,
						    { "PROCESSES", 1, 9 },
						    { "THREADS", 2, 7 },
						    { "COMMAND", 2, 0 },
						    {} };

	for (u32 i = 0, rows = hs_outline_table(outline, columns, commands->len); i < rows; i++) {
		const struct hs_command_share *command =
			&g_array_index(commands, struct hs_command_share, i);

		hs_outline_row(outline, hs_portion_percent(command->portion, profile->portion));
		hs_outline_cell(outline, "%" PRIu64, command->portion.samples);
		hs_outline_cell(outline, "%" PRIu64, command->processes);
		hs_outline_cell(outline, "%" PRIu64, command->threads);
		hs_outline_cell(outline, "%s", command->name);
	}
}

static bool sums_tasks(const GArray *commands)
{
	hs_for_each(const struct hs_command_share, command, commands)
		if (command->threads > 1)
			return true;
	return false;
}

static void add_tasks(struct hs_outline *outline, const struct hs_aggregator *aggregator)
{
	const struct hs_profile *profile = aggregator->profile;
	g_autoptr(GPtrArray) tasks = hs_report_tasks(profile);
	const struct hs_column columns[] = {
		HS_SAMPLES_COLUMN,
		{ "PID", 2, 8 },
		{ "THREAD", 2, -12 },
		{ hs_summary_lacks_kernel_time(profile) ? "USER%" : "CPU%", 1, 6 },
		{ "PHASES", 1, 6 },
		{ "TASK", 2, 0 },
		{},
	};

	for (u32 i = 0, rows = hs_outline_table(outline, columns, tasks->len); i < rows; i++) {
		const struct hs_task *task = tasks->pdata[i];
		double cpu_percent =
			hs_task_cpu_percent(aggregator->profile, &aggregator->options.filter, task);

		hs_outline_row(outline, hs_task_percent(profile, task));
		hs_outline_cell(outline, "%" PRIu64, task->portion.samples);
		hs_outline_cell(outline, "%d", (s32)task->key.pid);
		hs_outline_cell(outline, "W%u.T%d", task->key.workload, (s32)task->key.tid);
		hs_outline_number(outline, cpu_percent, 1, "");
		hs_outline_cell(outline, "%u", task->timeline ? task->timeline->phases->len : 0);
		hs_outline_cell(outline, "%s", hs_task_name(task));
	}
}

static char *object_label(const struct hs_share *share)
{
	return g_strdup(share->image->key.name);
}

static char *function_label(const struct hs_share *share)
{
	g_autofree char *object = g_path_get_basename(share->image->key.name);
	const char *why = hs_why_unnamed(share->image, share->function);

	if (!share->function)
		return g_strdup_printf("unknown code in %s  (%s)", object, why);
	if (!share->function->name)
		return g_strdup_printf("%s+0x%" PRIx64 "  (%s)", object, share->function->start,
				       why);
	return g_strdup_printf("%s  (%s)", share->function->name, object);
}

/* Takes @shares. */
static void add_code(struct hs_outline *outline, const struct hs_profile *profile,
		     const char *title, GArray *shares, char *(*label_of)(const struct hs_share *))
{
	const struct hs_column columns[] = { HS_SAMPLES_COLUMN, { title, 2, 0 }, {} };

	while (shares->len &&
	       !g_array_index(shares, struct hs_share, shares->len - 1).portion.samples)
		g_array_set_size(shares, shares->len - 1);
	for (u32 i = 0, rows = hs_outline_table(outline, columns, shares->len); i < rows; i++) {
		const struct hs_share *share = &g_array_index(shares, struct hs_share, i);
		g_autofree char *label = label_of(share);

		hs_outline_row(outline, hs_portion_percent(share->portion, profile->portion));
		hs_outline_cell(outline, "%" PRIu64, share->portion.samples);
		hs_outline_cell(outline, "%s", label);
	}
	g_array_unref(shares);
}

void hs_report_outline_commands(struct hs_outline *outline, const struct hs_profile *profile,
				bool only_if_it_sums)
{
	g_autoptr(GArray) commands = hs_summary_commands(profile);

	if (!only_if_it_sums || sums_tasks(commands))
		add_commands(outline, profile, commands);
}

void hs_report_outline_tasks_and_objects(struct hs_outline *outline, const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;

	add_tasks(outline, report->aggregator);
	add_code(outline, profile, "OBJECT", hs_summary_objects(profile), object_label);
}

void hs_report_outline_functions(struct hs_outline *outline, const struct hs_profile *profile)
{
	add_code(outline, profile, "FUNCTION", hs_summary_functions(profile), function_label);
}

void hs_report_outline_calls(struct hs_outline *outline, struct hs_frames *frames,
			     const struct hs_run_part *run)
{
	if (!run->profile->stacks.count)
		return;
	hs_auto(hs_calls) struct hs_calls *calls = hs_calls_of(frames, run, HS_ON_CPU);

	hs_outline_total_shares(outline, calls);
}

void hs_report_outline_off_cpu(struct hs_outline *outline, struct hs_frames *frames,
			       const struct hs_run_part *run)
{
	if (run->profile->stacks.has_wall_times)
		hs_outline_wall_times(outline, run->profile);
	if (!run->profile->stacks.blocked_ns)
		return;
	hs_auto(hs_calls) struct hs_calls *calls = hs_calls_of(frames, run, HS_OFF_CPU);

	hs_outline_stacks(outline, calls);
}

char *hs_report_phase_functions(const struct hs_profile *profile, const struct hs_phase *phase)
{
	g_autoptr(GArray) hot = hs_hot_code_of(&profile->sites, &phase->sum, HS_FUNCTIONS);
	GString *functions = g_string_new(NULL);

	for (u32 i = 0; i < MIN(hot->len, FUNCTIONS_PER_PHASE); i++) {
		const struct hs_hot_place *place = &g_array_index(hot, struct hs_hot_place, i);
		g_autofree char *label = hs_summary_function_label(place->site);
		g_autofree char *name = hs_short_name(label, HS_NAME_COLUMNS / 2);

		if (!i || place->percent >= 1)
			g_string_append_printf(functions, "%s%s %.0f%%", i ? ", " : "", name,
					       place->percent);
	}
	return g_string_free(functions, FALSE);
}
