/* FIFOs that were there before the command, and so lead to other programs. */
#pragma once

#include "tracee/isolation/call.h"
#include "tracee/isolation/drain.h"

struct hs_fifos;

struct hs_fifos *hs_fifos_new(void);
void hs_fifos_free(struct hs_fifos *fifos);

/* Whether a rehearsal has read from one, so that the real run must be given what it read. */
bool hs_fifos_were_read(const struct hs_fifos *fifos);

/* @drain is NULL for the real run. */
void hs_fifos_begin(struct hs_fifos *fifos, struct hs_drain *drain);
/* The nth opening for reading gets in every run what it got in the first. */
struct hs_answer hs_fifos_open(struct hs_fifos *fifos, const char *path, int flags);
int hs_fifos_end(struct hs_fifos *fifos, struct hs_err *err);
