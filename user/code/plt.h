/* The stubs through which a file calls imported functions and IFUNCs. They have no symbols. */
#pragma once

#include "code/elf_file.h"
#include "code/extents.h"

#define HS_PLT_SUFFIX "@plt"

struct hs_plt;

/* Appends an extent for each of its sections, so that no symbol runs on into one. */
struct hs_plt *hs_plt_new(const struct hs_elf_file *file, GArray *symbols);
void hs_plt_free(struct hs_plt *plt);

/*
 * Whether @address is in one of the sections. @stub is then NAME@plt, or a part that binds
 * functions and has the section's name. The symbols must be settled by now.
 */
bool hs_plt_find(struct hs_plt *plt, u64 address, struct hs_extent *stub);
