/* A system call of the command that waits for the guard's answer. */
#pragma once

#include "base/types.h"

struct hs_call {
	int tid, number;
	u64 arguments[6];
	bool is_sandboxed;
};

/* Zeroed, it lets the kernel carry the call out. */
struct hs_answer {
	enum {
		HS_CALL_PROCEEDS,
		HS_CALL_RETURNS, /* @value, which may be a negative errno */
		HS_CALL_OPENS, /* our descriptor @value, which is then closed here */
	} kind;
	int value;
	bool closes_on_exec;
	char *refusal; /* owned: "connect to ...", if the command may have needed that */
};

#define HS_PROCEED ((struct hs_answer){})
#define HS_RETURN(result) ((struct hs_answer){ .kind = HS_CALL_RETURNS, .value = (result) })
#define HS_REFUSE(result, ...)                        \
	((struct hs_answer){ .kind = HS_CALL_RETURNS, \
			     .value = (result),       \
			     .refusal = g_strdup_printf(__VA_ARGS__) })

/* Copies up to @size bytes of the caller's memory, and returns how many. */
size_t hs_call_read(const struct hs_call *call, u64 address, void *bytes, size_t size);
/* The path at @address, relative to the caller's @directory, from its root. NULL if unreadable. */
char *hs_call_path(const struct hs_call *call, int directory, u64 address);
/* An O_PATH descriptor of such a path as the caller sees it, or -1 with errno set. */
int hs_call_resolve(const struct hs_call *call, const char *path, int flags);
