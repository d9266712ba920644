/*
 * How to get from a frame to its caller's, at one instruction: a row of the table in DWARF
 * 5, 6.4.1, compiled so that most frames take an addition and a few loads.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/stack_dump.h"

/* As a base: the canonical frame address, which is the stack pointer before the call. */
#define HS_BASE_CFA HS_REGISTERS

/* A value: @base + @offset or the result of @expression; or the word at that address. */
struct hs_recipe {
	u8 target, base; /* registers */
	bool loads;
	s64 offset;
	const Dwarf_Op *expression; /* or NULL */
	size_t length;
};

enum hs_frame_kind {
	HS_FRAME_CALLED,
	HS_FRAME_ROOT, /* of its thread: it has no caller */
	HS_FRAME_SIGNAL, /* the trampoline that a handler returns to */
	HS_FRAME_INJECTED, /* Go's runtime made it look called from where a signal came */
};

struct hs_frame_rule {
	enum hs_frame_kind kind;
	bool keeps_frame_pointer; /* so the kernel's chain can be trusted to lead to its caller */
	bool is_guessed;
	bool may_have_pushed_frame_pointer; /* it has, if that points just below the return address
					     */
	u32 count;
	struct hs_recipe cfa, saved[HS_REGISTERS]; /* the other registers keep their values */
};

extern const struct hs_frame_rule hs_frame_of_root, hs_frame_by_pointer;

void hs_frame_rule_save_at(struct hs_frame_rule *rule, u32 target, u32 base, s64 offset);
/* False if the row cannot be followed. Expressions live as long as libdw's table does. */
bool hs_frame_rule_compile(Dwarf_Frame *row, struct hs_frame_rule *rule);

/* Makes @registers the caller's. False, with them unchanged, if its place cannot be told. */
bool hs_frame_rule_apply(const struct hs_frame_rule *rule, const struct hs_stack_dump *dump,
			 struct hs_registers *registers);
