/*
 * What a report says, as a list of facts and tables. The text and the page are both drawn from
 * it, so that they cannot differ. Its strings are untrusted: whoever draws them makes them safe.
 */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct hs_column {
	const char *title; /* in capitals, as the text has it, up to a comma; NULL ends a list */
	int gap, width; /* in the text; a negative width aligns left, and 0 is for names */
};

#define HS_SAMPLES_COLUMN        \
	{                        \
		"SAMPLES", 1, 10 \
	}

struct hs_outline_row {
	double percent; /* NaN if unknown */
	GPtrArray *cells; /* of text, one for each column */
};

/* A table if it has columns, and else a fact. */
struct hs_outline_item {
	const char *label; /* empty if it goes on from the fact before */
	char *text;
	bool is_warning;

	const char *share_title; /* static text */
	GArray *columns; /* of struct hs_column; they follow that of the share */
	GArray *rows; /* of struct hs_outline_row */
	u32 omitted_rows;
};

struct hs_outline {
	GPtrArray *items;
	u32 most_rows; /* of a table */
};

struct hs_outline *hs_outline_new(u32 most_rows);
void hs_outline_free(struct hs_outline *outline);
HS_DEFINE_AUTO(hs_outline, hs_outline_free)

/* @label is static text. */
__attribute__((format(printf, 3, 4))) void
hs_outline_fact(struct hs_outline *outline, const char *label, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
hs_outline_warning(struct hs_outline *outline, const char *label, const char *format, ...);

/* Starts a table of @count rows, and returns how many of them to add. */
u32 hs_outline_table(struct hs_outline *outline, const struct hs_column *columns, u32 count);
/* For the last table, whose first column is otherwise "SHARE". @title is static text. */
void hs_outline_share_title(struct hs_outline *outline, const char *title);
void hs_outline_row(struct hs_outline *outline, double percent);
__attribute__((format(printf, 2, 3))) void hs_outline_cell(struct hs_outline *outline,
							   const char *format, ...);

/* The same for a figure that is NaN if unknown. */
void hs_outline_number(struct hs_outline *outline, double value, int decimals, const char *unit);
/* A cell's text as it is shown, with long names shortened. For g_free(). */
char *hs_outline_shown_cell(const char *cell);

void hs_outline_print(FILE *out, const struct hs_outline *outline);
