/* What the events of a perf.data count, and which of them make the block vectors. */
#pragma once

#include "trace/perf/perf_header.h"

/* Fills a stream for each event, whose samples have been counted, and returns the evidence. */
enum hs_evidence hs_perf_streams_describe(struct hs_perf_header *header, struct hs_stream *streams);
