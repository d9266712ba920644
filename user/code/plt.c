/*
 * Each linker lays its stubs out in its own way, and not in the order of their relocations. What
 * all have in common is a jump through a word of the GOT, whose relocation names the callee.
 */
#include "code/plt.h"

#include "code/instruction.h"
#include "code/relocations.h"

#define SHORT_STUB_BYTES 8
#define LONG_STUB_BYTES 16
#define SECTION_RANK (HS_EXTENT_GAP - 2)

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

struct hs_plt {
	const struct hs_elf_file *file;
	const GArray *symbols;
	struct hs_extent sections[G_N_ELEMENTS(section_names)];
	GArray *stubs; /* read on first use, since a large program has many relocations */
	GStringChunk *names;
};

struct hs_plt *hs_plt_new(const struct hs_elf_file *file, GArray *symbols)
{
	struct hs_plt *plt = g_new0(struct hs_plt, 1);
	GElf_Shdr header;

	plt->file = file;
	plt->symbols = symbols;
	for (size_t i = 0; i < G_N_ELEMENTS(section_names); i++) {
		if (!gelf_getshdr(hs_elf_section_named(file, section_names[i]), &header) ||
		    !(header.sh_flags & SHF_EXECINSTR) ||
		    header.sh_addr + header.sh_size <= header.sh_addr)
			continue;
		plt->sections[i] =
			(struct hs_extent){ header.sh_addr, header.sh_addr + header.sh_size,
					    section_names[i], SECTION_RANK };
		g_array_append_val(symbols, plt->sections[i]);
	}
	return plt;
}

void hs_plt_free(struct hs_plt *plt)
{
	if (!plt)
		return;
	g_clear_pointer(&plt->stubs, g_array_unref);
	g_clear_pointer(&plt->names, g_string_chunk_free);
	g_free(plt);
}

/* Maps each word that is jumped through to the stub that does so. Returns the size of a stub. */
static u64 find_jumps(const struct hs_plt *plt, const struct hs_extent *section,
		      struct hs_u64map *jumps)
{
	Elf_Data *code = elf_rawdata(hs_elf_section_named(plt->file, section->name), NULL);
	u64 size = code && code->d_buf ? code->d_size : 0, previous = 0;
	u64 stub_bytes = size % LONG_STUB_BYTES ? SHORT_STUB_BYTES : LONG_STUB_BYTES;
	struct hs_instruction instruction;
	s64 distance;

	for (u64 at = 0; at < size; at += instruction.size) {
		const u8 *bytes = (const u8 *)code->d_buf + at;
		u64 address = section->start + at;

		if (!hs_instruction_decode(bytes, size - at, &instruction))
			instruction.size = 1;
		else if (hs_instruction_jumps_through(bytes, size - at, &distance) &&
			 address + distance != HS_U64MAP_NO_KEY) {
			*hs_u64map_at(jumps, address + distance) = address;
			if (address - previous == SHORT_STUB_BYTES)
				stub_bytes = SHORT_STUB_BYTES;
			previous = address;
		}
	}
	return stub_bytes;
}

/* An IFUNC's relocation has only the address of its resolver, which is where its symbol is. */
static const char *stub_name(struct hs_plt *plt, const struct hs_relocation *relocation)
{
	struct hs_extent resolver = hs_extents_find(plt->symbols, relocation->addend);
	const char *callee = relocation->symbol
				     ?: resolver.start == relocation->addend ? resolver.name
									     : NULL;
	g_autofree char *name =
		callee ? g_strconcat(callee, HS_PLT_SUFFIX, NULL)
		       : g_strdup_printf("*ABS*+0x%" PRIx64 HS_PLT_SUFFIX, relocation->addend);

	return g_string_chunk_insert(plt->names, name);
}

static void add_stubs(struct hs_plt *plt, const struct hs_extent *section)
{
	struct hs_u64map jumps = {};
	u64 stub_bytes = find_jumps(plt, section, &jumps);
	g_autoptr(GArray) relocations = hs_elf_relocations_at(plt->file, &jumps);

	hs_for_each(const struct hs_relocation, relocation, relocations) {
		u64 jump = hs_u64map_get(&jumps, relocation->address);
		u64 start = jump - (jump - section->start) % stub_bytes;
		struct hs_extent stub = { start, MIN(start + stub_bytes, section->end),
					  stub_name(plt, relocation), 0 };

		g_array_append_val(plt->stubs, stub);
	}
	hs_u64map_release(&jumps);
}

static void read_stubs(struct hs_plt *plt)
{
	GElf_Ehdr header;
	bool is_decodable = gelf_getehdr(plt->file->elf, &header) &&
			    hs_instruction_set_is_known(header.e_machine);

	plt->stubs = hs_extents_new();
	plt->names = g_string_chunk_new(4096);
	for (size_t i = 0; is_decodable && i < G_N_ELEMENTS(plt->sections); i++)
		if (plt->sections[i].name)
			add_stubs(plt, &plt->sections[i]);
	hs_extents_settle(plt->stubs);
}

bool hs_plt_find(struct hs_plt *plt, u64 address, struct hs_extent *stub)
{
	for (size_t i = 0; i < G_N_ELEMENTS(plt->sections); i++) {
		const struct hs_extent *section = &plt->sections[i];

		if (address < section->start || address >= section->end)
			continue;
		if (!plt->stubs)
			read_stubs(plt);
		*stub = hs_extents_find(plt->stubs, address);
		if (!stub->name)
			*stub = (struct hs_extent){ MAX(stub->start, section->start),
						    MIN(stub->end, section->end), section->name,
						    SECTION_RANK };
		return true;
	}
	return false;
}
