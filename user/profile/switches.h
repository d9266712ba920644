/*
 * Follows each thread from running to waiting for a CPU or being blocked, and back. Its switches,
 * and the stacks in which it blocks, become events of wall time, which each stand alone.
 */
#pragma once

#include "profile/tasks.h"

struct hs_switches;

/* @add gets the events, and must not call back. */
struct hs_switches *hs_switches_new(struct hs_tasks *tasks, bool has_stacks,
				    void (*add)(void *context, const struct hs_event *event),
				    void *context);
void hs_switches_free(struct hs_switches *switches);

/* Before the profile takes any event, and after it is unwound. Returns whether that was all of it.
 */
bool hs_switches_take(struct hs_switches *switches, const struct hs_event *event);
/* Tells of time that has passed without a switch: now and then, or all of it if @is_last. */
void hs_switches_settle(struct hs_switches *switches, u64 now_ns, bool is_last);
