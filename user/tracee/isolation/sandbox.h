/* Throw-away namespaces: a view of all files that keeps its changes, and no network but loopback.
 */
#pragma once

#include "base/error.h"

struct hs_sandbox;

/* Fails where the system allows none. @program tells which directories are likely to be used. */
int hs_sandbox_open(char *const *program, struct hs_sandbox **out, struct hs_err *err);
void hs_sandbox_close(struct hs_sandbox *sandbox);

/* In a child, which keeps its working directory. Returns 0, or -1 with errno set. */
int hs_sandbox_enter(const struct hs_sandbox *sandbox);

/* A path of ours that leads to its root directory. */
const char *hs_sandbox_root(const struct hs_sandbox *sandbox);
