/* `hwsamp top -b` and `--json` */
#include "base/clock.h"
#include "capture/capture.h"
#include "cli/recording.h"
#include "cli/top.h"
#include "monitor/monitor.h"
#include "report/top.h"

/* A file in which nothing happens for longer goes on at its next event. */
#define MOST_EMPTY_INTERVALS 100

/* Returns false if the output cannot be written; main() says why. */
static bool print_update(const struct hs_top_options *options, const struct hs_snapshot *snapshot)
{
	struct hs_row_query query = options->query;

	query.finished_since_ns = snapshot->has_ended ? 0 : snapshot->interval_start_ns;
	hs_auto(hs_rows) struct hs_rows *rows = hs_rows_new(snapshot, &query);

	if (options->is_json)
		hs_export_top_json(stdout, snapshot, rows);
	else
		hs_export_top_text(stdout, snapshot, rows, query.by_process, options->interval_ns);
	if (!fflush(stdout) && !ferror(stdout))
		return true;
	if (errno == EPIPE) /* the reader has had enough, as `head` does */
		clearerr(stdout);
	return false;
}

static int follow_live(const struct hs_top_options *options, struct hs_aggregator *aggregator,
		       struct hs_err *err)
{
	struct hs_monitor *monitor = hs_monitor_new(aggregator);
	int ret = hs_live_start(aggregator, &options->live, err);
	/* Events are in order, and so are seen, one drain after they happen. */
	u64 due_ns = hs_now_ns() + HS_DRAIN_INTERVAL_NS;

	for (u64 update = 1; !ret && !aggregator->has_ended; update++) {
		due_ns = MAX(due_ns + options->interval_ns, hs_now_ns() + options->interval_ns / 2);
		ret = hs_aggregator_run_until(aggregator, due_ns, -1, err);
		if (!ret && update == options->updates)
			ret = hs_aggregator_finish(aggregator, err);
		hs_auto(hs_snapshot) struct hs_snapshot *snapshot =
			hs_monitor_snapshot_live(monitor);

		if (!ret && !print_update(options, snapshot))
			break;
	}
	return ret;
}

static u64 next_time_in_file(const struct hs_aggregator *aggregator, u64 time_ns, u64 interval_ns)
{
	u64 next_event_ns = aggregator->unread ? aggregator->unread->time_ns : time_ns;

	if (!time_ns || (next_event_ns - time_ns) / interval_ns > MOST_EMPTY_INTERVALS)
		time_ns = next_event_ns;
	return time_ns + MIN(interval_ns, UINT64_MAX - time_ns);
}

static int follow_file(const struct hs_top_options *options, struct hs_aggregator *aggregator,
		       struct hs_err *err)
{
	struct hs_monitor *monitor = hs_monitor_new(aggregator);
	int ret = hs_aggregator_run_until(aggregator, 0, -1, err);
	u64 time_ns = 0;

	for (u64 update = 1; !ret; update++) {
		time_ns = next_time_in_file(aggregator, time_ns, options->interval_ns);
		ret = hs_aggregator_run_until(aggregator, time_ns, -1, err);
		hs_auto(hs_snapshot) struct hs_snapshot *snapshot = hs_monitor_snapshot_at(
			monitor, aggregator->has_ended ? aggregator->profile->end_ns : time_ns);

		if (ret || !print_update(options, snapshot) || aggregator->has_ended ||
		    update == options->updates)
			break;
	}
	if (!ret)
		hs_warn_of_gaps(aggregator);
	return ret;
}

int hs_top_batch(const struct hs_top_options *options)
{
	hs_auto(hs_aggregator) struct hs_aggregator *aggregator = NULL;
	struct hs_err err;

	if (options->path) {
		if (hs_aggregator_open_file(options->path, &options->analysis, &aggregator, &err))
			return hs_report_failure(&err);
		return follow_file(options, aggregator, &err) ? hs_report_failure(&err)
							      : HS_EXIT_DONE;
	}
	if (hs_live_open(&options->live, &options->analysis, &aggregator, &err) ||
	    follow_live(options, aggregator, &err))
		return hs_report_failure(&err);
	int output_errno = errno;

	hs_live_end_program(aggregator);
	errno = output_errno;
	return HS_EXIT_DONE;
}
