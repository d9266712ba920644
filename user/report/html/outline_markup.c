/* Facts and tables that the text report has too, and lines of that report as they are. */
#include "report/html/section.h"

static const char *class_of(const struct hs_column *column)
{
	return column->width ? "n" : *column->title ? "code" : "code soft";
}

/* "BLOCK, weighed by time" becomes "Block, weighed by time". Acronyms stay. */
static char *title_of(const char *capitals)
{
	char *title = g_strdup(*capitals ? capitals : "Source");

	if (strcmp(title, "PID") != 0 && strcmp(title, "CPU%") != 0)
		for (char *at = title + 1; *at && *at != ','; at++)
			*at = g_ascii_tolower(*at);
	return title;
}

static void add_table(struct hs_page *page, const struct hs_outline_item *table)
{
	const struct hs_column *columns = (const struct hs_column *)table->columns->data;

	hs_page_add(page, "<div class='wide list'><table><tr><th class=n>%s",
		    hs_page_take(page, title_of(table->share_title)));
	for (u32 i = 0; i < table->columns->len; i++)
		hs_page_add(page, "<th%s>%s", columns[i].width ? " class=n" : "",
			    hs_page_take(page, title_of(columns[i].title)));
	hs_for_each(const struct hs_outline_row, row, table->rows) {
		hs_page_add(page, "\n<tr>");
		hs_page_share_cell(page, row->percent);
		for (u32 i = 0; i < table->columns->len; i++)
			hs_page_name_cell(page, class_of(&columns[i]), row->cells->pdata[i]);
	}
	hs_page_add(page, "\n</table>");
	if (table->omitted_rows)
		hs_page_add(
			page,
			"<p class=soft>... and %u more; <code>hwsamp report --rows</code> shows them</p>",
			table->omitted_rows);
	hs_page_add(page, "</div>\n");
}

void hs_page_add_outline(struct hs_page *page, const struct hs_outline *outline)
{
	bool in_list = false;

	hs_for_each(const struct hs_outline_item, item, outline->items) {
		if (in_list == !!item->columns)
			hs_page_add(page, in_list ? "</dl>\n" : "<dl>\n");
		in_list = !item->columns;
		if (item->columns)
			add_table(page, item);
		else
			hs_page_add(page, "<dt>%s<dd%s>%s\n", item->label,
				    item->is_warning ? " class=alert" : "",
				    hs_page_text(page, item->text));
	}
	if (in_list)
		hs_page_add(page, "</dl>\n");
}

FILE *hs_page_begin_lines(struct hs_page *page)
{
	page->lines = open_memstream(&page->lines_text, &page->lines_size);
	if (!page->lines)
		g_error("out of memory");
	return page->lines;
}

void hs_page_end_lines(struct hs_page *page, const char *element)
{
	fclose(g_steal_pointer(&page->lines));
	g_auto(GStrv) lines =
		g_strsplit(page->lines_text + strspn(page->lines_text, "\n"), "\n", -1);

	g_clear_pointer(&page->lines_text, free);
	if (!*lines)
		return;
	hs_page_add(page, "<%s class=lines>", element);
	for (char **line = lines; line[1]; line++)
		hs_page_add(page, "%s\n", **line ? hs_page_text(page, *line) : "");
	hs_page_add(page, "</%s>\n", element);
}
