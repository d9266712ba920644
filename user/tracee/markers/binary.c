#include "tracee/markers/binary.h"

#include <libiberty/demangle.h>

#include "code/elf_file.h"
#include "code/extents.h"
#include "tracee/markers/arch.h"

#define MAX_TEXT_BYTES (UINT64_C(1) << 30)

static bool has_text_relocations(Elf *elf, const GElf_Phdr *dynamic)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
			return true;
	return false;
}

/* ELF lists segments by address, so one that starts before the last one's end is damage. */
static void add_segment(struct hs_binary *binary, const GElf_Phdr *header)
{
	struct hs_code_segment segment = { header->p_vaddr, header->p_offset,
					   MIN(header->p_filesz, MAX_TEXT_BYTES), NULL };
	u32 count = binary->segment_count;

	if (!segment.size || (count && segment.address < binary->segments[count - 1].address +
								 binary->segments[count - 1].size))
		return;
	segment.code = hs_elf_file_read(binary->file, segment.offset, segment.size);
	if (!segment.code)
		return;
	binary->segments = g_renew(struct hs_code_segment, binary->segments, count + 1);
	binary->segments[binary->segment_count++] = segment;
}

static int read_segments(struct hs_binary *binary, struct hs_err *err)
{
	Elf *elf = binary->file->elf;
	GElf_Phdr segment;

	binary->load_address = UINT64_MAX;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_DYNAMIC && has_text_relocations(elf, &segment))
			return hs_fail(err, ENOTSUP, "build it with -fPIC",
				       "the loader rewrites the code of %s", binary->path);
		if (segment.p_type != PT_LOAD)
			continue;
		binary->load_address = MIN(binary->load_address, segment.p_vaddr);
		if (segment.p_flags & PF_X)
			add_segment(binary, &segment);
	}
	if (!binary->segment_count)
		return hs_fail(err, ENOEXEC, NULL, "%s holds no code", binary->path);
	return 0;
}

int hs_binary_open(const char *root, const char *path, struct hs_binary **out, struct hs_err *err)
{
	hs_auto(hs_binary) struct hs_binary *binary = g_new0(struct hs_binary, 1);
	g_autofree char *rooted = g_strconcat(root, path, NULL);
	GElf_Ehdr header;

	binary->path = g_strdup(path);
	binary->functions = hs_extents_new();
	binary->symbols = hs_extents_new();
	binary->file = hs_elf_file_open(rooted) ?: hs_elf_file_open(path);
	if (!binary->file)
		return hs_fail(err, ENOENT, "keep the program in place, and readable, for all runs",
			       "cannot read %s", path);
	if (!gelf_getehdr(binary->file->elf, &header) || header.e_machine != hs_arch_elf_machine ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return hs_fail(err, ENOEXEC, NULL, "%s is not a 64-bit program for this machine",
			       path);
	int ret = read_segments(binary, err);

	if (ret)
		return ret;
	binary->entry = header.e_entry;
	binary->build_id = binary->file->build_id;
	hs_elf_add_unwind_entries(binary->file, binary->functions);
	hs_elf_add_symbols(binary->file, binary->symbols);
	hs_extents_settle(binary->functions);
	*out = g_steal_pointer(&binary);
	return 0;
}

void hs_binary_close(struct hs_binary *binary)
{
	if (!binary)
		return;
	hs_elf_file_close(binary->file);
	hs_elf_file_close(binary->debug);
	g_array_unref(binary->functions);
	g_array_unref(binary->symbols);
	for (u32 i = 0; i < binary->segment_count; i++)
		g_free(binary->segments[i].code);
	g_free(binary->segments);
	g_free(binary->path);
	g_free(binary);
}

u64 hs_binary_offset(const struct hs_binary *binary, u64 address)
{
	const struct hs_code_segment *segment = hs_binary_segment(binary, address);

	g_assert(segment);
	return segment->offset + (address - segment->address);
}

bool hs_binary_address(const struct hs_binary *binary, u64 offset, u64 *address)
{
	for (u32 i = 0; i < binary->segment_count; i++) {
		const struct hs_code_segment *segment = &binary->segments[i];

		*address = segment->address + (offset - segment->offset);
		if (offset - segment->offset < segment->size)
			return true;
	}
	return false;
}

bool hs_binary_function(const struct hs_binary *binary, u64 address, u64 *start, u64 *end)
{
	struct hs_extent extent = hs_extents_find(binary->functions, address);
	const struct hs_code_segment *segment = hs_binary_segment(binary, extent.start);

	*start = extent.start;
	*end = extent.end;
	return extent.rank != HS_EXTENT_GAP && segment &&
	       segment == hs_binary_segment(binary, extent.end - 1);
}

static const struct hs_extent *symbol_at(const struct hs_binary *binary, u32 index)
{
	return &g_array_index(binary->symbols, struct hs_extent, index);
}

u64 hs_binary_symbol(const struct hs_binary *binary, const char *name)
{
	for (u32 i = 0; i < binary->symbols->len; i++)
		if (!strcmp(symbol_at(binary, i)->name, name))
			return symbol_at(binary, i)->start;
	return 0;
}

void hs_binary_span(const struct hs_binary *binary, const char *prefix, u64 *start, u64 *end)
{
	*start = UINT64_MAX;
	*end = 0;
	for (u32 i = 0; i < binary->symbols->len; i++)
		if (g_str_has_prefix(symbol_at(binary, i)->name, prefix)) {
			*start = MIN(*start, symbol_at(binary, i)->start);
			*end = MAX(*end, symbol_at(binary, i)->end);
		}
}

void hs_binary_add_debug_symbols(struct hs_binary *binary)
{
	binary->debug = hs_elf_file_find_debug(binary->file, binary->path, "");
	if (binary->debug)
		hs_elf_add_symbols(binary->debug, binary->symbols);
}

char *hs_binary_function_name(const struct hs_binary *binary, u64 address)
{
	g_autofree char *file = g_path_get_basename(binary->path);
	const struct hs_extent *best = NULL;
	u64 start, end;

	for (u32 i = 0; i < binary->symbols->len; i++) {
		const struct hs_extent *symbol = symbol_at(binary, i);

		if (address >= symbol->start && address < symbol->end &&
		    (!best || symbol->rank < best->rank))
			best = symbol;
	}
	if (best)
		return cplus_demangle(best->name, DMGL_AUTO | DMGL_ANSI) ?: g_strdup(best->name);
	return g_strdup_printf("%s+%#" PRIx64, file,
			       hs_binary_function(binary, address, &start, &end) ? start : address);
}
