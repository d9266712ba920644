/* What a sample caught of a thread's user state, to be unwound. It is never stored. */
#pragma once

#include "base/registers_x86.h"

struct hs_registers {
	u64 values[HS_REGISTERS];
	u32 known; /* a bit for each */
};

struct hs_stack_dump {
	struct hs_registers registers;
	u64 start; /* the address of @bytes: the stack pointer, or the first page above that was
		      there */
	u32 size, chain_length;
	const u8 *bytes;
	/* What the kernel took for return addresses, as it followed the frame pointer. */
	const u64 *chain;
};

static inline bool hs_register_is_known(const struct hs_registers *registers, u64 number)
{
	return number < HS_REGISTERS && registers->known >> number & 1;
}

static inline void hs_register_set(struct hs_registers *registers, u32 number, u64 value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

static inline bool hs_stack_dump_read(const struct hs_stack_dump *dump, u64 address, u64 *word)
{
	u64 offset = address - dump->start;

	if (offset >= dump->size || dump->size - offset < sizeof(*word))
		return false;
	memcpy(word, dump->bytes + offset, sizeof(*word));
	return true;
}
