/*
 * The replayed process's memory, at its own addresses. A page is fetched when it is first used, so
 * a replay costs the same whatever the size of the heap. Only code is fetched ahead, because
 * Valgrind reads it before we see it.
 */
#include "engine.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_hashtable.h"

#define CACHED_CHUNKS 256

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

void map_chunk(Addr address)
{
	struct chunk *chunk = chunk_of(address);
	Addr start = VG_MAX(address & -CHUNK, 16 * ENGINE_PAGE);
	Addr end = VG_MIN((address & -CHUNK) + CHUNK, END_OF_USER_SPACE);

	/* It fails where Valgrind itself lies, and for a pointer that the native run never used. */
	if (!chunk->is_mapped &&
	    sr_isError(VG_(am_mmap_anon_fixed_client)(start, end - start, ALL_RIGHTS)))
		end_job(False);
	chunk->is_mapped = True;
}

void page_load(struct page *page, Addr address)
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

Bool chunk_make_zero(Addr address)
{
	struct chunk *chunk = chunk_of(address);

	chunk->is_zero |= !chunk->pages;
	return !chunk->pages;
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
