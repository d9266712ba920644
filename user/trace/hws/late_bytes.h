/*
 * A function's code is stored only once its samples have shown it to be worth that. Such code is
 * gathered beforehand and given to the function's first event, so that all of its samples fall into
 * basic blocks. Zeroed, it is empty.
 */
#pragma once

#include "trace/event.h"

struct hs_late_bytes {
	GHashTable *functions; /* a set of code events; NULL while there are none */
	size_t size;
};

void hs_late_bytes_release(struct hs_late_bytes *late);
/* Keeps the bytes of a code event. Returns false once no more can be kept. */
bool hs_late_bytes_gather(struct hs_late_bytes *late, const struct hs_event *event);
/* Gives a code event its bytes, if it is the first of its function. */
void hs_late_bytes_supply(const struct hs_late_bytes *late, struct hs_event *event);
