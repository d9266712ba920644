#include <math.h>

#include "regions/model/regions_table.h"
#include "report/html/section.h"

#define NUMBER_WIDTH 22

double *hs_page_region_positions(const struct hs_regions *regions)
{
	g_autofree double *starts = g_new0(double, regions->intervals->len + 1);
	double *positions = g_new0(double, regions->regions->len);
	u32 count = regions->intervals->len;

	for (u32 i = 0; i < count; i++)
		starts[i + 1] = starts[i] + hs_region_interval_at(regions, i)->length;
	for (u32 i = 0; i < regions->regions->len; i++) {
		u64 interval = hs_region_at(regions, i)->interval;

		if (interval < count && starts[count] > 0)
			positions[i] =
				(starts[interval] + starts[interval + 1]) / 2 / starts[count];
	}
	return positions;
}

static bool has_room_for_number(const struct hs_regions *regions, const double *xs, u32 index)
{
	double weight = hs_region_at(regions, index)->weight;

	for (u32 other = 0; other < regions->regions->len; other++) {
		double rival = hs_region_at(regions, other)->weight;

		if (fabs(xs[other] - xs[index]) < NUMBER_WIDTH &&
		    (rival > weight || (rival == weight && other < index)))
			return false;
	}
	return true;
}

void hs_page_add_region_pins(struct hs_page *page, const double *xs, double y)
{
	const struct hs_regions *regions = page->subject->regions;

	for (u32 i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);

		hs_page_add(
			page,
			"<a href='#region%u'><path class=pin shape-rendering='auto' d='M%.1f %.1fl4 10h-8z'><title>Region %u, weight %.2f%%</title></path></a>\n",
			region->id, xs[i], y, region->id, 100 * region->weight);
		if (has_room_for_number(regions, xs, i))
			hs_page_add(page, "<text class=mid x='%.1f' y='%.1f'>%u</text>", xs[i],
				    y + 22, region->id);
	}
}

static void add_region(struct hs_page *page, const struct hs_regions *regions,
		       const struct hs_region *region)
{
	hs_page_add(page, "<tr id='region%u'><td class=n>%u", region->id, region->id);
	hs_page_share_cell(page, 100 * region->weight);
	hs_page_add(
		page,
		"<td class=n>%.2f<td class=n>%s<td class=code>%s<td class=code>%s<td class=code>%s<td>%s\n",
		region->multiplier,
		hs_page_take(page, hs_length_text(region->length, regions->unit)),
		hs_page_take(page, hs_boundary_text(regions, &region->start)),
		hs_page_take(page, hs_boundary_text(regions, &region->end)),
		hs_page_text(page, region->function), hs_page_text(page, region->bottleneck));
}

void hs_page_add_regions(struct hs_page *page)
{
	const struct hs_regions *regions = page->subject->regions;
	const char *remark = page->subject->regions_remark;

	if (regions || remark)
		hs_page_heading(page, "regions", "Regions");
	if (regions)
		hs_page_add(page, "<p>%s. %s</p>\n",
			    hs_page_take(page, hs_regions_summary_text(regions)),
			    regions->provenance.counting
				    ? hs_page_text(page, regions->provenance.counting)
				    : "");
	if (remark)
		hs_page_add(page, "<p class=soft>%s</p>\n", hs_page_text(page, remark));
	if (!regions)
		return;
	g_autoptr(GPtrArray) caveats = hs_regions_caveats(regions);

	for (u32 i = 0; i < caveats->len; i++)
		hs_page_add(page, "<p>Note: %s</p>\n", hs_page_text(page, caveats->pdata[i]));
	hs_page_add(
		page,
		"<div class=wide><table><tr><th class=n>Region<th class=n>Weight<th class=n>Multiplier<th class=n>Length<th>Starts at<th>Ends at<th>Hottest function<th>Bottleneck\n");
	for (u32 i = 0; i < regions->regions->len; i++)
		add_region(page, regions, hs_region_at(regions, i));
	hs_page_add(page, "</table></div>\n");
}
