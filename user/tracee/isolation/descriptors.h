/*
 * The descriptors that a command inherits. A rehearsal gets a stand-in of the same kind for each,
 * so that it buffers and seeks as the real run will, and neither uses up input nor writes output.
 */
#pragma once

#include "tracee/isolation/drain.h"

struct hs_descriptors;

/* Of those that are open now, and not to be closed on exec. */
struct hs_descriptors *hs_descriptors_new(void);
void hs_descriptors_free(struct hs_descriptors *descriptors);

/* @drain is NULL for the real run. It gets the end of a rehearsal's stderr into @errors. */
int hs_descriptors_begin(struct hs_descriptors *descriptors, struct hs_drain *drain,
			 GByteArray *errors, struct hs_err *err);
/* In the child, once it has entered the sandbox. Returns 0, or -1 with errno set. */
int hs_descriptors_install(const struct hs_descriptors *descriptors);
int hs_descriptors_end(struct hs_descriptors *descriptors, GByteArray *errors, struct hs_err *err);

/* A file, not the caller's, with what was read from a pipe or terminal on stdin; or -1. */
int hs_descriptors_input_copy(const struct hs_descriptors *descriptors);
