/* Files by build id from the servers in $DEBUGINFOD_URLS. Asking can take minutes. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

struct hs_debuginfod;

enum hs_debuginfod_file {
	HS_DEBUGINFOD_EXECUTABLE,
	HS_DEBUGINFOD_DEBUG_FILE,
};

/* NULL if the variable names no server. Nothing is loaded or asked yet. */
struct hs_debuginfod *hs_debuginfod_new(void);
void hs_debuginfod_free(struct hs_debuginfod *debuginfod);

/* The path of the file in the client's cache, for g_free(); or NULL. */
char *hs_debuginfod_fetch(struct hs_debuginfod *debuginfod, const struct hs_build_id *id,
			  enum hs_debuginfod_file kind);
/* Why it has stopped asking, or NULL. */
const struct hs_err *hs_debuginfod_failure(const struct hs_debuginfod *debuginfod);
