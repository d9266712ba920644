#include "tracee/dataflow.h"

#include <Zydis/Zydis.h>

enum {
	GENERAL = HS_FIRST_OTHER_REGISTER,
	VECTOR = GENERAL + 16,
	X87 = VECTOR + 32, /* by its place in the stack; MMX shares these */
};

/* Segment, control and status registers get none, because they delay nothing in a real core. */
static u8 number_of(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	switch (ZydisRegisterGetClass(name)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return whole == ZYDIS_REGISTER_RSP ? HS_STACK_REGISTER
						   : GENERAL + ZydisRegisterGetId(whole);
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return VECTOR + ZydisRegisterGetId(name);
	case ZYDIS_REGCLASS_X87:
	case ZYDIS_REGCLASS_MMX:
		return X87 + ZydisRegisterGetId(name);
	case ZYDIS_REGCLASS_FLAGS:
		return HS_FLAGS_REGISTER;
	default:
		return HS_NO_REGISTER;
	}
}

static void add_register(u8 list[HS_MOST_OPERANDS], ZydisRegister name)
{
	u8 number = number_of(name);
	size_t at = 0;

	while (at < HS_MOST_OPERANDS - 1 && list[at] && list[at] != number)
		at++;
	list[at] = list[at] ?: number;
}

/* A write that may not happen, or that leaves the rest of the register, needs the old value. */
static bool merges(const ZydisDecodedOperand *operand)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

	return operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE || class == ZYDIS_REGCLASS_GPR8 ||
	       class == ZYDIS_REGCLASS_GPR16;
}

static void add_operand(struct hs_traced_instruction *out, const ZydisDecodedOperand *operand)
{
	bool is_read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		add_register(out->sources, operand->mem.base);
		add_register(out->sources, operand->mem.index);
		out->may_load |= is_read;
		out->may_store |= is_written;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (is_read || merges(operand))
			add_register(out->sources, operand->reg.value);
		if (is_written)
			add_register(out->destinations, operand->reg.value);
	}
}

/* Such as xor %eax, %eax. Cores know that it waits for nothing, and compilers count on that. */
static bool is_zeroing_idiom(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
		break;
	default:
		return false;
	}
	const ZydisDecodedOperand *pair = operands + in->operand_count_visible - 2;

	return pair[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       pair[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       pair[0].reg.value == pair[1].reg.value && !merges(pair);
}

static enum hs_branch_kind branch_of(const ZydisDecodedInstruction *in)
{
	bool is_direct = in->raw.imm[0].is_relative;

	switch (in->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return HS_BRANCH_CONDITIONAL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? HS_BRANCH_JUMP : HS_BRANCH_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return is_direct ? HS_BRANCH_CALL : HS_BRANCH_INDIRECT_CALL;
	case ZYDIS_CATEGORY_RET:
		return HS_BRANCH_RETURN;
	default:
		return HS_NO_BRANCH;
	}
}

struct hs_traced_instruction hs_arch_dataflow(const u8 *code, size_t size, u64 address)
{
	struct hs_traced_instruction out = { .address = address, .size = size };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &in, operands))) {
		out.may_load = out.may_store = true;
		return out;
	}
	out.branch = branch_of(&in);
	for (u32 i = 0; in.mnemonic != ZYDIS_MNEMONIC_NOP && i < in.operand_count; i++)
		add_operand(&out, &operands[i]);
	if (is_zeroing_idiom(&in, operands))
		memset(out.sources, HS_NO_REGISTER, sizeof(out.sources));
	return out;
}
