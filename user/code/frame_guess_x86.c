/*
 * Hand-written assembly, and the stubs that start and end a program, often have no unwind table.
 * But whatever a function has done to the stack, it undoes before it returns. So its code is
 * followed from the sampled instruction to a return, and the moves of the stack pointer are added
 * up. A path that does anything else to that register is given up for another.
 */
#include <Zydis/Zydis.h>
#include <sys/ucontext.h>

#include "base/u64map.h"
#include "code/frame_guess.h"
#include "code/instruction.h"

#define MOST_STEPS 4096
#define MOST_FORKS 32
#define WORD 8

/* A register's value, from that which @base had at the sample. */
struct sum {
	u32 base; /* HS_REGISTERS if it is not known */
	s64 offset;
};

struct path {
	u64 at;
	struct sum stack, frame;
	u32 pushed, popped; /* a bit for each register */
	struct sum slots[HS_REGISTERS]; /* of those that were popped and not pushed */
};

struct search {
	struct path forks[MOST_FORKS];
	u32 fork_count;
	struct hs_u64map seen;
};

static const struct sum unknown = { HS_REGISTERS, 0 };

static u32 number_of(ZydisRegister reg)
{
	static const u8 first[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	u32 index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
		    (u32)ZYDIS_REGISTER_RAX;

	return index < G_N_ELEMENTS(first) ? first[index] : MIN(index, 15) + (index > 15) * 2;
}

static u32 register_in(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							    : HS_REGISTERS;
}

static struct sum *sum_of(struct path *path, u32 number)
{
	return number == HS_REGISTER_STACK   ? &path->stack
	       : number == HS_REGISTER_FRAME ? &path->frame
					     : NULL;
}

static struct sum plus(const struct sum *sum, s64 amount)
{
	return sum ? (struct sum){ sum->base, sum->offset + amount } : unknown;
}

static void pop(struct path *path, u32 number)
{
	if (number < HS_REGISTERS && !(path->pushed >> number & 1)) {
		path->popped |= 1U << number;
		path->slots[number] = path->stack;
	}
	path->stack.offset += WORD;
	if (sum_of(path, number))
		*sum_of(path, number) = unknown;
}

/* What the instruction leaves in its first operand, which is the stack or frame pointer. */
static struct sum result_of(struct path *path, ZydisMnemonic mnemonic,
			    const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *source = &operands[1];
	const struct sum *old = sum_of(path, register_in(operands));

	if (operands[0].size != 64)
		return unknown;
	if (mnemonic == ZYDIS_MNEMONIC_MOV)
		return plus(sum_of(path, register_in(source)), 0);
	if (mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.index)
		return plus(sum_of(path, number_of(source->mem.base)), source->mem.disp.value);
	if (mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return plus(old, source->imm.value.s);
	if (mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return plus(old, -source->imm.value.s);
	return unknown;
}

static void execute(struct path *path, const ZydisDecodedInstruction *decoded,
		    const ZydisDecodedOperand *operands)
{
	u32 first = decoded->operand_count_visible ? register_in(operands) : HS_REGISTERS;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		path->pushed |= 1U << first;
		path->stack.offset -= WORD;
		return;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(path, first);
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		path->stack = path->frame;
		pop(path, HS_REGISTER_FRAME);
		return;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_RET:
		return;
	default:
		break;
	}
	for (u32 i = 0; i < decoded->operand_count; i++) {
		struct sum *sum = sum_of(path, register_in(&operands[i]));

		if (sum && operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			*sum = i ? unknown : result_of(path, decoded->mnemonic, operands);
	}
}

/* Returns whether @path comes to a return. */
static bool follow(struct search *search, const u8 *code, size_t size, struct path *path)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	struct hs_instruction next;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (path->at < size && search->seen.count < MOST_STEPS &&
	       !(*hs_u64map_at(&search->seen, path->at))++ &&
	       hs_instruction_decode(code + path->at, size - path->at, &next) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + path->at, size - path->at,
						   &decoded, operands))) {
		if (next.flow == HS_FLOW_RETURN)
			return path->stack.base < HS_REGISTERS;
		if ((next.flow == HS_FLOW_JUMP && !next.is_direct) ||
		    (next.flow == HS_FLOW_SYSTEM && decoded.mnemonic != ZYDIS_MNEMONIC_SYSCALL) ||
		    decoded.mnemonic == ZYDIS_MNEMONIC_HLT)
			return false;
		execute(path, &decoded, operands);
		if (next.flow == HS_FLOW_CONDITIONAL && search->fork_count < MOST_FORKS) {
			search->forks[search->fork_count] = *path;
			search->forks[search->fork_count++].at += next.displacement;
		}
		path->at += next.flow == HS_FLOW_JUMP ? next.displacement : next.size;
	}
	return false;
}

/* It finds a ucontext_t on the stack (struct rt_sigframe in arch/x86/include/asm/sigframe.h). */
static bool is_signal_trampoline(const u8 *code, size_t size, struct hs_frame_rule *rule)
{
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	static const u8 trampoline[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	static const u8 slots[HS_REGISTERS] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						REG_RDI, REG_RBP, REG_RSP, REG_R8,  REG_R9,
						REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						REG_R15, REG_RIP };

	if (size < sizeof(trampoline) || memcmp(code, trampoline, sizeof(trampoline)) != 0)
		return false;
	rule->kind = HS_FRAME_SIGNAL;
	rule->cfa.base = HS_REGISTER_STACK;
	for (u32 i = 0; i < HS_REGISTERS; i++)
		hs_frame_rule_save_at(rule, i, HS_REGISTER_STACK,
				      offsetof(ucontext_t, uc_mcontext.gregs) +
					      (size_t)slots[i] * WORD);
	return true;
}

bool hs_frame_rule_guess(const u8 *code, size_t size, size_t offset, struct hs_frame_rule *rule)
{
	if (offset < size && is_signal_trampoline(code + offset, size - offset, rule))
		return true;
	struct search search = { .fork_count = 1 };
	struct path path;
	bool returns = false;

	search.forks[0] = (struct path){ .at = offset,
					 .stack.base = HS_REGISTER_STACK,
					 .frame.base = HS_REGISTER_FRAME };
	while (!returns && search.fork_count) {
		path = search.forks[--search.fork_count];
		returns = follow(&search, code, size, &path);
	}
	hs_u64map_release(&search.seen);
	if (!returns)
		return false;
	rule->is_guessed = true;
	rule->cfa =
		(struct hs_recipe){ .base = path.stack.base, .offset = path.stack.offset + WORD };
	for (u32 i = 0; i < HS_REGISTER_IP; i++)
		if (i != HS_REGISTER_STACK && path.popped >> i & 1 &&
		    path.slots[i].base < HS_REGISTERS)
			hs_frame_rule_save_at(rule, i, path.slots[i].base, path.slots[i].offset);
	hs_frame_rule_save_at(rule, HS_REGISTER_IP, HS_BASE_CFA, -WORD);
	return true;
}

bool hs_code_follows_call(const u8 *code, size_t offset)
{
	struct hs_instruction instruction;

	for (size_t size = 2; size <= MIN(offset, HS_MAX_INSTRUCTION_BYTES); size++)
		if (hs_instruction_decode(code + offset - size, size, &instruction) &&
		    instruction.flow == HS_FLOW_CALL && instruction.size == size)
			return true;
	return false;
}
