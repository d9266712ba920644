/*
 * Moves to and fro in a recording, in short steps so that a screen stays responsive. Going back
 * reads the file again from its start, so a moment looks the same however it was reached.
 */
#pragma once

#include "monitor/snapshot.h"
#include "record/flight_recorder.h"

struct hs_replay;

int hs_replay_open(const char *path, const struct hs_aggregator_options *options,
		   struct hs_replay **out, struct hs_err *err);
void hs_replay_free(struct hs_replay *replay);
HS_DEFINE_AUTO(hs_replay, hs_replay_free)

/* Asks for a snapshot at @position_ns from the start, whose rates cover the @interval_ns before. */
int hs_replay_aim(struct hs_replay *replay, u64 position_ns, u64 interval_ns, struct hs_err *err);
/*
 * Reads for about @budget_ns. Sets *@snapshot if it has reached its aim, or else to NULL. A new
 * snapshot must replace all earlier ones before the next call.
 */
int hs_replay_work(struct hs_replay *replay, u64 budget_ns, struct hs_snapshot **snapshot,
		   struct hs_err *err);
bool hs_replay_has_work(const struct hs_replay *replay);
/* How much of the way to its aim it has come; NaN if it has none. */
double hs_replay_progress_percent(const struct hs_replay *replay);
/* 0 until the end of the file has been seen. */
u64 hs_replay_length_ns(const struct hs_replay *replay);

/* Those behind the last snapshot. */
const struct hs_aggregator *hs_replay_aggregator(const struct hs_replay *replay);
struct hs_flight_recorder *hs_replay_flight_recorder(const struct hs_replay *replay);
