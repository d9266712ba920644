/* What the sections of the page share. Each is one file, and adds nothing if it has nothing. */
#pragma once

#include "report/html/page.h"
#include "report/outline.h"
#include "report/report.h"
#include "tma/tree.h"

#define HS_PAGE_COLOURS 8 /* classes c0 and up */

struct hs_page {
	const struct hs_page_subject *subject;
	const struct hs_profile *profile; /* NULL without a recording */
	struct hs_report report;
	GPtrArray *tasks; /* those that are shown, the busiest first */
	u32 omitted_tasks;
	GString *html, *contents;
	GPtrArray *texts;
	FILE *lines; /* see hs_page_begin_lines() */
	char *lines_text;
	size_t lines_size;
};

/* Appends markup. Untrusted text has to pass through hs_page_text() first. */
__attribute__((format(printf, 2, 3))) void hs_page_add(struct hs_page *page, const char *format,
						       ...);
/* @text, safe in content and in attributes; "-" if there is none. It lives as long as the page. */
const char *hs_page_text(struct hs_page *page, const char *text);
/* The same, and frees @text. */
const char *hs_page_take(struct hs_page *page, char *text);
void hs_page_heading(struct hs_page *page, const char *id, const char *title);
/* A table cell with a bar behind its figure. */
void hs_page_share_cell(struct hs_page *page, double percent);
void hs_page_add_outline(struct hs_page *page, const struct hs_outline *outline);
/* The lines that are written to the stream between these two become the text of one @element. */
FILE *hs_page_begin_lines(struct hs_page *page);
void hs_page_end_lines(struct hs_page *page, const char *element);
void hs_page_add_trees(struct hs_page *page, const struct hs_tma_result *result);
/* A round step that cuts @extent into about six. */
double hs_page_tick_step(double extent);

static inline int hs_page_phase_colour(char label)
{
	return (g_ascii_toupper(label) - 'A') % HS_PAGE_COLOURS;
}

void hs_page_add_overview(struct hs_page *page);
void hs_page_add_timeline(struct hs_page *page);
void hs_page_add_shares(struct hs_page *page);
void hs_page_add_top_down(struct hs_page *page);
void hs_page_add_similarity(struct hs_page *page);
void hs_page_add_regions(struct hs_page *page);
void hs_page_add_phases(struct hs_page *page);
void hs_page_add_reuse(struct hs_page *page);

/* Where each region's middle lies in the run, from 0 to 1; for g_free(). */
double *hs_page_region_positions(const struct hs_regions *regions);
/* Pins at (@xs[i], @y) that point up and link to the regions' rows; the heaviest are numbered. */
void hs_page_add_region_pins(struct hs_page *page, const double *xs, double y);
