#include <math.h>

#include "aggregator/history.h"
#include "aggregator/hot_code.h"
#include "aggregator/summary.h"
#include "base/text.h"
#include "code/unnamed.h"
#include "export/hotspots.h"
#include "export/report.h"
#include "export/report_places.h"
#include "export/reuse.h"
#include "export/sampling_text.h"
#include "export/top_down.h"
#include "profile/main_event.h"

#define TASKS_WITH_PHASES 5
#define FUNCTIONS_PER_PHASE 3
#define TIMELINE_COLUMNS 72
#define ASLEEP '.'

static void print_header(FILE *out, const struct hs_aggregator *aggregator)
{
	const struct hs_profile *profile = aggregator->profile;
	const struct hs_session *session = hs_profile_session(profile);
	const struct hs_damage *damage = &aggregator->input->damage;
	bool is_mix = g_hash_table_size(profile->workloads) > 1;
	g_autofree char *machine = hs_machine_text(session);

	hs_print_line(out, "Recording  %s%s%s", aggregator->input->path,
		      damage->truncated ? ", truncated" : "", damage->chunks ? ", damaged" : "");
	if (*session->target && !is_mix)
		hs_print_line(out, "Target     %s", session->target);
	if (*machine && !is_mix)
		hs_print_line(out, "Machine    %s", machine);
	if (*session->source)
		hs_print_line(out, "Evidence   %s, from source %s%s",
			      hs_evidence_name(session->evidence), session->source,
			      hs_evidence_weighs_time(session->evidence)
				      ? "; code is weighed by time, not by instructions"
				      : "");
	if (!is_mix && profile->last_workload)
		hs_print_sampling(out, profile->last_workload);
	hs_print_line(out, "Samples    %" PRIu64 " in %.2f s, %" PRIu64 " lost", profile->samples,
		      (double)(profile->end_ns - profile->start_ns) / HS_NS_PER_S,
		      hs_profile_lost(profile));
	if (profile->losses[HS_LOSS_THROTTLED])
		hs_print_line(out,
			      "           the kernel throttled sampling %" PRIu64
			      " times, at an unknown cost",
			      profile->losses[HS_LOSS_THROTTLED]);
}

static void print_events(FILE *out, const struct hs_profile *profile)
{
	g_autofree char *name = hs_main_event_name(profile);
	g_autoptr(GArray) others = hs_other_events(profile);
	struct hs_portion idle = hs_summary_idle(profile);

	if (name)
		hs_print_line(out,
			      "Shares     of %s, from %" PRIu64 " samples weighed by their periods",
			      name, profile->portion.samples);
	for (u32 i = 0; i < others->len; i++) {
		const struct hs_other_event *other =
			&g_array_index(others, struct hs_other_event, i);

		hs_print_line(out, "%-10s --event %s (%" PRIu64 " samples)", i ? "" : "Also with",
			      other->name, other->samples);
	}
	if (idle.samples)
		fprintf(out,
			"Idle       %.1f%% fell on idle CPUs, which is no task's, and counts under " HS_KERNEL_NAME
			"\n",
			hs_portion_percent(idle, profile->portion));
}

static void print_tasks(FILE *out, const struct hs_report *report, const GPtrArray *tasks)
{
	const struct hs_profile *profile = report->aggregator->profile;

	fprintf(out, "\n%6s %10s  %8s  %-12s %6s %6s  %s\n", "SHARE", "SAMPLES", "PID", "THREAD",
		hs_summary_lacks_kernel_time(profile) ? "USER%" : "CPU%", "PHASES", "TASK");
	for (u32 i = 0; i < MIN(tasks->len, report->rows); i++) {
		const struct hs_task *task = tasks->pdata[i];
		g_autofree char *thread =
			g_strdup_printf("W%u.T%d", task->key.workload, (s32)task->key.tid);
		double cpu_percent = hs_task_cpu_percent(report->aggregator, task);
		g_autofree char *load =
			isnan(cpu_percent) ? g_strdup("-") : g_strdup_printf("%.1f", cpu_percent);

		hs_report_print_share(out, hs_task_percent(profile, task), task->portion.samples);
		hs_print_line(out, "%8d  %-12s %6s %6u  %s", (s32)task->key.pid, thread, load,
			      task->timeline ? task->timeline->phases->len : 0, hs_task_name(task));
	}
	hs_report_print_omitted(out, tasks->len, report);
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
static void print_shares(FILE *out, const struct hs_report *report, const char *title,
			 GArray *shares, char *(*label_of)(const struct hs_share *))
{
	while (shares->len &&
	       !g_array_index(shares, struct hs_share, shares->len - 1).portion.samples)
		g_array_set_size(shares, shares->len - 1);
	fprintf(out, "\n%6s %10s  %s\n", "SHARE", "SAMPLES", title);
	for (u32 i = 0; i < MIN(shares->len, report->rows); i++) {
		const struct hs_share *share = &g_array_index(shares, struct hs_share, i);
		g_autofree char *label = label_of(share);

		hs_report_print_share(
			out,
			hs_portion_percent(share->portion, report->aggregator->profile->portion),
			share->portion.samples);
		hs_print_line(out, "%s", label);
	}
	hs_report_print_omitted(out, shares->len, report);
	g_array_unref(shares);
}

/* Each column shows the phase that its middle lies in or follows, unless the task slept through it.
 */
static char *timeline_marks(const GArray *spans, u64 start_ns, u64 length_ns)
{
	const struct hs_span *span = (const struct hs_span *)spans->data,
			     *last = span + spans->len - 1;
	char *marks = g_strnfill(TIMELINE_COLUMNS, ASLEEP);
	double step_ns = (double)length_ns / TIMELINE_COLUMNS;

	for (int column = 0; column < TIMELINE_COLUMNS; column++) {
		u64 from_ns = start_ns + (u64)(column * step_ns);

		while (span < last && span[1].start_ns <= from_ns + (u64)(step_ns / 2))
			span++;
		if (span == last || span->end_ns >= from_ns ||
		    span[1].start_ns - span->end_ns < HS_LEAST_SLEEP_NS)
			marks[column] = span->phase->label;
		else if (span[1].start_ns <= from_ns + (u64)step_ns + 1)
			marks[column] = span[1].phase->label;
	}
	return marks;
}

static void print_phase(FILE *out, const struct hs_profile *profile, const struct hs_task *task,
			const struct hs_phase *phase)
{
	g_autoptr(GArray) hot = hs_hot_code_of(&profile->sites, &phase->sum, HS_FUNCTIONS);
	g_autoptr(GString) functions = g_string_new(NULL);

	for (u32 i = 0; i < MIN(hot->len, FUNCTIONS_PER_PHASE); i++) {
		const struct hs_hot_place *place = &g_array_index(hot, struct hs_hot_place, i);
		g_autofree char *name = hs_summary_function_label(place->site);

		if (!i || place->percent >= 1)
			g_string_append_printf(functions, "%s%s %.0f%%", i ? ", " : "", name,
					       place->percent);
	}
	hs_print_line(out, "  %c %5.1f%%  %s", phase->label, hs_phase_percent(task, phase),
		      functions->str);
	hs_export_phase_hotspots_text(out, profile, &phase->sum);
}

static void print_phases(FILE *out, const struct hs_profile *profile, const struct hs_task *task)
{
	g_autoptr(GArray) spans = hs_history_spans(task);

	if (!spans->len)
		return;
	u64 start_ns = g_array_index(spans, struct hs_span, 0).start_ns;
	u64 length_ns = g_array_index(spans, struct hs_span, spans->len - 1).end_ns - start_ns;
	g_autofree char *marks = timeline_marks(spans, start_ns, length_ns);

	fputc('\n', out);
	hs_print_line(out, "Phases of %s (W%u.T%d), over %.2f s%s", hs_task_name(task),
		      task->key.workload, (s32)task->key.tid, (double)length_ns / HS_NS_PER_S,
		      strchr(marks, ASLEEP) ? "; a dot is time without samples, such as sleep"
					    : "");
	fprintf(out, "  |%s|\n", marks);
	for (u32 i = 0; i < task->timeline->phases->len; i++)
		print_phase(out, profile, task, task->timeline->phases->pdata[i]);
}

/* Those that work, and have samples of their main event. */
static GPtrArray *tasks_to_show(const struct hs_profile *profile)
{
	g_autoptr(GPtrArray) all = hs_summary_tasks(profile);
	GPtrArray *tasks = g_ptr_array_new();

	for (u32 i = 0; i < all->len; i++) {
		struct hs_task *task = all->pdata[i];

		if (task->portion.samples && !hs_task_is_idle(task))
			g_ptr_array_add(tasks, task);
	}
	return tasks;
}

void hs_report_print(FILE *out, const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;
	g_autoptr(GPtrArray) tasks = tasks_to_show(profile);

	print_header(out, report->aggregator);
	print_events(out, profile);
	hs_report_print_caveats(out, report);
	if (!profile->samples)
		return;
	hs_report_print_places(out, report);
	print_tasks(out, report, tasks);
	print_shares(out, report, "OBJECT", hs_summary_objects(profile), object_label);
	print_shares(out, report, "FUNCTION", hs_summary_functions(profile), function_label);
	hs_export_hotspots_text(out, profile, report->rows);
	for (u32 i = 0; i < MIN(tasks->len, TASKS_WITH_PHASES); i++) {
		const struct hs_task *task = tasks->pdata[i];

		if (!(hs_task_percent(profile, task) < 1))
			print_phases(out, profile, task);
	}
	hs_export_top_down_text(out, report->aggregator, report->rows);
	hs_reuse_print_section(out, profile, report->rows);
}
