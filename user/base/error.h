/*
 * Functions return 0 or a negative errno. The one that knows the cause fills the caller's
 * struct hs_err, once; callers pass the code up, and only a command prints.
 */
#pragma once

#include "base/types.h"

struct hs_err {
	char cause[1024];
	const char *remedy; /* static or interned text, or NULL */
};

__attribute__((format(printf, 3, 4))) void hs_err_set(struct hs_err *err, const char *remedy,
						      const char *format, ...);

/* Fills @err and yields -@errnum, never 0. A macro, so that static analysis sees that. */
#define hs_fail(err, errnum, remedy, ...)             \
	({                                            \
		int errnum_ = (errnum);               \
		hs_err_set(err, remedy, __VA_ARGS__); \
		errnum_ > 0 ? -errnum_ : -EIO;        \
	})

/* Like hs_fail() for a failed system call: takes errno, and appends its text to the cause. */
#define hs_fail_errno(err, remedy, format, ...) \
	hs_fail(err, errno, remedy, format ": %m", ##__VA_ARGS__)

/* Appends to a GArray of struct hs_err: something the user should know, but that stops nothing. */
#define hs_warn(warnings, remedy, ...)                      \
	do {                                                \
		struct hs_err warning_;                     \
		hs_err_set(&warning_, remedy, __VA_ARGS__); \
		g_array_append_val(warnings, warning_);     \
	} while (0)
