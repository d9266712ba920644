/* Recordings that tests make up, in memory. */
#pragma once

#include "aggregator/aggregator.h"
#include "trace/hws/writer.h"

struct synthetic {
	struct hs_writer *writer;
	int fd;
	u64 time_ns; /* of the last event; each is a microsecond later */
};

struct synthetic synthetic_begin(void);
void synthetic_add(struct synthetic *recording, struct hs_event event);
void synthetic_end_chunk(struct synthetic *recording);
GBytes *synthetic_finish(struct synthetic *recording);

/* Reads all of @contents, and aborts if it cannot. @options may be NULL. */
struct hs_aggregator *synthetic_read(GBytes *contents, const struct hs_aggregator_options *options);

#define EVENT(kind, id, ...) \
	((struct hs_event){ .type = HS_EVENT_##kind, .pid = (id), .tid = (id), __VA_ARGS__ })
