/* Numbers as spreadsheets of any country write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1.2E+3. */
#pragma once

#include "base/types.h"

enum hs_cell_kind {
	HS_CELL_EMPTY, /* or a word for "no value" */
	HS_CELL_NUMBER,
	HS_CELL_AMBIGUOUS, /* 1,234 or 1.234 */
	HS_CELL_TEXT,
};

struct hs_cell {
	enum hs_cell_kind kind;
	char mark; /* the decimal mark that a number proves, or the mark in doubt; else 0 */
	double value; /* an ambiguous one is read with @mark as the decimal mark */
};

struct hs_cell hs_cell_parse(const char *text);
