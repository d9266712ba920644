/* Registers as DWARF numbers them: the x86-64 psABI, "DWARF Register Number Mapping". */
#pragma once

#include "base/types.h"

enum {
	HS_REGISTER_FRAME = 6,
	HS_REGISTER_STACK = 7,
	HS_REGISTER_IP = 16,
	HS_REGISTERS,
};

#define HS_ALL_REGISTERS ((1U << HS_REGISTERS) - 1)

/* For sample_regs_user: enum perf_event_x86_regs, without the flags and segments. */
#define HS_PERF_REGISTERS UINT64_C(0xff01ff)

/* HS_REGISTERS for one that no unwinder needs. */
static inline u32 hs_register_of_perf(u32 number)
{
	static const u8 first[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16 };

	if (number < G_N_ELEMENTS(first))
		return first[number];
	return number >= 16 && number < 24 ? number - 8 : HS_REGISTERS;
}
