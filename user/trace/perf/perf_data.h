/* perf.data as input. docs/guide/perf-data.md says what is read, and the limits. */
#pragma once

#include "trace/input.h"

/* A note with the address of the kernel's first instruction. */
#define HS_NOTE_KERNEL_START "kernel.start"
/* A note that is there if the times are CLOCK_MONOTONIC, and not perf's own. */
#define HS_NOTE_MONOTONIC_CLOCK "clock.monotonic"

extern const struct hs_input_format hs_perf_data_format;
