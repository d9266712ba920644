#include "hotspots/hot_code.h"

#include "hotspots/names.h"
#include "hotspots/summary.h"

static const struct hs_interval *part_at(const GPtrArray *parts, u32 index)
{
	return parts->pdata[index];
}

GArray *hs_hot_code(const struct hs_sites *sites, const GPtrArray *parts, enum hs_grain grain)
{
	struct hs_u64map weights = {};
	double total = 0;

	for (u32 i = 0; i < parts->len; i++)
		hs_u64map_for_each(&part_at(parts, i)->tallies[HS_TALLY_VECTOR], block) {
			const struct hs_site *site = hs_site_by_id(sites, block->key);

			*hs_u64map_at(&weights,
				      grain == HS_BLOCKS ? site->id : site->function_id) +=
				block->value;
			total += block->value;
		}
	g_autofree struct hs_pair *ranked = hs_u64map_by_falling_value(&weights);
	GArray *places =
		g_array_sized_new(FALSE, FALSE, sizeof(struct hs_hot_place), weights.count);

	for (u32 i = 0; i < weights.count && ranked[i].value; i++) {
		struct hs_hot_place place = { hs_site_by_id(sites, ranked[i].key),
					      100 * (ranked[i].value / total) };

		g_array_append_val(places, place);
	}
	hs_u64map_release(&weights);
	return places;
}

GArray *hs_hot_code_of(const struct hs_sites *sites, const struct hs_interval *interval,
		       enum hs_grain grain)
{
	g_autoptr(GPtrArray) parts = g_ptr_array_new();

	g_ptr_array_add(parts, (void *)interval);
	return hs_hot_code(sites, parts, grain);
}

const struct hs_site *hs_find_hot_function(const struct hs_sites *sites, const GPtrArray *parts,
					   const char *wanted)
{
	g_autoptr(GArray) hot = hs_hot_code(sites, parts, HS_FUNCTIONS);
	const struct hs_site *best = NULL;
	enum hs_fit best_fit = HS_FITS_NOT;

	hs_for_each(const struct hs_hot_place, place, hot) {
		g_autofree char *name = hs_summary_function_label(place->site);
		enum hs_fit fit = hs_name_fit(name, wanted);

		if (fit > best_fit) {
			best = place->site;
			best_fit = fit;
		}
	}
	return best;
}

char *hs_hot_place_label(const struct hs_site *site, enum hs_grain grain)
{
	return grain == HS_BLOCKS ? hs_site_label(site) : hs_summary_function_label(site);
}

char *hs_hottest_function_label(const struct hs_sites *sites, const struct hs_interval *interval)
{
	g_autoptr(GArray) hot = hs_hot_code_of(sites, interval, HS_FUNCTIONS);

	return hot->len ? hs_summary_function_label(g_array_index(hot, struct hs_hot_place, 0).site)
			: NULL;
}

u64 hs_parts_samples(const GPtrArray *parts)
{
	u64 samples = 0;

	for (u32 i = 0; i < parts->len; i++)
		samples += part_at(parts, i)->samples;
	return samples;
}

u64 hs_parts_tally(const GPtrArray *parts, enum hs_tally tally, u64 key)
{
	u64 sum = 0;

	for (u32 i = 0; i < parts->len; i++)
		sum += hs_u64map_get(&part_at(parts, i)->tallies[tally], key);
	return sum;
}
