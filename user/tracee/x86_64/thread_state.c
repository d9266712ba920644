/* The registers of threads that were stopped wherever they happened to be. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "tracee/input_log.h"
#include "tracee/markers/arch.h"
#include "tracee/thread_code.h"

#define TRAP_RUNTIME 0xc3cc /* int3; ret: how a page of stubs begins */
#define FIRST_RESTART_CODE 512 /* ERESTARTSYS */
#define LAST_RESTART_CODE 516
#define MXCSR_OFFSET 24
#define ROUNDING_BITS 0x6000

static u64 word_at(pid_t tid, u64 address)
{
	return ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

/* It has its parent's registers, and so the arguments. */
u64 hs_arch_new_tid_address(pid_t tid)
{
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, tid, 0, &regs))
		return 0;
	if (regs.orig_rax != SYS_clone3)
		return regs.rdi & CLONE_CHILD_CLEARTID ? regs.r10 : 0;
	return word_at(tid, regs.rdi + offsetof(struct clone_args, flags)) & CLONE_CHILD_CLEARTID
		       ? word_at(tid, regs.rdi + offsetof(struct clone_args, child_tid))
		       : 0;
}

bool hs_arch_is_at_counter_trap(pid_t tid)
{
	u64 trap = hs_arch_program_counter(tid) - sizeof(hs_arch_trap_code);

	return !(trap % HS_PAGE) && (u16)word_at(tid, trap) == TRAP_RUNTIME;
}

static bool is_in_stub(pid_t tid, const GArray *mappings)
{
	u64 pc = hs_arch_program_counter(tid);

	hs_for_each(const struct hs_remote_mapping, at, mappings) {
		if (pc - at->start < at->end - at->start)
			return !*at->path && !at->is_writable &&
			       (u16)word_at(tid, at->start) == TRAP_RUNTIME;
	}
	return false;
}

int hs_arch_leave_counter(pid_t tid, const GArray *mappings)
{
	u64 mask, all = ~(UINT64_C(1) << (SIGTRAP - 1));
	int status;

	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all))
		return -1;
	while (is_in_stub(tid, mappings))
		if (ptrace(PTRACE_SINGLESTEP, tid, 0, 0) || waitpid(tid, &status, __WALL) < 0 ||
		    !WIFSTOPPED(status) ||
		    (WSTOPSIG(status) != SIGTRAP && WSTOPSIG(status) != SIGSTOP))
			return -1;
	return (int)ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

int hs_arch_registers_to_restart(pid_t tid, struct engine_registers *registers)
{
	struct user_regs_struct regs;

	if (hs_registers_read(tid, registers) || ptrace(PTRACE_GETREGS, tid, 0, &regs))
		return -1;
	if ((s64)regs.orig_rax >= 0 && -regs.rax >= FIRST_RESTART_CODE &&
	    -regs.rax <= LAST_RESTART_CODE) {
		registers->general[0] = regs.orig_rax;
		registers->pc -= sizeof(hs_arch_syscall_code);
	}
	return 0;
}

void hs_arch_keep_float_modes(struct engine_registers *to, const struct engine_registers *from)
{
	u32 rounding, rest;

	memcpy(&rounding, to->fxsave + MXCSR_OFFSET, sizeof(rounding));
	memcpy(&rest, from->fxsave + MXCSR_OFFSET, sizeof(rest));
	rest = (rest & ~ROUNDING_BITS) | (rounding & ROUNDING_BITS);
	memcpy(to->fxsave + MXCSR_OFFSET, &rest, sizeof(rest));
}
