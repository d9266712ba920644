#include "simulators/champsim/records.h"

_Static_assert(sizeof(struct hs_champsim_record) == 64, "ChampSim reads the struct as it lies");

/* ChampSim gives a meaning to the first three, and takes any other number but 0 as a name. */
enum {
	STACK_POINTER = 6,
	FLAGS = 25,
	INSTRUCTION_POINTER = 26,
	NEVER_WRITTEN = 27,
	FIRST_OTHER = 32,
};

/*
 * A record does not say what kind of branch it is. ChampSim tells from which of those three it
 * reads and writes, and from whether it reads another (ooo_model_instr, in inc/instruction.h).
 */
static const struct {
	u8 sources[2], destinations[2];
	bool is_indirect;
} signatures[] = {
	[HS_BRANCH_CONDITIONAL] = { { INSTRUCTION_POINTER }, { INSTRUCTION_POINTER }, false },
	[HS_BRANCH_JUMP] = { { INSTRUCTION_POINTER }, { INSTRUCTION_POINTER }, false },
	[HS_BRANCH_INDIRECT_JUMP] = { {}, { INSTRUCTION_POINTER }, true },
	[HS_BRANCH_CALL] = { { INSTRUCTION_POINTER, STACK_POINTER },
			     { INSTRUCTION_POINTER, STACK_POINTER },
			     false },
	[HS_BRANCH_INDIRECT_CALL] = { { INSTRUCTION_POINTER, STACK_POINTER },
				      { INSTRUCTION_POINTER, STACK_POINTER },
				      true },
	[HS_BRANCH_RETURN] = { { STACK_POINTER }, { INSTRUCTION_POINTER, STACK_POINTER }, false },
};

/* A branch's signature has the stack pointer if it may. Returns the first slot that stays empty. */
static size_t fill_registers(u8 *slots, size_t room, const u8 signature[2], const u8 *registers,
			     bool is_branch)
{
	size_t used = 0;

	for (; used < 2 && signature[used]; used++)
		slots[used] = signature[used];
	for (size_t i = 0; i < HS_MOST_OPERANDS && registers[i] && used < room; i++)
		if (registers[i] == HS_FLAGS_REGISTER)
			slots[used++] = FLAGS;
		else if (registers[i] != HS_STACK_REGISTER)
			slots[used++] = FIRST_OTHER + registers[i];
		else if (!is_branch)
			slots[used++] = STACK_POINTER;
	return used;
}

void hs_champsim_open(struct hs_champsim_recorder *recorder,
		      const struct hs_traced_instruction *instruction)
{
	const typeof(*signatures) *signature = &signatures[instruction->branch];
	struct hs_champsim_record *record = &recorder->open;

	*record = (struct hs_champsim_record){
		.ip = instruction->address,
		.is_branch = instruction->branch != HS_NO_BRANCH,
		.branch_taken = instruction->branch > HS_BRANCH_CONDITIONAL,
	};
	fill_registers(record->destination_registers, sizeof(record->destination_registers),
		       signature->destinations, instruction->destinations, record->is_branch);
	size_t used = fill_registers(record->source_registers, sizeof(record->source_registers),
				     signature->sources, instruction->sources, record->is_branch);

	/* Through a fixed address or the stack, it has no register that would show it as indirect.
	 */
	if (signature->is_indirect && (!used || record->source_registers[used - 1] < FIRST_OTHER))
		record->source_registers[used] = NEVER_WRITTEN;
	recorder->fall_through = instruction->address + instruction->size;
	recorder->last_line[false] = recorder->last_line[true] = 0;
}

/* Returns whether there was room. */
static bool place(struct hs_champsim_record *record, u64 address, bool is_store)
{
	u64 *slots = is_store ? record->destination_memory : record->source_memory;
	size_t room = is_store ? G_N_ELEMENTS(record->destination_memory)
			       : G_N_ELEMENTS(record->source_memory);

	for (size_t i = 0; i < room; i++)
		if (!slots[i]) {
			slots[i] = address;
			return true;
		}
	return false;
}

/*
 * A REP instruction is one record, and may use thousands of lines. Those that do not fit go in the
 * spare slots of the next records, so that both the instructions and the misses come out right.
 */
void hs_champsim_access(struct hs_champsim_recorder *recorder, u64 address, bool is_store)
{
	struct hs_champsim_queue *queue = &recorder->waiting[is_store];

	if (address / HS_CHAMPSIM_LINE == recorder->last_line[is_store])
		return;
	recorder->last_line[is_store] = address / HS_CHAMPSIM_LINE;
	if (place(&recorder->open, address, is_store))
		return;
	if (queue->added - queue->taken == HS_CHAMPSIM_MOST_WAITING) {
		queue->taken++;
		recorder->lost++;
	}
	queue->addresses = queue->addresses ?: g_new(u64, HS_CHAMPSIM_MOST_WAITING);
	queue->addresses[queue->added++ % HS_CHAMPSIM_MOST_WAITING] = address;
}

static void place_waiting(struct hs_champsim_recorder *recorder, bool is_store)
{
	struct hs_champsim_queue *queue = &recorder->waiting[is_store];

	while (queue->taken < queue->added &&
	       place(&recorder->open, queue->addresses[queue->taken % HS_CHAMPSIM_MOST_WAITING],
		     is_store))
		queue->taken++;
}

struct hs_champsim_record hs_champsim_close(struct hs_champsim_recorder *recorder, u64 next)
{
	recorder->open.branch_taken |= recorder->open.is_branch && next != recorder->fall_through;
	place_waiting(recorder, false);
	place_waiting(recorder, true);
	return recorder->open;
}

void hs_champsim_recorder_release(struct hs_champsim_recorder *recorder)
{
	g_free(recorder->waiting[false].addresses);
	g_free(recorder->waiting[true].addresses);
}
