/*
 * Writes a region program. It is one segment at an address that no process uses, because loaders
 * fail on sparse ones. Its runtime moves the pages to where they were.
 */
#pragma once

#include "regions/programs/patches.h"

struct hs_program_symbol {
	u64 address, size;
	const char *name;
};

struct hs_program_contents {
	const struct hs_window *window;
	const struct hs_patches *patches;
	const GArray *symbols; /* of struct hs_program_symbol */
	u64 reach_bytes;
	u64 unseen_bytes; /* of memory that may have been used before the engine looked; or 0 */
};

/* *@passes_offset is where the probe's count lies in the file. It starts out endless. */
int hs_program_write(const struct hs_program_contents *contents, const char *path,
		     u64 *passes_offset, struct hs_err *err);

/* A program that only makes a system call, for the engine to begin a replay from. */
int hs_program_write_empty(const char *path, struct hs_err *err);
