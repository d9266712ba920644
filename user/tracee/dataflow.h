/* What an instruction depends on, and what it changes. x86_64/ implements it. */
#pragma once

#include "base/instruction_trace.h"

/* One that cannot be decoded has no registers, and may both load and store. */
struct hs_traced_instruction hs_arch_dataflow(const u8 *code, size_t size, u64 address);
