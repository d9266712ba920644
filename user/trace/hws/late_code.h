/*
 * A JIT compiler may name its code only when it exits, long after the samples. Such names are
 * gathered beforehand, and handed out when their code was born. Zeroed, it is empty.
 */
#pragma once

#include "trace/merger.h"

struct hs_late_code {
	struct hs_merger *names; /* NULL while there are none */
	size_t size;
	struct hs_event due;
};

void hs_late_code_release(struct hs_late_code *late);

/* Keeps @event if it is such a name. Returns false once no more can be kept. */
bool hs_late_code_gather(struct hs_late_code *late, const struct hs_event *event);

/* The next name, restated, that has to come before an event at @time_ns; or NULL. */
static inline const struct hs_event *hs_late_code_due(struct hs_late_code *late, u64 time_ns)
{
	const struct hs_event *name = late->names ? hs_merger_next(late->names, time_ns) : NULL;

	if (!name)
		return NULL;
	late->due = *name;
	late->due.time_ns = time_ns;
	return &late->due;
}
