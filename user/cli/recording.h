/* What the commands that read a recording share. */
#pragma once

#include "aggregator/aggregator.h"
#include "cli/command.h"

#define HS_DEFAULT_RECORDING "hwsamp.hws"

/* For an argp parser's ARGP_KEY_ARG: sets *@path, and refuses a second file. */
void hs_parse_recording_path(struct argp_state *state, const char *text, const char **path);

/* The same, for a command that also runs programs: one that lacks its '--' is refused. */
void hs_parse_file_or_program(struct argp_state *state, const char *text, const char **path);

/* --symfs DIR, as an argp child whose input is the address of hs_aggregator_options.symfs. */
extern const struct argp hs_symfs_argp;

/* What is missing from a recording that has been read, as a new array of struct hs_err. */
GArray *hs_gaps_of(const struct hs_aggregator *aggregator);
/* Warns of damage, and of binaries that were refused or not found. */
void hs_warn_of_gaps(const struct hs_aggregator *aggregator);

/* Reads the rest of the file, and warns of whatever is missing from it. */
int hs_read_to_end(struct hs_aggregator *aggregator, struct hs_err *err);
