#include "code/dwarf.h"

#include <zstd.h>

#define QUICK_BYTES (1 << 20) /* of .debug_info */
#define USUAL_COMPRESSION 8
#define MAX_SECTION_BYTES UINT32_MAX /* unpacked */
#define COMPRESSION_ZSTD 2 /* ELFCOMPRESS_ZSTD, from glibc 2.37 */

struct hs_dwarf {
	struct hs_elf_file file; /* with a handle of its own, because libelf has no locks */
	u64 bytes;
	GThread *opener;
	bool was_asked_for, is_for_frames;
	Dwarf *handle;
	GSList *unpacked; /* the contents of sections */
};

struct hs_dwarf *hs_dwarf_new(const struct hs_elf_file *file)
{
	Elf_Scn *section = hs_elf_debug_section(file, "info");
	GElf_Shdr header;

	if (file->fd < 0 || !section || !gelf_getshdr(section, &header))
		return NULL;
	struct hs_dwarf *dwarf = g_new0(struct hs_dwarf, 1);
	bool is_compressed =
		header.sh_flags & SHF_COMPRESSED || !hs_elf_section_named(file, ".debug_info");

	dwarf->file.fd = file->fd;
	/* Asking for the true size would read the section. */
	dwarf->bytes = header.sh_size * (is_compressed ? USUAL_COMPRESSION : 1);
	return dwarf;
}

struct hs_dwarf *hs_dwarf_new_for_frames(const struct hs_elf_file *file)
{
	if (file->fd < 0 || !hs_elf_debug_section(file, "frame"))
		return NULL;
	struct hs_dwarf *dwarf = g_new0(struct hs_dwarf, 1);

	dwarf->file.fd = file->fd;
	dwarf->is_for_frames = true;
	return dwarf;
}

void hs_dwarf_free(struct hs_dwarf *dwarf)
{
	if (!dwarf)
		return;
	if (dwarf->opener)
		g_thread_join(dwarf->opener);
	dwarf_end(dwarf->handle);
	elf_end(dwarf->file.elf);
	g_slist_free_full(dwarf->unpacked, g_free);
	g_free(dwarf);
}

bool hs_dwarf_is_quick(const struct hs_dwarf *dwarf)
{
	return dwarf->bytes <= QUICK_BYTES;
}

/* libdw reads every section that it knows, unless its header says that it is empty. */
static void hide_unwanted_sections(const struct hs_dwarf *dwarf)
{
	static const char *const never[] = {
		"loc", "loclists", "macro", "pubnames", "types", NULL
	};
	static const char *const frames[] = { "frame", NULL };
	static const char *const lines[] = { "info", "abbrev", "aranges",  "line",
					     "str",  "ranges", "rnglists", NULL };
	const char *const *lists[] = { never, dwarf->is_for_frames ? lines : frames };
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (const char *const *name = lists[i]; *name; name++) {
			Elf_Scn *section = hs_elf_debug_section(&dwarf->file, *name);

			if (section && gelf_getshdr(section, &header)) {
				header.sh_type = SHT_NOBITS;
				gelf_update_shdr(section, &header);
			}
		}
	}
}

/* Before elfutils 0.189, libdw knows only zlib. It is handed such a section as a plain one. */
static void unpack_zstd(struct hs_dwarf *dwarf, Elf_Scn *section)
{
	size_t skipped = gelf_fsize(dwarf->file.elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr compression;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &compression) ||
	    compression.ch_type != COMPRESSION_ZSTD)
		return;
	Elf_Data *data = elf_getdata(section, NULL);
	g_autofree u8 *bytes =
		compression.ch_size <= MAX_SECTION_BYTES ? g_try_malloc(compression.ch_size) : NULL;

	if (!bytes || ZSTD_decompress(bytes, compression.ch_size, (u8 *)data->d_buf + skipped,
				      data->d_size - skipped) != compression.ch_size)
		return;
	data->d_buf = bytes;
	data->d_size = compression.ch_size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	dwarf->unpacked = g_slist_prepend(dwarf->unpacked, g_steal_pointer(&bytes));
}

static void *open_handle(void *argument)
{
	struct hs_dwarf *dwarf = argument;

	dwarf->file.elf = elf_begin(dwarf->file.fd, ELF_C_READ, NULL);
	hide_unwanted_sections(dwarf);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(dwarf->file.elf, section));)
		unpack_zstd(dwarf, section);
	dwarf->handle = dwarf_begin_elf(dwarf->file.elf, DWARF_C_READ, NULL);
	return NULL;
}

void hs_dwarf_open_ahead(struct hs_dwarf *dwarf)
{
	if (!dwarf->was_asked_for)
		dwarf->opener = g_thread_try_new("hwsamp", open_handle, dwarf, NULL);
	dwarf->was_asked_for |= dwarf->opener != NULL;
}

Dwarf *hs_dwarf_get(struct hs_dwarf *dwarf)
{
	if (dwarf->opener)
		g_thread_join(g_steal_pointer(&dwarf->opener));
	else if (!dwarf->was_asked_for)
		open_handle(dwarf);
	dwarf->was_asked_for = true;
	return dwarf->handle;
}
