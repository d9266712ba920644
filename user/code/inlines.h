/*
 * The calls that were inlined into a function, kept as recordings store them. A row is a range of
 * code: its distance from the function's start, its size, how deeply it is nested (from 0) and the
 * line of the call (varints); then the name of the callee and the file of the call. Rows may come
 * in any order, and a recording has only those that its stacks pass through.
 */
#pragma once

#include "code/function.h"

#define HS_MAX_INLINED 64 /* inside one another */

struct hs_inlined {
	const char *name; /* demangled */
	const char *call_file; /* where it was called; "" if unknown */
	u64 call_line;
};

/* Reads them if that was put off. It can take as long as the function's lines do. */
void hs_function_fetch_inlines(struct hs_function *function);

/* Fetches them, and returns how many hold @offset. Outermost first. */
u32 hs_function_inlined_at(struct hs_function *function, u64 offset,
			   struct hs_inlined found[HS_MAX_INLINED]);
/* For a recorder: appends the rows that hold @offset, and notes them as written. */
void hs_function_copy_unwritten_inlines(struct hs_function *function, u64 offset,
					struct hs_buffer *out);

struct hs_inline_index;
struct Dwarf;

/* Remembers where the functions are in each unit of @dwarf that it is asked about. */
struct hs_inline_index *hs_inline_index_new(struct Dwarf *dwarf);
void hs_inline_index_free(struct hs_inline_index *index);
void hs_function_read_inlines(struct hs_function *function, struct hs_inline_index *index);
