/* A site is a place in the code, (image, offset), with a small number that tallies use as key. */
#pragma once

#include "code/image.h"
#include "code/inlines.h"
#include "profile/portion.h"

struct hs_site {
	struct hs_image *image;
	u64 offset;
	struct hs_function *known_function; /* use hs_site_function(): it may turn up later */
	u32 id;
	/* Where the code is unknown, a site is its own block, and its function is its 256 bytes. */
	u32 block_id, function_id; /* of the sites at which they start */
	u32 block_instructions; /* 0 if unknown */
	u32 epoch; /* see struct hs_profile */
	u32 described_epoch; /* in which the recorder last wrote what is inlined here */
	bool is_kernel;
	u64 samples; /* of every event */
	struct hs_portion portion;
};

struct hs_sites {
	GPtrArray *by_id;
	bool skips_blocks; /* set it if nobody looks at them; see hs_profile_sampled_site() */
};

void hs_sites_init(struct hs_sites *sites);
void hs_sites_release(struct hs_sites *sites);
struct hs_site *hs_sites_add(struct hs_sites *sites, struct hs_image *image, u64 offset);

static inline struct hs_site *hs_site_by_id(const struct hs_sites *sites, u64 id)
{
	return sites->by_id->pdata[id];
}

/* Sites live as long as @sites. */
static inline struct hs_site *hs_sites_get(struct hs_sites *sites, struct hs_image *image,
					   u64 offset)
{
	struct hs_site *site = GSIZE_TO_POINTER(hs_u64map_get(&image->sites, offset));

	return site ?: hs_sites_add(sites, image, offset);
}

/* NULL if the code there is unknown. */
struct hs_function *hs_site_function(const struct hs_site *site);
/* "function+0x40", or "libm.so.6+0x2f4e0" without a symbol. Untrusted text, for g_free(). */
char *hs_site_label(const struct hs_site *site);
/* "file.c:88" for g_free(), or NULL. */
char *hs_site_source(const struct hs_site *site);
/*
 * The functions that were inlined into hs_site_function() at the site, outermost first. Returns
 * how many. Their text is untrusted, and lasts until the next event.
 */
u32 hs_site_inlined(const struct hs_site *site, struct hs_inlined found[HS_MAX_INLINED]);
