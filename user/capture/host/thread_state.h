/* What a thread was doing when sampling began, which no switch will tell: read from /proc. */
#pragma once

#include "trace/merger.h"

/* Adds the switch that would have left it so. Its stack is only the user's part. */
void hs_thread_state_describe(int tid, bool with_stack, u64 time_ns, struct hs_merger *merger);
