/* Writes an aggregator's events to a recording, or to a series of them. */
#pragma once

#include "aggregator/aggregator.h"

#define HS_LEAST_MAX_BYTES 64000

/* Zeroed, it is one file of any size. */
struct hs_rotation {
	u64 max_bytes; /* of each file; without @rotates, reaching it stops the capture */
	u64 max_ns; /* of each file */
	bool rotates; /* the files are PATH.0001, PATH.0002 and so on */
	u64 keep; /* older files of this series are removed; 0 keeps all */
};

struct hs_recorder_totals {
	u64 samples, bytes, files; /* with those that have been removed */
	bool reached_max_bytes; /* and stopped there */
};

struct hs_recorder;

/* Both observe @aggregator from now on, and complete the file when its events end. */
int hs_recorder_open(struct hs_aggregator *aggregator, const char *path, struct hs_recorder **out,
		     struct hs_err *err);
int hs_recorder_open_series(struct hs_aggregator *aggregator, const char *path,
			    const struct hs_rotation *rotation, struct hs_recorder **out,
			    struct hs_err *err);
void hs_recorder_free(struct hs_recorder *recorder);
HS_DEFINE_AUTO(hs_recorder, hs_recorder_free)

struct hs_recorder_totals hs_recorder_totals(const struct hs_recorder *recorder);
/* The name of the @number-th file of a series, from 1; for g_free(). */
char *hs_recorder_part_path(const char *path, u64 number);
