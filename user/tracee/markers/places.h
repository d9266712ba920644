/* Finds where, around sampled addresses, a jump to a stub can safely replace instructions. */
#pragma once

#include "base/u64map.h"
#include "tracee/markers/arch.h"

/* At most one for each basic block. Places never overlap. */
struct hs_place {
	u64 address;
	u8 size;
	u64 block_start, block_end;
	u32 function; /* places of one function share this number */
	enum hs_isa isa; /* the rarest in its function */
	bool at_entry;
	bool spins;
	bool converges; /* in a loop that a comparison of floating-point values ends */
	bool follows_layout; /* after a branch that may depend on where an object lies */
	u32 instructions; /* in its block, and in sampled ones after it that have no place */
	u64 samples; /* in its block */
	u64 loop_samples; /* in the loop that its block begins or ends; at entry, in the function */
	u64 nearby_samples; /* its own, and those of following blocks that have no place */
};

/* @samples: address of code and number of samples, by address. Returns struct hs_place, likewise.
 */
GArray *hs_places_find(const struct hs_binary *binary, const struct hs_pair *samples, size_t count);
