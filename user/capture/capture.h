/* Live sampling of a target: chooses evidence and source, and yields events in time order. */
#pragma once

#include "capture/config.h"
#include "capture/feed.h"

#define HS_DRAIN_INTERVAL_NS (120 * HS_NS_PER_MS)

struct hs_capture;

/* Sets everything up, with the target's program held before its exec. Nothing is sampled yet. */
int hs_capture_open(const struct hs_capture_config *config, struct hs_capture **out,
		    struct hs_err *err);
/* Ends the target's program if it still runs. */
void hs_capture_free(struct hs_capture *capture);
HS_DEFINE_AUTO(hs_capture, hs_capture_free)

/* Before the start: opens one more feed on the same scope and sink. @out may be NULL. */
int hs_capture_add_feed(struct hs_capture *capture, const struct hs_feed_ops *ops,
			struct hs_feed **out, struct hs_err *err);
int hs_capture_start(struct hs_capture *capture, struct hs_err *err);

/*
 * Sleeps until a ring is filling, the target ends, a signal is handled, @wake_fd (or -1) is
 * readable, or @until_ns.
 */
void hs_capture_wait(struct hs_capture *capture, u64 until_ns, int wake_fd);
/* Empties the rings. Stops the capture if its target has ended. */
int hs_capture_drain(struct hs_capture *capture, struct hs_err *err);
/* The next event of those that no ring can still precede, or NULL. */
const struct hs_event *hs_capture_next(struct hs_capture *capture);
/* The time up to which hs_capture_next() yields events; 0 at first, UINT64_MAX once stopped. */
u64 hs_capture_settled_ns(const struct hs_capture *capture);
/* The same, but once stopped it is when that was. */
u64 hs_capture_covered_ns(const struct hs_capture *capture);
/* Stops sampling, and ends the target's program. All events that are left can then be had. */
void hs_capture_stop(struct hs_capture *capture);
bool hs_capture_has_stopped(const struct hs_capture *capture);

const char *hs_capture_source(const struct hs_capture *capture);
const struct hs_sampling *hs_capture_sampling(const struct hs_capture *capture);
/* NULL if the target has no program. */
struct hs_child *hs_capture_child(const struct hs_capture *capture);
/* Of struct hs_err: what the user asked for, or would expect, and does not get. */
GArray *hs_capture_warnings(const struct hs_capture *capture);

/* The values of --source, best first, and then NULL. */
const char *hs_capture_source_name(size_t index);
