/*
 * The JIT code of one process. Each function that is sampled gets offsets of its own in the
 * process's [jit] image, so code that replaces other code at one address shares no site with it.
 */
#pragma once

#include "code/jit_table.h"
#include "profile/sites.h"
#include "trace/event.h"

/* Zeroed, it is empty. */
struct hs_jit_code {
	struct hs_jit_table table;
	struct hs_image *image; /* NULL until some of it is sampled */
	u64 next_offset;
	struct hs_u64map sampled_pages; /* when each was last sampled, named or not */
};

static inline bool hs_is_generated(const struct hs_image *image)
{
	return hs_may_hold_jit_code(image->key.name) || !strcmp(image->key.name, HS_JIT_NAME);
}

void hs_jit_code_clear(struct hs_jit_code *code);

/* Returns whether it comes late: it may hold samples that have been taken for something else. */
bool hs_jit_code_add(struct hs_jit_code *code, const struct hs_jit *load);

struct hs_profile;
struct hs_process;

/* The site of @address, or NULL if no JIT compiler has named it. */
struct hs_site *hs_jit_code_site(struct hs_profile *profile, struct hs_process *process,
				 u64 address);
