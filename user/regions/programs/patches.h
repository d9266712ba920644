/*
 * Changes a window's code so that its inputs are replayed, and so that it exits after the region.
 * The engine has shown just which bytes run, so jumps go where none does, and move no instruction.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/u64map.h"
#include "regions/programs/window.h"

/* Pages of our own, within a jump of the program's code. */
struct hs_annex {
	u64 address, size;
	struct hs_buffer contents;
};

struct hs_patches {
	u32 stage; /* the last that the program needs */
	u32 inputs; /* how many of the window's it takes */
	struct hs_u64map sites; /* of inputs, by address; from 1 */
	GArray *annexes;
	/* If it exits by a probe: where that is, and its count of passes. */
	u64 probe, passes;
	GArray *markers[ENGINE_END + 1]; /* of u64: the addresses at which each now runs */
};

/* @markers are the addresses of the window's stops; 0 for the program's exit. With
 * @prefers_probe, as little of the tail is relied on as can be. */
int hs_patches_make(struct hs_window *window, const u64 markers[ENGINE_END + 1], bool prefers_probe,
		    struct hs_patches *patches, struct hs_err *err);
void hs_patches_release(struct hs_patches *patches);
#define hs_auto_patches __attribute__((cleanup(hs_patches_release)))
