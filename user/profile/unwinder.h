/* Turns the copy of a stack that came with a sample into its callers. */
#pragma once

#include "profile/profile.h"

struct hs_unwinder;

struct hs_unwinder *hs_unwinder_new(struct hs_profile *profile);
void hs_unwinder_free(struct hs_unwinder *unwinder);

/*
 * For a sample that has a dump, before the profile takes it. Returns it without one, valid until
 * the next call. Only addresses in the task's code become callers, so no data can pass for one.
 */
const struct hs_event *hs_unwind(struct hs_unwinder *unwinder, const struct hs_event *event);
