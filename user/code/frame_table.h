/* The unwind rules of one ELF file. */
#pragma once

#include "code/elf_file.h"
#include "code/frame_rule.h"

struct hs_frame_table;

/* Both files must outlive it. @debug may be NULL. */
struct hs_frame_table *hs_frame_table_new(const struct hs_elf_file *file,
					  const struct hs_elf_file *debug);
void hs_frame_table_free(struct hs_frame_table *table);

/*
 * For the instruction that holds the byte at @offset of the file; with @is_call, for when that
 * returns. NULL if there is none. It takes microseconds, and the rule lasts as long as @table.
 */
const struct hs_frame_rule *hs_frame_table_find(struct hs_frame_table *table, u64 offset,
						bool is_call);
