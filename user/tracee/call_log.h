/*
 * Logs what the outside world answers to the threads of a process, in a form that does not depend
 * on their order: see struct threads_log. A call that it does not know gets no answer.
 */
#pragma once

#include "base/buffer.h"
#include "tracee/remote.h"

struct hs_call_log;

struct hs_call_log *hs_call_log_new(const struct hs_remote *process);
void hs_call_log_free(struct hs_call_log *log);

/* For a thread at a system call's entry or exit. Returns the answer that it has got, or NULL. */
GBytes *hs_call_log_take(struct hs_call_log *log, pid_t tid);

/* Makes a struct threads_log, for the address THREADS_LOG, of @answers in the order taken. */
void hs_call_log_encode(const GPtrArray *answers, struct hs_buffer *out);
