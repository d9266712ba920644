#include "code/image.h"

/* Functions that overlap compare equal, so a one-byte function finds the one around it. */
static int compare_functions(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
	const struct hs_function *a = left, *b = right;

	if (a->start < b->start)
		return b->start - a->start < a->size ? 0 : -1;
	return a->start - b->start >= b->size;
}

void hs_image_add_function(struct hs_image *image, struct hs_function *function)
{
	struct hs_function *known = g_tree_lookup(image->functions, function);

	if (!known) {
		g_tree_insert(image->functions, function, function);
		return;
	}
	if (known->start == function->start && !known->lines.size && function->lines.size) {
		hs_buffer_bytes(&known->lines, function->lines.data, function->lines.size);
		known->lines_provider = NULL;
	}
	if (known->start == function->start)
		hs_buffer_bytes(&known->inlines, function->inlines.data, function->inlines.size);
	/* In a mix, one workload may have only passed through what another spent its time in. */
	if (known->start == function->start && known->size == function->size && !known->bytes)
		known->bytes = g_steal_pointer(&function->bytes);
	hs_function_free(function);
}

struct hs_function *hs_image_function_at(struct hs_image *image, u64 offset)
{
	struct hs_function byte = { .start = offset, .size = 1 };
	struct hs_function *function = g_tree_lookup(image->functions, &byte);

	if (function || !image->provider || image->refusal)
		return function;
	function = image->provider->load(image->provider, offset);
	if (!function)
		return NULL;
	hs_image_add_function(image, function);
	return g_tree_lookup(image->functions, &byte);
}

static guint hash_key(const void *data)
{
	const struct hs_image_key *key = data;

	return g_str_hash(key->name) ^ hs_mix64(key->inode ^ key->scope << 16) ^
	       (key->build_id.bytes[0] << 8 | key->build_id.bytes[1]);
}

static gboolean keys_equal(const void *left, const void *right)
{
	const struct hs_image_key *a = left, *b = right;

	return !strcmp(a->name, b->name) && hs_build_id_equal(&a->build_id, &b->build_id) &&
	       a->device == b->device && a->inode == b->inode && a->generation == b->generation &&
	       a->scope == b->scope;
}

static void free_function(void *function)
{
	hs_function_free(function);
}

static void free_image(void *data)
{
	struct hs_image *image = data;

	if (image->provider)
		image->provider->close(image->provider);
	g_tree_destroy(image->functions);
	hs_u64map_release(&image->sites);
	g_free((char *)image->key.name);
	g_free(image);
}

void hs_images_init(struct hs_images *images, enum hs_code_origin origin, const char *symfs)
{
	bool is_live = origin == HS_CODE_LIVE, reads_files = origin != HS_CODE_RECORDED || symfs;

	*images = (struct hs_images){
		.by_key = g_hash_table_new(hash_key, keys_equal),
		.all = g_ptr_array_new_with_free_func(free_image),
		.origin = origin,
		/* Rings would overflow while a server answers. */
		.search = { .symfs = g_strdup(symfs),
			    .reads_installed_files = reads_files,
			    .reads_build_id_caches = reads_files && !is_live,
			    .debuginfod = is_live ? NULL : hs_debuginfod_new() },
	};
	images->names_afterwards =
		origin == HS_CODE_RECORDED && (symfs || images->search.debuginfod);
}

void hs_images_release(struct hs_images *images)
{
	g_hash_table_unref(images->by_key);
	g_ptr_array_unref(images->all);
	g_free(images->search.symfs);
	hs_debuginfod_free(images->search.debuginfod);
}

struct hs_image *hs_images_get(struct hs_images *images, const struct hs_image_key *key)
{
	struct hs_image_key plain = *key;

	if (plain.build_id.size)
		plain.device = plain.inode = plain.generation = 0;
	struct hs_image *image = g_hash_table_lookup(images->by_key, &plain);

	if (image)
		return image;
	image = g_new0(struct hs_image, 1);
	image->key = plain;
	image->origin = images->origin;
	image->key.name = g_strdup(key->name);
	image->functions = g_tree_new_full(compare_functions, NULL, free_function, NULL);
	g_hash_table_insert(images->by_key, &image->key, image);
	g_ptr_array_add(images->all, image);
	return image;
}
