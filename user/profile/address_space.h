/* The executable mappings of one process. The newest mapping of an address wins. */
#pragma once

#include "code/image.h"

struct hs_mapping {
	u64 start, end;
	u64 offset; /* of @start, in the image */
	struct hs_image *image;
	bool may_hold_jit_code; /* no ordinary file is behind it */
	bool is_located; /* hs_images_locate() has had its turn */
	u32 epoch; /* see struct hs_profile */
};

struct hs_address_space {
	GTree *mappings; /* never overlapping; NULL while there are none */
	struct hs_mapping *last_found;
	u32 changes; /* how often an address may have got another meaning */
};

void hs_address_space_clear(struct hs_address_space *space);
void hs_address_space_copy(struct hs_address_space *to, const struct hs_address_space *from);
void hs_address_space_map(struct hs_address_space *space, const struct hs_mapping *mapping);
struct hs_mapping *hs_address_space_search(struct hs_address_space *space, u64 address);
/*
 * Whether @mapping shows, at another address, a part of what a larger one does. V8 runs its
 * built-in functions from such a copy. A library that was loaded again is mapped whole, so it is
 * none.
 */
bool hs_address_space_is_copy(const struct hs_address_space *space,
			      const struct hs_mapping *mapping);

/* Valid until the space next changes. */
static inline struct hs_mapping *hs_address_space_find(struct hs_address_space *space, u64 address)
{
	struct hs_mapping *last = space->last_found;

	return last && last->start <= address && address < last->end
		       ? last
		       : hs_address_space_search(space, address);
}
