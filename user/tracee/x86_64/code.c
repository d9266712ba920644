/* Decodes x86-64 instructions, and moves them into stubs. */
#include <Zydis/Zydis.h>
#include <elf.h>

#include "tracee/markers/arch.h"
#include "tracee/markers/slot.h"
#include "tracee/x86_64/opcodes.h"

#define STATUS_FLAGS                                                                 \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
	 ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)
#define REPEATED (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
#define EMIT(page, bytes) hs_buffer_bytes(page, bytes, sizeof(bytes) - 1)

const u16 hs_arch_elf_machine = EM_X86_64;

static bool decode(const struct hs_binary *binary, u64 address, ZydisDecodedInstruction *out)
{
	const struct hs_code_segment *segment = hs_binary_segment(binary, address);
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return segment && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
				  &decoder, NULL, segment->code + (address - segment->address),
				  segment->address + segment->size - address, out));
}

static bool addresses_by_pc(const ZydisDecodedInstruction *in)
{
	return in->attributes & ZYDIS_ATTRIB_HAS_MODRM && in->raw.modrm.mod == 0 &&
	       in->raw.modrm.rm == 5 && in->raw.disp.size == 32;
}

static enum hs_arch_flow flow_of(const ZydisDecodedInstruction *in)
{
	bool direct = in->raw.imm[0].is_relative;

	if (in->meta.category == ZYDIS_CATEGORY_CALL)
		return direct ? HS_GOES_CALL : HS_GOES_INDIRECT_CALL;
	if (in->mnemonic == ZYDIS_MNEMONIC_JMP && !direct)
		return addresses_by_pc(in) ? HS_GOES_IMPORT_JUMP : HS_GOES_TABLE_JUMP;
	if (direct)
		return in->mnemonic == ZYDIS_MNEMONIC_JMP ? HS_GOES_JUMP : HS_GOES_BRANCH;
	if (in->meta.category == ZYDIS_CATEGORY_RET ||
	    in->meta.category == ZYDIS_CATEGORY_INTERRUPT || in->mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    in->mnemonic == ZYDIS_MNEMONIC_HLT)
		return HS_GOES_STOP;
	return HS_GOES_NEXT;
}

static enum hs_isa isa_of(const ZydisDecodedInstruction *in)
{
	switch (in->meta.isa_ext) {
	case ZYDIS_ISA_EXT_ADOX_ADCX:
	case ZYDIS_ISA_EXT_AMX_BF16:
	case ZYDIS_ISA_EXT_AMX_INT8:
	case ZYDIS_ISA_EXT_AMX_TILE:
	case ZYDIS_ISA_EXT_AVX512EVEX:
	case ZYDIS_ISA_EXT_AVX512VEX:
	case ZYDIS_ISA_EXT_AVX_VNNI:
	case ZYDIS_ISA_EXT_FMA4:
	case ZYDIS_ISA_EXT_GFNI:
	case ZYDIS_ISA_EXT_RTM:
	case ZYDIS_ISA_EXT_SHA:
	case ZYDIS_ISA_EXT_SSE4A:
	case ZYDIS_ISA_EXT_VAES:
	case ZYDIS_ISA_EXT_VPCLMULQDQ:
	case ZYDIS_ISA_EXT_XOP:
		return HS_ISA_RARE;
	default:
		return in->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ? HS_ISA_COMMON : HS_ISA_BASE;
	}
}

static bool is_movable(const ZydisDecodedInstruction *in, enum hs_arch_flow flow)
{
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_CET: /* an indirect branch must land on it */
	case ZYDIS_CATEGORY_NOP: /* tracers patch these themselves */
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_SYSCALL:
		return false;
	case ZYDIS_CATEGORY_RET:
		return true;
	default:
		break;
	}
	if (in->attributes & (REPEATED | ZYDIS_ATTRIB_HAS_ADDRESSSIZE))
		return false;
	if (flow == HS_GOES_BRANCH) /* not LOOP, JRCXZ or XBEGIN */
		return (in->opcode & 0xf0) == SHORT_BRANCH || (in->opcode & 0xf0) == BRANCH;
	if (flow == HS_GOES_CALL)
		return in->length == HS_ARCH_JUMP_SIZE;
	return flow != HS_GOES_INDIRECT_CALL && flow != HS_GOES_STOP;
}

static u32 flags_surely_written(const ZydisDecodedInstruction *in)
{
	const ZydisAccessedFlags *flags = in->cpu_flags;
	bool shifts = in->meta.category == ZYDIS_CATEGORY_SHIFT ||
		      in->meta.category == ZYDIS_CATEGORY_ROTATE;

	/* A count of zero leaves the flags alone, and the kernel restores them. */
	if ((shifts && !(in->raw.imm[0].value.u & 31)) || in->attributes & REPEATED ||
	    in->meta.category == ZYDIS_CATEGORY_SYSCALL)
		return 0;
	return (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS;
}

static bool compares_floats(const ZydisDecodedInstruction *in)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_COMISS:
	case ZYDIS_MNEMONIC_COMISD:
	case ZYDIS_MNEMONIC_UCOMISS:
	case ZYDIS_MNEMONIC_UCOMISD:
	case ZYDIS_MNEMONIC_MOVMSKPS:
	case ZYDIS_MNEMONIC_MOVMSKPD:
	case ZYDIS_MNEMONIC_VCOMISS:
	case ZYDIS_MNEMONIC_VCOMISD:
	case ZYDIS_MNEMONIC_VUCOMISS:
	case ZYDIS_MNEMONIC_VUCOMISD:
	case ZYDIS_MNEMONIC_VMOVMSKPS:
	case ZYDIS_MNEMONIC_VMOVMSKPD:
	case ZYDIS_MNEMONIC_FCOMI:
	case ZYDIS_MNEMONIC_FCOMIP:
	case ZYDIS_MNEMONIC_FUCOMI:
	case ZYDIS_MNEMONIC_FUCOMIP:
		return true;
	default:
		return false;
	}
}

bool hs_arch_decode(const struct hs_binary *binary, u64 address, struct hs_arch_instruction *out)
{
	ZydisDecodedInstruction in;

	if (!decode(binary, address, &in))
		return false;
	*out = (struct hs_arch_instruction){
		.address = address,
		.target =
			in.raw.imm[0].is_relative ? address + in.length + in.raw.imm[0].value.s : 0,
		.size = in.length,
		.flow = flow_of(&in),
		.isa = isa_of(&in),
		.movable = is_movable(&in, flow_of(&in)),
		.spins = in.mnemonic == ZYDIS_MNEMONIC_PAUSE,
		.asks_cpu = in.mnemonic == ZYDIS_MNEMONIC_CPUID,
		.compares_floats = compares_floats(&in),
		.flags_read = in.cpu_flags->tested & STATUS_FLAGS,
		.flags_written = flags_surely_written(&in) | ~STATUS_FLAGS,
	};
	return true;
}

/* A bit for each general and vector register. */
static u64 register_bit(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64)
		return UINT64_C(1) << ZydisRegisterGetId(whole);
	if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM)
		return UINT64_C(1) << (16 + ZydisRegisterGetId(whole));
	return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_X87 ? UINT64_C(1) << 48 : 0;
}

struct loop_effects {
	u64 inputs, outputs; /* registers */
	bool stores; /* other than by trying to take a lock */
};

static void add_effects(struct loop_effects *loop, const ZydisDecodedInstruction *in,
			const ZydisDecodedOperand *operands)
{
	bool swaps = in->mnemonic == ZYDIS_MNEMONIC_XCHG || in->mnemonic == ZYDIS_MNEMONIC_CMPXCHG;
	u64 read = 0, written = 0;

	for (const ZydisDecodedOperand *at = operands; at < operands + in->operand_count; at++) {
		bool writes = at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

		if (at->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			read |= register_bit(at->mem.base) | register_bit(at->mem.index);
			loop->stores |= writes && !swaps;
		} else if (at->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			bool reads = at->actions & ZYDIS_OPERAND_ACTION_MASK_READ;

			read |= reads ? register_bit(at->reg.value) : 0;
			written |= writes ? register_bit(at->reg.value) : 0;
		}
	}
	loop->inputs |= read & ~loop->outputs;
	loop->outputs |= written;
}

bool hs_arch_loop_waits(const struct hs_binary *binary, u64 start, u64 end)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct loop_effects loop = {};
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (u64 at = start; at < end; at += in.length) {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, hs_binary_code(binary, at),
							 end - at, &in, operands)))
			return false;
		if (in.mnemonic == ZYDIS_MNEMONIC_PAUSE)
			return true;
		/* Control may have left the loop there, to come back with other values. */
		loop.stores |= at + in.length < end && flow_of(&in) != HS_GOES_NEXT &&
			       flow_of(&in) != HS_GOES_BRANCH;
		add_effects(&loop, &in, operands);
	}
	return !loop.stores && !(loop.inputs & loop.outputs);
}

static void scan_opcode(const struct hs_code_segment *segment, u64 start, u64 end, u8 opcode,
			void (*found)(u64 target, void *context), void *context)
{
	size_t size = opcode == ESCAPE ? 6 : 5;

	if (end - start < size)
		return;
	const u8 *at = segment->code + (start - segment->address);
	const u8 *last = at + (end - start - size + 1);

	for (; at < last && (at = memchr(at, opcode, last - at)); at++) {
		s32 distance;

		if (opcode == ESCAPE && (at[1] & 0xf0) != BRANCH)
			continue;
		memcpy(&distance, at + size - 4, 4);
		found(segment->address + (at - segment->code) + size + distance, context);
	}
}

void hs_arch_scan_jumps(const struct hs_code_segment *segment, u64 start, u64 end, bool short_jumps,
			void (*found)(u64 target, void *context), void *context)
{
	if (!short_jumps) {
		scan_opcode(segment, start, end, JUMP, found, context);
		scan_opcode(segment, start, end, ESCAPE, found, context);
		return;
	}
	for (u64 address = start; address + 1 < end; address++) {
		const u8 *at = segment->code + (address - segment->address);

		if (at[0] == SHORT_JUMP || (at[0] & 0xf0) == SHORT_BRANCH)
			found(address + 2 + (int8_t)at[1], context);
	}
}

struct emitter {
	struct hs_buffer *page;
	u64 page_address;
	bool out_of_reach;
};

/* Appends the distance to @target from the end of an instruction that has @more bytes to come. */
static void emit_distance(struct emitter *out, u64 target, size_t more)
{
	s64 distance = target - (out->page_address + out->page->size + 4 + more);

	out->out_of_reach |= distance != (s32)distance;
	hs_buffer_integer(out->page, distance, 4);
}

static void emit_transfer(struct emitter *out, u8 opcode, u64 target)
{
	hs_buffer_integer(out->page, opcode, 1);
	emit_distance(out, target, 0);
}

static void emit_moved(struct emitter *out, const ZydisDecodedInstruction *in, const u8 *code,
		       u64 next)
{
	enum hs_arch_flow flow = flow_of(in);

	if (flow == HS_GOES_BRANCH) {
		hs_buffer_integer(out->page, ESCAPE, 1);
		emit_transfer(out, BRANCH | (in->opcode & 15), next + in->raw.imm[0].value.s);
	} else if (flow == HS_GOES_JUMP || flow == HS_GOES_CALL) {
		emit_transfer(out, JUMP, next + in->raw.imm[0].value.s);
	} else if (addresses_by_pc(in)) {
		size_t more = in->length - in->raw.disp.offset - 4;

		hs_buffer_bytes(out->page, code, in->raw.disp.offset);
		emit_distance(out, next + in->raw.disp.value, more);
		hs_buffer_bytes(out->page, code + in->length - more, more);
	} else {
		hs_buffer_bytes(out->page, code, in->length);
	}
}

static void emit_runtime_call(struct emitter *out, u32 counter, u64 resume)
{
	EMIT(out->page, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp: spare the red zone */
	EMIT(out->page, "\x68"); /* push $counter */
	hs_buffer_integer(out->page, counter, 4);
	emit_transfer(out, CALL, out->page_address);
	EMIT(out->page, "\x48\x8d\xa4\x24\x88\0\0\0"); /* lea 136(%rsp), %rsp */
	emit_transfer(out, JUMP, resume);
}

/* A call is only pointed at its stub, so unwinders still find the original return address. */
bool hs_arch_emit_stub(struct hs_buffer *page, u64 page_address, const struct hs_patch_site *site,
		       u8 *patch)
{
	struct emitter out = { page, page_address, false };
	ZydisDecodedInstruction in = {};

	while (page->size % 16)
		hs_buffer_integer(page, TRAP, 1);
	s64 distance = page_address + page->size - (site->bias + site->address + HS_ARCH_JUMP_SIZE);

	EMIT(page, "\x65\x48\xff\x0c\x25"); /* decq %gs:left */
	hs_buffer_integer(page, offsetof(struct hs_slot, tally[site->counter].left), 4);
	EMIT(page, "\x78\0"); /* js to the runtime call */
	size_t resume = page->size;

	for (u64 at = site->address; at < site->address + site->size; at += in.length) {
		if (!decode(site->binary, at, &in))
			return false;
		emit_moved(&out, &in, hs_binary_code(site->binary, at),
			   site->bias + at + in.length);
	}
	emit_transfer(&out, JUMP, site->bias + site->address + site->size);
	page->data[resume - 1] = page->size - resume;
	emit_runtime_call(&out, site->counter, page_address + resume);

	memset(patch, TRAP, site->size);
	patch[0] = flow_of(&in) == HS_GOES_CALL ? CALL : JUMP;
	memcpy(patch + 1, &distance, 4);
	return !out.out_of_reach && distance == (s32)distance;
}

bool hs_arch_patch_calls(const u8 *patch)
{
	return *patch == CALL;
}
