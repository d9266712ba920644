/* The DWARF expressions in unwind tables: of PLTs, signal frames and realigned stacks. */
#pragma once

#include <elfutils/libdw.h>

#include "base/stack_dump.h"

struct hs_frame_state {
	const struct hs_stack_dump *dump;
	const struct hs_registers *registers;
	u64 cfa;
};

/* False if it needs what is not known, or is malformed. */
bool hs_frame_expression_evaluate(const Dwarf_Op *ops, size_t length,
				  const struct hs_frame_state *state, u64 *result);
