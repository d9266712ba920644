/* The seam behind which the instruction set lies. x86_64.c is the one implementation. */
#pragma once

#include "base/types.h"

#define HS_MAX_INSTRUCTION_BYTES 15

enum hs_flow {
	HS_FLOW_NEXT, /* always goes on to the next instruction */
	HS_FLOW_CONDITIONAL,
	HS_FLOW_JUMP,
	HS_FLOW_CALL,
	HS_FLOW_RETURN,
	HS_FLOW_SYSTEM, /* system call, interrupt or trap */
};

struct hs_instruction {
	u8 size;
	enum hs_flow flow;
	bool is_direct;
	s64 displacement; /* of a direct branch's target, from this instruction's start */
};

/* Whether code of this ELF e_machine can be decoded. */
bool hs_instruction_set_is_known(unsigned elf_machine);

bool hs_instruction_decode(const u8 *bytes, size_t available, struct hs_instruction *instruction);

/* Whether it jumps to where a word at a fixed @distance from its start points. */
bool hs_instruction_jumps_through(const u8 *bytes, size_t available, s64 *distance);

/* Writes the assembly text of the instruction at @address. Returns its size, or 0. */
size_t hs_instruction_format(const u8 *bytes, size_t available, u64 address, char *text,
			     size_t text_size);
