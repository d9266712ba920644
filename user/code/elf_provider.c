/* Functions from an ELF file. Symbols and line tables are read when first needed. */
#include "code/demangle.h"
#include "code/dwarf.h"
#include "code/extents.h"
#include "code/frame_table.h"
#include "code/go_functions.h"
#include "code/inlines.h"
#include "code/instruction.h"
#include "code/lines.h"
#include "code/plt.h"
#include "code/provider.h"

#define GAP_PIECE_BYTES 1024
#define RESYNC_BYTES 96

struct elf_provider {
	struct hs_provider provider;
	struct hs_elf_file *file, *debug;
	struct hs_elf_file *mini_debug_info;
	char *name;
	const struct hs_file_search *search;
	bool has_code, is_decodable;
	GArray *extents;
	struct hs_plt *plt;
	struct hs_dwarf *dwarf; /* or NULL */
	struct hs_inline_index *inline_index; /* made on first use */
	struct hs_frame_table *frames; /* likewise */
};

static void load_lines(struct hs_provider *provider, struct hs_function *function)
{
	Dwarf *dwarf = hs_dwarf_get(((struct elf_provider *)provider)->dwarf);

	if (dwarf)
		hs_function_read_lines(function, dwarf);
}

static void load_inlines(struct hs_provider *provider, struct hs_function *function)
{
	struct elf_provider *elf = (struct elf_provider *)provider;
	Dwarf *dwarf = hs_dwarf_get(elf->dwarf);

	if (!dwarf)
		return;
	if (!elf->inline_index)
		elf->inline_index = hs_inline_index_new(dwarf);
	hs_function_read_inlines(function, elf->inline_index);
}

static void expect_lines(struct hs_provider *provider)
{
	struct elf_provider *elf = (struct elf_provider *)provider;

	if (elf->dwarf)
		hs_dwarf_open_ahead(elf->dwarf);
}

static void add_names_of_stripped_file(struct elf_provider *elf)
{
	elf->mini_debug_info = hs_elf_file_open_mini_debug_info(elf->file);
	if (elf->mini_debug_info)
		hs_elf_add_symbols(elf->mini_debug_info, elf->extents);
	hs_elf_add_go_functions(elf->file, elf->extents);
}

static void read_tables(struct elf_provider *elf)
{
	elf->debug = hs_search_debug_file(elf->search, elf->file, elf->name);
	elf->extents = hs_extents_new();
	hs_elf_add_symbols(elf->file, elf->extents);
	if (elf->debug)
		hs_elf_add_symbols(elf->debug, elf->extents);
	if (!hs_elf_file_is_unstripped(elf->debug ?: elf->file))
		add_names_of_stripped_file(elf);
	hs_elf_add_unwind_entries(elf->file, elf->extents);
	elf->plt = hs_plt_new(elf->file, elf->extents);
	hs_extents_settle(elf->extents);
	elf->dwarf = hs_dwarf_new(elf->debug && hs_elf_file_has_dwarf(elf->debug) ? elf->debug
										  : elf->file);
	elf->provider.has_packaged_lines = elf->debug && elf->debug->is_packaged;
}

static struct hs_extent extent_at(struct elf_provider *elf, u64 address)
{
	struct hs_extent stub;

	if (!elf->extents)
		read_tables(elf);
	return hs_plt_find(elf->plt, address, &stub) ? stub
						     : hs_extents_find(elf->extents, address);
}

/*
 * The first instruction start at or after @offset, within [@low, @high]. Decoding begins a little
 * earlier, because x86 code falls into step after a few instructions.
 */
static u64 instruction_from(const struct elf_provider *elf, u64 offset, u64 low, u64 high)
{
	if (offset <= low || offset >= high || !elf->is_decodable)
		return CLAMP(offset, low, high);
	u64 start = offset - MIN(offset - low, RESYNC_BYTES), at = start;
	u64 end = MIN(offset + HS_MAX_INSTRUCTION_BYTES, high);
	g_autofree u8 *bytes = hs_elf_file_read(elf->file, start, end - start);
	struct hs_instruction instruction;

	while (at < offset)
		at += bytes && hs_instruction_decode(bytes + (at - start), end - at, &instruction)
			      ? instruction.size
			      : 1;
	return at;
}

/* Narrows [@start, @end) to the piece that holds @offset. */
static void cut_piece(const struct elf_provider *elf, u64 offset, u64 piece_bytes, u64 *start,
		      u64 *end)
{
	u64 grid = offset / piece_bytes * piece_bytes;

	if (instruction_from(elf, grid, *start, *end) > offset)
		grid -= piece_bytes;
	u64 piece_start = instruction_from(elf, grid, *start, *end);

	*end = instruction_from(elf, grid + piece_bytes, *start, *end);
	*start = piece_start;
}

static void offer_lines(struct elf_provider *elf, struct hs_function *function)
{
	function->lines_provider = function->inlines_provider = elf->dwarf ? &elf->provider : NULL;
	if (elf->dwarf && hs_dwarf_is_quick(elf->dwarf))
		hs_function_fetch_lines(function);
}

static struct hs_function *load(struct hs_provider *provider, u64 offset)
{
	struct elf_provider *elf = (struct elf_provider *)provider;
	GElf_Phdr segment;

	if (!elf->has_code || !hs_elf_segment_at_offset(elf->file, offset, &segment))
		return NULL;
	u64 bias = segment.p_vaddr - segment.p_offset;
	struct hs_extent extent = extent_at(elf, offset + bias);
	u64 start = MAX(extent.start, segment.p_vaddr) - bias;
	u64 end = MIN(extent.end, segment.p_vaddr + segment.p_filesz) - bias;

	if (extent.rank == HS_EXTENT_GAP)
		cut_piece(elf, offset, GAP_PIECE_BYTES, &start, &end);
	else if (end - start > HS_MAX_FUNCTION_BYTES)
		cut_piece(elf, offset, HS_MAX_FUNCTION_BYTES / 2, &start, &end);
	if (offset < start || offset >= end)
		return NULL; /* the file's tables wrap around */

	struct hs_function *function = g_new0(struct hs_function, 1);

	function->start = start;
	function->size = end - start;
	function->address = start + bias;
	function->name = extent.name ? hs_demangle(extent.name) : NULL;
	function->bytes =
		elf->is_decodable ? hs_elf_file_read(elf->file, start, end - start) : NULL;
	offer_lines(elf, function);
	return function;
}

static const struct hs_frame_rule *frame_rule(struct hs_provider *provider, u64 offset,
					      bool is_call)
{
	struct elf_provider *elf = (struct elf_provider *)provider;

	if (!elf->has_code || !elf->is_decodable)
		return NULL;
	if (!elf->extents)
		read_tables(elf);
	if (!elf->frames)
		elf->frames = hs_frame_table_new(elf->file, elf->debug);
	return hs_frame_table_find(elf->frames, offset, is_call);
}

static bool may_hold(struct hs_provider *provider, const struct hs_function *recorded)
{
	const struct elf_provider *elf = (struct elf_provider *)provider;

	if (!elf->has_code || !recorded->bytes)
		return true;
	g_autofree u8 *bytes = hs_elf_file_read(elf->file, recorded->start, recorded->size);

	return bytes && !memcmp(bytes, recorded->bytes, recorded->size);
}

/* It goes by addresses, which a debug file has too. What the recording names stays as it is. */
static struct hs_function *complete(struct hs_provider *provider,
				    const struct hs_function *recorded, u64 offset)
{
	struct elf_provider *elf = (struct elf_provider *)provider;
	u64 skipped = offset - recorded->start, address = recorded->address + skipped;
	struct hs_extent extent = extent_at(elf, address);
	/* The recording may have it in pieces, if its file had no unwind entries. */
	struct hs_function *function =
		!recorded->name && extent.name ? load(provider, offset) : NULL;

	if (function)
		return function;
	function = g_new0(struct hs_function, 1);
	function->start = offset;
	function->size = recorded->size - skipped;
	function->address = address;
	if (!recorded->name && extent.end > address)
		function->size = MIN(function->size, extent.end - address);
	function->name = g_strdup(recorded->name) ?: extent.name ? hs_demangle(extent.name) : NULL;
	if (recorded->bytes)
		function->bytes = g_memdup2(recorded->bytes + skipped, function->size);
	else if (elf->has_code && elf->is_decodable)
		function->bytes = hs_elf_file_read(elf->file, offset, function->size);
	if (!skipped && recorded->lines.size)
		hs_buffer_bytes(&function->lines, recorded->lines.data, recorded->lines.size);
	else
		offer_lines(elf, function);
	if (!skipped)
		hs_buffer_bytes(&function->inlines, recorded->inlines.data, recorded->inlines.size);
	function->inlines_provider = elf->dwarf && !function->inlines.size ? provider : NULL;
	return function;
}

static void close_provider(struct hs_provider *provider)
{
	struct elf_provider *elf = (struct elf_provider *)provider;

	hs_frame_table_free(elf->frames);
	hs_inline_index_free(elf->inline_index);
	hs_dwarf_free(elf->dwarf);
	if (elf->extents)
		g_array_unref(elf->extents);
	hs_plt_free(elf->plt);
	hs_elf_file_close(elf->mini_debug_info);
	hs_elf_file_close(elf->debug);
	hs_elf_file_close(elf->file);
	g_free(elf->name);
	g_free(elf);
}

struct hs_provider *hs_elf_provider_new(struct hs_elf_file *file, const char *name,
					const struct hs_file_search *search)
{
	struct elf_provider *elf = g_new0(struct elf_provider, 1);
	GElf_Ehdr header;

	elf->provider = (struct hs_provider){ .load = load,
					      .close = close_provider,
					      .build_id = file->build_id,
					      .load_lines = load_lines,
					      .load_inlines = load_inlines,
					      .expect_lines = expect_lines,
					      .frame_rule = frame_rule,
					      .may_hold = may_hold,
					      .complete = complete };
	elf->file = file;
	elf->name = g_strdup(name);
	elf->search = search;
	elf->has_code = hs_elf_file_has_code(file);
	elf->is_decodable =
		gelf_getehdr(file->elf, &header) && hs_instruction_set_is_known(header.e_machine);
	return &elf->provider;
}
