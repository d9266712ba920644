/* What one run of a simulator printed, whichever simulator it was. */
#pragma once

#include "simulators/estimate/estimate.h"

struct hs_statistic {
	char *name;
	double value; /* NaN where the simulator printed that */
};

struct hs_statistics {
	bool is_finished; /* else nothing below is known */
	double instructions, cycles; /* summed over cores */
	double seconds; /* elapsed, or NaN */
	double warmup; /* instructions before those, or NaN */
	GArray *list; /* of struct hs_statistic */
	const char *doubt; /* a warning, to follow the file's name; or NULL */
	const char *fault, *remedy; /* the same, for a result that must not be used */
};

struct hs_simulator {
	const char *name;
	bool (*wrote)(const char *text);
	void (*read)(const char *text, struct hs_statistics *statistics);
	bool omits_zeros, ignores_case;
	bool runs_no_programs; /* as hwsamp exports to it */
};

extern const struct hs_simulator hs_gem5_output, hs_sniper_output, hs_champsim_text,
	hs_champsim_json;

/* Takes @name, which is from g_malloc(). */
void hs_statistics_add(struct hs_statistics *statistics, char *name, double value);
/* Of those that match @pattern, as fnmatch() with @flags has it. NaN if none has a value. */
double hs_statistics_sum(const struct hs_statistics *statistics, const char *pattern, int flags);
/* The same, and how many match. */
double hs_statistics_match(const struct hs_statistics *statistics, const char *pattern, int flags,
			   size_t *matches);
