#include "tracee/markers/stopper.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "tracee/input_log.h"
#include "tracee/markers/slot.h"

#define NOWHERE UINT32_MAX
#define NEVER (INT64_MAX / 2)
#define SLOTS_SIZE (2 * sizeof(struct hs_slot)) /* the second is for whoever is excluded */

struct hs_stopper {
	struct hs_patcher *patcher;
	struct hs_slot *slots;
	u64 address;
	u32 aimed, arrived;
};

static u64 hits_of(const struct hs_stopper *stopper, u32 counter)
{
	return stopper->slots->tally[counter].armed - stopper->slots->tally[counter].left;
}

static void allow_hits(struct hs_slot *slot, u32 counter, s64 hits)
{
	slot->tally[counter].armed += hits - slot->tally[counter].left;
	slot->tally[counter].left = hits;
}

int hs_stopper_open(pid_t pid, const struct hs_counter_plan *plan, struct hs_stopper **out,
		    struct hs_err *err)
{
	struct hs_stopper *stopper = *out = g_new(struct hs_stopper, 1);
	hs_auto_fd int fd = -1;

	*stopper = (struct hs_stopper){ .slots = MAP_FAILED, .aimed = NOWHERE, .arrived = NOWHERE };
	int ret = hs_patcher_open(pid, plan, SLOTS_SIZE, &fd, &stopper->address, &stopper->patcher,
				  err);

	if (ret)
		return ret;
	stopper->slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (stopper->slots == MAP_FAILED || hs_arch_set_slot(pid, stopper->address))
		return hs_fail_errno(err, NULL, "cannot share counters with process %d", pid);
	for (u32 i = 0; i < 2 * plan->count; i++)
		allow_hits(&stopper->slots[i % 2], i / 2, NEVER);
	return hs_patcher_start(stopper->patcher, HS_RUNTIME_TRAPS, err);
}

void hs_stopper_close(struct hs_stopper *stopper)
{
	if (!stopper)
		return;
	if (stopper->slots != MAP_FAILED)
		munmap(stopper->slots, SLOTS_SIZE);
	hs_patcher_close(stopper->patcher);
	g_free(stopper);
}

struct hs_patcher *hs_stopper_patcher(const struct hs_stopper *stopper)
{
	return stopper->patcher;
}

u64 hs_stopper_counts_address(const struct hs_stopper *stopper)
{
	return stopper->address;
}

u64 hs_stopper_executions(const struct hs_stopper *stopper, u32 counter)
{
	return hits_of(stopper, counter) - (counter == stopper->arrived);
}

bool hs_stopper_is_reached(const struct hs_stopper *stopper, u32 counter, u64 execution)
{
	return hits_of(stopper, counter) >= execution;
}

void hs_stopper_aim(struct hs_stopper *stopper, u32 counter, u64 execution)
{
	if (stopper->aimed != NOWHERE)
		allow_hits(stopper->slots, stopper->aimed, NEVER);
	allow_hits(stopper->slots, counter, execution - 1 - hits_of(stopper, counter));
	stopper->aimed = counter;
}

bool hs_stopper_has_arrived(struct hs_stopper *stopper)
{
	if (stopper->aimed == NOWHERE || stopper->slots->tally[stopper->aimed].left >= 0)
		return false;
	allow_hits(stopper->slots, stopper->aimed, NEVER);
	stopper->arrived = stopper->aimed;
	stopper->aimed = NOWHERE;
	return true;
}

void hs_stopper_leave(struct hs_stopper *stopper)
{
	stopper->arrived = NOWHERE;
}

void hs_stopper_exclude(const struct hs_stopper *stopper, pid_t tid)
{
	hs_arch_set_slot(tid, stopper->address + sizeof(struct hs_slot));
}

static u64 resident_bytes(pid_t pid)
{
	g_autofree char *sizes = hs_file_line("/proc/%d/statm", pid);
	const char *second = sizes ? strchr(sizes, ' ') : NULL;

	return second ? g_ascii_strtoull(second, NULL, 10) * HS_PAGE : 0;
}

/* With no exit signal, the program's wait() does not see it. Sharing the descriptors lets them
 * close. */
int hs_stopper_copy(const struct hs_stopper *stopper, struct hs_process_copy *copy,
		    struct hs_err *err)
{
	const struct hs_remote *process = hs_patcher_remote(stopper->patcher);
	s64 pid = hs_registers_read(process->pid, &copy->registers)
			  ?: hs_remote_call(process, process->pid, SYS_clone,
					    (u64[6]){ CLONE_FILES });

	if (pid < 0 || waitpid(pid, NULL, __WALL) < 0)
		return hs_fail_errno(err, "free some memory, or raise 'ulimit -u'",
				     "cannot copy process %d", process->pid);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
	hs_patcher_release_copy(stopper->patcher, pid, false);
	copy->remote = hs_remote_open(pid);
	copy->resident_bytes = resident_bytes(process->pid);
	if (stopper->arrived == NOWHERE)
		return 0;
	copy->registers.pc = hs_patcher_address(stopper->patcher, stopper->arrived);
	copy->registers.general[HS_STACK_POINTER] +=
		HS_ARCH_TRAP_STACK_BYTES +
		sizeof(u64) * hs_patcher_is_at_call(stopper->patcher, stopper->arrived);
	return 0;
}

void hs_process_copy_release(struct hs_process_copy *copy)
{
	hs_remote_kill(&copy->remote);
}
