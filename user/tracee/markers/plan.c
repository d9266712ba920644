#include "tracee/markers/plan.h"

#include <math.h>

#include "tracee/markers/places.h"

enum library {
	OWN_CODE,
	LOADER,
	C_LIBRARY,
	THREAD_RUNTIME
};

struct candidate {
	struct hs_place place;
	u32 binary;
	enum hs_counter_use use;
	double worth;
	u64 epochs;
	bool is_in_library;
};

static enum library library_of(const struct hs_sampled_file *file)
{
	static const struct {
		const char *pattern;
		enum library library;
	} known[] = {
		{ "ld-*.so*", LOADER },
		{ "libc.so*", C_LIBRARY },
		{ "libc-2.*.so", C_LIBRARY },
		{ "libm.so*", C_LIBRARY },
		{ "libm-2.*.so", C_LIBRARY },
		{ "libmvec*.so*", C_LIBRARY },
		{ "libpthread*.so*", THREAD_RUNTIME },
		{ "libgomp*.so*", THREAD_RUNTIME },
		{ "libiomp5*.so*", THREAD_RUNTIME },
		{ "libomp*.so*", THREAD_RUNTIME },
	};
	g_autofree char *name = g_path_get_basename(file->path);

	for (size_t i = 0; i < G_N_ELEMENTS(known) && !file->is_main; i++)
		if (g_pattern_match_simple(known[i].pattern, name))
			return known[i].library;
	return OWN_CODE;
}

static enum hs_counter_use use_of(const struct hs_place *place, const struct hs_sampled_file *file,
				  enum library library, const struct hs_marker_rules *rules)
{
	enum hs_isa isa = rules->same_cpu ? HS_ISA_BASE : place->isa;

	if (place->spins || library == THREAD_RUNTIME)
		return HS_COUNTER_SPIN;
	if ((rules->main_only && !file->is_main) || isa == HS_ISA_RARE)
		return HS_COUNTER_FEATURE;
	if (library == C_LIBRARY)
		return isa == HS_ISA_BASE ? HS_COUNTER_DOUBTFUL : HS_COUNTER_FEATURE;
	if (place->follows_layout || (rules->main_only && isa != HS_ISA_BASE))
		return HS_COUNTER_DOUBTFUL;
	return HS_COUNTER_PORTABLE;
}

/*
 * Sampled blocks say what the program is doing. The entries and loops around them are hit less
 * often, so they remain when the hottest counters have to be retired.
 */
static double worth_of(const struct hs_place *place)
{
	return place->nearby_samples + log2(1 + place->loop_samples) / (place->at_entry ? 1 : 6);
}

static u64 epochs_of(const struct hs_place *place, const struct hs_sampled_file *file,
		     const struct hs_binary *binary)
{
	u64 epochs = 0;

	for (u64 at = place->block_start; place->samples && at < place->block_end; at++)
		epochs |= hs_u64map_get(&file->epochs, hs_binary_offset(binary, at));
	return epochs;
}

static void add_candidates(struct hs_counter_plan *plan, const struct hs_sampled_file *file,
			   struct hs_binary *binary, const struct hs_marker_rules *rules,
			   GArray *candidates)
{
	enum library library = library_of(file);
	struct hs_u64map by_address = {};
	u64 address, copied_start, copied_end;

	/* V8 may copy its built-ins, and a copied jump to a stub would lead nowhere. */
	hs_binary_span(binary, "Builtins_", &copied_start, &copied_end);
	hs_u64map_for_each(&file->samples, pair)
		if (hs_binary_address(binary, pair->key, &address) &&
		    (address < copied_start || address >= copied_end))
			*hs_u64map_at(&by_address, address) = pair->value;
	g_autofree struct hs_pair *samples = hs_u64map_by_key(&by_address);
	g_autoptr(GArray) places = hs_places_find(binary, samples, by_address.count);

	hs_u64map_release(&by_address);
	hs_for_each(const struct hs_place, place, places) {
		struct candidate candidate = { *place,
					       plan->binaries->len,
					       use_of(place, file, library, rules),
					       worth_of(place),
					       epochs_of(place, file, binary),
					       rules->prefers_main && !file->is_main };

		g_array_append_val(candidates, candidate);
	}
	g_ptr_array_add(plan->binaries, binary);
}

HS_DEFINE_ORDER(by_falling_worth, struct candidate,
		HS_COMPARE(b->worth, a->worth)
			?: HS_COMPARE(hs_mix64(a->place.address), hs_mix64(b->place.address)))

HS_DEFINE_ORDER(by_address, struct candidate,
		HS_COMPARE(a->binary, b->binary) ?: HS_COMPARE(a->place.address, b->place.address))

/* Keeps the best. Each takes over the samples of those of its function that are left out. */
static void keep_best(struct hs_counter_plan *plan, GArray *candidates)
{
	struct candidate *all = (struct candidate *)candidates->data;
	const struct candidate *kept = NULL;

	g_array_sort(candidates, by_falling_worth);
	for (u32 i = HS_MAX_COUNTERS; i < candidates->len; i++)
		all[i].worth = -1;
	g_array_sort(candidates, by_address);
	for (const struct candidate *at = all; at < all + candidates->len; at++) {
		if (at->worth >= 0) {
			kept = at;
			plan->patch_sizes[plan->count] = at->place.size;
			plan->counters[plan->count++] = (struct hs_counter){
				.binary = at->binary,
				.address = at->place.address,
				.use = at->use,
				.function = at->place.function,
				.epochs = at->epochs,
				.is_in_library = at->is_in_library,
				.at_entry = at->place.at_entry,
				.converges = at->place.converges,
				.follows_layout = at->place.follows_layout,
				.instructions = at->place.instructions,
				.own_samples = at->place.samples,
			};
		}
		if (kept && kept->binary == at->binary &&
		    kept->place.function == at->place.function)
			plan->counters[plan->count - 1].samples += at->place.nearby_samples;
	}
}

static bool has_boundary(const struct hs_counter_plan *plan)
{
	for (u32 i = 0; i < plan->count; i++)
		if (plan->counters[i].use <= HS_COUNTER_DOUBTFUL)
			return true;
	return false;
}

int hs_counter_plan_make(const struct hs_sampled_file *files, size_t file_count,
			 const struct hs_marker_rules *rules, struct hs_counter_plan **out,
			 struct hs_err *err)
{
	hs_auto(hs_counter_plan) struct hs_counter_plan *plan = g_new0(struct hs_counter_plan, 1);
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
	int main_failure = 0;

	plan->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)hs_binary_close);
	for (const struct hs_sampled_file *file = files; file < files + file_count; file++) {
		struct hs_binary *binary;
		struct hs_err passed_over;

		if (library_of(file) == LOADER)
			continue;
		int ret = hs_binary_open(file->root, file->path, &binary,
					 file->is_main ? err : &passed_over);

		if (!ret)
			add_candidates(plan, file, binary, rules, candidates);
		else if (file->is_main)
			main_failure = ret;
	}
	keep_best(plan, candidates);
	if (!has_boundary(plan))
		return main_failure
			       ?: hs_fail(err, ENODATA,
					  rules->main_only
						  ? "link the program statically"
						  : "if the simulator presents this machine's CPU, add --same-cpu",
					  "no sampled code can carry a marker: it is generated at run time, "
					  "chosen by CPU type, too short to patch, or in a library that the simulator moves");
	*out = g_steal_pointer(&plan);
	return 0;
}

void hs_counter_plan_free(struct hs_counter_plan *plan)
{
	if (plan)
		g_ptr_array_unref(plan->binaries);
	g_free(plan);
}
