/*
 * Reports what a window's program needs, as the replay comes to use it.
 *
 * A program can stop for nothing at an input, or at code that it has not run before. So a window
 * stays open past its end, for ever longer stages, until it has met some.
 */
#include "engine.h"

#include "pub_tool_hashtable.h"

#define FIRST_STAGE 4096
#define STAGE_GROWTH 8
#define LAST_STAGE (16 << 20)
#define ENOUGH_NEW_BLOCKS 12
#define READ_AHEAD 16 /* a decoder may look past the last instruction, as Valgrind's does */
/* Scattered accesses use little of each page. Of pages past these, only the used lines are kept. */
#define MOST_WHOLE_PAGES 2560

struct page_use {
	struct page_use *next; /* these two are the hash table's */
	UWord address;
	ULong lines;
	Bool is_stored_to, is_by_line;
};

struct window {
	Int fd;
	struct output *output;
	ULong counts[ENGINE_END + 1]; /* of its stops */
	struct depths depths;
	VgHashTable *pages;
	UInt known_blocks, blocks_to_end;
	ULong *executions; /* of the known blocks, when it opened */
	ULong end, tail; /* in instructions; the second is 0 until the end */
};

ULong open_windows, next_stage = ~0ULL;

static struct window windows[ENGINE_MOST_OPEN_WINDOWS];

#define REPORT(window, payload, ...) \
	output_record((window)->output, (struct engine_record){ __VA_ARGS__ }, payload)

static void open_window(VexGuestAMD64State *state, Int fd)
{
	struct engine_registers registers;

	if (!~open_windows)
		return;
	struct window *window = &windows[__builtin_ctzll(~open_windows)];

	memory_flush_filters();
	*window = (struct window){ .fd = fd,
				   .output = output_open(fd),
				   .depths = recency_depths(),
				   .pages = VG_(HT_construct)("hwsamp"),
				   .known_blocks = block_count,
				   .executions = ALLOCATE(ULong, block_count) };
	for (UInt i = 0; i < block_count; i++)
		window->executions[i] = block_at(i)->executions;
	stops_count_from_here(fd, window->counts);
	registers_get(state, &registers);
	REPORT(window, &registers, ENGINE_OPENED, sizeof(registers), lines_seen, dirty_lines_seen,
	       0);
	open_windows |= 1ULL << (window - windows);
}

static void report_line(const struct window *window, Addr address)
{
	REPORT(window, (void *)address, ENGINE_LINE_CONTENTS, ENGINE_LINE, address, 0, 0);
}

void windows_hold_page(ULong which, struct page *page, Addr address)
{
	EACH_BIT(i, which & (~page->held | page->stale)) {
		Bool is_held = page->held >> i & 1;
		Bool is_by_line = !is_held && !page->is_code &&
				  VG_(HT_count_nodes)(windows[i].pages) >= MOST_WHOLE_PAGES;

		REPORT(&windows[i], (void *)address, ENGINE_PAGE_CONTENTS,
		       is_by_line ? 0 : ENGINE_PAGE, address, is_held ? page->replaced_by : 0, 0);
		if (is_held)
			continue;
		struct page_use *use = ALLOCATE(struct page_use, 1);

		use->address = address / ENGINE_PAGE;
		use->is_by_line = is_by_line;
		VG_(HT_add_node)(windows[i].pages, use);
	}
	page->held |= which;
	page->stale &= ~which;
}

void windows_note_line(const struct page *page, Addr address, Bool is_store)
{
	UInt line = address % ENGINE_PAGE / ENGINE_LINE, stamp = page->stamps[line];

	EACH_BIT(i, open_windows) {
		struct page_use *use = VG_(HT_lookup)(windows[i].pages, address / ENGINE_PAGE);
		Bool is_first_use = !(use->lines >> line & 1);
		ULong depth = ENGINE_NEVER_SEEN;

		use->lines |= 1ULL << line;
		use->is_stored_to |= is_store;
		if (is_first_use && use->is_by_line)
			report_line(&windows[i], address);
		if (is_first_use &&
		    (stamp ? depth_of(&windows[i].depths, stamp, &depth) : !page->is_new))
			REPORT(&windows[i], NULL, ENGINE_LINE_USE, 0, address, depth,
			       page->dirty_lines >> line & 1);
	}
}

static ULong executions_in(const struct window *window, UInt block)
{
	return block_at(block)->executions -
	       (block < window->known_blocks ? window->executions[block] : 0);
}

/* It may have been data when the window first used it. */
static void hold_code_page(const struct window *window, Addr address)
{
	windows_hold_page(1ULL << (window - windows), memory_page(address), address);
	struct page_use *use = VG_(HT_lookup)(window->pages, address / ENGINE_PAGE);

	EACH_BIT(line, use->is_by_line ? ~use->lines : 0)
		report_line(window, address + line * ENGINE_LINE);
	use->is_by_line = False;
}

static void hold_code(const struct window *window)
{
	for (UInt i = 0; i < block_count; i++) {
		if (!executions_in(window, i))
			continue;
		Addr start = block_at(i)->address, end = start + block_at(i)->size + READ_AHEAD;

		for (Addr at = start & -ENGINE_PAGE; at < end; at += ENGINE_PAGE)
			if (memory_page(at)->is_code)
				hold_code_page(window, at);
	}
}

void windows_hold_code(void)
{
	static ULong last_time = ~0ULL;

	if (last_time != totals.instructions)
		EACH_BIT(i, open_windows)
			hold_code(&windows[i]);
	last_time = totals.instructions;
}

/* Returns how many blocks have run. */
static UInt report_stage(struct window *window)
{
	UInt run = 0;

	hold_code(window);
	for (UInt i = 0; i < block_count; i++) {
		if (!executions_in(window, i))
			continue;
		run++;
		REPORT(window, NULL, ENGINE_BLOCK, 0, block_at(i)->address,
		       block_at(i)->size | (i < window->known_blocks ? ENGINE_RAN_BEFORE : 0),
		       executions_in(window, i));
	}
	REPORT(window, NULL, ENGINE_STAGE, 0, totals.instructions - window->end, 0, 0);
	return run;
}

static void close_window(struct window *window)
{
	ULong bit = 1ULL << (window - windows);

	VG_(HT_ResetIter)(window->pages);
	for (const struct page_use *use; (use = VG_(HT_Next)(window->pages));) {
		struct page *page = memory_page(use->address * ENGINE_PAGE);

		page->held &= ~bit;
		page->stale &= ~bit;
		REPORT(window, NULL, ENGINE_PAGE_USE, 0, use->address * ENGINE_PAGE, use->lines,
		       use->is_stored_to);
	}
	REPORT(window, NULL, ENGINE_CLOSED, 0, 0, 0, 0);
	output_close(window->output);
	VG_(HT_destruct)(window->pages, VG_(free));
	VG_(free)(window->executions);
	VG_(free)(window->depths.by_age);
	open_windows &= ~bit;
}

static void reach_end(struct window *window)
{
	REPORT(window, &totals, ENGINE_REACHED, sizeof(totals), ENGINE_END,
	       window->counts[ENGINE_END], 0);
	window->end = totals.instructions;
	window->tail = FIRST_STAGE;
	window->blocks_to_end = report_stage(window);
	next_stage = VG_MIN(next_stage, window->end + window->tail);
}

void window_reach(VexGuestAMD64State *state, const struct engine_stop *stop)
{
	if (stop->role == ENGINE_OPEN)
		open_window(state, stop->window_fd);
	EACH_BIT(i, open_windows) {
		struct window *window = &windows[i];

		if (window->fd == stop->window_fd && stop->role == ENGINE_END)
			reach_end(window);
		else if (window->fd == stop->window_fd)
			REPORT(window, &totals, ENGINE_REACHED, sizeof(totals), stop->role,
			       window->counts[stop->role], 0);
	}
}

void windows_pass_stage(void)
{
	next_stage = ~0ULL;
	EACH_BIT(i, open_windows) {
		struct window *window = &windows[i];

		if (window->tail && totals.instructions >= window->end + window->tail) {
			if (report_stage(window) >= window->blocks_to_end + ENOUGH_NEW_BLOCKS ||
			    window->tail >= LAST_STAGE) {
				close_window(window);
				continue;
			}
			window->tail *= STAGE_GROWTH;
		}
		if (window->tail)
			next_stage = VG_MIN(next_stage, window->end + window->tail);
	}
}

static void report_input(struct window *window, ULong number, Addr pc,
			 const struct engine_input *input, VexGuestAMD64State *state)
{
	struct engine_registers registers;
	SizeT size = input->kind == ENGINE_SYSCALL && input->outcome != ENGINE_JUMPS
			     ? 0
			     : sizeof(registers);

	if (size)
		registers_get(state, &registers);
	REPORT(window, NULL, ENGINE_INPUT, sizeof(*input) + size, number, pc, 0);
	output_bytes(window->output, input, sizeof(*input));
	output_bytes(window->output, &registers, size);
}

void windows_close_at_input(Addr pc, const struct engine_input *input, VexGuestAMD64State *state,
			    Bool exits)
{
	EACH_BIT(i, open_windows) {
		struct window *window = &windows[i];

		/* It has no stop for an end that is the exit. */
		if (exits && !window->counts[ENGINE_END])
			reach_end(window);
		if (!window->tail)
			continue;
		report_input(window, 0, pc, input, state);
		report_stage(window);
		close_window(window);
	}
}

void windows_note_input(ULong number, Addr pc, const struct engine_input *input,
			VexGuestAMD64State *state)
{
	EACH_BIT(i, open_windows)
		report_input(&windows[i], number, pc, input, state);
}

void windows_note_write(Addr address, SizeT size)
{
	EACH_BIT(i, open_windows)
		REPORT(&windows[i], (void *)address, ENGINE_WRITTEN, size, address, 0, 0);
}
