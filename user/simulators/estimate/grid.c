#include "simulators/estimate/grid.h"

#include <csv.h>

#include "base/text.h"

struct splitter {
	struct hs_grid *grid;
	GPtrArray *row;
	bool after_carriage_return;
};

static void add_cell(void *text, size_t size, void *context)
{
	struct splitter *splitter = context;

	g_ptr_array_add(splitter->row, g_strstrip(g_utf8_make_valid(text ?: "", size)));
}

static void end_row(int character, void *context)
{
	struct splitter *splitter = context;
	bool ends_crlf =
		character == '\n' && splitter->after_carriage_return && !splitter->row->len;

	splitter->after_carriage_return = character == '\r';
	if (ends_crlf)
		return;
	g_ptr_array_add(splitter->grid->rows, splitter->row);
	splitter->row = g_ptr_array_new_with_free_func(g_free);
}

struct hs_grid *hs_grid_split(const char *text, size_t size, char delimiter)
{
	struct hs_grid *grid = g_new0(struct hs_grid, 1);
	struct splitter splitter = { grid, .row = g_ptr_array_new_with_free_func(g_free) };
	size_t mark = hs_byte_order_mark_size(text, size);
	struct csv_parser parser;

	grid->delimiter = delimiter;
	grid->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, delimiter);
	csv_set_blk_size(&parser, size + 1);
	csv_parse(&parser, text + mark, size - mark, add_cell, end_row, &splitter);
	csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
	grid->open_quote = csv_fini(&parser, add_cell, end_row, &splitter) != 0;
	csv_free(&parser);
	g_ptr_array_unref(splitter.row);
	return grid;
}

void hs_grid_free(struct hs_grid *grid)
{
	if (grid)
		g_ptr_array_unref(grid->rows);
	g_free(grid);
}
