/* What every command shares: its entry in the table, argument parsing, and how it reports. */
#pragma once

#include <argp.h>

#include "base/error.h"

enum {
	HS_EXIT_DONE = 0,
	HS_EXIT_FAILED = 1,
	HS_EXIT_USAGE = 2
};

struct hs_invocation {
	int argc; /* the command's own words, up to "--" */
	char **argv;
	char **program; /* the words after "--", or NULL */
	bool takes_program;
};

struct hs_command {
	const char *name;
	const char *summary;
	bool takes_program;
	int (*run)(const struct hs_invocation *invocation); /* returns the exit status */
};

#define HS_COMMAND(name) extern const struct hs_command hs_##name##_command;
#include "cli/commands.def"
#undef HS_COMMAND

/* Parses into @options, which the parser finds in state->input. Exits on --help or misuse. */
void hs_parse_arguments(const struct argp *argp, const struct hs_invocation *invocation,
			void *options);

/* For argp parsers. Each exits with a usage error that names @option and what it accepts. */
u64 hs_parse_count(struct argp_state *state, const char *option, const char *text, u64 least,
		   u64 most); /* takes k, M, G (powers of 1000) and Ki, Mi, Gi */
double hs_parse_real(struct argp_state *state, const char *option, const char *text, double least,
		     double most);

/* Reports misuse, with untrusted text made safe, and exits. */
__attribute__((format(printf, 2, 3), noreturn)) void hs_usage_error(struct argp_state *state,
								    const char *format, ...);

/* Prints cause and remedy on stderr, and returns HS_EXIT_FAILED. */
int hs_report_failure(const struct hs_err *err);
/* Prints cause and remedy of something that the command goes on without. */
void hs_report_warning(const struct hs_err *warning);
/* One line of progress on stderr, with untrusted text made safe. */
__attribute__((format(printf, 1, 2))) void hs_say(const char *format, ...);
