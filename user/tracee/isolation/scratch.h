/* Private temporary files and directories, under $TMPDIR. */
#pragma once

#include "base/error.h"

#define HS_SCRATCH_REMEDY "make room there, or set TMPDIR"

/* An open file that has no name, or -1 with errno set. */
int hs_scratch_file(void);
/* One that starts with the contents of @fd, whose offset stays as it is. */
int hs_scratch_copy(int fd);

/* Another description, with an offset of its own, of the file that @fd has open. */
int hs_reopen(int fd, int flags);
/* The path by which @fd was opened, for g_free(). */
char *hs_path_of(int fd);
