/*
 * Turns what JIT compilers write into events. A process is watched from its first executable
 * mapping that has no file behind it, until it execs or ends.
 */
#pragma once

#include "trace/merger.h"

#define HS_MAX_JIT_PROCESSES 1024
#define HS_MAX_JIT_ENTRIES (1 << 22) /* of one process, over the whole run */

struct hs_jit_watch;

/* Adds its events to @merger. */
struct hs_jit_watch *hs_jit_watch_new(struct hs_merger *merger);
void hs_jit_watch_free(struct hs_jit_watch *watch);

/* For every side-band event, in any order. */
void hs_jit_watch_notice(struct hs_jit_watch *watch, const struct hs_event *event);
/* After each drain of the side-band rings: reads what has been written since the last. */
void hs_jit_watch_poll(struct hs_jit_watch *watch, bool is_last_time);
