/*
 * The two bytes also occur inside other instructions, and in data. In a function with an unwind
 * entry, decoding from its start tells. Elsewhere, decoders that start a little earlier take a
 * vote.
 */
#include "tracee/x86_64/cpuid_traps.h"

#include <Zydis/Zydis.h>
#include <sys/stat.h>

#include "tracee/markers/arch.h"

#define UD2_CODE 0x0b0f
#define SCAN_STEP (1 << 20)
#define LEAD_IN 64 /* bytes in which a decoder falls into step */
#define NOP 0x90

/* Whether decoding from @code comes to @end. *@sets_leaf says if it passed a move to eax. */
static bool leads_to(const u8 *code, const u8 *end, bool *sets_leaf)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (*sets_leaf = false; code < end; code += in.length) {
		if (!ZYAN_SUCCESS(
			    ZydisDecoderDecodeFull(&decoder, code, end - code, &in, operands)))
			return false;
		*sets_leaf |=
			(in.mnemonic == ZYDIS_MNEMONIC_MOV || in.mnemonic == ZYDIS_MNEMONIC_XOR ||
			 in.mnemonic == ZYDIS_MNEMONIC_LEA) &&
			operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			(operands->reg.value == ZYDIS_REGISTER_EAX ||
			 operands->reg.value == ZYDIS_REGISTER_RAX);
	}
	return true;
}

static bool wins_vote(const struct hs_remote *remote, const struct hs_remote_mapping *mapping,
		      u64 address)
{
	size_t size = MIN(LEAD_IN, address - mapping->start);
	u8 code[LEAD_IN];
	int votes = 0, reasons = 0;

	memset(code, NOP, sizeof(code));
	hs_remote_read(remote, address - size, code + LEAD_IN - size, size);
	for (int skipped = 0; skipped < LEAD_IN / 2; skipped++) {
		bool sets_leaf, arrives = leads_to(code + skipped, code + LEAD_IN, &sets_leaf);

		votes += arrives;
		reasons += arrives && sets_leaf;
	}
	return votes >= LEAD_IN / 4 && reasons;
}

/* A command may start the same programs thousands of times. NULL if it is no readable ELF file. */
static const struct hs_binary *binary_of(pid_t tid, const struct hs_remote_mapping *mapping)
{
	static GHashTable *opened;
	g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
	g_autofree char *path = g_strconcat(root, mapping->path, NULL);
	struct hs_binary *binary = NULL;
	struct stat status;
	struct hs_err ignored;

	if (!g_path_is_absolute(mapping->path) || stat(path, &status))
		return NULL;
	g_autofree char *key = g_strdup_printf("%s %ld.%ld", mapping->path, status.st_ctim.tv_sec,
					       status.st_ctim.tv_nsec);

	opened = opened ?: g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_lookup_extended(opened, key, NULL, (void **)&binary)) {
		hs_binary_open(root, mapping->path, &binary, &ignored);
		g_hash_table_insert(opened, g_steal_pointer(&key), binary);
	}
	return binary;
}

static bool was_cpuid(const struct hs_remote *remote, const struct hs_remote_mapping *mapping,
		      u64 address)
{
	const struct hs_binary *binary = binary_of(remote->pid, mapping);
	u64 in_file, start, end;
	bool sets_leaf;

	if (!binary)
		return wins_vote(remote, mapping, address);
	if (!hs_binary_address(binary, address - mapping->start + mapping->offset, &in_file) ||
	    !hs_binary_segment(binary, in_file + 1) ||
	    memcmp(hs_binary_code(binary, in_file), &(u16){ HS_CPUID_CODE }, sizeof(u16)) != 0)
		return false;
	if (!hs_binary_function(binary, in_file, &start, &end))
		return wins_vote(remote, mapping, address);
	return leads_to(hs_binary_code(binary, start), hs_binary_code(binary, in_file), &sets_leaf);
}

static void trap_in(const struct hs_remote *remote, const struct hs_remote_mapping *mapping,
		    u64 start, u64 end)
{
	g_autofree u8 *code = g_malloc(SCAN_STEP + 1);

	for (u64 address = start; address < end; address += SCAN_STEP) {
		const u8 *last = code + hs_remote_read(remote, address, code,
						       MIN(SCAN_STEP + 1, end - address));

		for (u8 *at = code;
		     (at = memmem(at, last - at, &(u16){ HS_CPUID_CODE }, sizeof(u16))); at++)
			if (was_cpuid(remote, mapping, address + (at - code)))
				hs_remote_write(remote, address + (at - code), &(u16){ UD2_CODE },
						sizeof(u16));
	}
}

void hs_cpuid_trap(const struct hs_remote *remote, u64 start, u64 end)
{
	g_autoptr(GArray) mappings = hs_remote_mappings(remote->pid);

	hs_for_each(const struct hs_remote_mapping, at, mappings)
		if (at->is_executable && !at->is_shared && at->path[0] != '[')
			trap_in(remote, at, MAX(start, at->start), MIN(end, at->end));
}

bool hs_cpuid_is_trap(pid_t tid, u64 address)
{
	hs_auto_remote struct hs_remote remote = hs_remote_open(tid);
	g_autoptr(GArray) mappings = hs_remote_mappings(tid);
	u16 code = 0;

	hs_remote_read(&remote, address, &code, sizeof(code));
	for (u32 i = 0; code == UD2_CODE && i < mappings->len; i++) {
		const struct hs_remote_mapping *at =
			&g_array_index(mappings, struct hs_remote_mapping, i);

		if (address - at->start < at->end - at->start)
			return was_cpuid(&remote, at, address);
	}
	return false;
}
