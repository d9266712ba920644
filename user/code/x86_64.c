#include <Zydis/Zydis.h>
#include <elf.h>

#include "code/instruction.h"

bool hs_instruction_set_is_known(unsigned elf_machine)
{
	return elf_machine == EM_X86_64;
}

static enum hs_flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return HS_FLOW_CONDITIONAL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return HS_FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return HS_FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSRET:
		return HS_FLOW_RETURN;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return HS_FLOW_SYSTEM;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ? HS_FLOW_SYSTEM : HS_FLOW_NEXT;
	}
}

bool hs_instruction_decode(const u8 *bytes, size_t available, struct hs_instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, available, &decoded)))
		return false;
	*instruction = (struct hs_instruction){
		.size = decoded.length,
		.flow = flow_of(&decoded),
		.is_direct = decoded.raw.imm[0].is_relative,
		.displacement = decoded.raw.imm[0].is_relative
					? decoded.length + decoded.raw.imm[0].value.s
					: 0,
	};
	return true;
}

bool hs_instruction_jumps_through(const u8 *bytes, size_t available, s64 *distance)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded, operands)) ||
	    decoded.mnemonic != ZYDIS_MNEMONIC_JMP ||
	    operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operands[0].mem.base != ZYDIS_REGISTER_RIP)
		return false;
	*distance = decoded.length + operands[0].mem.disp.value;
	return true;
}

size_t hs_instruction_format(const u8 *bytes, size_t available, u64 address, char *text,
			     size_t text_size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded, operands)) ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							  decoded.operand_count_visible, text,
							  text_size, address, NULL)))
		return 0;
	return decoded.length;
}
