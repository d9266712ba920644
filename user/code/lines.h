/*
 * A function's source lines, kept as recordings store them. Each row is the distance from the
 * row before (varint), the change of line (delta), and the file if it changes, else "".
 */
#pragma once

#include <elfutils/libdw.h>

#include "code/function.h"

struct hs_source_line {
	const char *file;
	u64 line;
};

/* Reads the lines if that was put off. It can take long. */
void hs_function_fetch_lines(struct hs_function *function);

/* Fetches the lines. Returns false if that of @offset is not known. */
bool hs_function_line_at(const struct hs_function *function, u64 offset,
			 struct hs_source_line *found);

void hs_function_read_lines(struct hs_function *function, Dwarf *dwarf);

bool hs_dwarf_find_unit(Dwarf *dwarf, u64 address, Dwarf_Die *unit);
/* Of a @file that @unit names, for g_free(). */
char *hs_dwarf_full_path(Dwarf_Die *unit, const char *file);
