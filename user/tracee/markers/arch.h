/* All that counters need to know about the instruction set. x86_64/ implements it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "tracee/markers/binary.h"

#define HS_ARCH_JUMP_SIZE 5
#define HS_ARCH_MAX_PATCH 20
#define HS_ARCH_MAX_STUB 96

extern const u16 hs_arch_elf_machine;

enum hs_arch_flow {
	HS_GOES_NEXT,
	HS_GOES_BRANCH, /* to @target, or on */
	HS_GOES_JUMP,
	HS_GOES_CALL,
	HS_GOES_INDIRECT_CALL,
	HS_GOES_TABLE_JUMP, /* may land anywhere in its function */
	HS_GOES_IMPORT_JUMP, /* to the start of another function */
	HS_GOES_STOP, /* a return or a trap */
};

/* Programs choose between versions of a function by what the CPU has. */
enum hs_isa {
	HS_ISA_BASE,
	HS_ISA_COMMON, /* most simulators have it, but not gem5: AVX and AVX2 */
	HS_ISA_RARE, /* AVX-512, SHA and the like */
};

struct hs_arch_instruction {
	u64 address, target;
	u8 size, flow, isa;
	bool movable; /* does the same in a stub */
	bool spins; /* tells the CPU that this is a wait loop */
	bool asks_cpu; /* for its type or features */
	bool compares_floats; /* so that a branch can follow the result */
	u32 flags_read, flags_written; /* of those that a stub changes */
};

bool hs_arch_decode(const struct hs_binary *binary, u64 address, struct hs_arch_instruction *out);

/* Whether a short loop can only end through another thread: it carries nothing between turns. */
bool hs_arch_loop_waits(const struct hs_binary *binary, u64 start, u64 end);

/* Calls @found for each address that the bytes in a range might, read as a jump, go to. */
void hs_arch_scan_jumps(const struct hs_code_segment *segment, u64 start, u64 end, bool short_jumps,
			void (*found)(u64 target, void *context), void *context);
#define HS_ARCH_SHORT_JUMP_REACH 130

/* Calls @found for each instruction in a range that seems to extract bits of a pointer. */
void hs_arch_scan_pointer_bits(const struct hs_binary *binary, u64 start, u64 end,
			       void (*found)(u64 address, void *context), void *context);

/* What a stub calls when its counter runs out. */
enum hs_runtime {
	HS_RUNTIME_RECORDS, /* as slot.h describes */
	HS_RUNTIME_TRAPS,
};

/* Starts a page of stubs. */
void hs_arch_emit_runtime(struct hs_buffer *page, enum hs_runtime runtime);
/* Whether a patch calls its stub, and so has pushed a return address. */
bool hs_arch_patch_calls(const u8 *patch);
/* At the runtime's trap, the stack holds a return address, the counter, and a red zone. */
#define HS_ARCH_TRAP_STACK_BYTES (16 + 128)

struct hs_patch_site {
	const struct hs_binary *binary;
	u64 bias; /* address in the target less ELF address */
	u64 address;
	u8 size;
	u32 counter;
};

/*
 * Appends a stub to @page, which will lie at @page_address, and fills @patch with the bytes
 * that replace the site's. False if something is out of the stub's reach.
 */
bool hs_arch_emit_stub(struct hs_buffer *page, u64 page_address, const struct hs_patch_site *site,
		       u8 *patch);

/* The runtime's clock. */
u64 hs_arch_ticks(void);

/* The rest acts on a thread in a ptrace stop, and returns 0 or -1 as ptrace does. */

extern const u8 hs_arch_syscall_code[2], hs_arch_trap_code[1];

/* Has the system call instruction at @code executed; @step runs up to its next stop. */
int hs_arch_call(pid_t tid, u64 code, long number, const u64 arguments[6], int (*step)(pid_t tid),
		 s64 *result);
u64 hs_arch_program_counter(pid_t tid);
int hs_arch_set_slot(pid_t tid, u64 slot_address);
/* If the thread has just hit a trap at the start of @function, returns from it. */
int hs_arch_return_from_trap(pid_t tid, u64 function);
/* Hides a stop from the few system calls, such as epoll_wait, that it would fail with EINTR. */
int hs_arch_restart_interrupted_call(pid_t tid);
