#pragma once

#include "code/provider.h"

/*
 * The running kernel's functions, each looked up through BPF when first sampled. Reading all of
 * /proc/kallsyms would cost more than the rest of a short recording, and would miss modules and
 * BPF programs that are loaded later. Falls back on that where BPF is not allowed.
 */
struct hs_provider *hs_kernel_symbols_open(void);
