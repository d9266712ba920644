/* perf_event_open(), and what its refusals mean. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Returns a close-on-exec descriptor, or a negative errno. */
int hs_perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group_fd,
		 unsigned long flags);

/* Fills @err for a failure to open @event on the thread @tid, or on a whole CPU if it is -1. */
int hs_perf_explain(int errnum, const char *event, int tid, struct hs_err *err);
