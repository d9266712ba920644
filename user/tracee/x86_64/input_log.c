#include "tracee/input_log.h"

#include <elf.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "base/clock.h"
#include "base/proc.h"
#include "tracee/isolation/scratch.h"
#include "tracee/syscall_effects.h"

#define FIRST_RESTART_CODE 512 /* ERESTARTSYS; the kernel's own go up to 516 */
#define LAST_RESTART_CODE 516
#define XSAVE_FEATURES 512 /* offsets in the standard layout */
#define XSAVE_UPPER_HALVES 576
#define AVX_FEATURE 4
#define RED_ZONE 128
#define LARGEST_SIGNAL_FRAME 16384
#define LONGEST_DELAY_NS HS_NS_PER_S

struct hs_input_log {
	const struct hs_remote *remote;
	FILE *file;
	struct hs_effects effects;
	/* The last input, which a signal may still change. */
	struct engine_input input;
	struct engine_registers registers;
	bool is_pending, is_in_call, will_restart;
	GArray *delayed; /* of siginfo_t */
	u32 raised; /* of those, again */
	u64 delayed_since_ns;
	const char *gap;
};

int hs_registers_read(pid_t tid, struct engine_registers *registers)
{
	u8 state[XSAVE_UPPER_HALVES + sizeof(registers->upper_halves)] = {};
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, 0, &r))
		return -1;
	*registers = (struct engine_registers){
		.general = { r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9,
			     r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 },
		.pc = r.rip,
		.flags = r.eflags,
		.thread_pointer = r.fs_base,
	};
	ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &(struct iovec){ state, sizeof(state) });
	if (state[XSAVE_FEATURES] & AVX_FEATURE)
		memcpy(registers->upper_halves, state + XSAVE_UPPER_HALVES,
		       sizeof(registers->upper_halves));
	return ptrace(PTRACE_GETFPREGS, tid, 0, registers->fxsave);
}

static bool is_restart_code(s64 result)
{
	return result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE;
}

static void flush(struct hs_input_log *log)
{
	if (!log->is_pending)
		return;
	log->input.effect_count = log->effects.count;
	fwrite(&log->input, sizeof(log->input), 1, log->file);
	if (log->input.outcome == ENGINE_JUMPS)
		fwrite(&log->registers, sizeof(log->registers), 1, log->file);
	if (log->effects.count)
		fwrite(log->effects.encoded.data, log->effects.encoded.size, 1, log->file);
	hs_effects_clear(&log->effects);
	log->is_pending = false;
}

static void begin_input(struct hs_input_log *log, struct engine_input input)
{
	flush(log);
	log->input = input;
	log->is_pending = true;
}

static void note_jump(struct hs_input_log *log)
{
	log->input.outcome = ENGINE_JUMPS;
	log->will_restart = false;
	hs_registers_read(log->remote->pid, &log->registers);
}

static s64 set_clock(const struct hs_remote *remote, int mode)
{
	return hs_remote_call(remote, remote->pid, SYS_prctl, (u64[6]){ PR_SET_TSC, mode });
}

int hs_input_log_begin(const struct hs_remote *remote, const struct engine_registers *registers,
		       u64 skipped, struct hs_input_log **out, struct hs_err *err)
{
	struct hs_input_log *log = *out = g_new0(struct hs_input_log, 1);

	log->remote = remote;
	log->delayed = g_array_new(false, false, sizeof(siginfo_t));
	log->file = fdopen(hs_scratch_file(), "w+");
	hs_effects_init(&log->effects, remote);
	if (!log->file)
		return hs_fail_errno(err, HS_SCRATCH_REMEDY, "cannot write in %s", g_get_tmp_dir());
	if (set_clock(remote, PR_TSC_SIGSEGV))
		return hs_fail_errno(err, NULL, "cannot make process %d's clock fault",
				     remote->pid);
	begin_input(log,
		    (struct engine_input){ .kind = ENGINE_BEGINNING, .outcome = ENGINE_JUMPS });
	log->registers = *registers;
	hs_effects_of_beginning(&log->effects, skipped);
	return 0;
}

static void raise_delayed(struct hs_input_log *log)
{
	for (; log->raised < log->delayed->len; log->raised++)
		tgkill(log->remote->pid, log->remote->pid,
		       g_array_index(log->delayed, siginfo_t, log->raised).si_signo);
}

int hs_input_log_end(struct hs_input_log *log, bool is_stopped, struct hs_err *err)
{
	if (log->is_in_call) /* exit, or exec */
		log->input.outcome = ENGINE_EXITS;
	flush(log);
	if (is_stopped) {
		set_clock(log->remote, PR_TSC_ENABLE);
		raise_delayed(log);
	}
	if (fflush(log->file) || ferror(log->file) || lseek(fileno(log->file), 0, SEEK_SET))
		return hs_fail_errno(err, HS_SCRATCH_REMEDY,
				     "cannot keep the program's inputs in %s", g_get_tmp_dir());
	return 0;
}

void hs_input_log_free(struct hs_input_log *log)
{
	if (!log)
		return;
	if (log->file)
		fclose(log->file);
	hs_effects_release(&log->effects);
	g_array_unref(log->delayed);
	g_free(log);
}

int hs_input_log_fd(const struct hs_input_log *log)
{
	return fileno(log->file);
}

GArray *hs_input_log_files(const struct hs_input_log *log)
{
	return log->effects.files;
}

void hs_input_log_syscall(struct hs_input_log *log)
{
	struct __ptrace_syscall_info call;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, log->remote->pid, sizeof(call), &call) < 0)
		return;
	if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
		/* To the program, a call and its restarts are one. */
		if (!log->will_restart) {
			begin_input(log, (struct engine_input){ .kind = ENGINE_SYSCALL,
								.number = call.entry.nr });
			hs_effects_before_syscall(&log->effects, call.entry.nr, call.entry.args);
		}
		log->is_in_call = true;
		raise_delayed(log);
	} else if (log->is_in_call) {
		log->is_in_call = false;
		log->will_restart = is_restart_code(call.exit.rval);
		log->input.results[0] = call.exit.rval;
		hs_effects_after_syscall(&log->effects, call.exit.rval);
		if (log->input.number == SYS_rt_sigreturn || log->input.number == SYS_arch_prctl)
			note_jump(log);
	}
}

static void note_answer(struct hs_input_log *log, enum engine_input_kind kind,
			const struct user_regs_struct *regs)
{
	begin_input(log, (struct engine_input){
				 .kind = kind,
				 .outcome = ENGINE_ANSWERS,
				 .results = { regs->rax, regs->rcx, regs->rdx, regs->rbx } });
}

void hs_input_log_cpu_answer(struct hs_input_log *log)
{
	struct user_regs_struct regs;

	if (!ptrace(PTRACE_GETREGS, log->remote->pid, 0, &regs))
		note_answer(log, ENGINE_CPUID, &regs);
}

static bool answer_clock(struct hs_input_log *log, struct user_regs_struct *regs)
{
	u8 code[3] = {};
	u32 processor;

	hs_remote_read(log->remote, regs->rip, code, sizeof(code));
	bool tells_processor = !memcmp(code, "\x0f\x01\xf9", 3);

	if (!tells_processor && memcmp(code, "\x0f\x31", 2) != 0)
		return false;
	u64 ticks = __rdtscp(&processor);

	regs->rax = (u32)ticks;
	regs->rdx = ticks >> 32;
	regs->rcx = tells_processor ? processor : regs->rcx;
	regs->rip += 2 + tells_processor;
	note_answer(log, tells_processor ? ENGINE_RDTSCP : ENGINE_RDTSC, regs);
	return !ptrace(PTRACE_SETREGS, log->remote->pid, 0, regs);
}

static bool has_handler(pid_t pid, int signal)
{
	return hs_proc_status(pid, "\nSigCgt:", 16) >> (signal - 1) & 1;
}

/* A single step stops at the handler's first instruction, once the kernel has built its frame. */
static void enter_handler(struct hs_input_log *log, int signal, u64 stack)
{
	pid_t pid = log->remote->pid;
	int status;

	for (u32 i = 0; i < log->raised; i++) {
		if (g_array_index(log->delayed, siginfo_t, i).si_signo != signal)
			continue;
		ptrace(PTRACE_SETSIGINFO, pid, 0, &g_array_index(log->delayed, siginfo_t, i));
		g_array_remove_index(log->delayed, i);
		log->raised--;
		break;
	}
	if (ptrace(PTRACE_SINGLESTEP, pid, 0, signal) || waitpid(pid, &status, __WALL) < 0)
		return;
	note_jump(log);
	u64 frame = log->registers.general[HS_STACK_POINTER], size = stack - RED_ZONE - frame;

	hs_effects_add_write(&log->effects, frame,
			     size < LARGEST_SIGNAL_FRAME ? size : HS_PAGE / 2);
}

static void delay(struct hs_input_log *log, const siginfo_t *info)
{
	for (u32 i = log->raised; i < log->delayed->len; i++)
		if (g_array_index(log->delayed, siginfo_t, i).si_signo == info->si_signo &&
		    info->si_signo < SIGRTMIN)
			return;
	if (log->raised == log->delayed->len)
		log->delayed_since_ns = hs_now_ns();
	g_array_append_vals(log->delayed, info, 1);
}

int hs_input_log_signal(struct hs_input_log *log, int signal)
{
	struct user_regs_struct regs;
	pid_t pid = log->remote->pid;
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, pid, 0, &info) || ptrace(PTRACE_GETREGS, pid, 0, &regs))
		return signal;
	bool is_fault =
		info.si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
				     signal == SIGILL || signal == SIGTRAP);

	if (is_fault && signal == SIGSEGV && answer_clock(log, &regs))
		return 0;
	if (is_fault)
		log->gap = "the program handles a fault there, such as SIGSEGV";
	/* Ending the log takes the thread past this stop. A fault comes again by itself. */
	if (log->gap) {
		if (!is_fault || signal == SIGTRAP)
			tgkill(pid, pid, signal);
		return 0;
	}
	log->will_restart |= (s64)regs.orig_rax >= 0 && is_restart_code(regs.rax);
	if (!has_handler(pid, signal))
		return signal;
	if ((s64)regs.orig_rax >= 0 && log->input.kind == ENGINE_SYSCALL)
		enter_handler(log, signal, regs.rsp);
	else
		delay(log, &info);
	return 0;
}

const char *hs_input_log_gap(struct hs_input_log *log)
{
	if (log->raised < log->delayed->len &&
	    hs_now_ns() - log->delayed_since_ns > LONGEST_DELAY_NS) {
		log->gap = "a signal comes there, far from any system call";
		raise_delayed(log);
	}
	return log->gap;
}
