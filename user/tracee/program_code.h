/* All that region programs need to know about the instruction set. x86_64/ implements it. */
#pragma once

#include "base/buffer.h"
#include "hwsamp_engine.h"

#define HS_DIVERGED_STATUS 86 /* of a program that has left its recorded path */

#define HS_JUMP_BYTES 5
#define HS_JUMP_REACH (INT32_MAX / 2)
#define HS_INPUT_BYTES 2 /* of the shortest instruction that is an input, and of a short jump */
#define HS_SHORT_JUMP_REACH 120

/*
 * The runtime is the first page of code in a program. The next page starts with its parameters,
 * and holds its stack.
 */
#define HS_RUNTIME_ADDRESS UINT64_C(0x2f0000001000)
#define HS_RUNTIME_PARAMETERS (HS_RUNTIME_ADDRESS + ENGINE_PAGE)
#define HS_RUNTIME_END (HS_RUNTIME_PARAMETERS + 5 * ENGINE_PAGE)

struct hs_runtime_parameters {
	u64 placements, warming, events; /* addresses of the lists below */
	u64 lines; /* of a list of addresses, each with a line to put there, up to a 0 */
};

enum hs_placement_kind {
	HS_PLACE_NOTHING, /* ends the list */
	HS_PLACE_MOVE, /* by mremap, which leaves caches cold; or else as the next does */
	HS_PLACE_MAP, /* zeros, and then a copy if there is a source */
	HS_PLACE_COPY,
};

struct hs_placement {
	u64 kind, address, size, source;
};

enum {
	HS_WARM_DIRTY = 1,
	HS_WARM_SWEEP = 2, /* consecutive lines, a multiple of 4 */
};

/* Unless it is a sweep, a u16 follows for each line, which numbers it from @base. 8-byte aligned.
 */
struct hs_warming_run {
	u64 base;
	u32 lines; /* 0 ends the list */
	u32 flags;
};

enum hs_event_ending {
	HS_SET_RESULT, /* and go on at @resume */
	HS_SET_GENERAL, /* from a struct engine_registers, of which only the start is there */
	HS_SET_ALL,
	HS_SET_ALL_WITH_WIDE_VECTORS,
	HS_EXIT,
};

#define HS_WRITE_ZEROS (UINT64_C(1) << 63)

/*
 * Writes follow, each an address, a size, and the bytes unless they are zeros, 8-byte aligned.
 * After an address of 0 come the registers, 16-byte aligned.
 */
struct hs_replayed_event {
	u32 site;
	u32 number, number_mask; /* of the system call */
	u32 ending;
	u64 result, resume;
};

void hs_arch_emit_runtime_page(struct hs_buffer *page);

/* Code that is being written for @address. */
struct hs_assembly {
	struct hs_buffer code;
	u64 address;
	bool has_failed;
};

void hs_arch_emit_jump(struct hs_assembly *out, u64 target);
void hs_arch_emit_short_jump(struct hs_assembly *out, u64 target);
/* Replays the next event, which must be of @site. */
void hs_arch_emit_input_stub(struct hs_assembly *out, u32 site);
void hs_arch_emit_exit_stub(struct hs_assembly *out);

/* Of the instruction for an input of that kind. */
u32 hs_arch_input_size(enum engine_input_kind kind);
/* Turns a system call at @code into a trap. Returns whether there was one. */
bool hs_arch_disarm_syscall(u8 code[HS_INPUT_BYTES]);
/* Turns each request to Valgrind into code that does the same on a CPU. Returns whether any was. */
bool hs_arch_hide_valgrind_requests(u8 *code, size_t size);
bool hs_arch_is_padding(const u8 *code, size_t size);

#define HS_PROBE_INSTRUCTIONS 8
#define HS_SHARED_PROBE_INSTRUCTIONS 4
#define HS_SHARED_PASS_OFFSET 10 /* in a shared probe, of what runs once for each batch */

/*
 * Counts a pass, exits at the last, and runs @copies copies of @size bytes of @code from @start,
 * each going on to the next where the code goes back to @start.
 */
struct hs_probe {
	u64 passes; /* where the count is, with a spare word after it; 0 to count nothing */
	/*
	 * If not 0, threads share the count. Each then adds only one pass in this many, which it
	 * counts in a word of its own at %gs:0. That changes the flags, all but the carry.
	 */
	u32 batch;
	const u8 *code;
	u64 start;
	u32 size, copies;
	GArray *moved; /* of struct hs_moved_instruction: gets each copy of each. Or NULL */
};

struct hs_moved_instruction {
	u64 from, to;
};

void hs_arch_emit_probe(struct hs_assembly *out, const struct hs_probe *probe);
/* Sets @aliases (u64) to all the places where the instruction at @address runs, with the probe. */
void hs_probe_aliases(const struct hs_probe *probe, u64 address, GArray *aliases);

struct hs_decoded {
	u32 size; /* 0 if it is no instruction */
	u64 target; /* of a direct jump or branch, or 0 */
	bool is_call;
	const char *lacking; /* its name, if gem5 does not have it */
};

struct hs_decoded hs_arch_decode_at(const u8 *code, size_t size, u64 address);
