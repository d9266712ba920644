#include "regions/model/regions_table.h"
#include "report/html/section.h"

static void add_region(struct hs_page *page, const struct hs_regions *regions,
		       const struct hs_region *region)
{
	hs_page_add(page, "<tr id='region%u'><td class=n>%u", region->id, region->id);
	hs_page_share_cell(page, 100 * region->weight);
	hs_page_add(page, "<td class=n>%.2f<td class=n>%s<td class=code>%s<td class=code>%s",
		    region->multiplier,
		    hs_page_take(page, hs_length_text(region->length, regions->unit)),
		    hs_page_take(page, hs_boundary_text(regions, &region->start)),
		    hs_page_take(page, hs_boundary_text(regions, &region->end)));
	hs_page_name_cell(page, "code", region->function);
	hs_page_add(page, "<td>%s<td class=n>", hs_page_text(page, region->bottleneck));
	hs_for_each(const char, strip, page->pin_strips)
		hs_page_add(page, " <a href='#%s%u'>%s</a>", strip, region->id, strip);
	hs_page_add(page, "\n");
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
	g_autofree char *error = hs_error_text(regions, hs_error_bound_of(regions, 0));

	if (error)
		hs_page_add(page, "<p>%s.</p>\n", hs_page_text(page, error));
	for (u32 i = 0; i < caveats->len; i++)
		hs_page_add(page, "<p>Note: %s</p>\n", hs_page_text(page, caveats->pdata[i]));
	hs_page_add(
		page,
		"<div class=wide><table><tr><th class=n>Region<th class=n>Weight<th class=n>Multiplier<th class=n>Length<th>Starts at<th>Ends at<th>Hottest function<th>Bottleneck<th class=n>Show on\n");
	for (u32 i = 0; i < regions->regions->len; i++)
		add_region(page, regions, hs_region_at(regions, i));
	hs_page_add(page, "</table></div>\n");
}
