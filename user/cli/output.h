/* A result that goes to a file of the user's choice, or with "-" to stdout. */
#pragma once

#include "base/error.h"

/* Fails if @path, which @option gave, is the @recording that is to be read. */
int hs_output_check(const char *option, const char *path, const char *recording,
		    struct hs_err *err);
/* Says what it wrote, or why it could not. Returns the exit status. */
int hs_output_write(const char *path, const void *data, size_t size);
