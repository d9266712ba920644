#include "code/relocations.h"

#include "base/cursor.h"

static const char *symbol_name(Elf *elf, Elf_Scn *table, u32 index)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!index || !gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void add_section(Elf *elf, Elf_Scn *section, Elf_Scn *symbols,
			const struct hs_u64map *wanted, GArray *found)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela entry;

	for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
		if (!hs_u64map_get(wanted, entry.r_offset))
			continue;
		struct hs_relocation relocation = {
			entry.r_offset, symbol_name(elf, symbols, GELF_R_SYM(entry.r_info)),
			entry.r_addend
		};

		g_array_append_val(found, relocation);
	}
}

GArray *hs_elf_relocations_at(const struct hs_elf_file *file, const struct hs_u64map *wanted)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct hs_relocation));
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			add_section(file->elf, section, elf_getscn(file->elf, header.sh_link),
				    wanted, found);
	return found;
}

u64 hs_elf_pointer_at(const struct hs_elf_file *file, u64 address)
{
	struct hs_u64map wanted = {};
	GElf_Phdr segment;

	if (address == HS_U64MAP_NO_KEY || !hs_elf_segment_at_address(file, address, &segment))
		return 0;
	g_autofree u8 *bytes =
		hs_elf_file_read(file, address - segment.p_vaddr + segment.p_offset, sizeof(u64));
	struct hs_cursor word = hs_cursor_over(bytes, bytes ? sizeof(u64) : 0);
	u64 stored = hs_cursor_u64(&word);

	/* Some linkers store the addend in the word too, and others leave it 0. */
	if (stored)
		return stored;
	*hs_u64map_at(&wanted, address) = true;
	g_autoptr(GArray) found = hs_elf_relocations_at(file, &wanted);

	hs_u64map_release(&wanted);
	return found->len ? g_array_index(found, struct hs_relocation, 0).addend : 0;
}
