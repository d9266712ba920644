/* Gives each run of a program the same standard input. */
#pragma once

#include "base/error.h"

struct hs_input_replay;

/* A file is rewound. A pipe or terminal is passed on through a pipe, and copied to @copy_path. */
struct hs_input_replay *hs_input_replay_new(const char *copy_path);
void hs_input_replay_free(struct hs_input_replay *replay);

/* Whether it will write to @copy_path. */
bool hs_input_replay_copies(const struct hs_input_replay *replay);

/* *@fd is the next run's standard input, until hs_input_replay_end(). */
int hs_input_replay_begin(struct hs_input_replay *replay, int *fd, struct hs_err *err);
int hs_input_replay_end(struct hs_input_replay *replay, struct hs_err *err);

/* The file that holds the input, for g_free(); NULL if there was none. */
char *hs_input_replay_file(const struct hs_input_replay *replay);
