/* JSON values as the command-line contract spells them. Each returns a new reference. */
#pragma once

#include <jansson.h>

#include "base/types.h"

/* Untrusted text, made safe; null for NULL. */
json_t *hs_json_text(const char *text);
/* "0x...": many readers lose integers above 2^53. */
json_t *hs_json_address(u64 address);
/* null for NaN and infinity, which stand for unknown. */
json_t *hs_json_real(double value);
json_t *hs_json_count(u64 count);
/* For fields in which "" or 0 stands for unknown, and so becomes null. */
json_t *hs_json_known_text(const char *text);
json_t *hs_json_known_count(u64 count);

static inline size_t hs_json_format(bool one_line)
{
	return JSON_REAL_PRECISION(15) | (one_line ? JSON_COMPACT : JSON_INDENT(1));
}

/* Writes @value and a newline: indented, or on one line. The caller checks @out for errors. */
void hs_json_print(FILE *out, const json_t *value, bool one_line);
