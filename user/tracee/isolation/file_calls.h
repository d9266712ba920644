/*
 * The guard's answers to calls that name files. A file that a rehearsal writes and that no overlay
 * takes gets a shadow: a private copy, which later openings of its path find.
 */
#pragma once

#include "tracee/isolation/fifos.h"

struct hs_file_calls {
	struct hs_fifos *fifos;
	bool is_rehearsal; /* else only FIFOs are of interest */
	GHashTable *shadows; /* path -> descriptor, or -1 if the file was deleted */
	time_t started;
};

void hs_file_calls_init(struct hs_file_calls *files, struct hs_fifos *fifos, bool is_rehearsal);
void hs_file_calls_release(struct hs_file_calls *files);

/* open, creat, openat and openat2. */
struct hs_answer hs_answer_open(struct hs_file_calls *files, const struct hs_call *call);
/* These two are asked only where there is no sandbox. */
struct hs_answer hs_answer_unlink(struct hs_file_calls *files, const struct hs_call *call);
struct hs_answer hs_answer_mkdir(const struct hs_call *call);
