/*
 * The calls that were inlined into a function, kept as recordings store them. A row is a range of
 * code: its distance from the function's start, its size, how deeply it is nested (from 0) and the
 * line of the call (varints); then the name of the callee and the file of the call.
 */
#pragma once

#include "code/function.h"

#define HS_MAX_INLINED 64 /* inside one another */

struct hs_inlined {
	const char *name; /* demangled */
	const char *call_file; /* where it was called; "" if unknown */
	u64 call_line;
};

/* Outermost first. Returns how many. It reads them if that was put off, which can take long. */
u32 hs_function_inlined_at(struct hs_function *function, u64 offset,
			   struct hs_inlined found[HS_MAX_INLINED]);

struct hs_inline_index;
struct Dwarf;

/* Remembers where the functions are in each unit of @dwarf that it is asked about. */
struct hs_inline_index *hs_inline_index_new(struct Dwarf *dwarf);
void hs_inline_index_free(struct hs_inline_index *index);
void hs_function_read_inlines(struct hs_function *function, struct hs_inline_index *index);
