/* Task names, paths and symbols come from the target: these keep them plain text. */
#pragma once

#include <stdio.h>

#include "base/types.h"

/* A copy in which control characters, invisible formatting and invalid UTF-8 are '?'. */
char *hs_text_safe(const char *text);
__attribute__((format(printf, 1, 0))) char *hs_text_safe_vprintf(const char *format,
								 va_list arguments);

/* Prints hs_text_safe() of the result, without spaces at its end, and a newline. */
__attribute__((format(printf, 2, 3))) void hs_print_line(FILE *out, const char *format, ...);

/* hs_text_safe(), cut or padded with spaces to exactly @columns terminal cells. */
char *hs_text_fit(const char *text, int columns);

/* hs_text_safe() as one CSV field that no spreadsheet takes for a formula. */
char *hs_text_csv(const char *text);

/* @text as one word of a shell command, quoted only if need be. For g_free(). */
char *hs_shell_word(const char *text);

/* Of the UTF-8 mark that starts @text, or 0. Reads no further than @size bytes or a NUL. */
static inline size_t hs_byte_order_mark_size(const char *text, size_t size)
{
	return size >= 3 && !strncmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
}
