#include <math.h>

#include "base/text.h"
#include "hotspots/names.h"
#include "hotspots/summary.h"
#include "report/top.h"

#define NAME_COLUMNS 16
#define TIMELINE_COLUMNS 30
#define LIMIT_COLUMNS 22

static void print_number(FILE *out, int columns, int decimals, double value)
{
	if (isnan(value))
		fprintf(out, " %*s", columns, "-");
	else
		fprintf(out, " %*.*f", columns, decimals, value);
}

static void print_header(FILE *out, const struct hs_snapshot *snapshot)
{
	g_autofree char *machine = hs_snapshot_machine_text(snapshot);
	g_autofree char *trust = hs_snapshot_trust_text(snapshot, INT_MAX);
	g_autofree char *counters = hs_snapshot_counters_text(snapshot);
	g_autofree char *safe_machine = hs_text_safe(machine), *safe_trust = hs_text_safe(trust);

	fprintf(out, "hwsamp top  %s  at %.2f s%s\n", safe_machine,
		(double)(snapshot->time_ns - snapshot->start_ns) / HS_NS_PER_S,
		snapshot->has_ended ? ", the end" : "");
	fprintf(out, "%s  %s\n", safe_trust, counters ?: "no counters");
}

static void print_top_down(FILE *out, const struct hs_brief *brief)
{
	g_autofree char *limit = hs_text_fit(brief->limit ?: "-", LIMIT_COLUMNS);

	for (int i = 0; i < HS_LEVEL_ONE_NODES; i++)
		print_number(out, 3, 0, brief->level_one[i]);
	fprintf(out, "  %s", limit);
}

static void print_row(FILE *out, struct hs_row *row, const struct hs_time_axis *axis,
		      bool has_counters)
{
	const struct hs_span_view *span = hs_task_view_span(row->lead);
	const struct hs_brief *brief = hs_row_brief(row);
	g_autofree char *name = hs_text_fit(row->label, NAME_COLUMNS);
	g_autofree char *marks = hs_time_axis_marks(axis, row->lead);

	fprintf(out, "%7d %s", (s32)row->id, name);
	print_number(out, 6, 1, hs_row_load_percent(row));
	fprintf(out, " %9" PRIu64, row->samples);
	print_number(out, 5, 2, brief->ipc);
	if (has_counters)
		print_top_down(out, brief);
	fprintf(out, "  %c |%s| ", span ? span->phase->label : HS_MARK_UNPLACED, marks);
	if (!brief->hottest_function) {
		fputs("-\n", out);
		return;
	}
	g_autofree char *function = hs_summary_function_label(brief->hottest_function);
	g_autofree char *shortened = hs_short_name(function, HS_NAME_COLUMNS / 2);
	g_autofree char *safe = hs_text_safe(shortened);

	fprintf(out, "%s %.0f%%\n", safe, brief->hottest_percent);
}

/* Short runs get shorter columns, or their phases would not show. */
static struct hs_time_axis axis_of(const struct hs_snapshot *snapshot, u64 column_ns)
{
	u64 fitting_ms =
		(snapshot->time_ns - snapshot->start_ns) / TIMELINE_COLUMNS / HS_NS_PER_MS + 1;

	return hs_snapshot_axis(snapshot, MIN(column_ns, fitting_ms * HS_NS_PER_MS),
				TIMELINE_COLUMNS);
}

void hs_export_top_text(FILE *out, const struct hs_snapshot *snapshot, struct hs_rows *rows,
			bool by_process, u64 column_ns)
{
	struct hs_time_axis axis = axis_of(snapshot, column_ns);
	g_autofree char *length = hs_duration_text(axis.columns * axis.column_ns);
	bool has_counters = !isnan(snapshot->counted_percent);

	print_header(out, snapshot);
	fprintf(out, "%7s %-*s %6s %9s %5s", by_process ? "PID" : "TID", NAME_COLUMNS, "COMMAND",
		hs_snapshot_load_title(snapshot), "SAMPLES", "IPC");
	if (has_counters)
		fprintf(out, " RET BAD  FE  BE  %-*s", LIMIT_COLUMNS, "LIMIT");
	fprintf(out, " PH  PHASES, LAST %-*s HOTTEST FUNCTION\n", TIMELINE_COLUMNS - 12, length);
	for (u32 i = 0; i < rows->count; i++)
		print_row(out, &rows->at[i], &axis, has_counters);
	fputc('\n', out);
}
