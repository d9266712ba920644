#include "report/outline.h"

#include <math.h>

#include "base/text.h"
#include "hotspots/names.h"

static void release_row(void *row)
{
	g_ptr_array_unref(((struct hs_outline_row *)row)->cells);
}

static void free_item(void *data)
{
	struct hs_outline_item *item = data;

	g_free(item->text);
	g_clear_pointer(&item->columns, g_array_unref);
	g_clear_pointer(&item->rows, g_array_unref);
	g_free(item);
}

struct hs_outline *hs_outline_new(u32 most_rows)
{
	struct hs_outline outline = { g_ptr_array_new_with_free_func(free_item), most_rows };

	return g_memdup2(&outline, sizeof(outline));
}

void hs_outline_free(struct hs_outline *outline)
{
	if (!outline)
		return;
	g_ptr_array_unref(outline->items);
	g_free(outline);
}

static void add_item(struct hs_outline *outline, struct hs_outline_item item)
{
	g_ptr_array_add(outline->items, g_memdup2(&item, sizeof(item)));
}

void hs_outline_fact(struct hs_outline *outline, const char *label, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_item(outline, (struct hs_outline_item){ .label = label,
						    .text = g_strdup_vprintf(format, arguments) });
	va_end(arguments);
}

void hs_outline_warning(struct hs_outline *outline, const char *label, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_item(outline, (struct hs_outline_item){ .label = label,
						    .text = g_strdup_vprintf(format, arguments),
						    .is_warning = true });
	va_end(arguments);
}

u32 hs_outline_table(struct hs_outline *outline, const struct hs_column *columns, u32 count)
{
	struct hs_outline_item table = {
		.share_title = "SHARE",
		.columns = g_array_new(FALSE, FALSE, sizeof(struct hs_column)),
		.rows = g_array_new(FALSE, FALSE, sizeof(struct hs_outline_row)),
		.omitted_rows = count - MIN(count, outline->most_rows),
	};

	g_array_set_clear_func(table.rows, release_row);
	for (; columns->title; columns++) {
		struct hs_column column = { g_intern_string(columns->title), columns->gap,
					    columns->width };

		g_array_append_val(table.columns, column);
	}
	add_item(outline, table);
	return count - table.omitted_rows;
}

static struct hs_outline_item *last_table(const struct hs_outline *outline)
{
	return outline->items->pdata[outline->items->len - 1];
}

void hs_outline_share_title(struct hs_outline *outline, const char *title)
{
	last_table(outline)->share_title = title;
}

void hs_outline_row(struct hs_outline *outline, double percent)
{
	struct hs_outline_row row = { percent, g_ptr_array_new_with_free_func(g_free) };

	g_array_append_val(last_table(outline)->rows, row);
}

void hs_outline_cell(struct hs_outline *outline, const char *format, ...)
{
	GArray *rows = last_table(outline)->rows;
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(g_array_index(rows, struct hs_outline_row, rows->len - 1).cells,
			g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void hs_outline_number(struct hs_outline *outline, double value, int decimals, const char *unit)
{
	if (isnan(value))
		hs_outline_cell(outline, "-");
	else
		hs_outline_cell(outline, "%.*f%s", decimals, value, unit);
}

char *hs_outline_shown_cell(const char *cell)
{
	return hs_short_name(cell, HS_NAME_COLUMNS);
}

/* Without a @row, the titles. */
static void print_row(FILE *out, const struct hs_outline_item *table,
		      const struct hs_outline_row *row)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (row && !isnan(row->percent))
		g_string_printf(line, "%5.1f%%", row->percent);
	else
		g_string_printf(line, "%6s", row ? "-" : table->share_title);
	hs_for_each(const struct hs_column, column, table->columns) {
		g_autofree char *text = hs_outline_shown_cell(row ? row->cells->pdata[column_index]
								  : column->title);

		g_string_append_printf(line, "%*s%*s", column->gap, "", column->width, text);
	}
	hs_print_line(out, "%s", line->str);
}

static void print_table(FILE *out, const struct hs_outline_item *table)
{
	print_row(out, table, NULL);
	for (u32 i = 0; i < table->rows->len; i++)
		print_row(out, table, &g_array_index(table->rows, struct hs_outline_row, i));
	if (table->omitted_rows)
		fprintf(out, "%17s  ... and %u more; --rows shows them\n", "", table->omitted_rows);
}

void hs_outline_print(FILE *out, const struct hs_outline *outline)
{
	bool follows_table = false;

	hs_for_each(const struct hs_outline_item, item, outline->items) {
		if (item->columns || follows_table)
			fputc('\n', out);
		if (item->columns)
			print_table(out, item);
		else
			hs_print_line(out, "%-10s %s", item->label, item->text);
		follows_table = item->columns;
	}
}
