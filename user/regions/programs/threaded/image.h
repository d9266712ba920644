/* A process's memory: a stopped copy, and what has been changed since. */
#pragma once

#include "hwsamp_threads.h"
#include "regions/programs/window.h"
#include "tracee/remote.h"

struct hs_memory_image {
	const struct hs_remote *copy;
	const GArray *mappings; /* the copy's */
	GArray *ranges; /* of struct threads_range: all that is mapped, in order and disjoint */
	GArray *zeroed; /* likewise: where the copy no longer counts */
	GHashTable *changed; /* pages, by address */
};

struct hs_memory_image *hs_memory_image_new(const struct hs_remote *copy, const GArray *mappings);
void hs_memory_image_free(struct hs_memory_image *image);
HS_DEFINE_AUTO(hs_memory_image, hs_memory_image_free)

void hs_memory_image_map_zeros(struct hs_memory_image *image, u64 address, u64 size);
bool hs_memory_image_holds(const struct hs_memory_image *image, u64 address);
/* The nearest pages that are free, or 0 if a jump does not reach them. */
u64 hs_memory_image_room_near(const struct hs_memory_image *image, u64 address, u64 size);

void hs_memory_image_read(const struct hs_memory_image *image, u64 address, void *bytes, u64 size);
void hs_memory_image_write(struct hs_memory_image *image, u64 address, const void *bytes, u64 size);

/* The addresses (u64) of the pages that may hold more than zeros, in order. */
GArray *hs_memory_image_filled_pages(const struct hs_memory_image *image);
/* The ranges, less the pages in two such lists. */
GArray *hs_memory_image_ranges_without(const struct hs_memory_image *image, const GArray *some,
				       const GArray *others);

/* The copy's, or NULL. */
const struct hs_remote_mapping *hs_memory_image_mapping_at(const struct hs_memory_image *image,
							   u64 address);
/* Sorts a GArray of u64, and drops repeats. */
void hs_addresses_settle(GArray *addresses);
