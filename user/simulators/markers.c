#include "simulators/markers.h"

struct hs_boundary hs_entry_marker(const struct hs_regions *regions, u64 count)
{
	struct hs_boundary marker = { HS_AT_MARKER, .count = count };

	for (u32 i = 0; i < regions->images->len; i++) {
		if (!hs_region_image_at(regions, i)->main)
			continue;
		marker.image = i;
		marker.address = hs_region_image_at(regions, i)->entry;
	}
	return marker;
}

static bool same_address(const struct hs_boundary *a, const struct hs_boundary *b)
{
	return a->image == b->image && a->address == b->address;
}

static bool same_place(const struct hs_boundary *a, const struct hs_boundary *b)
{
	return same_address(a, b) && a->count == b->count;
}

/* Returns false if it cannot be a marker. */
static bool make_marker(const struct hs_regions *regions, struct hs_boundary *boundary)
{
	if (boundary->kind != HS_AT_START && boundary->kind != HS_AT_EXIT)
		return boundary->kind == HS_AT_MARKER;
	*boundary = hs_entry_marker(regions, boundary->kind == HS_AT_START ? 1 : 2);
	return boundary->address != 0;
}

static bool is_taken(const GArray *earlier, const struct hs_boundary *checkpoint)
{
	for (size_t i = 0; i < earlier->len; i++)
		if (same_place(hs_checkpoint_of(hs_marker_region(earlier, i)), checkpoint))
			return true;
	return false;
}

static u64 length_between(const struct hs_regions *regions, u64 first_interval, u64 end_interval)
{
	u64 length = 0;

	for (u64 i = first_interval; i < MIN(end_interval, regions->intervals->len); i++)
		length += hs_region_interval_at(regions, i)->length;
	return length;
}

/* The only markers known to lie inside a warm-up are those of the regions before. */
static void shorten_warmup(struct hs_export *export, const GArray *earlier,
			   struct hs_region *region)
{
	const struct hs_region *previous = hs_marker_region(earlier, earlier->len - 1);
	bool from_start = !is_taken(earlier, &previous->start);

	region->warmup = from_start ? previous->start : previous->end;
	region->has_warmup = !same_place(&region->warmup, &region->start);
	region->warmup_length =
		length_between(export->regions, previous->interval + !from_start, region->interval);
	region->start.since_warmup = region->end.since_warmup = 0;
	hs_export_warn(export, "a shorter --warmup avoids this",
		       "region %u has %s warm-up: it began at an earlier region's checkpoint%s",
		       region->id, region->has_warmup ? "a shorter" : "no",
		       region->program.path ? " (its program is not affected)" : "");
}

static u64 relative_count(const struct hs_regions *regions, const struct hs_boundary *marker,
			  const struct hs_boundary *origin, u64 measured)
{
	struct hs_boundary program_start = hs_entry_marker(regions, 1);

	if (same_address(marker, origin))
		return marker->count - MIN(origin->count, marker->count);
	if (same_address(marker, &program_start))
		return 1;
	return !measured && same_place(origin, &program_start) ? marker->count : measured;
}

static void derive_relative_counts(const struct hs_regions *regions, struct hs_region *region)
{
	struct hs_boundary *start = &region->start, *end = &region->end;

	end->since_start = relative_count(regions, end, start, end->since_start);
	if (!region->has_warmup)
		return;
	start->since_warmup = relative_count(regions, start, &region->warmup, start->since_warmup);
	end->since_warmup = relative_count(regions, end, &region->warmup, end->since_warmup);
	if (same_address(start, end) && start->since_warmup)
		end->since_warmup = start->since_warmup + end->since_start;
}

int hs_marker_regions(struct hs_export *export, GArray **out, struct hs_err *err)
{
	const struct hs_regions *regions = export->regions;
	g_autoptr(GArray) marked = g_array_new(FALSE, FALSE, sizeof(struct hs_region));

	for (size_t i = 0; i < regions->regions->len; i++) {
		struct hs_region region = *hs_region_at(regions, i);

		if (!make_marker(regions, &region.start) || !make_marker(regions, &region.end) ||
		    (region.has_warmup && !make_marker(regions, &region.warmup)))
			return hs_fail(err, EINVAL, "'hwsamp regions -o DIR --for gem5 -- COMMAND'",
				       "region %u has a boundary that is no address in the program",
				       region.id);
		if (region.has_warmup && is_taken(marked, &region.warmup))
			shorten_warmup(export, marked, &region);
		derive_relative_counts(regions, &region);
		g_array_append_val(marked, region);
	}
	*out = g_steal_pointer(&marked);
	return 0;
}
