#include "monitor/snapshot.h"

#include <math.h>

void hs_snapshot_free(struct hs_snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (u32 i = 0; i < snapshot->tasks->len; i++)
		hs_task_view_unref(g_array_index(snapshot->tasks, struct hs_snapshot_task, i).view);
	g_array_unref(snapshot->tasks);
	g_hash_table_unref(snapshot->top_down_setups);
	g_free(snapshot->session_copy);
	g_free(snapshot->stream_copy);
	g_free(snapshot);
}

double hs_snapshot_samples_per_s(const struct hs_snapshot *snapshot)
{
	u64 interval_ns = snapshot->time_ns - snapshot->interval_start_ns;

	return interval_ns ? (double)snapshot->interval_samples * HS_NS_PER_S / interval_ns : NAN;
}

u64 hs_snapshot_unix_time_ns(const struct hs_snapshot *snapshot)
{
	u64 began_ns = snapshot->session->unix_time_ns;

	return began_ns ? began_ns + (snapshot->time_ns - snapshot->start_ns) : 0;
}

struct hs_time_axis hs_snapshot_axis(const struct hs_snapshot *snapshot, u64 column_ns, u32 columns)
{
	u64 elapsed_ns = snapshot->time_ns - snapshot->start_ns;
	/* Columns keep their place in time, so that old ones do not flicker. */
	u64 passed = (elapsed_ns + (snapshot->has_ended ? column_ns : column_ns / 4)) / column_ns;

	return (struct hs_time_axis){
		.end_ns = snapshot->start_ns + passed * column_ns,
		.column_ns = column_ns,
		.columns = columns,
		.earliest_ns = snapshot->time_ns - MIN(elapsed_ns, HS_MONITOR_HISTORY_NS),
	};
}

u64 hs_time_axis_start_ns(const struct hs_time_axis *axis)
{
	return MAX(axis->end_ns - MIN(axis->end_ns, axis->columns * axis->column_ns),
		   axis->earliest_ns);
}

char *hs_time_axis_marks(const struct hs_time_axis *axis, const struct hs_task_view *view)
{
	char *marks = g_strnfill(axis->columns, HS_MARK_ABSENT);
	u64 to_ns = axis->end_ns;

	for (u32 column = axis->columns; column-- > 0 && to_ns > axis->earliest_ns;) {
		u64 from_ns = to_ns - MIN(to_ns, axis->column_ns);

		marks[column] = hs_task_view_mark(view, from_ns, to_ns);
		to_ns = from_ns;
	}
	return marks;
}
