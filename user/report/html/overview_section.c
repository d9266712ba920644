/* The facts and lists of the text report. */
#include "report/hotspots.h"
#include "report/html/section.h"
#include "report/report_outline.h"
#include "report/report_places.h"

void hs_page_add_overview(struct hs_page *page)
{
	const GArray *warnings = page->subject->warnings;

	if (!page->profile)
		return;
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(page->report.rows);

	hs_report_outline_overview(outline, &page->report);
	for (u32 i = 0; warnings && i < warnings->len; i++) {
		const struct hs_err *warning = &g_array_index(warnings, struct hs_err, i);

		hs_outline_warning(outline, "Warning", "%s", warning->cause);
		if (warning->remedy)
			hs_outline_fact(outline, "", "try: %s", warning->remedy);
	}
	hs_page_add_outline(page, outline);
}

void hs_page_add_summary(struct hs_page *page)
{
	if (!page->profile || !page->profile->samples)
		return;
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(page->report.rows);

	hs_report_outline_commands(outline, page->profile, false);
	hs_report_outline_functions(outline, page->profile);
	hs_page_heading(page, "summary", "Processes and functions");
	hs_page_add(page, "<div class=columns>");
	hs_page_add_outline(page, outline);
	hs_page_add(page, "</div>\n");
}

void hs_page_add_shares(struct hs_page *page)
{
	if (!page->profile || !page->profile->samples)
		return;
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(page->report.rows);

	hs_report_outline_places(outline, &page->report);
	hs_report_outline_tasks_and_objects(outline, &page->report);
	hs_outline_hotspots(outline, page->profile);
	hs_page_heading(page, "shares", "Tasks and code");
	hs_page_add_outline(page, outline);
}
