/* An ELF file's debug information, opened for its line tables. Inflating it can take long. */
#pragma once

#include <elfutils/libdw.h>

#include "code/elf_file.h"

struct hs_dwarf;

/* NULL if @file has none. @file must outlive it. */
struct hs_dwarf *hs_dwarf_new(const struct hs_elf_file *file);
/* Likewise, for its .debug_frame and nothing else. */
struct hs_dwarf *hs_dwarf_new_for_frames(const struct hs_elf_file *file);
void hs_dwarf_free(struct hs_dwarf *dwarf);

/* Whether it opens within a few milliseconds. */
bool hs_dwarf_is_quick(const struct hs_dwarf *dwarf);
/* Begins to open it in another thread. */
void hs_dwarf_open_ahead(struct hs_dwarf *dwarf);
/* Opens it, or waits for that. NULL if it cannot be read. */
Dwarf *hs_dwarf_get(struct hs_dwarf *dwarf);
