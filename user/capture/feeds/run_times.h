/*
 * The CPU time of the target's tasks, from the scheduler's account in /proc. Samples do not tell
 * it unless they are of a timer that sees the kernel, and that takes privilege.
 */
#pragma once

#include "trace/merger.h"

struct hs_run_times;

/* With @from_exec, no task has run before it is noticed. */
struct hs_run_times *hs_run_times_new(struct hs_merger *merger, bool from_exec);
/* Each of the rest accepts NULL. */
void hs_run_times_free(struct hs_run_times *times);
/* Learns of tasks from the events about them. */
void hs_run_times_notice(struct hs_run_times *times, const struct hs_event *event);
/* Adds an event for each task that is due and has run. */
void hs_run_times_poll(struct hs_run_times *times, bool is_last);
