#include "regions/programs/program_file.h"

#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "regions/programs/warming.h"
#include "tracee/markers/arch.h"
#include "tracee/program_code.h"

#define LOAD_ADDRESS (HS_RUNTIME_ADDRESS - ENGINE_PAGE)
#define MOST_MAPPINGS 8000 /* Valgrind slows down with each, and stops at 30,000 */
#define SPAN_GAP (UINT64_C(16) << 20)
#define GENERAL_REGISTERS_BYTES offsetof(struct engine_registers, fxsave)

struct page {
	u64 address;
	const u8 *contents;
	size_t size; /* zeros follow */
	enum hs_placement_kind kind;
};

static u64 end_address(const struct hs_buffer *file)
{
	return LOAD_ADDRESS + file->size;
}

static void pad(struct hs_buffer *file, size_t alignment)
{
	size_t missing = -file->size % alignment;

	memset(hs_buffer_reserve(file, missing), 0, missing);
	file->size += missing;
}

static void add_registers(struct hs_buffer *file, const void *registers,
			  enum hs_event_ending ending)
{
	pad(file, 16);
	hs_buffer_bytes(file, registers,
			ending == HS_SET_GENERAL ? GENERAL_REGISTERS_BYTES
						 : sizeof(struct engine_registers));
}

static enum hs_event_ending ending_for_all(const u8 *registers)
{
	const size_t start = offsetof(struct engine_registers, upper_halves);

	return hs_is_zero(registers + start, sizeof(struct engine_registers) - start)
		       ? HS_SET_ALL
		       : HS_SET_ALL_WITH_WIDE_VECTORS;
}

static void add_write(struct hs_buffer *file, const struct hs_window_write *write)
{
	bool is_zeros = !(write->size % ENGINE_PAGE) && hs_is_zero(write->bytes, write->size);

	hs_buffer_integer(file, write->address, sizeof(u64));
	hs_buffer_integer(file, write->size | (is_zeros ? HS_WRITE_ZEROS : 0), sizeof(u64));
	hs_buffer_bytes(file, write->bytes, is_zeros ? 0 : write->size);
	pad(file, sizeof(u64));
}

static void add_event(struct hs_buffer *file, const struct hs_program_contents *contents,
		      const struct hs_window_input *at)
{
	struct hs_replayed_event event = {
		.site = hs_u64map_get(&contents->patches->sites, at->address),
		.number = at->input.number,
		.number_mask = at->input.kind == ENGINE_SYSCALL ? UINT32_MAX : 0,
		.ending = at->input.outcome == ENGINE_RETURNS	? HS_SET_RESULT
			  : at->input.outcome == ENGINE_ANSWERS ? HS_SET_GENERAL
			  : at->input.outcome == ENGINE_JUMPS	? ending_for_all(at->registers)
								: HS_EXIT,
		.result = at->input.results[0],
		.resume = at->address + hs_arch_input_size(at->input.kind),
	};

	hs_buffer_bytes(file, &event, sizeof(event));
	for (u32 i = 0; at->writes && i < at->writes->len; i++) {
		const struct hs_window_write *write =
			&g_array_index(at->writes, struct hs_window_write, i);

		if (hs_window_page_at(contents->window, write->address)->stage <=
		    contents->patches->stage)
			add_write(file, write);
	}
	hs_buffer_integer(file, 0, sizeof(u64));
	if (event.ending != HS_SET_RESULT && event.ending != HS_EXIT)
		add_registers(file, at->registers, event.ending);
}

/* The last is of no site, so that one input too many is noticed. */
static void add_events(struct hs_buffer *file, const struct hs_program_contents *contents)
{
	const struct hs_window *window = contents->window;
	struct hs_replayed_event first = { .ending =
						   ending_for_all((const u8 *)&window->registers) };

	hs_buffer_bytes(file, &first, sizeof(first));
	hs_buffer_integer(file, 0, sizeof(u64));
	add_registers(file, &window->registers, first.ending);
	for (u32 i = 0; i < contents->patches->inputs; i++)
		add_event(file, contents, hs_window_input_at(window, i));
	hs_buffer_integer(file, 0, sizeof(u64));
}

static void add_line(GArray *lines, u64 address, u64 depth, bool is_dirty)
{
	g_array_append_vals(lines, &(struct hs_window_line){ address, depth, is_dirty }, 1);
}

static bool is_unseen(const struct hs_program_contents *contents, const struct hs_window_line *line)
{
	return line->depth == ENGINE_NEVER_SEEN && contents->unseen_bytes &&
	       hs_window_page_at(contents->window, line->address)->has_data;
}

/* A line that is not zero, and that the engine did not see, was used before all that it saw. */
static void add_data_lines(GArray *lines, const struct hs_program_contents *contents)
{
	const struct hs_window *window = contents->window;
	struct hs_unseen_lines unseen = { .seen = window->lines_seen,
					  .all = contents->unseen_bytes / ENGINE_LINE };

	hs_for_each(const struct hs_window_line, line, window->lines) {
		unseen.count += is_unseen(contents, line);
		if (line->depth == ENGINE_NEVER_SEEN)
			continue;
		unseen.in_older_half += line->depth >= unseen.seen / 2;
		g_array_append_vals(lines, line, 1);
	}
	hs_for_each(const struct hs_window_line, line, window->lines)
		if (is_unseen(contents, line))
			add_line(lines, line->address, hs_guess_depth(&unseen, line->address),
				 false);
}

/* The warm-up brings in what runs often. The rest goes below all data, to displace none. */
static void add_code_lines(GArray *lines, const struct hs_window *window, u64 reach_lines)
{
	u64 depth = 0, next = 0;

	for (u32 i = 0; i < lines->len; i++)
		if (g_array_index(lines, struct hs_window_line, i).depth < reach_lines)
			depth = MAX(depth, g_array_index(lines, struct hs_window_line, i).depth);
	hs_for_each(const struct hs_window_block, block, window->blocks) {
		if (!block->ran_before || !block->executions[0] ||
		    !hs_window_page_at(window, block->address))
			continue;
		for (next = MAX(next, block->address & -ENGINE_LINE);
		     next < block->address + block->size; next += ENGINE_LINE)
			add_line(lines, next, depth = MIN(depth + 1, reach_lines - 1), false);
	}
}

/* Returns the placement of the spare buffer. Inputs come warm, as they would from the kernel. */
static struct hs_placement add_warming(struct hs_buffer *file,
				       const struct hs_program_contents *contents, u64 events,
				       bool has_copies)
{
	const struct hs_window *window = contents->window;
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct hs_window_line));
	struct hs_warming warming = {
		.lines = lines,
		.reach_lines = contents->reach_bytes / ENGINE_LINE,
		.known_lines = window->lines_seen,
		.dirty_share = (double)window->dirty_lines_seen / MAX(window->lines_seen, 1),
		.evicts_all = has_copies,
		.spare = LOAD_ADDRESS - 2 * HS_MOST_REACH_BYTES,
	};

	add_data_lines(lines, contents);
	add_code_lines(lines, window, warming.reach_lines);
	for (u64 at = events; at < end_address(file); at += ENGINE_LINE)
		add_line(lines, at, 0, false);
	u64 size = hs_warming_encode(&warming, file);

	return (struct hs_placement){ HS_PLACE_MAP, warming.spare,
				      (size + ENGINE_PAGE) & -ENGINE_PAGE, 0 };
}

HS_DEFINE_ORDER(by_address, struct page, HS_COMPARE(a->address, b->address))

/* Valgrind notices changes to code only in anonymous memory, so such pages are copied. */
static GArray *list_pages(const struct hs_program_contents *contents)
{
	const GArray *annexes = contents->patches->annexes;
	GArray *pages = g_array_new(false, false, sizeof(struct page));
	const struct hs_window_page *at;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, contents->window->pages);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&at)) {
		struct page page = { at->address, at->patched ?: at->contents, ENGINE_PAGE,
				     HS_PLACE_MOVE };

		if (!page.contents || hs_is_zero(page.contents, ENGINE_PAGE))
			page.size = 0;
		if (!page.size || (at->holds_code && at->is_rewritten))
			page.kind = HS_PLACE_MAP;
		if (at->stage <= contents->patches->stage)
			g_array_append_val(pages, page);
	}
	hs_for_each(const struct hs_annex, annex, annexes)
		for (u64 done = 0; done < annex->contents.size; done += ENGINE_PAGE)
			g_array_append_vals(
				pages,
				&(struct page){ annex->address + done, annex->contents.data + done,
						MIN(annex->contents.size - done, ENGINE_PAGE),
						HS_PLACE_MOVE },
				1);
	if (contents->patches->probe)
		g_array_append_vals(pages,
				    &(struct page){ contents->patches->passes,
						    (const u8 *)"\xff\xff\xff\xff\xff\xff\xff\x7f",
						    sizeof(u64), HS_PLACE_MOVE },
				    1);
	g_array_sort(pages, by_address);
	return pages;
}

/* Appends the pages, and returns their placements. One mapping of zeros may cross a @gap. */
static GArray *add_pages(struct hs_buffer *file, const GArray *pages, u64 gap, u64 passes,
			 u64 *passes_offset)
{
	GArray *placements = g_array_new(false, false, sizeof(struct hs_placement));
	struct hs_placement *last = NULL;

	hs_for_each(const struct page, page, pages) {
		if (!last || last->kind != page->kind || !last->source != !page->size ||
		    page->address - last->address - last->size > (page->size ? 0 : gap)) {
			g_array_append_vals(
				placements,
				&(struct hs_placement){ page->kind, page->address, 0,
							page->size ? end_address(file) : 0 },
				1);
			last = &g_array_index(placements, struct hs_placement, placements->len - 1);
		}
		last->size = page->address + ENGINE_PAGE - last->address;
		if (page->address == passes)
			*passes_offset = file->size;
		hs_buffer_bytes(file, page->contents, page->size);
		pad(file, ENGINE_PAGE);
	}
	return placements;
}

/* Scattered pages are copied into a few large mappings instead. */
static void add_spans(struct hs_buffer *file, GArray *placements)
{
	struct hs_placement *all = (struct hs_placement *)placements->data;

	for (u32 first = 0, last = 0; first < placements->len; first = ++last) {
		while (last + 1 < placements->len &&
		       all[last + 1].address - all[last].address < SPAN_GAP + all[last].size)
			last++;
		hs_buffer_bytes(file,
				&(struct hs_placement){ HS_PLACE_MAP, all[first].address,
							all[last].address + all[last].size -
								all[first].address,
							0 },
				sizeof(struct hs_placement));
	}
	for (u32 i = 0; i < placements->len; i++)
		all[i].kind = HS_PLACE_COPY;
}

/* Returns whether there were any. */
static bool add_loose_lines(struct hs_buffer *file, const struct hs_program_contents *contents)
{
	size_t start = file->size;

	hs_for_each(const struct hs_loose_line, line, contents->window->loose_lines) {
		if (line->stage > contents->patches->stage)
			continue;
		hs_buffer_integer(file, line->address, sizeof(u64));
		hs_buffer_bytes(file, line->contents, ENGINE_LINE);
	}
	hs_buffer_integer(file, 0, sizeof(u64));
	return file->size - start > sizeof(u64);
}

static void add_symbols(struct hs_buffer *file, const GArray *symbols)
{
	g_autoptr(GString) names = g_string_new_len("\0.text\0.symtab\0.strtab", 23);
	Elf64_Shdr sections[4] = {
		[1] = { .sh_name = 1,
			.sh_type = SHT_PROGBITS,
			.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			.sh_addr = HS_RUNTIME_ADDRESS,
			.sh_offset = ENGINE_PAGE,
			.sh_size = ENGINE_PAGE },
		[2] = { .sh_name = 7,
			.sh_type = SHT_SYMTAB,
			.sh_offset = file->size,
			.sh_link = 3,
			.sh_info = 1,
			.sh_size = (symbols->len + 1) * sizeof(Elf64_Sym),
			.sh_entsize = sizeof(Elf64_Sym) },
		[3] = { .sh_name = 15, .sh_type = SHT_STRTAB },
	};

	hs_buffer_bytes(file, &(Elf64_Sym){}, sizeof(Elf64_Sym));
	hs_for_each(const struct hs_program_symbol, symbol, symbols) {
		hs_buffer_bytes(file,
				&(Elf64_Sym){ names->len, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0,
					      SHN_ABS, symbol->address, symbol->size },
				sizeof(Elf64_Sym));
		g_string_append_len(names, symbol->name, strlen(symbol->name) + 1);
	}
	sections[3].sh_offset = file->size;
	sections[3].sh_size = names->len;
	hs_buffer_bytes(file, names->str, names->len);
	pad(file, sizeof(u64));
	Elf64_Ehdr *header = (Elf64_Ehdr *)file->data;

	header->e_shoff = file->size;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_shnum = G_N_ELEMENTS(sections);
	header->e_shstrndx = 3;
	hs_buffer_bytes(file, sections, sizeof(sections));
}

static void begin_file(struct hs_buffer *file)
{
	Elf64_Ehdr header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					   ELFDATA2LSB, EV_CURRENT, ELFOSABI_LINUX },
			      .e_type = ET_EXEC,
			      .e_machine = hs_arch_elf_machine,
			      .e_version = EV_CURRENT,
			      .e_entry = HS_RUNTIME_ADDRESS,
			      .e_phoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_phentsize = sizeof(Elf64_Phdr),
			      .e_phnum = 1 };

	hs_buffer_bytes(file, &header, sizeof(header));
	pad(file, ENGINE_PAGE);
}

static void end_segment(struct hs_buffer *file)
{
	pad(file, ENGINE_PAGE);
	*(Elf64_Phdr *)(file->data + sizeof(Elf64_Ehdr)) =
		(Elf64_Phdr){ PT_LOAD,	    PF_R | PF_W | PF_X, 0,	    LOAD_ADDRESS,
			      LOAD_ADDRESS, file->size,		file->size, ENGINE_PAGE };
}

static int save(struct hs_buffer *file, const char *path, struct hs_err *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
	bool has_failed = fd < 0 || hs_write_all(fd, file->data, file->size);

	has_failed = (fd >= 0 && close(fd)) || has_failed;
	hs_buffer_release(file);
	return has_failed ? hs_fail_errno(err, "make room there, or set TMPDIR", "cannot write %s",
					  path)
			  : 0;
}

int hs_program_write(const struct hs_program_contents *contents, const char *path,
		     u64 *passes_offset, struct hs_err *err)
{
	g_autoptr(GArray) pages = list_pages(contents);
	struct hs_runtime_parameters parameters;
	struct hs_buffer file = {};

	begin_file(&file);
	hs_arch_emit_runtime_page(&file);
	while (end_address(&file) < HS_RUNTIME_END) {
		hs_buffer_integer(&file, 0, 1);
		pad(&file, ENGINE_PAGE);
	}
	parameters.lines = end_address(&file);
	bool has_loose_lines = add_loose_lines(&file, contents);

	pad(&file, ENGINE_PAGE);
	g_autoptr(GArray) placements = add_pages(
		&file, pages, has_loose_lines || pages->len > MOST_MAPPINGS ? SPAN_GAP : 0,
		contents->patches->passes, passes_offset);
	bool is_scattered = placements->len > MOST_MAPPINGS;

	parameters.events = end_address(&file);
	add_events(&file, contents);
	parameters.warming = end_address(&file);
	struct hs_placement spare =
		add_warming(&file, contents, parameters.events, is_scattered || has_loose_lines);

	parameters.placements = end_address(&file);
	hs_buffer_bytes(&file, &spare, sizeof(spare));
	if (is_scattered)
		add_spans(&file, placements);
	hs_buffer_bytes(&file, placements->data, placements->len * sizeof(struct hs_placement));
	hs_buffer_bytes(&file, &(struct hs_placement){}, sizeof(struct hs_placement));
	memcpy(file.data + (HS_RUNTIME_PARAMETERS - LOAD_ADDRESS), &parameters, sizeof(parameters));
	end_segment(&file);
	add_symbols(&file, contents->symbols);
	return save(&file, path, err);
}

int hs_program_write_empty(const char *path, struct hs_err *err)
{
	struct hs_buffer file = {};

	begin_file(&file);
	hs_buffer_bytes(&file, hs_arch_syscall_code, sizeof(hs_arch_syscall_code));
	end_segment(&file);
	return save(&file, path, err);
}
