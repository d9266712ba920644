/* The reading side of one perf ring. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"

struct hs_perf_ring {
	struct perf_event_mmap_page *page; /* NULL if it is not mapped */
	size_t size; /* of the data */
};

typedef void hs_perf_record_fn(void *context, const struct perf_event_header *header,
			       struct hs_cursor body);

int hs_perf_ring_map(struct hs_perf_ring *ring, int fd, size_t size, struct hs_err *err);
void hs_perf_ring_unmap(struct hs_perf_ring *ring);
/* Never blocks. A record is borrowed until @consume returns. */
void hs_perf_ring_drain(struct hs_perf_ring *ring, hs_perf_record_fn *consume, void *context);
