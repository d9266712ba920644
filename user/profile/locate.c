/* From an address in a task to a site. */
#include "profile/profile.h"

#define FOREBEARS_TO_TRY 3
#define CACHE_BITS 12
#define FUNCTION_GRAIN_BITS 6

/* The addresses from @start on that are known to count for @site. */
struct hs_located {
	u64 space, start;
	struct hs_mapping *mapping; /* it lasts as long as @space does; NULL in the kernel */
	u32 size, site;
};

/* Each boot puts the kernel at other addresses, so each workload has its own. */
struct hs_workload *hs_profile_find_workload(struct hs_profile *profile, u32 ordinal)
{
	struct hs_workload *workload =
		g_hash_table_lookup(profile->workloads, GUINT_TO_POINTER(ordinal));

	if (!workload) {
		workload = hs_workload_new(ordinal);
		g_hash_table_insert(profile->workloads, GUINT_TO_POINTER(ordinal), workload);
	}
	return profile->last_workload = workload;
}

struct hs_image *hs_profile_kernel(struct hs_profile *profile, u32 ordinal)
{
	struct hs_workload *workload = hs_profile_workload(profile, ordinal);

	if (!workload->kernel) {
		struct hs_image_key key = { .name = HS_KERNEL_NAME,
					    .build_id =
						    hs_workload_session(workload)->kernel_build_id,
					    .scope = (u64)ordinal + 1 };

		workload->kernel = hs_images_locate(&profile->images,
						    hs_images_get(&profile->images, &key), NULL);
	}
	return workload->kernel;
}

/* A process may be gone by now. Its forebears are likely to see the same files. */
static void find_file(struct hs_profile *profile, const struct hs_process *process,
		      struct hs_mapping *mapping)
{
	int tries = profile->images.origin == HS_CODE_LIVE ? FOREBEARS_TO_TRY + 1 : 1;

	do {
		struct hs_mapped_at where = { hs_process_living_tid(process), mapping->start,
					      mapping->end, profile->end_ns };

		mapping->image = hs_images_locate(&profile->images, mapping->image, &where);
	} while (--tries && !mapping->image->provider &&
		 (process = hs_process_parent(&profile->tasks, process)));
	mapping->is_located = true;
}

static void place_in(struct hs_profile *profile, struct hs_image *image, u64 offset,
		     bool by_function, struct hs_located *found)
{
	const struct hs_function *function =
		by_function ? hs_image_function_at(image, offset) : NULL;
	const struct hs_mapping *mapping = found->mapping;

	found->site = hs_sites_get(&profile->sites, image, function ? function->start : offset)->id;
	if (!function)
		return;
	u64 before = offset - function->start, after = function->size - before;

	if (mapping) {
		before = MIN(before, found->start - mapping->start);
		after = MIN(after, mapping->end - found->start);
	}
	found->start -= before;
	found->size = before + after;
}

static G_GNUC_NO_INLINE struct hs_located search(struct hs_profile *profile, struct hs_task *task,
						 u64 address, bool by_function)
{
	struct hs_located found = { .space = hs_task_space(task, hs_is_kernel_address(address)),
				    .start = address,
				    .size = 1 };

	if (hs_is_kernel_address(address)) {
		place_in(profile, hs_profile_kernel(profile, task->key.workload), address,
			 by_function, &found);
		return found;
	}
	if (address == HS_GUEST_IP) {
		place_in(profile,
			 hs_images_get(&profile->images,
				       &(struct hs_image_key){ .name = HS_GUEST_NAME }),
			 0, false, &found);
		return found;
	}
	struct hs_mapping *mapping = hs_address_space_find(&task->process->space, address);

	if (!mapping || mapping->may_hold_jit_code) {
		const struct hs_site *site = hs_jit_code_site(profile, task->process, address);

		if (site)
			return (struct hs_located){ .site = site->id };
		found.space = 0; /* not to be found again: the JIT's table has to see each use */
	}
	if (!mapping)
		return (struct hs_located){
			.site = hs_sites_get(&profile->sites, profile->unknown_image, address)->id
		};
	if (!mapping->is_located)
		find_file(profile, task->process, mapping);
	found.mapping = mapping;
	place_in(profile, mapping->image, address - mapping->start + mapping->offset, by_function,
		 &found);
	return found;
}

static inline struct hs_site *use(struct hs_profile *profile, const struct hs_located *found)
{
	struct hs_site *site = hs_site_by_id(&profile->sites, found->site);

	if (!profile->epoch)
		return site;
	if (found->mapping && found->mapping->epoch != profile->epoch) {
		found->mapping->epoch = profile->epoch;
		g_array_append_vals(profile->first_used_mappings, found->mapping, 1);
	}
	if (site->epoch != profile->epoch) {
		site->epoch = profile->epoch;
		g_ptr_array_add(profile->first_used_sites, site);
	}
	return site;
}

struct hs_site *hs_profile_site(struct hs_profile *profile, struct hs_task *task, u64 address)
{
	struct hs_located found = search(profile, task, address, false);

	return use(profile, &found);
}

static inline struct hs_located *slot_for(struct hs_located **cache, u64 space, u64 grain)
{
	if (!*cache)
		*cache = g_aligned_alloc0(1 << CACHE_BITS, sizeof(struct hs_located),
					  sizeof(struct hs_located));
	return &(*cache)[(grain + (grain >> CACHE_BITS) + (space >> 32)) % (1 << CACHE_BITS)];
}

static inline bool holds(const struct hs_located *slot, u64 space, u64 address)
{
	return slot->space == space && address - slot->start < slot->size;
}

struct hs_site *hs_profile_sampled_site(struct hs_profile *profile, struct hs_task *task,
					u64 address)
{
	bool by_function = profile->sites.skips_blocks;
	u64 space = hs_task_space(task, hs_is_kernel_address(address));
	struct hs_located *slot = slot_for(&profile->located, space,
					   by_function ? address >> FUNCTION_GRAIN_BITS : address);

	if (!holds(slot, space, address))
		*slot = search(profile, task, address, by_function);
	return use(profile, slot);
}

struct hs_site *hs_profile_frame_site(struct hs_profile *profile, struct hs_task *task, u64 address)
{
	u64 space = hs_task_space(task, hs_is_kernel_address(address));
	struct hs_located *slot = slot_for(&profile->located_frames, space, address);

	if (!holds(slot, space, address))
		*slot = search(profile, task, address, false);
	return use(profile, slot);
}

struct hs_site *hs_profile_code_at(struct hs_profile *profile, struct hs_task *task, u64 address)
{
	bool in_kernel = hs_is_kernel_address(address);
	u64 space = hs_task_space(task, in_kernel);
	struct hs_located *slot = slot_for(&profile->located_frames, space, address);

	if (!holds(slot, space, address)) {
		if (!in_kernel && !hs_address_space_find(&task->process->space, address))
			return NULL;
		*slot = search(profile, task, address, false);
	}
	return hs_site_by_id(&profile->sites, slot->site);
}
