/* The table of functions that Go's runtime needs for its stack traces, and that strip leaves. */
#pragma once

#include "base/cursor.h"
#include "code/elf_file.h"

/* Both append struct hs_extent, whose names live as long as the file or the table. */
void hs_elf_add_go_functions(const struct hs_elf_file *file, GArray *extents);
/* @text is the address of runtime.text. Adds nothing, and returns false, if @table is none. */
bool hs_go_table_add_functions(struct hs_cursor table, u64 text, GArray *extents);
