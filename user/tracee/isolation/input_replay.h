/*
 * Gives each run of a command the same bytes from a pipe, socket or terminal, in the same pieces.
 * Only what the command reads is taken from the source, so the rest stays for the next reader.
 */
#pragma once

#include "base/error.h"

struct hs_input_replay;

/* Takes @source. */
struct hs_input_replay *hs_input_replay_new(int source);
void hs_input_replay_free(struct hs_input_replay *replay);

/* *@fd, which is the caller's to close, yields the input from its start. */
int hs_input_replay_begin(struct hs_input_replay *replay, bool is_last_run, int *fd,
			  struct hs_err *err);
/* Fails if the input could not be kept. The run then saw it end early, and nothing is lost. */
int hs_input_replay_end(struct hs_input_replay *replay, struct hs_err *err);

/* A file, still the replay's, with all that was read before the last run; or -1 if nothing was. */
int hs_input_replay_copy(const struct hs_input_replay *replay);
