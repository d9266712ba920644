/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the module, the BPF programs and user space share.
 *
 * A client opens /dev/hwsamp, checks HWSAMP_IOC_VERSION, calls HWSAMP_IOC_SETUP once, maps each
 * CPU's ring, adds counters and starts them. Each open file is a client of its own. Everything
 * stops when the file is closed and unmapped.
 *
 * Fields named reserved must be zero. Readers skip record types they do not know.
 */
#ifndef HWSAMP_H
#define HWSAMP_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define HWSAMP_ABI_VERSION 1
#define HWSAMP_DEVICE "/dev/hwsamp"

/* Records */

enum hwsamp_record_type {
	HWSAMP_RECORD_PAD, /* fills the end of a ring; only its type and size are present */
	HWSAMP_RECORD_SAMPLE,
	HWSAMP_RECORD_TASK,
	HWSAMP_RECORD_REUSE,
	HWSAMP_RECORD_CALLERS,
	HWSAMP_RECORD_STACK_PAGE,
	HWSAMP_RECORD_WAKEUP, /* only a header; sent by BPF when a blocked task becomes runnable */
};

struct hwsamp_header {
	__u16 type;
	__u16 size; /* of the whole record, a multiple of 8 */
	__u32 flags;
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid, tid; /* in the client's pid namespace; 0 for a task outside it */
};

/* Flags of a sample. A field whose flag is clear was not measured, and holds zero. */
#define HWSAMP_SAMPLE_EXACT (1U << 0) /* the IP has no skid */
#define HWSAMP_SAMPLE_ADDRESS (1U << 1)
#define HWSAMP_SAMPLE_WEIGHT (1U << 2)
#define HWSAMP_SAMPLE_DATA_SOURCE (1U << 3)
#define HWSAMP_SAMPLE_THROTTLED (1U << 4) /* the kernel pauses the counter after this sample */

#define HWSAMP_MAX_BRANCHES 64

/* Laid out as struct perf_branch_entry, whose bit fields are @flags. */
struct hwsamp_branch {
	__u64 from, to, flags;
};

struct hwsamp_sample {
	struct hwsamp_header header;
	__u64 ip;
	__u64 period;
	__u64 address;
	__u64 weight; /* union perf_sample_weight, as PERF_SAMPLE_WEIGHT_STRUCT fills it */
	__u64 data_source; /* union perf_mem_data_src */
	__u32 stream; /* of the counter that overflowed */
	__u32 branch_count; /* this many struct hwsamp_branch follow, newest first */
};

/*
 * A sample's call stack comes just before it in the ring, with the same time: one struct
 * hwsamp_callers, and then pages of the user stack in ascending order. A page that is not in memory
 * is left out. So is all that would fill the last eighth of the ring, which is kept for samples.
 */
#define HWSAMP_CALLERS_USER (1U << 0) /* a flag: the task has user registers */
#define HWSAMP_CALLERS_64_BIT (1U << 1)
#define HWSAMP_MAX_KERNEL_CHAIN 127
#define HWSAMP_MAX_USER_CHAIN 1024
#define HWSAMP_STACK_PAGE_BYTES 4096
#define HWSAMP_MAX_STACK_BYTES (1U << 20)
/* Copied of a stack whose end is not known, as a coroutine's; unless its memory ends first. */
#define HWSAMP_UNKNOWN_STACK_BYTES (64U << 10)

/* Each chain begins where its code was interrupted, and goes on with return addresses. */
struct hwsamp_callers {
	struct hwsamp_header header;
	__u64 registers[17]; /* as DWARF numbers them: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8...
			      */
	__u32 kernel_count, user_count; /* so many addresses follow; the user's by frame pointers */
};

struct hwsamp_stack_page {
	struct hwsamp_header header;
	__u64 address; /* a multiple of its size */
	__u8 bytes[HWSAMP_STACK_PAGE_BYTES]; /* those below the stack pointer mean nothing */
};

#define HWSAMP_TASK_MOVES_PROCESS (1U << 0) /* a flag: its other threads change cgroup too */

/* Sent by BPF when a task is born, execs or changes cgroup. */
struct hwsamp_task {
	struct hwsamp_header header;
	__u64 start_ns; /* 0 unless the task was just born */
	__u64 cgroup_id;
	__u32 inner_pid, inner_tid; /* in the task's own pid namespace */
	__u64 pid_namespace; /* the inode of that, if it is not the client's; else 0 */
};

struct hwsamp_cgroup_path {
	char text[256];
};

/* What became of a sampled access. These numbers are stored in recordings. */
enum hwsamp_reuse_outcome {
	HWSAMP_REUSE_REUSED, /* the thread touched its word again */
	HWSAMP_REUSE_NEVER, /* the thread exited or called exec first */
	HWSAMP_REUSE_UNFINISHED, /* measuring stopped first, or the clock did */
	HWSAMP_REUSE_EVICTED, /* its watchpoint went to a newer sample, and its weight to an heir */
	HWSAMP_REUSE_DISORDERED, /* dropped: the clock did not advance between use and reuse */
	HWSAMP_REUSE_MISSED, /* dropped: it had no user address, or could not be watched in time */
	HWSAMP_REUSE_HEIR, /* no end: it has just gained @weight from an evicted one */
	HWSAMP_REUSE_UNWATCHED, /* no sample: this thread got no debug register or no counters */
	HWSAMP_REUSE_OUTCOMES,
};

#define HWSAMP_REUSE_STORE (1U << 0) /* a flag: the sampled access was a store */
#define HWSAMP_WORD_BYTES 8 /* what a watchpoint covers */

/* A clock counts the thread's own user-mode accesses, up to and including the one in question. */
struct hwsamp_reuse {
	struct hwsamp_header header;
	__u32 outcome, reserved;
	__u64 period; /* accesses that it stood for when it was sampled */
	__u64 weight; /* with those that it has gained since */
	__u64 address;
	__u64 use_ip, use_time_ns, use_clock;
	__u64 reuse_ip; /* where the thread went on after the reuse */
	__u64 end_clock;
};

/*
 * Rings. The one of CPU n is mapped shared at offset n * (page size + ring_bytes): a page that
 * starts with struct hwsamp_ring_page, then the data. No record wraps around the end.
 *
 * The writer runs in NMI context and cannot wait. When the ring is full it drops the new record
 * and increments @lost; unread data is never overwritten.
 *
 * @head and @tail count bytes and only grow. Each has one writer, who stores it with release;
 * the other side loads it with acquire. User space can write anything anywhere in the mapping,
 * so the module reads only @tail, and only to work out the free space.
 *
 * poll() reports input once some ring is a quarter full.
 */
struct hwsamp_ring_page {
	__u64 head;
	__u64 lost;
	__u64 reserved[6]; /* keeps @tail on a cache line of its own */
	__u64 tail;
};

#define HWSAMP_MAX_RING_BYTES (1U << 26)

/* Requests */

struct hwsamp_setup {
	__u32 abi_version; /* another than the module's gives EPROTO */
	__u32 ring_bytes; /* a power of two, at least a page */
	__s32 cgroup_fd; /* keep only samples of this cgroup v2 and those below it; or -1 */
	__u32 reserved[5];
};

#define HWSAMP_COUNT_USER (1U << 0)
#define HWSAMP_COUNT_KERNEL (1U << 1)
#define HWSAMP_COUNT_FREQUENCY (1U << 2) /* @period is in samples per second */
#define HWSAMP_COUNT_MEMORY (1U << 3) /* capture address, weight and data source */
#define HWSAMP_COUNT_FROM_EXEC (1U << 4) /* the task's next exec starts it */
#define HWSAMP_COUNT_THREAD_ONLY (1U << 5) /* the tasks that it starts do not inherit it */
#define HWSAMP_COUNT_FLAGS ((1U << 6) - 1)

#define HWSAMP_MAX_COUNTERS 65536 /* per client */

/*
 * A sampling counter: on one CPU (@tid is -1), where it is reopened whenever the CPU comes
 * online; or on one thread and all that it starts from now on (@cpu is -1).
 * It leaves out the guests of virtual CPUs where the PMU can, and the idle task unless that
 * sample is HWSAMP_SAMPLE_THROTTLED.
 * Fields named as in struct perf_event_attr mean the same.
 */
struct hwsamp_counter {
	__s32 cpu, tid;
	__u32 stream; /* copied into its samples */
	__u32 flags;
	__u32 type, precise_ip;
	__u64 config, config1, config2;
	__u64 period;
	__u64 branch_sample_type; /* 0 for no branch stacks */
	__u64 reserved[3];
	__u64 stack_bytes; /* to copy at most, up to HWSAMP_MAX_STACK_BYTES; 0 for no call stacks */
};

#define HWSAMP_MAX_ACCESS_EVENTS 6 /* loads and stores, on three kinds of core */
#define HWSAMP_MAX_WATCHPOINTS 4
#define HWSAMP_MAX_WATCHED_THREADS 4096 /* at a time, per client */
#define HWSAMP_MIN_WATCH_PERIOD 100

struct hwsamp_access_event {
	__u32 type, precise_ip;
	__u64 config;
	__u32 flags, reserved; /* @flags is copied into its records */
};

/*
 * Makes a client measure reuse. Its counters then send no samples: each thread that they find
 * running gets these events and watchpoints, until it exits or the client stops. Together the
 * events must count each access once.
 */
struct hwsamp_watch {
	__u64 period; /* accesses between samples, for each event */
	__u32 watchpoint_count; /* at most so many for each thread */
	__u32 event_count;
	struct hwsamp_access_event events[HWSAMP_MAX_ACCESS_EVENTS];
};

#define HWSAMP_IOC_MAGIC 0xb9
#define HWSAMP_IOC_VERSION _IOR(HWSAMP_IOC_MAGIC, 0, __u32) /* the same in every version */
#define HWSAMP_IOC_SETUP _IOW(HWSAMP_IOC_MAGIC, 1, struct hwsamp_setup)
#define HWSAMP_IOC_ADD_COUNTER _IOW(HWSAMP_IOC_MAGIC, 2, struct hwsamp_counter)
#define HWSAMP_IOC_START _IO(HWSAMP_IOC_MAGIC, 3)
#define HWSAMP_IOC_STOP _IO(HWSAMP_IOC_MAGIC, 4)
#define HWSAMP_IOC_WATCH _IOW(HWSAMP_IOC_MAGIC, 5, struct hwsamp_watch)
/* Watches a thread without waiting for a counter to find it. ENOSPC: no debug register is free. */
#define HWSAMP_IOC_WATCH_THREAD _IOW(HWSAMP_IOC_MAGIC, 6, __s32)
/* Restarts the counters that others have crowded off the PMU, and returns how many those were. */
#define HWSAMP_IOC_REVIVE _IO(HWSAMP_IOC_MAGIC, 7)

_Static_assert(sizeof(struct hwsamp_sample) == 72, "ABI");
_Static_assert(sizeof(struct hwsamp_callers) == 168, "ABI");
_Static_assert(sizeof(struct hwsamp_stack_page) == 4128, "ABI");
_Static_assert(sizeof(struct hwsamp_task) == 56, "ABI");
_Static_assert(sizeof(struct hwsamp_reuse) == 96, "ABI");
_Static_assert(sizeof(struct hwsamp_watch) == 160, "ABI");
_Static_assert(sizeof(struct hwsamp_ring_page) == 72, "ABI");
_Static_assert(sizeof(struct hwsamp_setup) == 32, "ABI");
_Static_assert(sizeof(struct hwsamp_counter) == 96, "ABI");

#endif
