/*
 * What hwsamp and the runtime of threaded region programs tell each other. Both are of one build.
 *
 * The runtime restarts the threads, and stands in for the kernel at every system call. Calls that
 * synchronise or deal in memory are made for real. The outside world is replayed from a log.
 */
#pragma once

#include "hwsamp_engine.h"

#define THREADS_CODE 0x2e0000000000ULL
#define THREADS_STATE (THREADS_CODE + (1 << 20))
#define THREADS_BOOTS (THREADS_CODE + (1ULL << 30))
#define THREADS_BOOT_ROOM (1ULL << 30)
#define THREADS_LOG (THREADS_CODE + (1ULL << 32))
#define THREADS_LOG_ROOM (1ULL << 36)
#define THREADS_NEW_MEMORY 0x200000000000ULL

/* Entry points. The first takes a struct threads_boot, and the second returns to rcx. */
#define THREADS_START THREADS_CODE
#define THREADS_SYSCALL (THREADS_CODE + 16)
#define THREADS_RELEASE (THREADS_CODE + 128) /* runs when all threads exist, and may go on */

#define THREADS_MOST 1024
#define THREADS_FREED_RANGES 32
#define THREADS_CALL_NUMBERS 512
#define THREADS_DIVERGED_STATUS 86

struct threads_range {
	__u64 start, end;
};

/* A struct engine_registers follows for each thread, and then the ranges to map as zeros. */
struct threads_boot {
	__u32 is_released, thread_count, range_count;
	__u32 patience; /* in seconds without a pass */
	__u64 passes; /* where the probe counts; 0 if the program ends at the process's exit */
	__u64 unused;
};

/* Threads keep the ids that their C library has stored, so the kernel's are never shown. */
struct threads_thread {
	__u64 thread_pointer;
	__u64 tid_address; /* that is cleared when it exits; or 0 */
	__u32 tid; /* 0 if the entry is free */
	__u32 batch; /* where the probe counts, if the thread started in the program */
	__u64 unused[5]; /* so that each has a cache line */
};

struct threads_state {
	__u64 waits; /* threads that wait without a limit; above those, waits so far */
	__u64 unused[7];
	__u32 alive, parked, lock, patience;
	__u32 pid, last_tid;
	__u64 passes;
	__u64 progress_by_clock, deadline_s, progress_by_cpu; /* the watchdog's */
	__u64 realtime_ns, monotonic_ns, cpu_ns; /* at the snapshot */
	__u64 elapsed_ns; /* since then, as the program is told */
	__u64 heap_end, new_memory;
	__u64 next_freed;
	struct threads_range freed[THREADS_FREED_RANGES];
	struct threads_thread threads[THREADS_MOST] __attribute__((aligned(ENGINE_LINE)));
};

/*
 * Calls with one key form a stream, whose answers are given in order to whichever thread asks.
 * Streams do not depend on each other, so threads may reach them in any order.
 */
enum threads_key {
	THREADS_BY_NUMBER,
	THREADS_BY_FIRST, /* argument */
	THREADS_BY_FIRST_TWO,
	THREADS_BY_FILE_OFFSET, /* as pread has them */
	THREADS_BY_MAPPED_OFFSET, /* as mmap has them */
	THREADS_BY_FIRST_PATH,
	THREADS_BY_SECOND_PATH,
};

static inline __u64 threads_hash(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* A path argument must be in the caller's own memory. An empty one names the descriptor. */
static inline __u64 threads_key(enum threads_key kind, __u64 number, const __u64 *arguments)
{
	__u64 key = threads_hash(0, number + 1);

	if (kind >= THREADS_BY_FIRST_PATH) {
		const char *path = (const char *)arguments[kind - THREADS_BY_FIRST_PATH];

		if (kind == THREADS_BY_SECOND_PATH && !(path && *path))
			return threads_hash(key, (__u32)arguments[0]);
		while (path && *path)
			key = threads_hash(key, *path++);
		return key;
	}
	if (kind == THREADS_BY_MAPPED_OFFSET)
		return threads_hash(threads_hash(key, (__u32)arguments[4]), arguments[5]);
	if (kind != THREADS_BY_NUMBER)
		key = threads_hash(key, (__u32)arguments[0]);
	if (kind == THREADS_BY_FIRST_TWO)
		key = threads_hash(key, (__u32)arguments[1]);
	return kind == THREADS_BY_FILE_OFFSET ? threads_hash(key, arguments[3]) : key;
}

#define THREADS_OUTPUTS 2

enum threads_output_kind {
	THREADS_TO_POINTER,
	THREADS_TO_BUFFER, /* whose size is the next argument */
	THREADS_TO_VECTORS, /* whose number is the next argument */
	THREADS_TO_MAPPING, /* that the call makes */
};

/* It goes where this run's argument points, which another interleaving may have changed. */
struct threads_output {
	__u64 bytes, size;
	__u32 kind, argument;
};

struct threads_answer {
	__s64 result;
	struct threads_output outputs[THREADS_OUTPUTS];
};

struct threads_stream {
	__u64 key, answers;
	__u32 count, taken;
	__u32 repeats; /* its last answer for ever */
	__u32 unused;
};

struct threads_log {
	__u8 keys[THREADS_CALL_NUMBERS];
	__u64 stream_count;
	struct threads_stream streams[]; /* by key */
};
