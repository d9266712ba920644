/* Delimited text as rows of cells. */
#pragma once

#include "base/types.h"

struct hs_grid {
	char delimiter;
	GPtrArray *rows; /* of GPtrArray of valid UTF-8, trimmed; empty rows too, so they count */
	bool open_quote; /* a quoted cell runs to the end */
};

struct hs_grid *hs_grid_split(const char *text, size_t size, char delimiter);
void hs_grid_free(struct hs_grid *grid);
HS_DEFINE_AUTO(hs_grid, hs_grid_free)

/* "" past the end of @row. */
static inline const char *hs_grid_cell(const GPtrArray *row, size_t column)
{
	return column < row->len ? row->pdata[column] : "";
}
