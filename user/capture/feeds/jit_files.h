/* Names the JIT code of a perf.data from the perf maps and jitdumps that its processes left. */
#pragma once

#include "trace/input.h"

struct hs_jit_files;

/* @symfs may be NULL. Both are borrowed. */
struct hs_jit_files *hs_jit_files_new(const struct hs_input *input, const char *symfs);
void hs_jit_files_free(struct hs_jit_files *files);

/* Is shown every event but the samples. Returns whether it has events to hand out. */
bool hs_jit_files_notice(struct hs_jit_files *files, const struct hs_event *event);
/* The next event that has to come before one at @time_ns; or NULL. */
const struct hs_event *hs_jit_files_due(struct hs_jit_files *files, u64 time_ns);
