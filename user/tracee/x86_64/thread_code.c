/*
 * Finds room for jumps in code whose path is not known. Decoding starts a little ahead of a place,
 * and falls into step by itself, because hand-written code such as clone has no unwind entry.
 */
#include "tracee/thread_code.h"

#include <Zydis/Zydis.h>

#include "hwsamp_threads.h"
#include "tracee/markers/arch.h"
#include "tracee/x86_64/opcodes.h"

#define LEAD_IN 384 /* bytes: enough to fall into step, and then to see every short jump */
#define NEAR 12 /* instructions on either side that are kept */
#define NUMBER_REACH 48 /* instructions within which a call's number has been set */
#define STUB_ROOM 96
#define FLAGS_REACH 32
#define PROBE_FLAGS                                                                  \
	(ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | \
	 ZYDIS_CPUFLAG_OF)

struct instruction {
	u64 address;
	u64 target; /* of a direct jump, branch or call */
	u8 size;
	bool is_movable, is_padding, is_call, is_syscall, spins;
	bool goes_on; /* to the next, at least sometimes */
	bool sets_number, is_unlikely; /* in a program, as against data */
	u32 flags_read, flags_written;
};

static bool sets_rax(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands)
{
	return in->operand_count && operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
	       (operands->reg.value == ZYDIS_REGISTER_EAX ||
		operands->reg.value == ZYDIS_REGISTER_RAX);
}

/* A byte that is no instruction counts as an unlikely one. */
static struct instruction decode(const struct hs_mapped_code *code, u64 address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u64 offset = address - code->address;
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (offset >= code->size ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + offset,
						 code->size - offset, &in, operands)))
		return (struct instruction){ .address = address, .size = 1, .is_unlikely = true };
	ZydisInstructionCategory kind = in.meta.category;
	bool is_padding = in.mnemonic == ZYDIS_MNEMONIC_NOP || code->bytes[offset] == TRAP;
	bool is_odd_branch = kind == ZYDIS_CATEGORY_COND_BR && (in.opcode & 0xf0) != 0x70 &&
			     (in.opcode & 0xf0) != 0x80;
	bool may_keep_flags = kind == ZYDIS_CATEGORY_SHIFT || kind == ZYDIS_CATEGORY_ROTATE ||
			      kind == ZYDIS_CATEGORY_STRINGOP || kind == ZYDIS_CATEGORY_SYSCALL;

	return (struct instruction){
		.address = address,
		.target =
			in.raw.imm[0].is_relative ? address + in.length + in.raw.imm[0].value.s : 0,
		.size = in.length,
		.is_movable = kind != ZYDIS_CATEGORY_CALL && kind != ZYDIS_CATEGORY_SYSCALL &&
			      !is_odd_branch && !is_padding,
		.is_padding = is_padding,
		.is_call = kind == ZYDIS_CATEGORY_CALL,
		.is_syscall = in.mnemonic == ZYDIS_MNEMONIC_SYSCALL,
		.spins = in.mnemonic == ZYDIS_MNEMONIC_PAUSE,
		.goes_on = kind != ZYDIS_CATEGORY_RET && kind != ZYDIS_CATEGORY_UNCOND_BR &&
			   in.mnemonic != ZYDIS_MNEMONIC_HLT && in.mnemonic != ZYDIS_MNEMONIC_UD2,
		.sets_number = sets_rax(&in, operands),
		.is_unlikely = kind == ZYDIS_CATEGORY_IO || kind == ZYDIS_CATEGORY_IOSTRINGOP,
		.flags_read = in.cpu_flags->tested,
		.flags_written = may_keep_flags
					 ? 0
					 : in.cpu_flags->modified | in.cpu_flags->set_0 |
						   in.cpu_flags->set_1 | in.cpu_flags->undefined,
	};
}

static void add_entry(u64 address, void *context)
{
	struct hs_mapped_code *code = context;

	if (address - code->address < code->size)
		*hs_u64map_at(&code->entries, address) = 1;
}

static bool is_entry(const struct hs_mapped_code *code, u64 address)
{
	return hs_u64map_get(&code->entries, address);
}

void hs_arch_find_entries(struct hs_mapped_code *code)
{
	const struct hs_code_segment segment = { code->address, 0, code->size, code->bytes };

	hs_arch_scan_jumps(&segment, code->address, code->address + code->size, false, add_entry,
			   code);
}

static const u8 *next_syscall(const struct hs_mapped_code *code, const u8 *from)
{
	return memmem(from, code->bytes + code->size - from, hs_arch_syscall_code,
		      sizeof(hs_arch_syscall_code));
}

u64 hs_arch_interception_room(const struct hs_mapped_code *code)
{
	u64 room = 0;

	for (const u8 *at = code->bytes; (at = next_syscall(code, at)); at++)
		room += STUB_ROOM;
	return room;
}

static u64 lead_in(const struct hs_mapped_code *code, u64 address)
{
	return address - MIN(LEAD_IN, address - code->address);
}

/* The system call is in the middle. */
struct site {
	struct instruction near[2 * NEAR + 1];
};

/* False if the two bytes are inside an instruction, or are data. It notes the jumps nearby. */
static bool find_site(struct hs_mapped_code *code, u64 address, struct site *site)
{
	u32 since_number = NUMBER_REACH, since_unlikely = NEAR, kept = NEAR;
	u64 at = lead_in(code, address);
	struct instruction in;

	for (*site = (struct site){}; at < address; at += in.size) {
		in = site->near[NEAR] = decode(code, at);
		memmove(site->near, site->near + 1, NEAR * sizeof(in));
		since_number = in.sets_number ? 0 : since_number + 1;
		since_unlikely = in.is_unlikely ? 0 : since_unlikely + 1;
		if (address - at < HS_ARCH_SHORT_JUMP_REACH + NEAR)
			add_entry(in.target, code);
	}
	if (at != address || since_number >= NUMBER_REACH || since_unlikely < NEAR)
		return false;
	for (; at < address + HS_ARCH_SHORT_JUMP_REACH + NEAR; at += in.size) {
		in = decode(code, at);
		add_entry(in.target, code);
		if (kept < G_N_ELEMENTS(site->near))
			site->near[kept++] = in;
	}
	return true;
}

static u64 span_of(const struct instruction *first, const struct instruction *last)
{
	return last->address + last->size - first->address;
}

/* Takes those before the call, which usually set its number, and then those after it. */
static bool widen(const struct hs_mapped_code *code, const struct instruction **first,
		  const struct instruction **last)
{
	bool has_ended = false;

	while (span_of(*first, *last) < HS_JUMP_BYTES && !is_entry(code, (*first)->address) &&
	       (*first)[-1].is_movable && (*first)[-1].goes_on)
		--*first;
	while (span_of(*first, *last) < HS_JUMP_BYTES && !is_entry(code, (*last)[1].address) &&
	       ((*last)[1].is_padding || (!has_ended && (*last)[1].is_movable)))
		has_ended |= !(++*last)->goes_on;
	return span_of(*first, *last) >= HS_JUMP_BYTES;
}

static void emit_moved(struct hs_assembly *out, const struct hs_mapped_code *code,
		       const struct instruction *in)
{
	hs_arch_emit_probe(out, &(struct hs_probe){
					.code = code->bytes + (in->address - code->address),
					.start = in->address,
					.size = in->size,
					.copies = 1,
				});
	out->code.size -= HS_JUMP_BYTES; /* that goes back */
}

/* A system call may change rcx, so that is free to hold the way back. */
static void emit_runtime_call(struct hs_assembly *out)
{
	hs_buffer_bytes(&out->code, "\x48\x8d\x0d\x0e\0\0\0", 7); /* lea 14(%rip), %rcx */
	hs_buffer_bytes(&out->code, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
	hs_buffer_integer(&out->code, THREADS_SYSCALL, sizeof(u64));
}

static void divert(struct hs_mapped_code *code, u64 address, u64 size, u64 stub)
{
	struct hs_assembly jump = { .address = address };

	hs_arch_emit_jump(&jump, stub);
	memset(code->bytes + (address - code->address), TRAP, size);
	memcpy(code->bytes + (address - code->address), jump.code.data, jump.code.size);
	hs_buffer_release(&jump.code);
}

/* Calls lie close together, so each is changed only after all have been looked at. */
bool hs_arch_intercept_syscalls(struct hs_mapped_code *code, struct hs_assembly *stubs,
				struct engine_registers *threads, u32 thread_count)
{
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));
	struct site site;

	for (const u8 *at = code->bytes; (at = next_syscall(code, at)); at++)
		if (find_site(code, code->address + (at - code->bytes), &site))
			g_array_append_val(sites, site);
	if (sites->len)
		hs_arch_find_entries(code);
	for (u32 i = 0; i < sites->len; i++) {
		const struct instruction *first = &g_array_index(sites, struct site, i).near[NEAR],
					 *last = first;
		u64 stub = stubs->address + stubs->code.size;

		if (!widen(code, &first, &last)) {
			hs_arch_disarm_syscall(
				code->bytes +
				(g_array_index(sites, struct site, i).near[NEAR].address -
				 code->address));
			continue;
		}
		for (const struct instruction *in = first; in <= last; in++) {
			for (u32 j = 0; j < thread_count; j++)
				if (threads[j].pc == in->address && in != first)
					threads[j].pc = stubs->address + stubs->code.size;
			if (in->is_syscall)
				emit_runtime_call(stubs);
			else
				emit_moved(stubs, code, in);
		}
		hs_arch_emit_jump(stubs, last->address + last->size);
		add_entry(last->address + last->size, code);
		divert(code, first->address, span_of(first, last), stub);
	}
	return sites->len;
}

/* No flag is kept across a call or a return. */
static bool are_flags_free(const struct hs_mapped_code *code, u64 address)
{
	u32 live = PROBE_FLAGS;

	for (int i = 0; i < FLAGS_REACH; i++) {
		struct instruction in = decode(code, address);

		if (in.flags_read & live || in.is_unlikely)
			return false;
		live &= ~in.flags_written;
		if (!live || in.is_call)
			return true;
		if (in.target && in.goes_on)
			return false;
		if (!in.goes_on && !in.target)
			return code->bytes[address - code->address] == 0xc3;
		address = in.target ?: address + in.size;
	}
	return false;
}

u32 hs_arch_probe_room(const struct hs_mapped_code *code, u64 address)
{
	struct instruction in = { .goes_on = true };
	u64 end = address;

	for (; end < address + HS_JUMP_BYTES; end += in.size) {
		if (!in.goes_on || in.is_call || (end > address && is_entry(code, end)))
			return 0;
		in = decode(code, end);
		if (!in.is_movable && !in.is_padding && !(in.is_call && in.target))
			return 0;
	}
	for (u64 at = lead_in(code, address); at < end + HS_ARCH_SHORT_JUMP_REACH; at += in.size) {
		in = decode(code, at);
		if (in.target > address && in.target < end)
			return 0;
	}
	return are_flags_free(code, address) ? end - address : 0;
}

u64 hs_arch_block_target(const struct hs_mapped_code *code, u64 address, u32 size, bool *spins)
{
	struct instruction in = {};

	*spins = false;
	for (u64 at = address; at < address + size; at += in.size) {
		in = decode(code, at);
		*spins |= in.spins;
	}
	return in.is_call ? 0 : in.target;
}
