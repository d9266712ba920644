/*
 * The one stream. Capture, a recording and a perf.data all yield these events in time order, and
 * everything after that is the same code. Pointers in an event are borrowed until the next one.
 *
 * Numbers in the enums here are stored in recordings: add to them, never renumber.
 */
#pragma once

#include "base/build_id.h"
#include "base/stack_dump.h"
#include "hwsamp.h"

#define HS_NO_CPU UINT32_MAX

enum hs_event_type {
	HS_EVENT_SAMPLE,
	HS_EVENT_SESSION,
	HS_EVENT_STREAM,
	HS_EVENT_NOTE,
	HS_EVENT_FORK,
	HS_EVENT_COMM,
	HS_EVENT_EXIT,
	HS_EVENT_TASK,
	HS_EVENT_MAP,
	HS_EVENT_CODE,
	HS_EVENT_LOSS,
	HS_EVENT_CPU,
	HS_EVENT_JIT,
	HS_EVENT_COUNTS, /* this and all that follow are measurements of a task */
	HS_EVENT_REUSE,
	HS_EVENT_RUN_TIME,
	HS_EVENT_WALL_TIME,
	HS_EVENT_SWITCH, /* never stored: see profile/switches.h */
	HS_EVENT_TYPES,
};

/* Beside the HWSAMP_SAMPLE_* flags: the period is in nanoseconds. */
#define HS_SAMPLE_TIMER (1U << 7)
#define HS_SAMPLE_STACK (1U << 8) /* its callers were sought */
#define HS_SAMPLE_STACK_CUT (1U << 9) /* they do not reach the thread's root */
#define HS_SAMPLE_BLOCKS                                                        \
	(1U << 10) /* no sample: its task is about to block; as HS_EVENT_SWITCH \
		    */
/* Stands for all the code of a virtual CPU's guest, whose addresses mean nothing in the host. */
#define HS_GUEST_IP UINT64_C(0x7fffffffffffffff)
#define HS_MAX_BRANCHES 4096
#define HS_MAX_CALLERS 16384
#define HS_MAX_STREAMS 4096

struct hs_sample {
	u64 ip;
	u64 period;
	u32 stream;
	u32 flags;
	u64 address, weight, data_source;
	u32 branch_count, caller_count;
	const struct hwsamp_branch *branches; /* newest first */
	/*
	 * Innermost first, in the kernel and then in user code. Each is the last byte of a call, so
	 * one less than the return address; or else where the code was interrupted.
	 */
	const u64 *callers;
	/* Until it is unwound, @callers has only the kernel's, and this has the rest. Else NULL. */
	const struct hs_stack_dump *dump;
};

/* Best first. */
enum hs_evidence {
	HS_EVIDENCE_BRANCHES,
	HS_EVIDENCE_PRECISE,
	HS_EVIDENCE_INSTRUCTIONS,
	HS_EVIDENCE_CYCLES,
	HS_EVIDENCE_TIMER,
};

/* Where and how a workload was recorded. Text that is not known is "". */
struct hs_session {
	const char *source; /* kmod, bpf, perf or perf.data */
	u64 evidence;
	const char *target; /* as the user named it */
	const char *host, *kernel, *arch, *cpu_name, *cpuid;
	u64 cpu_count;
	u64 unix_time_ns; /* at the time of this event; 0 if unknown */
	struct hs_build_id kernel_build_id;
	u64 run_id; /* the same in every file that holds a part of this run; 0 if unknown */
};

/* What a sample's period counts. */
enum hs_unit {
	HS_UNIT_OTHER,
	HS_UNIT_NANOSECONDS,
	HS_UNIT_CYCLES,
	HS_UNIT_INSTRUCTIONS,
	HS_UNIT_BRANCHES,
	HS_UNIT_TAKEN_BRANCHES,
};

#define HS_STREAM_AUXILIARY (1U << 0) /* its samples stay out of block vectors */
#define HS_STREAM_USER (1U << 1)
#define HS_STREAM_KERNEL (1U << 2)
#define HS_STREAM_MEMORY (1U << 3)
#define HS_STREAM_PER_TASK (1U << 4) /* each task counts on its own, so its periods add up */
#define HS_STREAM_EMPTY (1U << 5) /* it is known to have no samples */
#define HS_STREAM_STACKS (1U << 6) /* its samples have callers */

/* One sampled event, as it was obtained. */
struct hs_stream {
	u64 index;
	const char *name;
	u64 unit;
	u64 flags;
	u64 period, frequency; /* one of them is 0 */
	u64 precise_ip, branch_sample_type; /* as in perf_event_attr */
};

/* Facts that hold until the next note of the same topic. Recorders restate them. */
struct hs_note {
	const char *topic, *text;
};

struct hs_fork {
	u64 parent_pid, parent_tid;
	u64 inherits_no_maps;
};

struct hs_comm {
	const char *name;
	u64 is_exec;
};

/* A note whose topic begins so is something that a reader of the results has to be told. */
#define HS_CAVEAT_TOPIC "caveat."

/* A field that is 0 or "" says nothing new. */
struct hs_task_facts {
	u64 start_ns;
	const char *comm;
	const char *cgroup;
	u64 inner_pid, inner_tid; /* in the task's own pid namespace */
	u64 pid_namespace; /* the inode of that, if it is not the recorder's */
	u64 moves_process; /* the cgroup is that of its other threads too */
};

struct hs_map {
	u64 start, size, offset;
	const char *path;
	struct hs_build_id build_id;
	u64 device, inode; /* identify the file when there is no build id */
	u64 generation; /* of the inode; 0 if unknown */
};

struct hs_bytes {
	const u8 *data;
	u64 size;
};

/* A function that was sampled. See struct hs_function. */
struct hs_code {
	const char *path;
	struct hs_build_id build_id;
	u64 device, inode;
	u64 start, size, address;
	const char *name;
	struct hs_bytes bytes, lines;
	u64 generation;
	struct hs_bytes inlines;
};

/* Code that a JIT compiler named. That may be found out long after @since_ns. */
struct hs_jit {
	u64 since_ns;
	u64 address, size;
	const char *name;
	struct hs_bytes bytes;
};

enum hs_loss_kind {
	HS_LOSS_SAMPLES,
	HS_LOSS_RECORDS, /* of tasks and mappings, or of unknown kind */
	HS_LOSS_THROTTLED, /* times the kernel paused sampling, at an unknown cost in samples */
	HS_LOSS_LATE, /* events that were kept, but given a later time to keep the order */
	HS_LOSS_KINDS,
};

struct hs_loss {
	u64 kind, count;
};

struct hs_cpu_state {
	u64 online;
};

#define HS_MAX_WORDS 16

struct hs_words {
	u64 count;
	u64 values[HS_MAX_WORDS];
};

/* What one group of counters counted for the task since its last such event. */
struct hs_counts {
	u64 group;
	u64 enabled_ns, running_ns;
	struct hs_words counts;
};

/* By the scheduler's account, the task was on a CPU for @cpu_ns of the last @elapsed_ns. */
struct hs_run_time {
	u64 cpu_ns, elapsed_ns;
};

/* Innermost first. The first is an instruction's address, and the others are as a sample's callers.
 */
struct hs_call_stack {
	const u64 *addresses;
	u64 count; /* at most HS_MAX_CALLERS */
};

/* How the task spent the time since its last such event. If it was blocked, that came last. */
struct hs_wall_times {
	u64 running_ns, waiting_ns, blocked_ns;
	u64 is_cut;
	struct hs_call_stack stack; /* in which it was blocked; empty if stacks could not be had */
};

enum hs_switch_kind {
	HS_SWITCH_IN,
	HS_SWITCH_PREEMPTED,
	HS_SWITCH_BLOCKED,
	HS_SWITCH_WOKEN,
	HS_SWITCH_FOUND_RUNNABLE, /* as sampling began, or at an exec */
};

struct hs_switch {
	u64 kind;
};

/* A note of this topic says that switches follow: "stacks" if with those, else "times". */
#define HS_NOTE_OFF_CPU "off-cpu"

/* What became of a sampled access. See struct hwsamp_reuse. */
struct hs_reuse {
	u64 outcome, flags;
	u64 period, weight;
	u64 address;
	u64 use_ip, reuse_ip;
	u64 use_clock, end_clock;
	u64 elapsed_ns; /* since the use */
};

struct hs_event {
	enum hs_event_type type;
	bool restated; /* it did not happen now: it says what already held */
	u32 workload;
	u32 cpu;
	u32 pid, tid;
	u64 time_ns;
	union {
		struct hs_sample sample;
		struct hs_session session;
		struct hs_stream stream;
		struct hs_note note;
		struct hs_fork fork;
		struct hs_comm comm;
		struct hs_task_facts task;
		struct hs_map map;
		struct hs_code code;
		struct hs_jit jit;
		struct hs_loss loss;
		struct hs_cpu_state cpu_state;
		struct hs_counts counts;
		struct hs_reuse reuse;
		struct hs_run_time run_time;
		struct hs_wall_times wall_time;
		struct hs_switch task_switch;
	};
};

/* Every type but the sample is described by a table, which stores, copies and prints it. */
enum hs_field_kind {
	HS_FIELD_COUNT, /* u64 */
	HS_FIELD_ADDRESS, /* u64 */
	HS_FIELD_TEXT, /* const char *; NULL is stored as "" */
	HS_FIELD_BUILD_ID,
	HS_FIELD_BYTES,
	HS_FIELD_WORDS,
	HS_FIELD_FRAMES, /* at most one, in an event that has no text or bytes before it */
};

struct hs_field {
	const char *name; /* NULL ends the list */
	enum hs_field_kind kind;
	size_t offset; /* in struct hs_event */
};

struct hs_event_layout {
	const char *name;
	const struct hs_field *fields;
};

extern const struct hs_event_layout hs_event_layouts[HS_EVENT_TYPES];

#define HS_FIELD_OF(event, field, type) ((type *)((char *)(event) + (field)->offset))

/* What a sample points to: its size, and moving it to @room, which is aligned to 8 bytes. */
static inline size_t hs_sample_tail_size(const struct hs_sample *sample)
{
	const struct hs_stack_dump *dump = sample->dump;

	return sample->branch_count * sizeof(*sample->branches) +
	       sample->caller_count * sizeof(*sample->callers) +
	       (dump ? sizeof(*dump) + dump->chain_length * sizeof(*dump->chain) +
				((dump->size + 7) & ~7U)
		     : 0);
}

void hs_sample_move_tail(struct hs_sample *sample, void *room);

/* The bytes of a copy that owns all it points to; a multiple of 8. */
size_t hs_event_copy_size(const struct hs_event *event);
struct hs_event *hs_event_copy_to(void *room, const struct hs_event *event);
/* Such a copy, for g_free(). */
struct hs_event *hs_event_dup(const struct hs_event *event);

const char *hs_evidence_name(u64 evidence);
/* Vectors from such evidence weigh code by time, not by instructions. */
bool hs_evidence_weighs_time(u64 evidence);

/* How much of its event a sample stands for. A period of 0 or of days is damage. */
static inline s64 hs_sample_period(const struct hs_sample *sample)
{
	return CLAMP(sample->period, 1, UINT64_C(1) << 48);
}

static inline bool hs_is_measurement(const struct hs_event *event)
{
	return event->type == HS_EVENT_SAMPLE || event->type >= HS_EVENT_COUNTS;
}

static inline bool hs_is_kernel_address(u64 address)
{
	return address >> 63;
}
