/*
 * Finds where code takes a pointer apart, as allocators and hash tables do. Values are followed
 * through registers only as far as control falls through, so this is a guess.
 */
#include <Zydis/Zydis.h>

#include "tracee/markers/arch.h"

#define REGISTERS 16
#define EVERY_REGISTER 0xffff /* a bit for each, by number */
#define CALLER_SAVED 0x0fc7
#define FIELD_REACH 4096 /* a larger displacement is a table's address, and the base an index */
/* Bits outside these are alignment or tags, which are the same wherever an object lies. */
#define FIRST_LAYOUT_BIT 4
#define ADDRESS_BITS 47
#define LAYOUT_BITS ((UINT64_C(1) << ADDRESS_BITS) - (UINT64_C(1) << FIRST_LAYOUT_BIT))

struct extraction {
	u64 address;
	u32 value;
};

struct sweep {
	u32 values[REGISTERS]; /* what each holds, as an index of @is_pointer */
	GByteArray *is_pointer;
};

/* -1 for any but a general register. */
static int number_of(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole)
								    : -1;
}

static int register_in(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : -1;
}

static int pointer_in(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || operand->mem.scale == 1 ||
	    ABS(operand->mem.disp.value) >= FIELD_REACH)
		return -1;
	return number_of(operand->mem.base);
}

static void renew(struct sweep *sweep, u32 registers)
{
	for (; registers; registers &= registers - 1) {
		sweep->values[__builtin_ctz(registers)] = sweep->is_pointer->len;
		g_byte_array_append(sweep->is_pointer, &(u8){ false }, 1);
	}
}

static bool extracts_layout_bits(const ZydisDecodedInstruction *in,
				 const ZydisDecodedOperand *operands)
{
	if (in->operand_count_visible != 2 || register_in(operands) < 0 ||
	    operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return false;
	s64 constant = operands[1].imm.value.s;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_ROR:
		return constant > 1 && constant < ADDRESS_BITS; /* by one, it drops a tag */
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
		return constant > 0 &&
		       constant & LAYOUT_BITS; /* a negative mask only rounds down */
	default:
		return false;
	}
}

static void follow(struct sweep *sweep, const ZydisDecodedInstruction *in,
		   const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *end = operands + in->operand_count;

	if (in->mnemonic == ZYDIS_MNEMONIC_MOV && register_in(operands) >= 0 &&
	    register_in(operands + 1) >= 0) {
		sweep->values[register_in(operands)] = sweep->values[register_in(operands + 1)];
		return;
	}
	for (const ZydisDecodedOperand *at = operands; at < end; at++)
		if (pointer_in(at) >= 0 && in->mnemonic != ZYDIS_MNEMONIC_NOP)
			sweep->is_pointer->data[sweep->values[pointer_in(at)]] = true;
	for (const ZydisDecodedOperand *at = operands; at < end; at++)
		if (at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && register_in(at) >= 0)
			renew(sweep, 1 << register_in(at));
	if (in->meta.category == ZYDIS_CATEGORY_CALL)
		renew(sweep, CALLER_SAVED);
	if (in->meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
	    in->meta.category == ZYDIS_CATEGORY_RET)
		renew(sweep, EVERY_REGISTER);
}

void hs_arch_scan_pointer_bits(const struct hs_binary *binary, u64 start, u64 end,
			       void (*found)(u64 address, void *context), void *context)
{
	g_autoptr(GByteArray) is_pointer = g_byte_array_new();
	g_autoptr(GArray) extractions = g_array_new(false, false, sizeof(struct extraction));
	struct sweep sweep = { .is_pointer = is_pointer };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	renew(&sweep, EVERY_REGISTER);
	for (u64 at = start; at < end; at += in.length) {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, hs_binary_code(binary, at),
							 end - at, &in, operands)))
			break;
		if (extracts_layout_bits(&in, operands))
			g_array_append_vals(
				extractions,
				&(struct extraction){ at, sweep.values[register_in(operands)] }, 1);
		follow(&sweep, &in, operands);
	}
	hs_for_each(const struct extraction, extraction, extractions)
		if (is_pointer->data[extraction->value])
			found(extraction->address, context);
}
