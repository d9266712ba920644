#include <math.h>

#include "simulators/estimate/cell.h"
#include "simulators/estimate/grid.h"
#include "simulators/estimate/results.h"

#define MOST_WARNINGS 10
#define FORM "the first row must name the columns, such as 'region,instructions,cycles'"

struct data_row {
	const GPtrArray *cells;
	size_t number; /* from 1, as a spreadsheet shows it */
	size_t region; /* its index */
};

struct sheet {
	struct hs_results *results;
	const char *name;
	const struct hs_grid *grid;
	const GPtrArray *header;
	size_t region_column;
	GArray *rows; /* of struct data_row */
	struct hs_fingerprint fingerprint; /* of the regions */
	bool shows_point, shows_comma; /* as the decimal mark */
};

/* Whether @title, with only its letters and in any case, is one of @names. */
static bool is_called(const char *title, const char *const *names)
{
	char letters[32];
	size_t count = 0;

	for (; *title && count + 1 < sizeof(letters); title++)
		if (g_ascii_isalnum(*title))
			letters[count++] = g_ascii_tolower(*title);
	letters[count] = 0;
	return g_strv_contains(names, letters);
}

#define IS_CALLED(title, ...) is_called(title, (const char *const[]){ __VA_ARGS__, NULL })

static size_t filled_cells(const GPtrArray *row)
{
	size_t count = 0;

	for (size_t i = 0; i < row->len; i++)
		count += *hs_grid_cell(row, i) != 0;
	return count;
}

/* The region column if @row is a header, else -1. */
static ssize_t region_column_of(const GPtrArray *row)
{
	ssize_t column = -1;

	for (size_t i = row->len; i--;)
		if (IS_CALLED(hs_grid_cell(row, i), "region", "regionid") ||
		    (column < 0 && IS_CALLED(hs_grid_cell(row, i), "id")))
			column = i;
	return column >= 0 && filled_cells(row) > 1 ? column : -1;
}

/* The index of the header, or -1. A title may look like one, but has fewer cells. */
static ssize_t find_header(const struct hs_grid *grid)
{
	ssize_t header = -1;
	size_t most = 0;

	for (size_t i = 0; i < grid->rows->len; i++) {
		const GPtrArray *row = grid->rows->pdata[i];

		if (region_column_of(row) >= 0 && filled_cells(row) > most) {
			most = filled_cells(row);
			header = i;
		}
	}
	return header;
}

static bool repeats_header(const struct sheet *sheet, const GPtrArray *row)
{
	for (size_t i = 0; i < MAX(row->len, sheet->header->len); i++)
		if (g_ascii_strcasecmp(hs_grid_cell(row, i), hs_grid_cell(sheet->header, i)))
			return false;
	return true;
}

/* Takes "3", "3.0" and "region-3". */
static bool parse_id(const char *text, u64 *id)
{
	if (!g_ascii_strncasecmp(text, "region", 6))
		text += 6 + strspn(text + 6, " -_");
	struct hs_cell cell = hs_cell_parse(text);

	if (cell.kind != HS_CELL_NUMBER || cell.value < 0 || cell.value > UINT32_MAX)
		return false;
	*id = cell.value;
	return *id == cell.value;
}

static void note_decimal_marks(struct sheet *sheet, const GPtrArray *row)
{
	for (size_t i = 0; i < row->len; i++) {
		struct hs_cell cell = hs_cell_parse(hs_grid_cell(row, i));

		sheet->shows_point |= cell.kind == HS_CELL_NUMBER && cell.mark == '.';
		sheet->shows_comma |= cell.kind == HS_CELL_NUMBER && cell.mark == ',';
	}
}

static bool is_number(const char *text)
{
	enum hs_cell_kind kind = hs_cell_parse(text).kind;

	return kind == HS_CELL_NUMBER || kind == HS_CELL_AMBIGUOUS;
}

/* Units under the header, totals, and footnotes: rows that name no region and are not meant to. */
static bool is_decoration(const GPtrArray *row, const char *region)
{
	if (!*region ||
	    IS_CALLED(region, "total", "totals", "grandtotal", "sum", "mean", "average"))
		return true;
	for (size_t i = 0; i < row->len; i++)
		if (is_number(hs_grid_cell(row, i)))
			return false;
	return true;
}

/* A cell under no title is most likely part of a number that was split at a separator. */
static const char *stray_cell(const struct sheet *sheet, const GPtrArray *row)
{
	for (size_t i = sheet->region_column + 1; i < row->len; i++)
		if (*hs_grid_cell(row, i) && !*hs_grid_cell(sheet->header, i))
			return hs_grid_cell(row, i);
	return NULL;
}

/* A table that was made from an export's may repeat what it knew of the regions. */
static int check_same_regions(const struct sheet *sheet, const struct data_row *row,
			      struct hs_err *err)
{
	const struct hs_region *region = hs_region_at(sheet->results->regions, row->region);

	for (size_t i = 0; i < sheet->header->len; i++) {
		const char *title = hs_grid_cell(sheet->header, i),
			   *text = hs_grid_cell(row->cells, i);
		bool differs = IS_CALLED(title, "fingerprint") && *text &&
			       g_ascii_strcasecmp(text, sheet->fingerprint.text);

		if (IS_CALLED(title, "multiplier")) {
			struct hs_cell cell = hs_cell_parse(text);

			/* It may have been rounded. */
			differs = cell.kind == HS_CELL_NUMBER &&
				  fabs(cell.value - region->multiplier) >
					  0.5 + region->multiplier / 100;
		}
		if (differs)
			return hs_fail(err, ESTALE, "export these regions and simulate them",
				       "%s, row %zu is a result of other regions: region %u does "
				       "not have the %s %.40s",
				       sheet->name, row->number, region->id, title, text);
	}
	return 0;
}

static int take_row(struct sheet *sheet, struct data_row row, struct hs_err *err)
{
	const char *region = hs_grid_cell(row.cells, sheet->region_column);
	u64 id;

	if (!filled_cells(row.cells) || *hs_grid_cell(row.cells, 0) == '#' ||
	    repeats_header(sheet, row.cells))
		return 0;
	g_autofree char *origin = g_strdup_printf("%s, row %zu", sheet->name, row.number);

	if (!parse_id(region, &id)) {
		if (!is_decoration(row.cells, region))
			return hs_fail(err, EINVAL, "give each row the id that regions.json has",
				       "%s: '%.40s' is not a region id", origin, region);
		if (sheet->results->warnings->len < MOST_WARNINGS)
			hs_results_warn(sheet->results, "%s names no region, and was left out",
					origin);
		return 0;
	}
	if (stray_cell(sheet, row.cells))
		return hs_fail(err, EINVAL,
			       "name every column, and quote numbers that hold the separator",
			       "%s: '%.40s' is in a column with no name", origin,
			       stray_cell(sheet, row.cells));
	int ret = hs_results_claim(sheet->results, id, origin, &row.region, err)
			  ?: check_same_regions(sheet, &row, err);

	note_decimal_marks(sheet, row.cells);
	g_array_append_val(sheet->rows, row);
	return ret;
}

/* The decimal mark for a number in doubt, or 0 if nothing settles it. */
static char decimal_mark(const struct sheet *sheet, bool is_count)
{
	if (sheet->shows_point != sheet->shows_comma)
		return sheet->shows_point ? '.' : ',';
	/* Where commas part the cells, a point is the decimal mark. */
	return !sheet->shows_comma && sheet->grid->delimiter == ',' && is_count ? '.' : 0;
}

static int read_cell(const struct sheet *sheet, const struct data_row *row, size_t column,
		     bool is_count, double *value, struct hs_err *err)
{
	const char *text = hs_grid_cell(row->cells, column);
	const char *title = hs_grid_cell(sheet->header, column);
	struct hs_cell cell = hs_cell_parse(text);

	if (cell.kind == HS_CELL_TEXT || (is_count && cell.value < 0))
		return hs_fail(err, EINVAL, "correct it, or leave the cell empty",
			       "%s, row %zu: '%.40s' under '%.40s' is not a %s", sheet->name,
			       row->number, text, title, is_count ? "count" : "number");
	*value = cell.value;
	if (cell.kind != HS_CELL_AMBIGUOUS)
		return 0;
	char mark = decimal_mark(sheet, is_count || cell.mark == '.');

	if (!mark)
		return hs_fail(
			err, EINVAL,
			"save without thousands separators, and with other than three decimals",
			"%s, row %zu: '%s' under '%.40s' could be %.3f or %.0f", sheet->name,
			row->number, text, title, cell.value, cell.value * 1000);
	if (mark != cell.mark)
		*value = round(cell.value * 1000);
	return 0;
}

static bool holds_numbers(const struct sheet *sheet, size_t column)
{
	for (size_t i = 0; i < sheet->rows->len; i++) {
		const GPtrArray *cells = g_array_index(sheet->rows, struct data_row, i).cells;

		if (is_number(hs_grid_cell(cells, column)))
			return true;
	}
	return false;
}

static const char *count_name(const char *title)
{
	if (IS_CALLED(title, "instructions", "insts", "instrs", "siminsts"))
		return HS_INSTRUCTIONS;
	return IS_CALLED(title, "cycles", "numcycles") ? HS_CYCLES : NULL;
}

static int take_column(struct sheet *sheet, size_t column, struct hs_err *err)
{
	const char *title = hs_grid_cell(sheet->header, column), *count = count_name(title);
	int ret = 0;

	if (column == sheet->region_column || !*title || IS_CALLED(title, "weight", "multiplier"))
		return 0;
	if (!count && !holds_numbers(sheet, column))
		return 0;
	double *values = hs_results_column(sheet->results, count ?: title);

	for (size_t i = 0; !ret && i < sheet->rows->len; i++) {
		const struct data_row *row = &g_array_index(sheet->rows, struct data_row, i);

		if (!isnan(values[row->region]))
			return hs_fail(err, EINVAL, "give each column a name of its own",
				       "%s has two columns for '%.40s'", sheet->name,
				       count ?: title);
		ret = read_cell(sheet, row, column, count != NULL, &values[row->region], err);
	}
	return ret;
}

static int take_grid(struct sheet *sheet, size_t header, struct hs_err *err)
{
	const GPtrArray *rows = sheet->grid->rows;
	int ret = 0;

	sheet->fingerprint = hs_regions_fingerprint(sheet->results->regions);
	sheet->header = rows->pdata[header];
	sheet->region_column = region_column_of(sheet->header);
	if (sheet->header->len > HS_MOST_SHEET_COLUMNS)
		return hs_fail(err, EFBIG, "keep the columns that you need",
			       "%s has more than the limit of %d columns", sheet->name,
			       HS_MOST_SHEET_COLUMNS);
	if (sheet->grid->open_quote)
		return hs_fail(err, EINVAL, "close it", "%s, row %u: a quote is never closed",
			       sheet->name, rows->len + 1);
	for (size_t i = header + 1; !ret && i < rows->len; i++)
		ret = take_row(sheet, (struct data_row){ rows->pdata[i], .number = i + 1 }, err);
	for (size_t column = 0; !ret && column < sheet->header->len; column++)
		ret = take_column(sheet, column, err);
	return ret;
}

int hs_results_add_sheet(struct hs_results *results, const char *name, const char *text,
			 size_t size, struct hs_err *err)
{
	if (size > HS_LARGEST_SHEET)
		return hs_fail(err, EFBIG, "keep the columns that you need",
			       "%s is larger than the limit of 4 MiB for a table", name);
	if (memchr(text, 0, size))
		return hs_fail(err, EINVAL, "save it as plain text, or as 'CSV UTF-8'",
			       "%s is not UTF-8 text: it may be UTF-16, or a workbook", name);
	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		hs_auto(hs_grid) struct hs_grid *grid = hs_grid_split(text, size, *delimiter);
		g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct data_row));
		struct sheet sheet = { results, name, grid, .rows = rows };
		ssize_t header = find_header(grid);

		if (header >= 0)
			return take_grid(&sheet, header, err);
	}
	return hs_fail(
		err, EINVAL, FORM,
		"%s is not the output of gem5, Sniper or ChampSim, and has no header with a 'region' column",
		name);
}
