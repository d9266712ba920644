/* A run as trace-driven simulators see it: each instruction in turn, of no instruction set. */
#pragma once

#include "base/error.h"

#define HS_MOST_OPERANDS 8

enum hs_branch_kind {
	HS_NO_BRANCH,
	HS_BRANCH_CONDITIONAL,
	HS_BRANCH_JUMP,
	HS_BRANCH_INDIRECT_JUMP,
	HS_BRANCH_CALL,
	HS_BRANCH_INDIRECT_CALL,
	HS_BRANCH_RETURN,
};

/* The parts of a register share its number, which is below 128. The program counter has none. */
enum {
	HS_NO_REGISTER,
	HS_STACK_REGISTER,
	HS_FLAGS_REGISTER,
	HS_FIRST_OTHER_REGISTER,
};

struct hs_traced_instruction {
	u64 address;
	u32 size;
	enum hs_branch_kind branch;
	bool may_load, may_store;
	/* Each register once, the named ones first, and then HS_NO_REGISTER. */
	u8 sources[HS_MOST_OPERANDS], destinations[HS_MOST_OPERANDS];
};

/* An instruction comes once, however often a prefix repeats it, and then all its accesses. */
struct hs_trace_sink {
	void *context;
	/* False ends the trace. */
	bool (*execute)(void *context, const struct hs_traced_instruction *instruction);
	void (*access)(void *context, u64 address, bool is_store);
};

/*
 * Runs the region program at @path, and gives @sink its first @most instructions. Fails unless it
 * has at least @least and keeps to its recorded path, or the sink ended the trace.
 */
typedef int hs_tracer(const char *path, u64 least, u64 most, const struct hs_trace_sink *sink,
		      struct hs_err *err);
