/* What the dynamic linker will put into words of a 64-bit ELF file. */
#pragma once

#include "base/u64map.h"
#include "code/elf_file.h"

struct hs_relocation {
	u64 address;
	const char *symbol; /* NULL if there is none; lives as long as the file */
	u64 addend;
};

/* The relocations at the addresses that are keys of @wanted, for unref. */
GArray *hs_elf_relocations_at(const struct hs_elf_file *file, const struct hs_u64map *wanted);
/* The pointer at @address, were the file loaded where it was linked; 0 if there is none. */
u64 hs_elf_pointer_at(const struct hs_elf_file *file, u64 address);
