/*
 * The code that runs in the target (see slot.h), and the registers of its threads. A thread finds
 * its slot through GS, which Linux programs leave unused.
 */
#include <sys/ptrace.h>
#include <sys/user.h>
#include <x86intrin.h>

#include "tracee/markers/arch.h"
#include "tracee/markers/slot.h"

#define ERESTARTNOHAND 514 /* the kernel's own: restart the call unless a handler runs */

const u8 hs_arch_syscall_code[2] = { 0x0f, 0x05 }, hs_arch_trap_code[1] = { 0xcc };

_Static_assert(offsetof(struct hs_slot, head) == 40 && offsetof(struct hs_slot, ring_mask) == 48 &&
		       offsetof(struct hs_slot, tail) == 64 &&
		       offsetof(struct hs_slot, tally) == 128 && HS_RECORD_WORDS == 5,
	       "the runtime spells out the layout of a slot");

/* clang-format off */
__asm__(
"	.set PERIOD, 8; .set DEADLINE, 16; .set LAST_CHECK, 24; .set COUNTERS, 32\n"
"	.set HEAD, 40; .set RING_MASK, 48; .set TAIL, 64; .set LEFT, 128; .set ARMED, 136\n"
"	.set OWN_CHECK, LEFT + 16 * " G_STRINGIFY(HS_MAX_COUNTERS) "\n"
"	.set STRIDE, OWN_CHECK + 8\n"
"	.set RING, OWN_CHECK + 16 * " G_STRINGIFY(HS_MAX_COUNTERS) "\n"
"	.set MAX_STRIDE, 2047\n"
"	.macro put value\n"			/* at ring position %r9, which stays */
"	mov %r9d, %ecx\n"
"	and RING_MASK(%rbx), %ecx\n"
"	mov \\value, RING(%rbx, %rcx, 8)\n"
"	.endm\n"
"	.pushsection .rodata\n"
"runtime_start:\n"
	/* The stub has pushed the counter's index. Only the status flags may change. */
"	push %rax; push %rbx; push %rcx; push %rdx; push %rbp\n"
"	mov %gs:0, %rbx\n"
"	mov 48(%rsp), %rbp\n"
"	shl $4, %rbp\n"
"	add %rbx, %rbp\n"
"	rdtsc\n"
"	shl $32, %rdx\n"
"	or %rdx, %rax\n"
	/* Lengthen the stride while this counter is back soon and the clock is read often enough. */
"	mov STRIDE(%rbp), %rdx\n"
"	mov %rax, %rcx\n"
"	sub OWN_CHECK(%rbp), %rcx\n"
"	shr $3, %rcx\n"
"	cmp PERIOD(%rbx), %rcx\n"
"	jae 1f\n"
"	mov %rax, %rcx\n"
"	sub LAST_CHECK(%rbx), %rcx\n"
"	shl $2, %rcx\n"
"	cmp PERIOD(%rbx), %rcx\n"
"	jae 1f\n"
"	lea 3(, %rdx, 4), %rdx\n"
"1:	shr %rdx\n"
"	and $MAX_STRIDE, %edx\n"
"	mov %rdx, STRIDE(%rbp)\n"
"	inc %rdx\n"
"	add %rdx, ARMED(%rbp)\n"
"	add %rdx, LEFT(%rbp)\n"
"	mov %rax, OWN_CHECK(%rbp)\n"
"	mov %rax, LAST_CHECK(%rbx)\n"
"	cmp DEADLINE(%rbx), %rax\n"
"	jae 3f\n"
"2:	pop %rbp; pop %rdx; pop %rcx; pop %rbx; pop %rax\n"
"	ret\n"

	/* A snapshot. Signals wait, because a handler may hit counters too, or never return. */
"3:	push %rsi; push %rdi; push %r8; push %r9; push %r10; push %r11\n"
"	sub $152, %rsp\n"			/* a struct rusage, then the signal mask */
"	mov %rax, %r8\n"
"	add PERIOD(%rbx), %rax\n"
"	mov %rax, DEADLINE(%rbx)\n"
"	movq $-1, (%rsp)\n"
"	mov $2, %edi; mov %rsp, %rsi; lea 144(%rsp), %rdx; mov $8, %r10d\n"
"	mov $14, %eax; syscall\n"		/* rt_sigprocmask(SIG_SETMASK) */
"	mov HEAD(%rbx), %r9\n"
"	mov COUNTERS(%rbx), %rax\n"
"	lea 6(%r9, %rax), %rax\n"
"	sub TAIL(%rbx), %rax\n"
"	cmp RING_MASK(%rbx), %rax\n"
"	ja 5f\n"
"	put %r8; inc %r9\n"
"	mov $3, %edi; mov %rsp, %rsi\n"
"	mov $228, %eax; syscall\n"		/* clock_gettime(CLOCK_THREAD_CPUTIME_ID) */
"	imul $1000000000, (%rsp), %rax\n"
"	add 8(%rsp), %rax\n"
"	put %rax; inc %r9\n"
"	mov $1, %edi\n"
"	mov $98, %eax; syscall\n"		/* getrusage(RUSAGE_THREAD) */
"	imul $1000000, 16(%rsp), %rax\n"	/* ru_stime */
"	add 24(%rsp), %rax\n"
"	put %rax; inc %r9\n"
"	mov 64(%rsp), %rax\n"			/* ru_minflt */
"	put %rax; add $2, %r9\n"
"	decq ARMED(%rbp)\n"			/* this hit belongs to the next slice */
"	mov %rbx, %rsi\n"
"	xor %edi, %edi\n"
"4:	mov LEFT(%rsi), %rdx\n"
"	mov ARMED(%rsi), %rax\n"
"	mov %rdx, ARMED(%rsi)\n"
"	sub %rdx, %rax\n"
"	shl $16, %rax\n"
"	lea (%rax, %rdi), %rdx\n"
"	put %rdx\n"
"	cmp $1, %rax\n"
"	sbb $-1, %r9\n"				/* keep the word unless it has no hits */
"	add $16, %rsi\n"
"	inc %edi\n"
"	cmp COUNTERS(%rbx), %rdi\n"
"	jb 4b\n"
"	incq ARMED(%rbp)\n"
"	mov %r9, %r8\n"
"	mov HEAD(%rbx), %r9\n"
"	lea -5(%r8), %rax\n"
"	sub %r9, %rax\n"
"	shl $16, %rax\n"
"	or 152 + 48 + 48(%rsp), %rax\n"
"	add $4, %r9\n"
"	put %rax\n"
"	mov %r8, HEAD(%rbx)\n"			/* x86 keeps stores in order */
"5:	mov $2, %edi; lea 144(%rsp), %rsi; xor %edx, %edx\n"
"	mov $14, %eax; syscall\n"
"	add $152, %rsp\n"
"	pop %r11; pop %r10; pop %r9; pop %r8; pop %rdi; pop %rsi\n"
"	jmp 2b\n"
"runtime_end:\n"
"	.popsection\n");
/* clang-format on */

extern const u8 runtime_start[] G_GNUC_INTERNAL, runtime_end[] G_GNUC_INTERNAL;

void hs_arch_emit_runtime(struct hs_buffer *page, enum hs_runtime runtime)
{
	if (runtime == HS_RUNTIME_TRAPS)
		hs_buffer_bytes(page, "\xcc\xc3", 2); /* int3; ret */
	else
		hs_buffer_bytes(page, runtime_start,
				(uintptr_t)runtime_end - (uintptr_t)runtime_start);
}

u64 hs_arch_ticks(void)
{
	return __rdtsc();
}

int hs_arch_call(pid_t tid, u64 code, long number, const u64 arguments[6], int (*step)(pid_t tid),
		 s64 *result)
{
	struct user_regs_struct saved, regs;

	if (ptrace(PTRACE_GETREGS, tid, 0, &saved))
		return -1;
	regs = saved;
	regs.rip = code;
	regs.rax = number;
	regs.orig_rax = -1;
	regs.rdi = arguments[0];
	regs.rsi = arguments[1];
	regs.rdx = arguments[2];
	regs.r10 = arguments[3];
	regs.r8 = arguments[4];
	regs.r9 = arguments[5];
	if (ptrace(PTRACE_SETREGS, tid, 0, &regs))
		return -1;
	for (int stop = 0; stop < 2; stop++) /* entry and exit */
		if (step(tid))
			return -1;
	if (ptrace(PTRACE_GETREGS, tid, 0, &regs))
		return -1;
	*result = regs.rax;
	return ptrace(PTRACE_SETREGS, tid, 0, &saved);
}

u64 hs_arch_program_counter(pid_t tid)
{
	return ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user_regs_struct, rip), 0);
}

int hs_arch_set_slot(pid_t tid, u64 slot_address)
{
	return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, gs_base),
		      slot_address);
}

int hs_arch_return_from_trap(pid_t tid, u64 function)
{
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, tid, 0, &regs) ||
	    regs.rip != function + sizeof(hs_arch_trap_code))
		return -1;
	regs.rip = ptrace(PTRACE_PEEKDATA, tid, regs.rsp, 0);
	regs.rsp += sizeof(regs.rip);
	return ptrace(PTRACE_SETREGS, tid, 0, &regs);
}

int hs_arch_restart_interrupted_call(pid_t tid)
{
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, tid, 0, &regs))
		return -1;
	if ((s64)regs.orig_rax < 0 || (s64)regs.rax != -EINTR)
		return 0;
	regs.rax = -ERESTARTNOHAND;
	return ptrace(PTRACE_SETREGS, tid, 0, &regs);
}
