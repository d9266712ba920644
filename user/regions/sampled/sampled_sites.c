#include "regions/sampled/sampled_sites.h"

#define EPOCHS 64

void hs_sampled_sites_release(struct hs_sampled_sites *sites)
{
	hs_u64map_release(&sites->samples);
	hs_u64map_release(&sites->epochs);
	hs_u64map_release(&sites->copies);
}

/* The length of the run is not known yet, so when the bits run out, neighbours are joined. */
static void double_epochs(struct hs_sampled_sites *sites)
{
	hs_u64map_for_each(&sites->epochs, pair) {
		u64 joined = 0;

		for (int i = 0; i < EPOCHS; i++)
			joined |= (pair->value >> i & 1) << i / 2;
		((struct hs_pair *)pair)->value = joined;
	}
	sites->epoch_shift++;
}

/* A simulator would not know the address of a copy of code, so that is as good as generated. */
static bool is_in_copy(struct hs_sampled_sites *sites, struct hs_address_space *space, u64 address)
{
	const struct hs_mapping *mapping = hs_address_space_find(space, address);

	if (!mapping || mapping->may_hold_jit_code)
		return false;
	u64 *verdict = hs_u64map_at(&sites->copies, mapping->start ^ hs_mix64(mapping->offset));

	*verdict = *verdict ?: 1U + hs_address_space_is_copy(space, mapping);
	return *verdict - 1;
}

void hs_sampled_sites_add(struct hs_sampled_sites *sites, const struct hs_attribution *attribution,
			  const struct hs_sample *sample)
{
	const struct hs_site *site = attribution->site;
	bool is_generated = hs_is_generated(site->image) ||
			    is_in_copy(sites, &attribution->task->process->space, sample->ip);

	if (sites->count >> sites->epoch_shift == EPOCHS)
		double_epochs(sites);
	if (!is_generated) {
		++*hs_u64map_at(&sites->samples, site->id);
		*hs_u64map_at(&sites->epochs, site->id) |= UINT64_C(1)
							   << (sites->count >> sites->epoch_shift);
	}
	sites->count++;
	sites->generated += is_generated;
}

static struct hs_sampled_file *file_called(GArray *files, const char *path)
{
	struct hs_sampled_file file = { .path = path };

	for (u32 i = 0; i < files->len; i++)
		if (!strcmp(g_array_index(files, struct hs_sampled_file, i).path, path))
			return &g_array_index(files, struct hs_sampled_file, i);
	g_array_append_val(files, file);
	return &g_array_index(files, struct hs_sampled_file, files->len - 1);
}

static void release_file(void *data)
{
	struct hs_sampled_file *file = data;

	hs_u64map_release(&file->samples);
	hs_u64map_release(&file->epochs);
}

int hs_sampled_sites_plan(const struct hs_sampled_sites *sites, const struct hs_sites *all,
			  const char *executable, const char *root,
			  const struct hs_marker_rules *rules, struct hs_counter_plan **out,
			  struct hs_err *err)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct hs_sampled_file));

	g_array_set_clear_func(files, release_file);
	file_called(files, executable)->is_main = true;
	hs_u64map_for_each(&sites->samples, pair) {
		const struct hs_site *site = hs_site_by_id(all, pair->key);

		if (!g_path_is_absolute(site->image->key.name))
			continue;
		struct hs_sampled_file *file = file_called(files, site->image->key.name);

		*hs_u64map_at(&file->samples, site->offset) += pair->value;
		*hs_u64map_at(&file->epochs, site->offset) |=
			hs_u64map_get(&sites->epochs, pair->key);
	}
	for (u32 i = 0; i < files->len; i++)
		g_array_index(files, struct hs_sampled_file, i).root = root;
	return hs_counter_plan_make((struct hs_sampled_file *)files->data, files->len, rules, out,
				    err);
}
