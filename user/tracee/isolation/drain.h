/* Reads and discards what a rehearsal writes to pipes, sockets and terminals. */
#pragma once

#include "base/error.h"

struct hs_drain;

int hs_drain_start(struct hs_drain **out, struct hs_err *err);
/* Takes @fd. If @kept is not NULL, the last of what is read is there once the drain is freed. */
void hs_drain_add(struct hs_drain *drain, int fd, GByteArray *kept);
void hs_drain_free(struct hs_drain *drain);

#define HS_DRAIN_KEPT_BYTES (1 << 20)
