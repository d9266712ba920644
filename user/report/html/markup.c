/* The pieces that every section of the page is written with. */
#include <math.h>

#include "base/text.h"
#include "report/html/section.h"

void hs_page_add(struct hs_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_string_append_vprintf(page->html, format, arguments);
	va_end(arguments);
}

const char *hs_page_text(struct hs_page *page, const char *text)
{
	g_autofree char *safe = hs_text_safe(text && *text ? text : "-");
	char *escaped = g_markup_escape_text(safe, -1);

	g_ptr_array_add(page->texts, escaped);
	return escaped;
}

const char *hs_page_take(struct hs_page *page, char *text)
{
	g_ptr_array_add(page->texts, text);
	return hs_page_text(page, text);
}

void hs_page_heading(struct hs_page *page, const char *id, const char *title)
{
	hs_page_add(page, "<h2 id='%s'>%s</h2>\n", id, title);
	g_string_append_printf(page->contents, "<a href='#%s'>%s</a> ", id, title);
}

void hs_page_share_cell(struct hs_page *page, double percent)
{
	if (isnan(percent))
		hs_page_add(page, "<td class=n>-");
	else
		hs_page_add(page, "<td class='n share' style='--w:%.0f%%'>%.1f%%",
			    CLAMP(percent, 0, 100), percent > -0.05 ? fabs(percent) : percent);
}

void hs_page_name_cell(struct hs_page *page, const char *class, const char *name)
{
	g_autofree char *shown = hs_outline_shown_cell(name ?: "");

	hs_page_add(page, "<td class='%s'", class);
	if (name && strcmp(shown, name) != 0)
		hs_page_add(page, " title='%s'", hs_page_text(page, name));
	hs_page_add(page, ">%s", hs_page_text(page, shown));
}

double hs_page_tick_step(double extent)
{
	double decade = pow(10, floor(log10(extent / 4))), steps = extent / decade;

	return decade * (steps > 20 ? 5 : steps > 8 ? 2 : 1);
}
