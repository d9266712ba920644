/* Reads and changes a traced process, and makes system calls in it. */
#pragma once

#include <sys/types.h>

#include "base/types.h"

#define HS_PAGE UINT64_C(4096)

struct hs_remote {
	pid_t pid;
	int memory;
	u64 syscall_code; /* where a system call instruction is; if 0, it must have one thread */
};

/* @memory is -1 on failure, and all that follows then fails too. */
struct hs_remote hs_remote_open(pid_t pid);
void hs_remote_close(struct hs_remote *remote);
/* Closes it and ends its process, if it has one. */
void hs_remote_kill(struct hs_remote *remote);
#define hs_auto_remote __attribute__((cleanup(hs_remote_close)))

/* Returns how many bytes could be read. */
size_t hs_remote_read(const struct hs_remote *remote, u64 address, void *bytes, size_t size);
bool hs_remote_write(const struct hs_remote *remote, u64 address, const void *bytes, size_t size);

/* In a thread that is stopped outside any system call. Returns -1 and sets errno on failure. */
s64 hs_remote_call(const struct hs_remote *remote, pid_t tid, long number, const u64 arguments[6]);
/* Runs a thread up to its next system call stop. Returns 0 or -1. */
int hs_step_to_syscall(pid_t tid);

struct hs_remote_mapping {
	u64 start, end, offset;
	bool is_writable, is_executable, is_shared;
	char *path; /* empty if it is anonymous */
};

/* A GArray of struct hs_remote_mapping, by address. */
GArray *hs_remote_mappings(pid_t tid);
