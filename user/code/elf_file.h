/* An open ELF file. It is read rather than mapped, because the target may overwrite it. */
#pragma once

#include <gelf.h>

#include "base/build_id.h"

struct hs_elf_file {
	Elf *elf;
	int fd; /* -1 for one in memory */
	struct hs_build_id build_id;
	bool is_packaged; /* a debug file found by build id, as distributions install them */
	void *owned_image; /* or NULL */
};

/* They return NULL unless it is a regular ELF file. */
struct hs_elf_file *hs_elf_file_open(const char *path);
struct hs_elf_file *hs_elf_file_open_memory(const void *image, size_t size);
struct hs_elf_file *hs_elf_file_open_vdso(void); /* the running kernel's */
/* The symbols in its .gnu_debugdata. */
struct hs_elf_file *hs_elf_file_open_mini_debug_info(const struct hs_elf_file *file);
void hs_elf_file_close(struct hs_elf_file *file);
HS_DEFINE_AUTO(hs_elf_file, hs_elf_file_close)

bool hs_elf_file_is_build(const struct hs_elf_file *file, const struct hs_build_id *id);
/* A separate debug file has none. */
bool hs_elf_file_has_code(const struct hs_elf_file *file);
bool hs_elf_file_has_dwarf(const struct hs_elf_file *file);
/* Whether it has a full symbol table. */
bool hs_elf_file_is_unstripped(const struct hs_elf_file *file);

/* Its separate debug file, by build id or debug link, under @root ("" for none); or NULL. */
struct hs_elf_file *hs_elf_file_find_debug(const struct hs_elf_file *file, const char *name,
					   const char *root);

/* The loadable segment that holds this file offset, or this address. */
bool hs_elf_segment_at_offset(const struct hs_elf_file *file, u64 offset, GElf_Phdr *segment);
bool hs_elf_segment_at_address(const struct hs_elf_file *file, u64 address, GElf_Phdr *segment);
Elf_Scn *hs_elf_section_named(const struct hs_elf_file *file, const char *name);
/* .debug_@name, or .zdebug_@name. */
Elf_Scn *hs_elf_debug_section(const struct hs_elf_file *file, const char *name);
/* @size bytes for g_free(), or NULL. */
u8 *hs_elf_file_read(const struct hs_elf_file *file, u64 offset, size_t size);

/* Append struct hs_extent, by address. Names live as long as @file. */
void hs_elf_add_symbols(const struct hs_elf_file *file, GArray *extents);
void hs_elf_add_unwind_entries(const struct hs_elf_file *file, GArray *extents);
