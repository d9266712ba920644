#include <Zydis/Zydis.h>

#include "tracee/program_code.h"
#include "tracee/x86_64/opcodes.h"

#define EMIT(out, bytes) hs_buffer_bytes(&(out)->code, bytes, sizeof(bytes) - 1)

static bool decode(const u8 *code, size_t size, ZydisDecodedInstruction *out)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, out));
}

static bool is_listed(const char *list, const char *name)
{
	char word[32];

	snprintf(word, sizeof(word), " %s ", name);
	return strstr(list, word);
}

/* From gem5 24.0's src/arch/x86/isa/decoder. It stops at some, and skips others with a warning. */
static bool gem5_lacks(const ZydisDecodedInstruction *in)
{
	static const char missing[] =
		" addsubps movshdup movsldup rsqrtps rsqrtss lzcnt f2xm1 fbld fbstp fcmovb fcmovbe "
		"fcmove fcmovnb fcmovnbe fcmovne fcmovnu fcmovu fcom fcomip fcomp fcompp fdivr fdivrp "
		"ffree ffreep fiadd ficom ficomp fidiv fidivr fimul fist fisttp fisub fisubr fpatan "
		"frndint fscale fsqrt fsubr ftst fucom fucomp fucompp fxam fxtract fyl2xp1 ";
	static const char of_three_bytes[] =
		" blendpd blendps blendvpd blendvps extractps insertps pabsb pabsd pabsw packusdw "
		"palignr pblendvb pblendw pcmpgtq pextrb pextrd pextrq pextrw phminposuw pinsrb "
		"pinsrd pinsrq pmaxsb pmaxsd pmaxud pmaxuw pminsb pminsd pminud pminuw pmovsxbd "
		"pmovsxbq pmovsxbw pmovsxdq pmovsxwd pmovsxwq pmovzxbd pmovzxbq pmovzxbw pmovzxdq "
		"pmovzxwd pmovzxwq pmuldq pmulld pshufb roundsd roundss ";

	if (in->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    in->meta.isa_ext == ZYDIS_ISA_EXT_XSAVE)
		return true;
	if (in->opcode_map == ZYDIS_OPCODE_MAP_0F38 || in->opcode_map == ZYDIS_OPCODE_MAP_0F3A)
		return !is_listed(of_three_bytes, ZydisMnemonicGetString(in->mnemonic));
	return in->meta.isa_ext != ZYDIS_ISA_EXT_BASE &&
	       is_listed(missing, ZydisMnemonicGetString(in->mnemonic));
}

struct hs_decoded hs_arch_decode_at(const u8 *code, size_t size, u64 address)
{
	ZydisDecodedInstruction in;

	if (!decode(code, size, &in))
		return (struct hs_decoded){};
	bool is_call = in.meta.category == ZYDIS_CATEGORY_CALL;

	return (struct hs_decoded){
		.size = in.length,
		.target = in.raw.imm[0].is_relative && !is_call
				  ? address + in.length + in.raw.imm[0].value.s
				  : 0,
		.is_call = is_call,
		.lacking = gem5_lacks(&in) ? ZydisMnemonicGetString(in.mnemonic) : NULL,
	};
}

u32 hs_arch_input_size(enum engine_input_kind kind)
{
	return HS_INPUT_BYTES + (kind == ENGINE_RDTSCP);
}

bool hs_arch_disarm_syscall(u8 code[HS_INPUT_BYTES])
{
	if (code[0] != ESCAPE || code[1] != 0x05)
		return false;
	code[1] = 0x0b; /* ud2 */
	return true;
}

/* Such a request starts by rotating %rdi by 3, 13, 61 and 51 bits. Any order comes to nothing. */
bool hs_arch_hide_valgrind_requests(u8 *code, size_t size)
{
	static const u8 start[] = { 0x48, 0xc1, 0xc7, 3,  0x48, 0xc1, 0xc7, 13,
				    0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51 };
	bool has_any = false;

	for (u8 *at; (at = memmem(code, size, start, sizeof(start))); has_any = true) {
		at[3] = 13;
		at[7] = 3;
	}
	return has_any;
}

bool hs_arch_is_padding(const u8 *code, size_t size)
{
	ZydisDecodedInstruction in;

	return decode(code, size, &in) && (*code == TRAP || in.mnemonic == ZYDIS_MNEMONIC_NOP) &&
	       (in.length >= HS_JUMP_BYTES || size == 1 ||
		hs_arch_is_padding(code + in.length, size - in.length));
}

/* Appends the distance to @target from the end of an instruction that has @more bytes to come. */
static void emit_distance(struct hs_assembly *out, u64 target, size_t more)
{
	s64 distance = target - (out->address + out->code.size + 4 + more);

	out->has_failed |= distance != (s32)distance;
	hs_buffer_integer(&out->code, distance, 4);
}

static void emit_transfer(struct hs_assembly *out, u8 opcode, u64 target)
{
	hs_buffer_integer(&out->code, opcode, 1);
	emit_distance(out, target, 0);
}

void hs_arch_emit_jump(struct hs_assembly *out, u64 target)
{
	emit_transfer(out, JUMP, target);
}

void hs_arch_emit_short_jump(struct hs_assembly *out, u64 target)
{
	hs_buffer_integer(&out->code, SHORT_JUMP, 1);
	hs_buffer_integer(&out->code, target - (out->address + out->code.size + 1), 1);
}

/* It changes no flag, so it can go anywhere. */
static void emit_count(struct hs_assembly *out, u64 passes)
{
	EMIT(out, "\x48\x89\x0d"); /* mov %rcx, spare */
	emit_distance(out, passes + 8, 0);
	EMIT(out, "\x48\x8b\x0d"); /* mov passes, %rcx */
	emit_distance(out, passes, 0);
	EMIT(out, "\xe3\x14"); /* jrcxz to the exit */
	EMIT(out, "\x48\x8d\x49\xff"); /* lea -1(%rcx), %rcx */
	EMIT(out, "\x48\x89\x0d"); /* mov %rcx, passes */
	emit_distance(out, passes, 0);
	EMIT(out, "\x48\x8b\x0d"); /* mov spare, %rcx */
	emit_distance(out, passes + 8, 0);
	EMIT(out, "\xeb\x0e"); /* jmp past the exit */
	hs_arch_emit_exit_stub(out);
}

static void emit_shared_count(struct hs_assembly *out, u64 passes, u32 batch)
{
	EMIT(out, "\x65\xff\x0c\x25\0\0\0\0"); /* decl %gs:0 */
	EMIT(out, "\x79\x24"); /* jns past the exit */
	EMIT(out, "\x65\xc7\x04\x25\0\0\0\0"); /* movl $batch - 1, %gs:0 */
	hs_buffer_integer(&out->code, batch - 1, 4);
	EMIT(out, "\xf0\x48\xff\x0d"); /* lock decq passes */
	emit_distance(out, passes, 0);
	EMIT(out, "\x79\x0e"); /* jns past the exit */
	hs_arch_emit_exit_stub(out);
}

struct copy {
	const struct hs_probe *probe;
	u32 *offsets; /* in a copy, of each instruction, from 1; a first pass finds them */
	u64 address, next;
};

static u64 target_in(const struct copy *copy, u64 target)
{
	u64 offset = target - copy->probe->start;

	if (!offset)
		return copy->next;
	return offset < copy->probe->size && copy->offsets[offset]
		       ? copy->address + copy->offsets[offset] - 1
		       : target;
}

static void emit_moved(struct hs_assembly *out, const struct copy *copy,
		       const ZydisDecodedInstruction *in, const u8 *code, u64 next)
{
	u64 target = next + in->raw.imm[0].value.s;

	if (in->raw.imm[0].is_relative && in->meta.category == ZYDIS_CATEGORY_CALL) {
		emit_transfer(out, CALL, target);
	} else if (in->raw.imm[0].is_relative && in->mnemonic == ZYDIS_MNEMONIC_JMP) {
		emit_transfer(out, JUMP, target_in(copy, target));
	} else if (in->raw.imm[0].is_relative) {
		out->has_failed |=
			(in->opcode & 0xf0) != SHORT_BRANCH && (in->opcode & 0xf0) != BRANCH;
		hs_buffer_integer(&out->code, ESCAPE, 1);
		emit_transfer(out, BRANCH | (in->opcode & 15), target_in(copy, target));
	} else if (in->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
		size_t more = in->length - in->raw.disp.offset - 4;

		hs_buffer_bytes(&out->code, code, in->raw.disp.offset);
		emit_distance(out, next + in->raw.disp.value, more);
		hs_buffer_bytes(&out->code, code + in->length - more, more);
	} else if (in->mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
		EMIT(out, "\x0f\x0b");
	} else {
		hs_buffer_bytes(&out->code, code, in->length);
	}
}

static void emit_copy(struct hs_assembly *out, const struct copy *copy)
{
	const struct hs_probe *probe = copy->probe;
	ZydisDecodedInstruction in;

	for (u32 at = 0; at < probe->size && !out->has_failed; at += in.length) {
		copy->offsets[at] = out->address + out->code.size - copy->address + 1;
		if (!decode(probe->code + at, probe->size - at, &in)) {
			out->has_failed = true;
			return;
		}
		emit_moved(out, copy, &in, probe->code + at, probe->start + at + in.length);
	}
	hs_arch_emit_jump(out, probe->start + probe->size);
}

void hs_arch_emit_probe(struct hs_assembly *out, const struct hs_probe *probe)
{
	g_autofree u32 *offsets = g_new0(u32, probe->size);
	u64 head = out->address + out->code.size;
	struct hs_assembly trial = { .address = head };

	emit_copy(&trial, &(struct copy){ probe, offsets, head, head });
	if (probe->batch)
		emit_shared_count(out, probe->passes, probe->batch);
	else if (probe->passes)
		emit_count(out, probe->passes);
	for (u32 i = 0; i < probe->copies; i++) {
		u64 address = out->address + out->code.size;

		emit_copy(out, &(struct copy){ probe, offsets, address,
					       i + 1 < probe->copies ? address + trial.code.size
								     : head });
		for (u32 at = 0; probe->moved && at < probe->size; at++)
			if (offsets[at])
				g_array_append_vals(
					probe->moved,
					&(struct hs_moved_instruction){ probe->start + at,
									address + offsets[at] - 1 },
					1);
	}
	hs_buffer_release(&trial.code);
}

void hs_probe_aliases(const struct hs_probe *probe, u64 address, GArray *aliases)
{
	g_array_set_size(aliases, 0);
	if (address != probe->start) /* the jump there is only the way in */
		g_array_append_val(aliases, address);
	if (address - probe->start < probe->size)
		hs_for_each(const struct hs_moved_instruction, moved, probe->moved)
			if (moved->from == address)
				g_array_append_val(aliases, moved->to);
}
