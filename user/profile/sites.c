#include "profile/sites.h"

#include "code/lines.h"

#define UNKNOWN_FUNCTION_BYTES 256
#define SLAB_SITES 1024 /* side by side, the hot ones take few pages */

void hs_sites_init(struct hs_sites *sites)
{
	sites->by_id = g_ptr_array_new();
}

void hs_sites_release(struct hs_sites *sites)
{
	for (u32 id = 0; id < sites->by_id->len; id += SLAB_SITES)
		g_free(hs_site_by_id(sites, id));
	g_ptr_array_unref(sites->by_id);
}

static struct hs_site *allocate(const struct hs_sites *sites)
{
	u32 id = sites->by_id->len;

	return id % SLAB_SITES ? hs_site_by_id(sites, id - 1) + 1
			       : g_new(struct hs_site, SLAB_SITES);
}

struct hs_site *hs_sites_add(struct hs_sites *sites, struct hs_image *image, u64 offset)
{
	if (offset == HS_U64MAP_NO_KEY)
		return hs_sites_get(sites, image, offset - 1); /* no instruction starts there */

	struct hs_function *function = hs_image_function_at(image, offset);
	const struct hs_block *block =
		function && !sites->skips_blocks ? hs_function_block_at(function, offset) : NULL;
	u64 function_start = function ? function->start : offset - offset % UNKNOWN_FUNCTION_BYTES;
	struct hs_site *site = allocate(sites);

	*site = (struct hs_site){ .image = image,
				  .offset = offset,
				  .known_function = function,
				  .id = sites->by_id->len,
				  .block_instructions = block ? block->instructions : 0,
				  .is_kernel = !strcmp(image->key.name, HS_KERNEL_NAME) };
	g_ptr_array_add(sites->by_id, site);
	*hs_u64map_at(&image->sites, offset) = GPOINTER_TO_SIZE(site);
	site->block_id = hs_sites_get(sites, image, block ? block->start : offset)->id;
	site->function_id = hs_sites_get(sites, image, function_start)->id;
	return site;
}

struct hs_function *hs_site_function(const struct hs_site *site)
{
	return site->known_function ?: hs_image_function_at(site->image, site->offset);
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *hs_site_label(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	if (function && function->name)
		return g_strdup_printf("%s+0x%" PRIx64, function->name,
				       site->offset - function->start);
	return g_strdup_printf("%s+0x%" PRIx64, base_name(site->image->key.name), site->offset);
}

char *hs_site_source(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);
	struct hs_source_line line;

	if (!function || !hs_function_line_at(function, site->offset, &line))
		return NULL;
	return g_strdup_printf("%s:%" PRIu64, base_name(line.file), line.line);
}

u32 hs_site_inlined(const struct hs_site *site, struct hs_inlined found[HS_MAX_INLINED])
{
	struct hs_function *function = hs_site_function(site);

	return function ? hs_function_inlined_at(function, site->offset, found) : 0;
}
