/* Replaces the root of a private mount namespace by a copy-on-write view of all its files. */
#pragma once

#include "base/error.h"

/*
 * What is written goes under @scratch. @busy_directories are those that the command is likely to
 * write in. Call it in a process of its own: it changes the root and the working directory.
 */
int hs_overlay_enter(const char *scratch, char *const *busy_directories, bool has_user_namespace,
		     struct hs_err *err);
