/* Instructions as ChampSim's records: struct input_instr, in its inc/trace_instruction.h. */
#pragma once

#include "base/instruction_trace.h"

#define HS_CHAMPSIM_LINE 64
#define HS_CHAMPSIM_MOST_WAITING (1 << 18)

/* Each list ends at its first 0. */
struct hs_champsim_record {
	u64 ip;
	u8 is_branch, branch_taken;
	u8 destination_registers[2], source_registers[4];
	u64 destination_memory[2], source_memory[4];
};

/* Addresses that no record has had room for yet, oldest first. */
struct hs_champsim_queue {
	u64 *addresses;
	u64 taken, added;
};

/* Starts as zeros. */
struct hs_champsim_recorder {
	struct hs_champsim_record open; /* of the last instruction, which may have more accesses */
	u64 fall_through; /* where that leads, unless it branches */
	struct hs_champsim_queue waiting[2]; /* these are by whether they are stores */
	u64 last_line[2];
	u64 lost; /* addresses that the queues had no room for */
};

void hs_champsim_recorder_release(struct hs_champsim_recorder *recorder);
void hs_champsim_open(struct hs_champsim_recorder *recorder,
		      const struct hs_traced_instruction *instruction);
void hs_champsim_access(struct hs_champsim_recorder *recorder, u64 address, bool is_store);
/* The record of the open instruction, after which the program went on at @next. */
struct hs_champsim_record hs_champsim_close(struct hs_champsim_recorder *recorder, u64 next);
