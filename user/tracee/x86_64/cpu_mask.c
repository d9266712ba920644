#include "tracee/cpu_mask.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <elf.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "base/file.h"
#include "tracee/x86_64/cpuid_traps.h"

#define EXTENDED 0x80000000
#define USER_64_BIT_SEGMENT 0x33
/* Valgrind lies at 0x58000000, into which the heap of a fixed-address program would grow. */
#define LOW_ADDRESSES (UINT64_C(1) << 32)
#define HIGH_HEAP UINT64_C(0x500000000000)

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

/*
 * gem5 24.0's answers (src/arch/x86/X86ISA.py), less SSE3, SSSE3 and what is not in every CPU.
 * It offers those two, but skips half of their instructions with only a warning.
 */
static const struct {
	u32 leaf, registers[4];
} baseline[] = {
	{ 0, { 7, 0x6f677948, 0x656e6975, 0x6e65476e } }, /* HygonGenuine */
	{ 1, { 0x00020f51, 0x00000805, 0, 0x078bfbff } },
	{ EXTENDED, { EXTENDED + 8, 0x6f677948, 0x656e6975, 0x6e65476e } },
	{ EXTENDED + 1, { 0x00020f51, 0x00000405, 0x00000001, 0x2193fbff } },
	{ EXTENDED + 5, { 0xff08ff08, 0xff20ff20, 0x40020140, 0x40020140 } },
	{ EXTENDED + 6, { 0, 0x42004200, 0x04008140, 0 } },
	{ EXTENDED + 8, { 0x00003030, 0, 0, 0 } },
};

/* Keeps what Valgrind can run, which is a Haswell, and nothing that differs from core to core. */
static void ask_host(const struct hs_cpu_mask *mask, u32 leaf, u32 subleaf, u32 out[4])
{
	__cpuid_count(leaf, subleaf, out[EAX], out[EBX], out[ECX], out[EDX]);
	if (leaf == 1) {
		out[EBX] &= 0x00ffffff;
		out[ECX] &= ~bit_RDRND;
	} else if (leaf == 7) {
		const u32 fast_strings = mask->is_for_traces ? 0 : 1 << 9;
		const u32 fast_short_strings = mask->is_for_traces ? 0 : 1 << 4;

		out[EAX] = out[ECX] = 0;
		out[EBX] &= subleaf ? 0 : bit_BMI | bit_AVX2 | bit_BMI2 | fast_strings;
		out[EDX] &= subleaf ? 0 : fast_short_strings;
	} else if (leaf == 0xd && subleaf == 1) {
		out[EAX] = 0; /* xsavec and its kin */
	} else if (leaf == EXTENDED + 1) {
		out[ECX] &= ~(bit_SSE4a | bit_XOP | bit_FMA4 | bit_TBM);
	}
}

struct hs_cpu_mask hs_cpu_mask_of(bool is_of_host)
{
	/* Allowing it again fails just where forbidding it would. */
	return (struct hs_cpu_mask){ .is_of_host = is_of_host,
				     .faults = !syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1) };
}

static int prepare_child(void *context)
{
	const struct hs_cpu_mask *mask = context;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (mask->inner->prepare(mask->inner->context))
		return -1;
	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SYS_rseq, 0);
	for (int i = 0; i < 2 && !mask->faults; i++)
		seccomp_rule_add(filter, SCMP_ACT_TRACE(0), i ? SYS_mmap : SYS_mprotect, 1,
				 SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC));
	errno = -seccomp_load(filter);
	return errno ? -1 : 0;
}

static void note_child(void *context, int pid)
{
	const struct hs_child_setup *inner = ((struct hs_cpu_mask *)context)->inner;

	if (inner->spawned)
		inner->spawned(inner->context, pid);
}

const struct hs_child_setup *hs_cpu_mask_setup(struct hs_cpu_mask *mask,
					       const struct hs_child_setup *inner)
{
	mask->inner = inner;
	mask->setup =
		(struct hs_child_setup){ mask, prepare_child, note_child, inner->is_disposable };
	return &mask->setup;
}

void hs_cpu_mask_after_mapping(pid_t tid)
{
	hs_auto_remote struct hs_remote remote = hs_remote_open(tid);
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, tid, 0, &regs) || (s64)regs.rax < 0 ||
	    (regs.orig_rax == SYS_mmap && regs.r10 & (MAP_ANONYMOUS | MAP_SHARED)))
		return;
	u64 start = regs.orig_rax == SYS_mmap ? regs.rax : regs.rdi;

	hs_cpuid_trap(&remote, start, start + regs.rsi);
}

static u64 word_at(const struct hs_remote *remote, u64 address)
{
	u64 word = 0;

	hs_remote_read(remote, address, &word, sizeof(word));
	return word;
}

/* The stack holds argc, the arguments, the environment, and then the auxiliary vector. */
static void hide_vdso(const struct hs_remote *remote, u64 stack)
{
	const u64 ignored = AT_IGNORE;
	u64 at = stack + 8 * (word_at(remote, stack) + 2);

	while (word_at(remote, at))
		at += 8;
	for (at += 8; word_at(remote, at); at += sizeof(Elf64_auxv_t))
		if (word_at(remote, at) == AT_SYSINFO_EHDR)
			hs_remote_write(remote, at, &ignored, sizeof(ignored));
}

static void raise_heap(const struct hs_remote *remote, u64 stack)
{
	g_autofree char *status = hs_file_line("/proc/%d/stat", remote->pid);
	g_auto(GStrv) fields = g_strsplit(status ? strrchr(status, ')') : "", " ", 0);

#define FIELD(number) g_ascii_strtoull(fields[(number)-2], NULL, 10) /* as in proc(5) */
	if (g_strv_length(fields) < 50 || FIELD(47) >= LOW_ADDRESSES)
		return;
	struct prctl_mm_map map = { FIELD(26), FIELD(27), FIELD(45), FIELD(46), HIGH_HEAP,
				    HIGH_HEAP, FIELD(28), FIELD(48), FIELD(49), FIELD(50),
				    FIELD(51), NULL,	  0,	     -1 };
	u64 address = stack - sizeof(map);

	if (hs_remote_write(remote, address, &map, sizeof(map)))
		hs_remote_call(remote, remote->pid, SYS_prctl,
			       (u64[6]){ PR_SET_MM, PR_SET_MM_MAP, address, sizeof(map) });
}

void hs_cpu_mask_after_exec(const struct hs_cpu_mask *mask, pid_t pid)
{
	hs_auto_remote struct hs_remote remote = hs_remote_open(pid);
	struct user_regs_struct regs;

	if (ptrace(PTRACE_GETREGS, pid, 0, &regs) || regs.cs != USER_64_BIT_SEGMENT)
		return;
	hide_vdso(&remote, regs.rsp);
	raise_heap(&remote, regs.rsp);
	if (mask->faults) { /* exec has turned it off */
		hs_remote_call(&remote, pid, SYS_arch_prctl, (u64[6]){ ARCH_SET_CPUID, 0 });
		return;
	}
	hs_cpuid_trap(&remote, 0, UINT64_MAX);
}

bool hs_cpu_mask_answer(const struct hs_cpu_mask *mask, pid_t tid, int signal)
{
	struct user_regs_struct regs;
	u32 answer[4] = {};
	siginfo_t info;

	if (signal != (mask->faults ? SIGSEGV : SIGILL) ||
	    ptrace(PTRACE_GETSIGINFO, tid, 0, &info) || info.si_code <= 0 ||
	    ptrace(PTRACE_GETREGS, tid, 0, &regs))
		return false;
	if (mask->faults ? (u16)ptrace(PTRACE_PEEKTEXT, tid, regs.rip, 0) != HS_CPUID_CODE
			 : !hs_cpuid_is_trap(tid, regs.rip))
		return false;
	if (mask->is_of_host)
		ask_host(mask, regs.rax, regs.rcx, answer);
	for (size_t i = 0; !mask->is_of_host && i < G_N_ELEMENTS(baseline); i++)
		if (baseline[i].leaf == (u32)regs.rax)
			memcpy(answer, baseline[i].registers, sizeof(answer));
	regs.rax = answer[EAX];
	regs.rbx = answer[EBX];
	regs.rcx = answer[ECX];
	regs.rdx = answer[EDX];
	regs.rip += sizeof(u16);
	return !ptrace(PTRACE_SETREGS, tid, 0, &regs);
}
