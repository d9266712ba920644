/*
 * The replayed process's memory, at its own addresses. A page is fetched when it is first used, so
 * a replay costs the same whatever the size of the heap. Only code is fetched ahead, because
 * Valgrind reads it before we see it.
 */
#include "engine.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_hashtable.h"

#define CHUNK_PAGES 512
#define CHUNK (CHUNK_PAGES * ENGINE_PAGE)
#define ALL_RIGHTS (VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC)
#define NO_LINE (~0ULL)
#define CACHED_CHUNKS 256

/* In Valgrind's core, which has no header for tools. */
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT size, UInt rights);
SysRes VG_(am_mmap_file_fixed_client)(Addr start, SizeT size, UInt rights, Int fd, Off64T offset);

struct chunk {
	struct chunk *next; /* these two are the hash table's */
	UWord number;
	Bool is_mapped, is_zero; /* the second is of the pages that have no entry */
	struct page **pages;
};

ULong load_filter[FILTER_LINES], store_filter[FILTER_LINES];

static struct chunk *chunk_of(Addr address)
{
	static struct chunk *recent[CACHED_CHUNKS];
	static VgHashTable *chunks;
	UWord number = address / CHUNK;
	struct chunk **slot = &recent[number % CACHED_CHUNKS];

	if (LIKELY(*slot && (*slot)->number == number))
		return *slot;
	chunks = chunks ?: VG_(HT_construct)("hwsamp");
	*slot = VG_(HT_lookup)(chunks, number);
	if (!*slot) {
		*slot = ALLOCATE(struct chunk, 1);
		(*slot)->number = number;
		VG_(HT_add_node)(chunks, *slot);
	}
	return *slot;
}

struct page *memory_page(Addr address)
{
	struct chunk *chunk = chunk_of(address);

	if (UNLIKELY(!chunk->pages))
		chunk->pages = ALLOCATE(struct page *, CHUNK_PAGES);
	struct page **page = &chunk->pages[address % CHUNK / ENGINE_PAGE];

	if (UNLIKELY(!*page)) {
		*page = ALLOCATE(struct page, 1);
		(*page)->fd = chunk->is_zero ? -1 : job.memory_fd;
		(*page)->offset = address & -ENGINE_PAGE;
		(*page)->is_new = chunk->is_zero;
	}
	return *page;
}

static void map_chunk(Addr address)
{
	struct chunk *chunk = chunk_of(address);
	Addr start = VG_MAX(address & -CHUNK, 16 * ENGINE_PAGE);

	/* It fails where Valgrind itself lies, and for a pointer that the native run never used. */
	if (!chunk->is_mapped &&
	    sr_isError(VG_(am_mmap_anon_fixed_client)(start, CHUNK - start % CHUNK, ALL_RIGHTS)))
		end_job(False);
	chunk->is_mapped = True;
}

static void load(struct page *page, Addr address)
{
	if (page->is_loaded)
		return;
	map_chunk(address);
	if (page->was_loaded)
		VG_(memset)((void *)address, 0, ENGINE_PAGE);
	/* What cannot be read was not mapped then, or is past the end of a file: it is zero. */
	if (page->fd >= 0)
		page->is_new |=
			!read_fully_at(page->fd, (void *)address, ENGINE_PAGE, page->offset);
	page->is_loaded = page->was_loaded = True;
}

struct page *memory_use_page(Addr address)
{
	struct page *page = memory_page(address);

	if (UNLIKELY(!page->is_loaded))
		load(page, address & -ENGINE_PAGE);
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

void memory_flush_filters(void)
{
	static Bool is_filled;

	for (UInt i = 0; i < FILTER_LINES; i++) {
		ULong line = load_filter[i];

		/* Their uses since they came in went unseen. */
		if (is_filled && line != NO_LINE)
			recency_refresh(memory_page(line * ENGINE_LINE),
					line % (ENGINE_PAGE / ENGINE_LINE));
		load_filter[i] = store_filter[i] = NO_LINE;
	}
	is_filled = True;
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
		struct chunk *chunk = chunk_of(at);

		if (!chunk->pages && !(at % CHUNK) && end - at >= CHUNK) {
			chunk->is_zero = True;
			at += CHUNK - ENGINE_PAGE;
		} else {
			replace(at, -1, 0, input);
		}
	}
}

static void move(Addr from, Addr to, ULong input)
{
	const struct page *source = memory_page(from);

	replace(to, source->is_loaded ? -1 : source->fd, source->offset, input);
	if (source->is_loaded) {
		load(memory_page(to), to);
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
		load(memory_page(at), at);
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
