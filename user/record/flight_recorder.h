/* An aggregator's recent events, in bounded memory, from which a recording can be made later. */
#pragma once

#include "aggregator/aggregator.h"

#define HS_FLIGHT_RECORDER_BYTES (32 << 20)

struct hs_flight_recorder;

/*
 * Observes @aggregator from its first event, and keeps the newest @history_ns or @most_bytes of
 * them. It belongs to the aggregator, which can have no recorder besides.
 */
struct hs_flight_recorder *hs_flight_recorder_new(struct hs_aggregator *aggregator, u64 history_ns,
						  size_t most_bytes);

struct hs_saved {
	u64 samples;
	u64 length_ns; /* less than was asked for if the flight recorder no longer reaches back so
			  far */
};

/* Writes a recording that stands alone. */
int hs_flight_recorder_save(struct hs_flight_recorder *flight, const struct hs_excerpt *excerpt,
			    const char *path, struct hs_saved *saved, struct hs_err *err);
