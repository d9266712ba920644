/*
 * Runs a threaded program that begins some way ahead of a region, with its threads taking turns. At
 * the warm-up it reports the process's state, and from there what is used. The program holds only
 * code: other pages are fetched from the stopped copy when they are first used.
 */
#include "engine.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"

#define CACHED_PAGES 4096
#define NO_LINE (~0ULL)
#define NEVER (~0ULL)
#define TURN 1500000 /* instructions; more than a thread usually runs before the next one does */
#define LONGEST_TAIL 400000000
#define REPORT(payload, ...) output_record(output, (struct engine_record){ __VA_ARGS__ }, payload)

struct used_page {
	struct used_page *next; /* these two are the hash table's */
	UWord number;
	struct page page;
	Bool is_stored_to;
	ULong lines; /* used since the opening */
};

ULong survey_due = NEVER;

static struct output *output;
static VgHashTable *pages, *mapped_anew;
static Bool is_released, is_open, has_started;
static struct depths depths;
static UInt known_blocks, threads;
static ULong *executions; /* of the known blocks, at the opening */
static ULong opened_at, started_at, due[ENGINE_SURVEY_STAGES];

static Bool is_mapped(Addr address)
{
	return VG_(am_is_valid_for_client)(address, ENGINE_PAGE, VKI_PROT_READ | VKI_PROT_WRITE);
}

static void fetch(Addr address)
{
	const UChar *bytes = (const UChar *)address;

	if (is_mapped(address) && !*bytes && !VG_(memcmp)(bytes, bytes + 1, ENGINE_PAGE - 1))
		read_fully_at(job.memory_fd, (void *)address, ENGINE_PAGE, address);
}

/* Whole chunks of new memory have one entry, so that a large reservation costs little. */

static struct used_page *page_at(Addr address, Bool is_new)
{
	static struct used_page *recent[CACHED_PAGES];
	UWord number = address / ENGINE_PAGE;
	struct used_page **slot = &recent[number % CACHED_PAGES];

	if (LIKELY(*slot && (*slot)->number == number) || (*slot = VG_(HT_lookup)(pages, number)))
		return *slot;
	*slot = ALLOCATE(struct used_page, 1);
	(*slot)->number = number;
	(*slot)->page.is_new = is_new || VG_(HT_lookup)(mapped_anew, address / CHUNK);
	VG_(HT_add_node)(pages, *slot);
	if (!(*slot)->page.is_new)
		fetch(number * ENGINE_PAGE);
	return *slot;
}

static void use_line(ULong line, Bool is_store)
{
	struct used_page *used = page_at(line * ENGINE_LINE, False);
	UInt index = line % (ENGINE_PAGE / ENGINE_LINE), stamp = used->page.stamps[index];
	ULong depth = ENGINE_NEVER_SEEN;

	if (is_open && !(used->lines >> index & 1)) {
		used->lines |= 1ULL << index;
		if (stamp ? depth_of(&depths, stamp, &depth) : !used->page.is_new)
			REPORT(NULL, ENGINE_LINE_USE, 0, line * ENGINE_LINE, depth,
			       used->page.dirty_lines >> index & 1);
	}
	used->is_stored_to |= is_store;
	recency_use(&used->page, index, is_store);
	load_filter[line % FILTER_LINES] = line;
	store_filter[line % FILTER_LINES] = is_store ? line : NO_LINE;
}

void survey_access(Addr address, ULong size, ULong is_store)
{
	const ULong *filter = is_store ? store_filter : load_filter;

	for (ULong line = address / ENGINE_LINE; line <= (address + size - 1) / ENGINE_LINE; line++)
		if (filter[line % FILTER_LINES] != line)
			use_line(line, is_store);
}

static void flush_filters(void)
{
	for (UInt i = 0; i < FILTER_LINES; i++) {
		if (load_filter[i] != NO_LINE)
			recency_refresh(&page_at(load_filter[i] * ENGINE_LINE, False)->page,
					load_filter[i] % (ENGINE_PAGE / ENGINE_LINE));
		load_filter[i] = store_filter[i] = NO_LINE;
	}
}

static void on_mapped(Addr start, SizeT size, UNUSED Bool reads, UNUSED Bool writes,
		      UNUSED Bool runs, UNUSED ULong handle)
{
	if (!is_released)
		return;
	if (!has_started || !is_open)
		REPORT(NULL, ENGINE_ZEROED, 0, start, size, 0);
	flush_filters();
	for (Addr at = start; at < start + size; at += ENGINE_PAGE) {
		Bool is_whole = at - at % CHUNK >= start && at - at % CHUNK + CHUNK <= start + size;
		struct used_page *used =
			is_whole ? VG_(HT_lookup)(pages, at / ENGINE_PAGE) : page_at(at, True);

		if (used) {
			used->page.is_new = True;
			used->is_stored_to = False;
		}
		if (is_whole && !(at % CHUNK) && !VG_(HT_lookup)(mapped_anew, at / CHUNK)) {
			VgHashNode *chunk = ALLOCATE(VgHashNode, 1);

			chunk->key = at / CHUNK;
			VG_(HT_add_node)(mapped_anew, chunk);
		}
	}
}

static void report_threads(Addr pc)
{
	static VexGuestAMD64State state __attribute__((aligned(16)));
	struct engine_registers registers;
	Addr lowest, highest;
	ThreadId tid;

	threads = 0;
	VG_(thread_stack_reset_iter)(&tid);
	while (VG_(thread_stack_next)(&tid, &lowest, &highest)) {
		VG_(get_shadow_regs_area)(tid, (UChar *)&state, 0, 0, sizeof(state));
		registers_get(&state, &registers);
		registers.pc = tid == VG_(get_running_tid)() ? pc : registers.pc;
		REPORT(&registers, ENGINE_THREAD, sizeof(registers), 0, 0, 0);
		threads++;
	}
}

static void open_window(Addr pc)
{
	ULong counts[ENGINE_END + 1] = {};

	flush_filters();
	depths = recency_depths();
	known_blocks = block_count;
	executions = ALLOCATE(ULong, block_count);
	for (UInt i = 0; i < block_count; i++)
		executions[i] = block_at(i)->executions;
	stops_count_from_here(0, counts);
	REPORT(counts, ENGINE_OPENED, sizeof(counts), lines_seen, dirty_lines_seen, 0);
	report_threads(pc);
	VG_(HT_ResetIter)(pages);
	for (struct used_page *at; (at = VG_(HT_Next)(pages));) {
		if (at->is_stored_to && is_mapped(at->number * ENGINE_PAGE))
			REPORT((void *)(at->number * ENGINE_PAGE), ENGINE_PAGE_CONTENTS,
			       ENGINE_PAGE, at->number * ENGINE_PAGE, 0, 0);
		at->is_stored_to = False;
		at->lines = 0;
	}
	opened_at = totals.instructions;
	is_open = True;
}

static void report_stage(enum engine_survey_stage stage)
{
	REPORT(NULL, ENGINE_STAGE, 0, stage, totals.instructions - opened_at, 0);
	for (UInt i = 0; i < block_count; i++) {
		ULong count = block_at(i)->executions - (i < known_blocks ? executions[i] : 0);

		if (count)
			REPORT(NULL, ENGINE_BLOCK, 0, block_at(i)->address,
			       block_at(i)->size | (i < known_blocks ? ENGINE_RAN_BEFORE : 0),
			       count);
	}
}

static void report_start(void)
{
	report_stage(ENGINE_AT_START);
	started_at = totals.instructions;
	due[ENGINE_AFTER_START] = totals.instructions + job.survey_step;
}

/* Under another interleaving, any one thread may do all the work that the window has. */
static void report_end(void)
{
	ULong window = totals.instructions - opened_at;
	ULong tail = VG_MAX(window * (job.has_long_tail ? threads : 1), (ULong)TURN * threads);

	report_stage(ENGINE_AT_END);
	due[ENGINE_AFTER_END] = totals.instructions + job.survey_step;
	due[ENGINE_FAR_AFTER_END] = due[ENGINE_AFTER_END] + (totals.instructions - started_at) / 2;
	due[ENGINE_AT_TAIL] =
		due[ENGINE_FAR_AFTER_END] + VG_MIN(tail, VG_MAX(window, LONGEST_TAIL));
}

void survey_finish(void)
{
	if (is_open) {
		report_stage(ENGINE_AT_TAIL);
		VG_(HT_ResetIter)(pages);
		for (const struct used_page *at; (at = VG_(HT_Next)(pages));)
			if (at->lines)
				REPORT(NULL, ENGINE_PAGE_USE, 0, at->number * ENGINE_PAGE,
				       at->lines, at->is_stored_to);
	}
	output_close(output);
}

/* Between two blocks, where all registers of all threads are up to date. */
void survey_step(Addr pc)
{
	/* A thread's count may put the warm-up's marker a whole phase ahead of the region. */
	if (!is_open || (!has_started && totals.instructions >= opened_at + job.longest_warmup)) {
		open_window(pc);
		if (has_started)
			report_start();
	}
	survey_due = has_started ? NEVER : opened_at + job.longest_warmup;
	for (UInt stage = 0; stage < ENGINE_SURVEY_STAGES; stage++) {
		if (!due[stage])
			continue;
		if (due[stage] > totals.instructions) {
			survey_due = VG_MIN(survey_due, due[stage]);
			continue;
		}
		if (stage == ENGINE_AT_TAIL)
			end_job(False);
		report_stage(stage);
		due[stage] = 0;
	}
}

void survey_reach(const struct engine_stop *stop)
{
	is_released = True;
	if (stop->window_fd < 0)
		return;
	if (stop->role == ENGINE_END && !(is_open && has_started))
		end_job(False);
	has_started |= stop->role == ENGINE_START;
	if (stop->role == ENGINE_START && is_open)
		report_start();
	if (stop->role == ENGINE_END)
		report_end();
	survey_due = 0;
}

void survey_begin(void)
{
	output = output_open(job.report_fd);
	pages = VG_(HT_construct)("hwsamp");
	mapped_anew = VG_(HT_construct)("hwsamp");
	VG_(track_new_mem_mmap)(on_mapped);
}
