/* The table of functions that Go's runtime needs for its stack traces, and that strip leaves. */
#pragma once

#include "base/cursor.h"
#include "code/elf_file.h"

/* Both append struct hs_extent, whose names live as long as the file or the table. */
void hs_elf_add_go_functions(const struct hs_elf_file *file, GArray *extents);
/* @text is the address of runtime.text. Adds nothing, and returns false, if @table is none. */
bool hs_go_table_add_functions(struct hs_cursor table, u64 text, GArray *extents);

struct hs_go_table {
	struct hs_cursor bytes; /* empty if the file has none */
	u64 text;
};

struct hs_go_frame {
	const char *name;
	s32 size; /* bytes on the stack below the return address */
	bool changes_stack; /* so that @size may not hold; known from Go 1.18 */
};

struct hs_go_table hs_elf_go_table(const struct hs_elf_file *file);
/* Of the function that holds @address, at that instruction. */
bool hs_go_frame_at(const struct hs_go_table *table, u64 address, struct hs_go_frame *frame);
