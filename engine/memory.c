/* What the replayed process, and its system calls, do to its memory. */
#include "engine.h"

struct page *memory_use_page(Addr address)
{
	struct page *page = memory_page(address);

	if (UNLIKELY(!page->is_loaded))
		page_load(page, address & -ENGINE_PAGE);
	if (UNLIKELY(open_windows & (~page->held | page->stale)))
		windows_hold_page(open_windows, page, address & -ENGINE_PAGE);
	return page;
}

static void use_line(ULong line, Bool is_store)
{
	struct page *page = memory_use_page(line * ENGINE_LINE);
	ULong index = line % FILTER_LINES;

	if (open_windows)
		windows_note_line(page, line * ENGINE_LINE, is_store);
	if (load_filter[index] != line) {
		totals.near_misses++;
		store_filter[index] = NO_LINE;
	}
	recency_use(page, line % (ENGINE_PAGE / ENGINE_LINE), is_store);
	load_filter[index] = line;
	if (is_store)
		store_filter[index] = line;
}

void on_access(Addr address, ULong size, ULong is_store)
{
	const ULong *filter = is_store ? store_filter : load_filter;

	for (ULong line = address / ENGINE_LINE; line <= (address + size - 1) / ENGINE_LINE; line++)
		if (filter[line % FILTER_LINES] != line)
			use_line(line, is_store);
}

static void replace(Addr address, Int fd, ULong offset, ULong input)
{
	struct page *page = memory_page(address);

	if (page->is_code)
		windows_hold_code();
	page->is_loaded = page->is_code = False;
	page->is_new = True;
	page->fd = fd;
	page->offset = offset;
	page->replaced_by = input;
	page->stale = page->held;
	for (ULong line = address / ENGINE_LINE; line < (address + ENGINE_PAGE) / ENGINE_LINE;
	     line++)
		if (load_filter[line % FILTER_LINES] == line)
			load_filter[line % FILTER_LINES] = store_filter[line % FILTER_LINES] =
				NO_LINE;
}

/* Runtimes reserve hundreds of gigabytes, so a chunk that was never used is dealt with at once. */
static void zero(Addr start, Addr end, ULong input)
{
	for (Addr at = start; at < end; at += ENGINE_PAGE) {
		if (!(at % CHUNK) && end - at >= CHUNK && chunk_make_zero(at))
			at += CHUNK - ENGINE_PAGE;
		else
			replace(at, -1, 0, input);
	}
}

static void move(Addr from, Addr to, ULong input)
{
	const struct page *source = memory_page(from);

	replace(to, source->is_loaded ? -1 : source->fd, source->offset, input);
	if (source->is_loaded) {
		page_load(memory_page(to), to);
		VG_(memcpy)((void *)to, (void *)from, ENGINE_PAGE);
	}
	replace(from, -1, 0, input);
}

/* Valgrind checks code for changes each time that it runs, unless it is mapped from a file. */
static void make_code(Addr start, Addr end, Bool is_fixed)
{
	static Int zeros = -1;
	Bool is_untouched = True;

	for (Addr at = start; at < end; at += ENGINE_PAGE) {
		map_chunk(at);
		is_untouched &= !memory_page(at)->is_loaded;
	}
	if (zeros < 0)
		zeros = VG_(fd_open)("/dev/zero", VKI_O_RDONLY, 0);
	if (is_untouched && is_fixed)
		VG_(am_mmap_file_fixed_client)(start, end - start, ALL_RIGHTS, zeros, 0);
	else if (is_untouched)
		VG_(am_mmap_anon_fixed_client)(start, end - start, ALL_RIGHTS);
	for (Addr at = start; at < end; at += ENGINE_PAGE) {
		page_load(memory_page(at), at);
		memory_page(at)->is_code = True;
	}
}

void memory_apply(const struct engine_effect *effect, ULong input)
{
	Addr start = effect->address, end = start + effect->size;

	if (effect->kind == ENGINE_ZERO)
		zero(start, end, input);
	if (effect->kind >= ENGINE_FIXED_CODE)
		make_code(start, end, effect->kind == ENGINE_FIXED_CODE);
	for (ULong done = 0; effect->kind == ENGINE_MAP && done < effect->size; done += ENGINE_PAGE)
		replace(start + done, effect->fd, effect->source + done, input);
	for (ULong done = 0; effect->kind == ENGINE_MOVE && done < effect->size;
	     done += ENGINE_PAGE)
		move(effect->source + done, start + done, input);
}
