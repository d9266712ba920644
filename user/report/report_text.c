#include <math.h>

#include "aggregator/history.h"
#include "base/text.h"
#include "hotspots/summary.h"
#include "report/groups.h"
#include "report/hotspots.h"
#include "report/report_outline.h"
#include "report/report_places.h"
#include "report/reuse.h"
#include "report/top_down.h"

#define TASKS_WITH_PHASES 5
#define UNDER_PHASE "            "
#define TIMELINE_COLUMNS 72
#define ASLEEP '.'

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
	g_autofree char *functions = hs_report_phase_functions(profile, phase);
	hs_auto(hs_outline) struct hs_outline *details = hs_outline_new(0);

	hs_print_line(out, "  %c %5.1f%%  %s", phase->label, hs_phase_percent(task, phase),
		      functions);
	hs_outline_phase_hotspots(details, profile, &phase->sum);
	hs_for_each(const struct hs_outline_item, fact, details->items)
		hs_print_line(out, UNDER_PHASE "%s: %s", fact->label, fact->text);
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
	hs_print_line(
		out, "Phases of %s (W%u.T%d), over %.2f s of clock time%s", hs_task_name(task),
		task->key.workload, (s32)task->key.tid, (double)length_ns / HS_NS_PER_S,
		strchr(marks, ASLEEP) ? "; a dot is time without samples, such as sleep" : "");
	fprintf(out, "  |%s|\n", marks);
	for (u32 i = 0; i < task->timeline->phases->len; i++)
		print_phase(out, profile, task, task->timeline->phases->pdata[i]);
}

static void add_lists(struct hs_outline *outline, const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;
	hs_auto(hs_run_part) struct hs_run_part *run = hs_whole_run(profile);
	hs_auto(hs_frames) struct hs_frames *frames = hs_frames_new();

	if (profile->samples) {
		hs_report_outline_places(outline, report);
		hs_report_outline_commands(outline, profile, true);
		hs_report_outline_tasks_and_objects(outline, report);
		hs_report_outline_functions(outline, profile);
		hs_report_outline_calls(outline, frames, run);
		hs_outline_hotspots(outline, profile);
	}
	hs_report_outline_off_cpu(outline, frames, run);
}

void hs_report_print(FILE *out, const struct hs_report *report)
{
	const struct hs_profile *profile = report->aggregator->profile;
	g_autoptr(GPtrArray) tasks = hs_report_tasks(profile);
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(report->rows);

	hs_report_outline_overview(outline, report);
	if (report->groups) {
		hs_outline_groups(outline, profile, report->groups);
		hs_outline_print(out, outline);
		return;
	}
	add_lists(outline, report);
	hs_outline_print(out, outline);
	for (u32 i = 0; i < MIN(tasks->len, MIN(report->rows, TASKS_WITH_PHASES)); i++) {
		const struct hs_task *task = tasks->pdata[i];

		if (!(hs_task_percent(profile, task) < 1))
			print_phases(out, profile, task);
	}
	if (profile->samples)
		hs_export_top_down_text(out, report->aggregator, report->rows);
	hs_reuse_print_section(out, profile, report->rows);
}
