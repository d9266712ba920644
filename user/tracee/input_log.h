/*
 * Logs all that comes into a process from outside, for the engine to replay: what system calls
 * return and write, the clock, the CPU's answers, and signals. The process has one thread.
 */
#pragma once

#include "base/error.h"
#include "hwsamp_engine.h"
#include "tracee/remote.h"

struct hs_input_log;

/*
 * Begins with the process, which is stopped, as it is now but for @registers. The memory at
 * @skipped is ours. Its system calls must be traced from here on.
 */
int hs_input_log_begin(const struct hs_remote *remote, const struct engine_registers *registers,
		       u64 skipped, struct hs_input_log **out, struct hs_err *err);
/* If the process is still there, @is_stopped outside a system call, it goes on as before. */
int hs_input_log_end(struct hs_input_log *log, bool is_stopped, struct hs_err *err);
void hs_input_log_free(struct hs_input_log *log);

/* The log's own, and those of the files that it names. */
int hs_input_log_fd(const struct hs_input_log *log);
GArray *hs_input_log_files(const struct hs_input_log *log);

void hs_input_log_syscall(struct hs_input_log *log);
void hs_input_log_cpu_answer(struct hs_input_log *log);
/*
 * A replay can place a signal only at an input, so others wait for the next system call.
 * Returns the signal to deliver now, or 0. If there is a gap afterwards, end the log.
 */
int hs_input_log_signal(struct hs_input_log *log, int signal);

/* Why the log can no longer be replayed from here on, or NULL. Ask it now and then. */
const char *hs_input_log_gap(struct hs_input_log *log);

#define HS_STACK_POINTER 4 /* among the general registers */

/* Of a stopped thread. Returns 0 or -1. */
int hs_registers_read(pid_t tid, struct engine_registers *registers);
