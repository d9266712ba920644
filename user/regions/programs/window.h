/* What the engine saw of one region, from the start of its warm-up to a little past its end. */
#pragma once

#include "base/types.h"
#include "hwsamp_engine.h"

#define HS_MOST_STAGES 8 /* stage 0 ends with the region */

struct hs_window_page {
	u64 address;
	const u8 *contents; /* at its first use; NULL if it has only loose lines */
	u8 *assembled; /* the contents, if they came by line */
	u8 *patched; /* a copy, once it is changed */
	u32 stage; /* that first uses it */
	u32 given_lines; /* that came one by one, up to the region's end */
	u64 data_lines; /* a bit for each line that is loaded from or stored to */
	bool is_rewritten; /* by the program or a system call */
	bool holds_code; /* that runs */
	bool has_data; /* that are not zero */
};

/* Straight-line code. Blocks may overlap. */
struct hs_window_block {
	u64 address;
	u32 size;
	bool ran_before;
	u64 executions[HS_MOST_STAGES]; /* from the window's opening to the end of each stage */
};

struct hs_window_write {
	u64 address, size;
	const u8 *bytes;
};

struct hs_window_input {
	u64 number, address;
	struct engine_input input;
	const u8
		*registers; /* struct engine_registers afterwards, unless only its result changes */
	GArray *writes; /* of struct hs_window_write; or NULL */
};

struct hs_window_line {
	u64 address;
	u64 depth; /* in the LRU stack as the window opened; or ENGINE_NEVER_SEEN */
	bool is_dirty;
};

/* The contents of a line that is not zero, in a page of which little is used. */
struct hs_loose_line {
	u64 address;
	const u8 *contents;
	u32 stage; /* that first uses it */
};

struct hs_window {
	struct engine_registers registers;
	u64 lines_seen, dirty_lines_seen; /* before it opened */
	GHashTable *pages; /* by address */
	GArray *blocks; /* by address */
	GArray *inputs; /* if the last exits, it is at the end of the last stage */
	GArray *lines; /* that it uses, and that may have been in a cache */
	GArray *loose_lines;
	u32 stages;
	u64 stage_bytes[HS_MOST_STAGES]; /* of memory, up to the end of each */
	struct {
		u64 execution; /* of its marker, since the window opened */
		struct engine_totals totals;
	} reached[ENGINE_END + 1];
	GMappedFile *file;
};

/* NULL if the engine did not see it to its end. */
struct hs_window *hs_window_read(int fd);
void hs_window_free(struct hs_window *window);
HS_DEFINE_AUTO(hs_window, hs_window_free)

/* NULL if it is not used. */
struct hs_window_page *hs_window_page_at(const struct hs_window *window, u64 address);
/* Copies what it holds of the memory, without patches. Returns how much that was. */
size_t hs_window_copy(const struct hs_window *window, u64 address, void *bytes, size_t size);
void hs_window_patch(struct hs_window *window, u64 address, const void *bytes, size_t size);

static inline struct hs_window_block *hs_window_block_at(const struct hs_window *window, u32 index)
{
	return &g_array_index(window->blocks, struct hs_window_block, index);
}

static inline struct hs_window_input *hs_window_input_at(const struct hs_window *window, u32 index)
{
	return &g_array_index(window->inputs, struct hs_window_input, index);
}
