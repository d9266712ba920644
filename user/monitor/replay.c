#include "monitor/replay.h"

#include <math.h>

#include "base/clock.h"
#include "monitor/monitor.h"

#define STEP_NS (20 * HS_NS_PER_MS) /* of the file's time, between looks at the clock */
#define EVENTS_PER_SCAN_STEP 4096

/* One pass through the file. */
struct reading {
	struct hs_aggregator *aggregator;
	struct hs_monitor *monitor;
	struct hs_flight_recorder *flight;
	u64 start_ns, position_ns;
	u64 snapshot_position_ns;
};

struct hs_replay {
	struct hs_aggregator_options options;
	struct hs_input *scan; /* runs ahead to find the length */
	u64 scan_start_ns, scan_end_ns;
	bool is_scanned;
	struct reading *current;
	struct reading *shown; /* the same, or an earlier one that the last snapshot borrows from */
	struct reading *spent;
	bool has_aim;
	u64 aim_ns, rates_from_ns, departure_ns;
};

static void free_reading(struct reading *reading)
{
	if (!reading)
		return;
	hs_aggregator_free(reading->aggregator);
	g_free(reading);
}

static int begin_reading(struct hs_replay *replay, struct hs_err *err)
{
	struct hs_input *input;
	int ret = hs_input_reopen(replay->scan, &input, err);

	if (ret)
		return ret;
	struct reading *reading = g_new0(struct reading, 1);

	reading->aggregator = hs_aggregator_of_input(input, &replay->options);
	reading->monitor = hs_monitor_new(reading->aggregator);
	reading->flight = hs_flight_recorder_new(reading->aggregator, HS_MONITOR_HISTORY_NS,
						 HS_FLIGHT_RECORDER_BYTES);
	if (replay->current != replay->shown)
		free_reading(replay->current);
	replay->current = reading;
	ret = hs_aggregator_run_until(reading->aggregator, 0, -1, err);
	reading->start_ns = reading->aggregator->unread ? reading->aggregator->unread->time_ns : 0;
	return ret;
}

int hs_replay_open(const char *path, const struct hs_aggregator_options *options,
		   struct hs_replay **out, struct hs_err *err)
{
	hs_auto(hs_replay) struct hs_replay *replay = g_new0(struct hs_replay, 1);

	replay->options = *options;
	int ret = hs_input_open(path, &replay->scan, err) ?: begin_reading(replay, err);

	replay->shown = replay->current;
	if (!ret)
		*out = g_steal_pointer(&replay);
	return ret;
}

void hs_replay_free(struct hs_replay *replay)
{
	if (!replay)
		return;
	if (replay->current != replay->shown)
		free_reading(replay->current);
	free_reading(replay->shown);
	free_reading(replay->spent);
	hs_input_free(replay->scan);
	g_free(replay);
}

int hs_replay_aim(struct hs_replay *replay, u64 position_ns, u64 interval_ns, struct hs_err *err)
{
	u64 length_ns = hs_replay_length_ns(replay);
	u64 aim_ns = length_ns ? MIN(position_ns, length_ns) : position_ns;
	int ret = aim_ns < replay->current->position_ns ? begin_reading(replay, err) : 0;

	replay->aim_ns = aim_ns;
	replay->rates_from_ns = aim_ns - MIN(aim_ns, interval_ns);
	replay->departure_ns = replay->current->position_ns;
	/* At the end already, a new snapshot would only show an empty interval. */
	replay->has_aim =
		replay->current != replay->shown || aim_ns > replay->current->snapshot_position_ns;
	return ret;
}

static int step_towards(struct reading *reading, u64 position_ns, struct hs_err *err)
{
	struct hs_aggregator *aggregator = reading->aggregator;
	u64 next_ns = aggregator->unread ? aggregator->unread->time_ns - reading->start_ns : 0;
	u64 from_ns = MIN(MAX(next_ns, reading->position_ns), position_ns);

	reading->position_ns = from_ns + MIN(STEP_NS, position_ns - from_ns);
	int ret = hs_aggregator_run_until(
		aggregator,
		reading->start_ns + MIN(reading->position_ns, UINT64_MAX - reading->start_ns), -1,
		err);

	/* A filter may have dropped the last events. */
	if (aggregator->has_ended)
		reading->position_ns =
			MAX(aggregator->profile->end_ns - reading->start_ns, from_ns);
	return ret;
}

static struct hs_snapshot *take_snapshot(struct reading *reading)
{
	reading->snapshot_position_ns = reading->position_ns;
	return hs_monitor_snapshot_at(reading->monitor, reading->start_ns + reading->position_ns);
}

static int step_to_aim(struct hs_replay *replay, struct hs_snapshot **snapshot, struct hs_err *err)
{
	struct reading *reading = replay->current;
	bool is_before_rates = reading->position_ns < replay->rates_from_ns;
	int ret = step_towards(reading, is_before_rates ? replay->rates_from_ns : replay->aim_ns,
			       err);

	if (ret)
		return ret;
	if (reading->aggregator->has_ended || reading->position_ns == replay->aim_ns) {
		*snapshot = take_snapshot(reading);
		replay->has_aim = false;
		replay->spent = replay->shown == reading ? NULL : replay->shown;
		replay->shown = reading;
	} else if (is_before_rates && reading->position_ns == replay->rates_from_ns) {
		hs_snapshot_free(take_snapshot(reading));
	}
	return 0;
}

/* A fault in the file ends the scan, and is reported when a reading comes to it. */
static void scan_step(struct hs_replay *replay)
{
	const struct hs_event *event;
	struct hs_err ignored;

	for (int i = 0; i < EVENTS_PER_SCAN_STEP; i++) {
		replay->is_scanned = hs_input_next(replay->scan, &event, &ignored) <= 0;
		if (replay->is_scanned)
			return;
		replay->scan_start_ns = replay->scan_start_ns ?: event->time_ns;
		replay->scan_end_ns = MAX(replay->scan_end_ns, event->time_ns);
	}
}

int hs_replay_work(struct hs_replay *replay, u64 budget_ns, struct hs_snapshot **snapshot,
		   struct hs_err *err)
{
	u64 deadline_ns = hs_now_ns() + budget_ns;
	int ret = 0;

	free_reading(g_steal_pointer(&replay->spent));
	*snapshot = NULL;
	do {
		if (!replay->is_scanned)
			scan_step(replay);
		if (replay->has_aim)
			ret = step_to_aim(replay, snapshot, err);
	} while (!ret && !*snapshot && hs_replay_has_work(replay) && hs_now_ns() < deadline_ns);
	return ret;
}

bool hs_replay_has_work(const struct hs_replay *replay)
{
	return replay->has_aim || !replay->is_scanned;
}

double hs_replay_progress_percent(const struct hs_replay *replay)
{
	if (!replay->has_aim)
		return NAN;
	return 100.0 * (replay->current->position_ns - replay->departure_ns) /
	       MAX(replay->aim_ns - replay->departure_ns, 1);
}

u64 hs_replay_length_ns(const struct hs_replay *replay)
{
	return replay->is_scanned ? MAX(replay->scan_end_ns - replay->scan_start_ns, 1) : 0;
}

const struct hs_aggregator *hs_replay_aggregator(const struct hs_replay *replay)
{
	return replay->shown->aggregator;
}

struct hs_flight_recorder *hs_replay_flight_recorder(const struct hs_replay *replay)
{
	return replay->shown->flight;
}
