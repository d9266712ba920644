/* What the files of the engine share. It runs inside Valgrind, so it has no C library. */
#pragma once

/* clang-format off */
#include "pub_tool_basics.h"
#include "pub_tool_vki.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_tooliface.h"
#include "libvex_guest_amd64.h"
/* clang-format on */

#include "hwsamp_engine.h"

#define UNUSED __attribute__((unused))
#define ALLOCATE(type, count) ((type *)VG_(calloc)("hwsamp", (count) ?: 1, sizeof(type)))
#define EACH_BIT(bit, mask)                                                         \
	for (ULong left_ = (mask), bit; left_ && (bit = __builtin_ctzll(left_), 1); \
	     left_ &= left_ - 1)

/* job.c */
extern struct engine_job job;
extern struct engine_totals totals; /* instrumented code adds to it */
extern void (*before_report)(void);
void report_totals(Bool has_exited);
__attribute__((noreturn)) void end_job(Bool has_exited);

static inline Bool is_replay(void)
{
	return job.log_fd >= 0;
}

static inline Bool is_survey(void)
{
	return job.log_fd < 0 && job.memory_fd >= 0;
}

/* survey.c */
extern ULong survey_due; /* instrumented code calls survey_step() from this instruction on */

void survey_begin(void);
void survey_access(Addr address, ULong size, ULong is_store);
void survey_step(Addr pc);
void survey_reach(const struct engine_stop *stop);
void survey_finish(void);

/* files.c */
struct output;
struct output *output_open(Int fd);
void output_record(struct output *output, struct engine_record record, const void *payload);
void output_bytes(struct output *output, const void *bytes, SizeT size);
void output_close(struct output *output);
/* Both return whether there was that much. */
Bool read_fully(Int fd, void *bytes, SizeT size);
Bool read_fully_at(Int fd, void *bytes, SizeT size, ULong offset);

/* blocks.c */
struct block {
	ULong executions;
	Addr address;
	UInt size;
};

extern UInt block_count;
struct block *block_at(UInt index);
struct block *block_new(Addr address);

/* instrument.c */
IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word);

/* trace.c */
IRSB *trace_instrument(const IRSB *in);
void trace_close(void);

/* sites.c */
struct site {
	ULong executions;
	ULong due; /* the next stop lies after this many */
	UInt next_stop;
};

extern struct engine_stop *stops;
extern struct site *sites;

void sites_read(Int fd);
struct site *site_at(Addr address); /* or NULL */
void site_arm(struct site *site);
/* Writes a record of the job: the totals, and then the executions of each site. */
void sites_report(enum engine_record_kind kind, ULong a);
/* Which execution of its site, from now on, each stop of a window is. */
void stops_count_from_here(Int window_fd, ULong counts[ENGINE_END + 1]);

/* rounds.c */
void rounds_begin(void);
void rounds_stop(const struct engine_stop *stop);
void rounds_pass(void);

/* stops.c */
void on_site_due(VexGuestAMD64State *state, struct site *site, Addr pc);
void stops_begin(VexGuestAMD64State *state);
void on_stage(void);
/* Ends the job if all stops are passed, and all windows closed. */
void stops_check_done(void);

/* registers.c */
void registers_get(VexGuestAMD64State *state, struct engine_registers *registers);
void registers_set(VexGuestAMD64State *state, const struct engine_registers *registers);

/* inputs.c: returns the address at which to go on. */
Addr on_input(VexGuestAMD64State *state, ULong kind, Addr pc, ULong size);

/* pages.c */
#define CHUNK_PAGES 512
#define CHUNK (CHUNK_PAGES * ENGINE_PAGE)
#define END_OF_USER_SPACE ((1UL << 47) - ENGINE_PAGE)
#define ALL_RIGHTS (VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC)

/* In Valgrind's core, which has no header for tools. */
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT size, UInt rights);
SysRes VG_(am_mmap_file_fixed_client)(Addr start, SizeT size, UInt rights, Int fd, Off64T offset);

struct page {
	Bool is_loaded, was_loaded, is_code;
	Bool is_new; /* mapped since the beginning, so no line of it was used before that */
	Int fd; /* where its contents are until it is loaded; -1 for zeros */
	ULong offset;
	ULong replaced_by; /* the input that last did so */
	ULong held, stale; /* a bit for each window that has it, and that has it as it was before */
	ULong dirty_lines;
	UInt stamps[ENGINE_PAGE / ENGINE_LINE]; /* see recency.c */
};

/* Instrumented code calls on_access() unless it finds the line here. */
#define FILTER_LINES 512
#define NO_LINE (~0ULL)
extern ULong load_filter[FILTER_LINES], store_filter[FILTER_LINES];

void memory_flush_filters(void);
struct page *memory_page(Addr address);
void page_load(struct page *page, Addr address);
void map_chunk(Addr address);
/* Fails if any of its pages has been used. */
Bool chunk_make_zero(Addr address);

/* memory.c */
void on_access(Addr address, ULong size, ULong is_store);
/* Loads it, and gives it to each open window that lacks it. */
struct page *memory_use_page(Addr address);
void memory_apply(const struct engine_effect *effect, ULong input);

/* recency.c */
extern UInt recency_clock;
extern ULong lines_seen, dirty_lines_seen;
void recency_use(struct page *page, UInt line, Bool is_store);
/* Likewise, but it is known to be a hit. */
void recency_refresh(struct page *page, UInt line);

/* How deep in the LRU stack each line was at one moment. */
struct depths {
	UInt clock, count;
	UInt *by_age;
};

struct depths recency_depths(void);
/* False if it lay beyond the reach. */
Bool depth_of(const struct depths *depths, UInt stamp, ULong *depth);

/* windows.c */
extern ULong open_windows; /* a bit for each */
extern ULong next_stage; /* instrumented code calls on_stage() from this instruction on */

void window_reach(VexGuestAMD64State *state, const struct engine_stop *stop);
void windows_pass_stage(void);
void windows_hold_page(ULong which, struct page *page, Addr address);
void windows_note_line(const struct page *page, Addr address, Bool is_store);
void windows_hold_code(void);
/* An input is a place to stop at no cost: for windows in their tail, or if it @exits for all. */
void windows_close_at_input(Addr pc, const struct engine_input *input, VexGuestAMD64State *state,
			    Bool exits);
void windows_note_input(ULong number, Addr pc, const struct engine_input *input,
			VexGuestAMD64State *state);
void windows_note_write(Addr address, SizeT size);
