/* The code of an ELF file, as far as placing counters in it needs. Addresses are ELF's own. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

struct hs_code_segment {
	u64 address, offset, size;
	u8 *code;
};

struct hs_binary {
	char *path;
	struct hs_build_id build_id;
	u64 load_address; /* of its lowest segment */
	u64 entry;
	struct hs_code_segment *segments; /* the executable ones, by address */
	u32 segment_count;
	GArray *functions, *symbols; /* of struct hs_extent; the symbols are in no order */
	struct hs_elf_file *file, *debug;
};

/*
 * Looks first under @root, where the command may have built it. Fails for code that the loader
 * itself rewrites, and for code of another architecture.
 */
int hs_binary_open(const char *root, const char *path, struct hs_binary **out, struct hs_err *err);
void hs_binary_close(struct hs_binary *binary);
HS_DEFINE_AUTO(hs_binary, hs_binary_close)

/* NULL if @address is not code. */
static inline const struct hs_code_segment *hs_binary_segment(const struct hs_binary *binary,
							      u64 address)
{
	for (u32 i = 0; i < binary->segment_count; i++)
		if (address - binary->segments[i].address < binary->segments[i].size)
			return &binary->segments[i];
	return NULL;
}

/* @address must be code. */
static inline const u8 *hs_binary_code(const struct hs_binary *binary, u64 address)
{
	const struct hs_code_segment *segment = hs_binary_segment(binary, address);

	g_assert(segment);
	return segment->code + (address - segment->address);
}

u64 hs_binary_offset(const struct hs_binary *binary, u64 address);
/* False if no code lies at that offset of the file. */
bool hs_binary_address(const struct hs_binary *binary, u64 offset, u64 *address);

/* Only unwind entries count: a symbol may be a label in the middle of assembly code. */
bool hs_binary_function(const struct hs_binary *binary, u64 address, u64 *start, u64 *end);

/* The address of a function, or 0. */
u64 hs_binary_symbol(const struct hs_binary *binary, const char *name);
/* The addresses that the functions whose names start with @prefix span; empty if there are none. */
void hs_binary_span(const struct hs_binary *binary, const char *prefix, u64 *start, u64 *end);
/* From its separate debug file, if it has one. Call it once. */
void hs_binary_add_debug_symbols(struct hs_binary *binary);
/* What to call the function that holds @address, for g_free(). Untrusted text. */
char *hs_binary_function_name(const struct hs_binary *binary, u64 address);
