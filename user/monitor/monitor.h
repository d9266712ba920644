/* Watches an aggregator for as long as it runs, in bounded memory, and takes snapshots of it. */
#pragma once

#include "aggregator/aggregator.h"
#include "monitor/snapshot.h"

/* Of more finished tasks than this, those with the fewest samples are forgotten. */
#define HS_MONITOR_FINISHED_TASKS 4096

struct hs_monitor;

/* It belongs to @aggregator, which must find phases and keep HS_MONITOR_HISTORY_NS. */
struct hs_monitor *hs_monitor_new(struct hs_aggregator *aggregator);

/* Each covers the interval since the snapshot before. */
struct hs_snapshot *hs_monitor_snapshot_live(struct hs_monitor *monitor);
/* Of a file that has been read up to @time_ns. */
struct hs_snapshot *hs_monitor_snapshot_at(struct hs_monitor *monitor, u64 time_ns);
