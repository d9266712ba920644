#include "tracee/markers/thread_stopper.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/proc.h"
#include "tracee/markers/slot.h"
#include "tracee/thread_code.h"

#define NEVER (INT64_MAX / 4)
#define SPARE_SLOTS 64
#define EXCLUDED 0 /* the slot of children */

struct thread {
	pid_t tid; /* 0 if its slot is free. The counts stay, for the next thread to add to */
	struct threads_thread own;
};

struct aim {
	u32 counter;
	u64 execution, slack;
	s64 reserve; /* hits before the marker that no thread has been given */
};

struct hs_thread_stopper {
	struct hs_follower *follower;
	struct hs_patcher *patcher;
	struct hs_slot *slots;
	u64 address;
	u32 slot_count, used_slots, alive;
	struct thread *threads;
	GArray *ended; /* of struct threads_thread, since the last copy */
	pid_t caller; /* a thread in which a call can be made during the pause */
	GArray *aims; /* at most one for each counter */
};

static void allow_hits(struct hs_slot *slot, u32 counter, s64 hits)
{
	slot->tally[counter].armed += hits - slot->tally[counter].left;
	slot->tally[counter].left = hits;
}

static void prepare_slot(struct hs_slot *slot)
{
	for (u32 i = 0; i < HS_MAX_COUNTERS; i++)
		allow_hits(slot, i, NEVER);
}

/* The last of the list is that of the innermost namespace. */
static u32 own_id(pid_t tid)
{
	return hs_proc_status(tid, "\nNSpid:", 10) ?: (u32)tid;
}

int hs_thread_stopper_add(struct hs_thread_stopper *stopper, pid_t tid, struct hs_err *err)
{
	u32 slot = EXCLUDED + 1;

	while (slot < stopper->used_slots && stopper->threads[slot].tid)
		slot++;
	if (slot == stopper->slot_count)
		return hs_fail(err, ECANCELED, "make the program repeat itself",
			       "the runs diverged: this one has more than %u threads", slot - 1);
	if (slot == stopper->used_slots)
		prepare_slot(&stopper->slots[stopper->used_slots++]);
	hs_for_each(const struct aim, aim, stopper->aims)
		allow_hits(&stopper->slots[slot], aim->counter, 0);
	stopper->threads[slot] = (struct thread){
		tid,
		{ .tid = own_id(tid),
		  .tid_address = stopper->alive++ ? hs_arch_new_tid_address(tid) : 0 },
	};
	hs_arch_set_slot(tid, stopper->address + slot * sizeof(struct hs_slot));
	return 0;
}

int hs_thread_stopper_open(struct hs_follower *follower, pid_t pid,
			   const struct hs_counter_plan *plan, u32 threads,
			   struct hs_thread_stopper **out, struct hs_err *err)
{
	struct hs_thread_stopper *stopper = *out = g_new(struct hs_thread_stopper, 1);
	u32 count = 2 * threads + SPARE_SLOTS;
	size_t size = count * sizeof(struct hs_slot);
	hs_auto_fd int fd = -1;

	*stopper = (struct hs_thread_stopper){
		.follower = follower,
		.slots = MAP_FAILED,
		.slot_count = count,
		.used_slots = EXCLUDED + 1,
		.threads = g_new0(struct thread, count),
		.ended = g_array_new(false, false, sizeof(struct threads_thread)),
		.caller = pid,
		.aims = g_array_new(false, false, sizeof(struct aim)),
	};
	int ret = hs_patcher_open(pid, plan, size, &fd, &stopper->address, &stopper->patcher, err);

	if (ret)
		return ret;
	stopper->slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (stopper->slots == MAP_FAILED)
		return hs_fail_errno(err, NULL, "cannot share counters with process %d", pid);
	prepare_slot(&stopper->slots[EXCLUDED]);
	return hs_thread_stopper_add(stopper, pid, err)
		       ?: hs_patcher_start(stopper->patcher, HS_RUNTIME_TRAPS, err);
}

void hs_thread_stopper_close(struct hs_thread_stopper *stopper)
{
	if (!stopper)
		return;
	if (stopper->slots != MAP_FAILED)
		munmap(stopper->slots, stopper->slot_count * sizeof(struct hs_slot));
	hs_patcher_close(stopper->patcher);
	g_array_unref(stopper->ended);
	g_array_unref(stopper->aims);
	g_free(stopper->threads);
	g_free(stopper);
}

struct hs_patcher *hs_thread_stopper_patcher(const struct hs_thread_stopper *stopper)
{
	return stopper->patcher;
}

/* 0 if it has none. */
static u32 slot_of(const struct hs_thread_stopper *stopper, pid_t tid)
{
	u32 slot = stopper->used_slots - 1;

	while (slot && stopper->threads[slot].tid != tid)
		slot--;
	return slot;
}

u32 hs_thread_stopper_remove(struct hs_thread_stopper *stopper, pid_t tid)
{
	struct thread *thread = &stopper->threads[slot_of(stopper, tid)];

	if (!thread->tid)
		return stopper->alive;
	g_array_append_val(stopper->ended, thread->own);
	thread->tid = 0;
	return --stopper->alive;
}

void hs_thread_stopper_exclude(const struct hs_thread_stopper *stopper, pid_t child)
{
	hs_arch_set_slot(child, stopper->address + EXCLUDED * sizeof(struct hs_slot));
}

u64 hs_thread_stopper_hits(const struct hs_thread_stopper *stopper, u32 counter)
{
	u64 hits = 0;

	for (u32 i = EXCLUDED + 1; i < stopper->used_slots; i++)
		hits += stopper->slots[i].tally[counter].armed -
			stopper->slots[i].tally[counter].left;
	return hits;
}

void hs_thread_stopper_pause(struct hs_thread_stopper *stopper, pid_t tid)
{
	stopper->caller = tid;
	hs_follower_pause(stopper->follower);
}

static void give_more(struct hs_thread_stopper *stopper, pid_t tid, struct hs_slot *slot,
		      struct aim *aim)
{
	s64 share = aim->reserve / MAX(stopper->alive / 2, 1) ?: aim->reserve;

	/* The hit that trapped had not been given either. */
	allow_hits(slot, aim->counter, MAX(share - 1, 0));
	aim->reserve = share > (s64)aim->slack / 8 ? aim->reserve - share : 0;
	if (!share)
		hs_thread_stopper_pause(stopper, tid);
}

/* No share is used up if the thread was on its way to the trap during the last pause. */
bool hs_thread_stopper_take_trap(struct hs_thread_stopper *stopper, pid_t tid)
{
	struct hs_slot *slot = &stopper->slots[slot_of(stopper, tid)];

	if (!hs_arch_is_at_counter_trap(tid))
		return false;
	hs_for_each(struct aim, aim, stopper->aims)
		if (slot->tally[aim->counter].left < 0)
			give_more(stopper, tid, slot, aim);
	return true;
}

static void allow_all(struct hs_thread_stopper *stopper, u32 counter, s64 hits)
{
	for (u32 i = EXCLUDED + 1; i < stopper->used_slots; i++)
		allow_hits(&stopper->slots[i], counter, hits);
}

void hs_thread_stopper_aim_nowhere(struct hs_thread_stopper *stopper)
{
	hs_for_each(const struct aim, aim, stopper->aims)
		allow_all(stopper, aim->counter, NEVER);
	g_array_set_size(stopper->aims, 0);
}

static struct aim *aim_of(struct hs_thread_stopper *stopper, u32 counter)
{
	hs_for_each(struct aim, aim, stopper->aims)
		if (aim->counter == counter)
			return aim;
	g_array_append_vals(stopper->aims,
			    &(struct aim){ .counter = counter, .execution = UINT64_MAX }, 1);
	return &g_array_index(stopper->aims, struct aim, stopper->aims->len - 1);
}

/* Half of the way is shared out, and half kept for those that run, so each pause halves it. */
bool hs_thread_stopper_approach(struct hs_thread_stopper *stopper, u32 counter, u64 execution,
				u64 slack)
{
	u64 hits = hs_thread_stopper_hits(stopper, counter);

	if (execution <= hits + slack + 1)
		return true;
	struct aim *aim = aim_of(stopper, counter);
	u64 way = execution - hits, share = way / 2 / stopper->alive;

	if (execution < aim->execution) {
		*aim = (struct aim){ counter, execution, slack,
				     (s64)(way - 1 - share * stopper->alive) };
		allow_all(stopper, counter, (s64)share);
	}
	return false;
}

static int read_threads(const struct hs_thread_stopper *stopper, struct hs_threads_copy *copy)
{
	g_autoptr(GArray) mappings = hs_remote_mappings(stopper->caller);

	for (u32 i = EXCLUDED + 1; i < stopper->used_slots; i++) {
		struct thread thread = stopper->threads[i];
		struct engine_registers registers;

		if (!thread.tid)
			continue;
		if (hs_arch_leave_counter(thread.tid, mappings) ||
		    hs_arch_registers_to_restart(thread.tid, &registers))
			return -1;
		thread.own.thread_pointer = registers.thread_pointer;
		g_array_append_val(copy->registers, registers);
		g_array_append_val(copy->threads, thread.own);
	}
	return 0;
}

/* The kernel may not yet have told those who join them. */
static void finish_ended(struct hs_thread_stopper *stopper, const struct hs_remote *copy)
{
	hs_for_each(const struct threads_thread, at, stopper->ended) {
		u32 stored = 0;

		hs_remote_read(copy, at->tid_address, &stored, sizeof(stored));
		if (stored == at->tid)
			hs_remote_write(copy, at->tid_address, &(u32){ 0 }, sizeof(stored));
	}
	g_array_set_size(stopper->ended, 0);
}

static GArray *own_mappings(const struct hs_thread_stopper *stopper, pid_t pid)
{
	GArray *mappings = hs_remote_mappings(pid);

	for (u32 i = mappings->len; i--;) {
		const struct hs_remote_mapping *at =
			&g_array_index(mappings, struct hs_remote_mapping, i);

		if (at->start == stopper->address || g_str_has_prefix(at->path, "[v"))
			g_array_remove_index(mappings, i);
	}
	return mappings;
}

int hs_thread_stopper_copy(struct hs_thread_stopper *stopper, struct hs_threads_copy *copy,
			   struct hs_err *err)
{
	const struct hs_remote *process = hs_patcher_remote(stopper->patcher);
	unsigned long pid = 0;

	*copy = (struct hs_threads_copy){
		.remote.memory = -1,
		.registers = g_array_new(false, false, sizeof(struct engine_registers)),
		.threads = g_array_new(false, false, sizeof(struct threads_thread)),
		.pid = own_id(process->pid),
	};
	hs_thread_stopper_aim_nowhere(stopper);
	if (read_threads(stopper, copy) ||
	    (s64)(pid = hs_remote_call(process, stopper->caller, SYS_clone,
				       (u64[6]){ CLONE_FILES })) < 0 ||
	    waitpid((pid_t)pid, NULL, __WALL) < 0)
		return hs_fail_errno(err, "free some memory, or raise 'ulimit -u'",
				     "cannot copy process %d", process->pid);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
	hs_patcher_release_copy(stopper->patcher, (pid_t)pid, false);
	copy->remote = hs_remote_open((pid_t)pid);
	copy->mappings = own_mappings(stopper, (pid_t)pid);
	copy->heap_end = hs_remote_call(process, stopper->caller, SYS_brk, (u64[6]){});
	finish_ended(stopper, &copy->remote);
	return 0;
}

void hs_threads_copy_release(struct hs_threads_copy *copy)
{
	g_clear_pointer(&copy->registers, g_array_unref);
	g_clear_pointer(&copy->threads, g_array_unref);
	g_clear_pointer(&copy->mappings, g_array_unref);
	hs_remote_kill(&copy->remote);
}
