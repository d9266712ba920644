/*
 * What hwsamp and its engine, a Valgrind tool, tell each other. Both are of one build.
 *
 * The engine *runs* a region program, and counts its instructions. Or it *replays* a stretch of a
 * native run, from a stopped copy of the process and a log of its inputs, and reports all that the
 * program of each *window* needs. A window is a region with its warm-up, and a short tail.
 * Or, given the copy and no log, it *surveys* a threaded program: see engine/survey.c.
 */
#pragma once

#include <linux/types.h>

#define ENGINE_PAGE 4096UL
#define ENGINE_LINE 64UL
#define ENGINE_MOST_OPEN_WINDOWS 64

/* Misses are counted for fully associative LRU caches of this many lines, and each fourfold. */
#define ENGINE_SMALLEST_CACHE_LINES 4096
#define ENGINE_CACHES 5

struct engine_registers {
	__u64 general[16]; /* in the order of their encoding: rax, rcx, rdx, rbx, rsp ... */
	__u64 pc, flags, thread_pointer, unused;
	__u8 fxsave[512];
	__u8 upper_halves[16][16]; /* of the ymm registers */
};

/* The job file is this, then the addresses, then the stops. */
struct engine_job {
	__s32 log_fd; /* -1 to run a program */
	__s32 memory_fd; /* of the stopped copy */
	__s32 report_fd; /* for the job's records; each window has its own */
	__u32 address_count, stop_count;
	__u32 runs_to_exit; /* else it ends at the last stop */
	__u64 reach_lines;
	__s32 trace_fd; /* if not 0, the program's steps go there, and nothing is counted */
	__u32 counts_rounds; /* of a threaded program: see engine/rounds.c */
	__u64 longest_warmup; /* of a survey, in instructions: it then opens its window anew */
	__u32 survey_step; /* instructions from a boundary to the stage after it */
	__u32 has_long_tail; /* of a survey, for a program that will lack the pages that it did not
				use */
};

/* Executions of all addresses of one site add up. Sorted by address. */
struct engine_address {
	__u64 address;
	__u32 site, unused;
};

enum engine_role {
	ENGINE_OPEN, /* the warm-up begins */
	ENGINE_START,
	ENGINE_END,
};

#define ENGINE_AT_BEGINNING 0xffffffffU /* in place of a site */

/* Just before execution @count, from 1, of @site. Sorted by site, count and role. */
struct engine_stop {
	__u32 site, role;
	__u64 count;
	__s32 window_fd; /* names the window too */
	__u32 is_deferred; /* to the probe's next pass, where rounds are counted */
};

/* The log is inputs, each followed by its effects. The first is the state to begin with. */
enum engine_input_kind {
	ENGINE_BEGINNING,
	ENGINE_SYSCALL,
	ENGINE_CPUID,
	ENGINE_RDTSC,
	ENGINE_RDTSCP,
};

enum engine_outcome {
	ENGINE_RETURNS, /* only rax changes */
	ENGINE_ANSWERS, /* rax, rcx, rdx and rbx do */
	ENGINE_JUMPS, /* everything does, as on entering or leaving a signal handler */
	ENGINE_EXITS,
};

struct engine_input {
	__u32 kind, outcome;
	__u32 number; /* of a system call */
	__u32 effect_count;
	__u64 results[4];
	/* With ENGINE_JUMPS, a struct engine_registers follows. */
};

enum engine_effect_kind {
	ENGINE_WRITE, /* the bytes follow */
	/* These act on whole pages. */
	ENGINE_ZERO,
	ENGINE_MAP, /* @fd from offset @source */
	ENGINE_MOVE, /* from address @source */
	ENGINE_FIXED_CODE, /* may be executed from now on */
	ENGINE_CHANGING_CODE,
};

struct engine_effect {
	__u32 kind;
	__s32 fd;
	__u64 address, size, source;
};

enum engine_record_kind {
	ENGINE_OPENED, /* a: lines seen so far, b: those that are dirty; registers follow */
	/* a: address, b: 0, or the input after which it is so. The page follows, or else its lines
	 */
	ENGINE_PAGE_CONTENTS,
	ENGINE_LINE_CONTENTS, /* a: address; the line follows */
	ENGINE_PAGE_USE, /* a: address, b: a bit for each line used as data, c: whether stored to */
	ENGINE_LINE_USE, /* a: address, b: lines used since its last use, c: whether it is dirty */
	ENGINE_INPUT, /* a: its number in the log, b: address; the input and the registers follow */
	ENGINE_WRITTEN, /* by the last input. a: address; the bytes follow */
	ENGINE_REACHED, /* a: role, b: executions of its site since the window opened; totals follow
			 */
	ENGINE_BLOCK, /* a: address, b: bytes and the flag below, c: executions since the window
			 opened */
	ENGINE_STAGE, /* all records so far are what it takes to run a: instructions past the end */
	ENGINE_CLOSED,
	ENGINE_FINISHED, /* the job's; a: whether the program exited; totals follow */
	ENGINE_ROUND, /* the job's; totals follow */
	ENGINE_THREAD, /* as a survey's window opens; its registers follow */
	ENGINE_ZEROED, /* in a survey, as of its next opening. a: address, b: size */
};

/*
 * A survey's ENGINE_OPENED is followed by the execution, from there on, that each stop is. Its
 * ENGINE_STAGE comes before that stage's blocks. a: one of these, b: instructions since it opened.
 */
enum engine_survey_stage {
	ENGINE_AT_END,
	ENGINE_AT_START,
	ENGINE_AFTER_START,
	ENGINE_AFTER_END,
	ENGINE_FAR_AFTER_END, /* by half the region */
	ENGINE_AT_TAIL,
	ENGINE_SURVEY_STAGES,
};

#define ENGINE_RAN_BEFORE (1ULL << 32) /* the window opened */
#define ENGINE_NEVER_SEEN (~0ULL) /* for ENGINE_LINE_USE */

struct engine_record {
	__u32 kind, size; /* of what follows */
	__u64 a, b, c;
};

/* In the job's own records, a __u64 for each site follows: its executions. */
struct engine_totals {
	__u64 instructions;
	__u64 near_misses; /* of a small, direct-mapped cache */
	__u64 misses[ENGINE_CACHES];
	__u64 first_site_executions;
};

/* A trace is steps, each a __u64: a value, shifted left to make room for its kind. */
#define ENGINE_STEP_KIND_BITS 2

enum engine_step_kind {
	ENGINE_STEP_CODE, /* an instruction's address; a struct engine_code follows */
	ENGINE_STEP_EXECUTE, /* which of those, from 0. It comes for each turn of a REP prefix */
	ENGINE_STEP_LOAD, /* an address */
	ENGINE_STEP_STORE,
};

struct engine_code {
	__u8 size, bytes[15];
};
