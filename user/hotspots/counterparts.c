#include "hotspots/counterparts.h"

/* The objects of one name, in whichever directory and version. */
struct family {
	char *name;
	struct family *twin; /* the family of another name that it has joined; else itself */
	struct hs_build_id build_id;
	bool has_several_builds;
	u64 samples[HS_SIDES];
	GHashTable *functions; /* name: its samples */
};

struct hs_counterparts {
	GPtrArray *families;
	GHashTable *by_name;
};

static void free_family(void *data)
{
	struct family *family = data;

	g_free(family->name);
	g_hash_table_unref(family->functions);
	g_free(family);
}

static char *family_name(const struct hs_image *image)
{
	char *name = g_path_get_basename(image->key.name), *version = strstr(name, ".so.");

	if (version)
		version[strlen(".so")] = 0;
	return name;
}

static size_t clone_suffix_length(const char *at)
{
	static const char *const kinds[] = { ".isra.", ".constprop.", ".part.", ".lto_priv.",
					     ".llvm.", ".__uniq.",    ".cold." };

	for (size_t i = 0; *at == '.' && i < G_N_ELEMENTS(kinds); i++) {
		size_t length = strlen(kinds[i]);

		if (!strncmp(at, kinds[i], length) && g_ascii_isdigit(at[length]))
			return length + strspn(at + length, G_CSET_DIGITS);
	}
	return 0;
}

char *hs_stable_function_name(const struct hs_site *site)
{
	const struct hs_function *function = hs_site_function(site);

	if (!function || !function->name)
		return NULL;
	GString *name = g_string_new(NULL);

	for (const char *at = function->name; *at;) {
		size_t length = clone_suffix_length(at);

		if (!length)
			g_string_append_c(name, *at);
		at += MAX(length, 1);
	}
	return g_string_free(name, FALSE);
}

static bool are_one_build(const struct hs_build_id *a, const struct hs_build_id *b)
{
	return a->size && !memcmp(a, b, sizeof(*a));
}

static void add_group(struct hs_counterparts *counterparts, const struct hs_group *group,
		      enum hs_side side)
{
	const struct hs_image *image = group->site->image;
	g_autofree char *name = family_name(image);
	struct family *family = g_hash_table_lookup(counterparts->by_name, name);
	char *function = hs_stable_function_name(group->site);

	if (!family) {
		family = g_new(struct family, 1);
		*family = (struct family){ g_steal_pointer(&name), family, image->key.build_id,
					   .functions = g_hash_table_new_full(
						   g_str_hash, g_str_equal, g_free, NULL) };
		g_ptr_array_add(counterparts->families, family);
		g_hash_table_insert(counterparts->by_name, family->name, family);
	}
	family->has_several_builds |= !are_one_build(&family->build_id, &image->key.build_id);
	family->samples[side] += group->portion.samples;
	if (!function)
		return;
	size_t samples = GPOINTER_TO_SIZE(g_hash_table_lookup(family->functions, function));

	g_hash_table_insert(family->functions, function,
			    GSIZE_TO_POINTER(samples + group->portion.samples));
}

/* The share of @family's samples that is in functions which @other has too. */
static double shared_part(const struct family *family, const struct family *other)
{
	GHashTableIter functions;
	void *name, *samples;
	double shared = 0;

	g_hash_table_iter_init(&functions, family->functions);
	while (g_hash_table_iter_next(&functions, &name, &samples))
		if (g_hash_table_contains(other->functions, name))
			shared += GPOINTER_TO_SIZE(samples);
	return shared / (family->samples[HS_BEFORE] + family->samples[HS_AFTER]);
}

static double likeness(const struct family *a, const struct family *b)
{
	return are_one_build(&a->build_id, &b->build_id) ? 3
							 : shared_part(a, b) + shared_part(b, a);
}

/* As with ./old and ./new: each is on one side only, and they share much of their work. */
static void find_twin(const struct hs_counterparts *counterparts, struct family *gone)
{
	double best = 0.5;

	hs_for_each(struct family, other, counterparts->families) {
		double alike = other->samples[HS_BEFORE] ? 0 : likeness(gone, other);

		if (alike > best) {
			best = alike;
			gone->twin = other;
		}
	}
	gone->twin->has_several_builds |=
		gone->has_several_builds || !are_one_build(&gone->build_id, &gone->twin->build_id);
}

struct hs_counterparts *hs_counterparts_new(GArray *const sides[HS_SIDES])
{
	struct hs_counterparts *counterparts = g_new(struct hs_counterparts, 1);

	counterparts->families = g_ptr_array_new_with_free_func(free_family);
	counterparts->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (int side = 0; side < HS_SIDES; side++)
		hs_for_each(const struct hs_group, group, sides[side])
			add_group(counterparts, group, side);
	hs_for_each(struct family, family, counterparts->families)
		if (!family->samples[HS_AFTER])
			find_twin(counterparts, family);
	return counterparts;
}

void hs_counterparts_free(struct hs_counterparts *counterparts)
{
	if (!counterparts)
		return;
	g_hash_table_unref(counterparts->by_name);
	g_ptr_array_unref(counterparts->families);
	g_free(counterparts);
}

static const struct family *family_of(const struct hs_counterparts *counterparts,
				      const struct hs_image *image)
{
	g_autofree char *name = family_name(image);

	return ((struct family *)g_hash_table_lookup(counterparts->by_name, name))->twin;
}

const char *hs_counterpart_key(const struct hs_counterparts *counterparts,
			       const struct hs_image *image)
{
	return family_of(counterparts, image)->name;
}

bool hs_counterparts_are_one_build(const struct hs_counterparts *counterparts,
				   const struct hs_image *image)
{
	return !family_of(counterparts, image)->has_several_builds;
}
