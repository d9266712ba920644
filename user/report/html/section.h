/* What the sections of the page share. Each is one file, and adds nothing if it has nothing. */
#pragma once

#include "hotspots/call_tree.h"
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
	struct hs_run_part *run; /* NULL without a recording */
	struct hs_frames *frames;
	struct hs_u64map
		drawn_frames; /* those in a flame graph: their number on the page, from 1 */
	GPtrArray *pin_strips; /* the names of those that were drawn */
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
/* A table cell for a name, shortened if need be; the whole of it is then the cell's tooltip. */
void hs_page_name_cell(struct hs_page *page, const char *class, const char *name);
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
void hs_page_add_summary(struct hs_page *page);
void hs_page_add_calls(struct hs_page *page);
void hs_page_add_off_cpu(struct hs_page *page);
void hs_page_add_timeline(struct hs_page *page);
void hs_page_add_shares(struct hs_page *page);
void hs_page_add_top_down(struct hs_page *page);
void hs_page_add_similarity(struct hs_page *page);
void hs_page_add_regions(struct hs_page *page);
void hs_page_add_phases(struct hs_page *page);
void hs_page_add_reuse(struct hs_page *page);

/* Nothing if the part has no such stacks. */
void hs_page_add_flame_graph(struct hs_page *page, const struct hs_run_part *part,
			     enum hs_measure measure);
/* Only if there is a flame graph. Returns its SHA-256 in base64 for g_free(), or NULL. */
char *hs_page_add_script(struct hs_page *page);

/* Room for pins below a drawing. @name begins their ids, and is the text of the links to them. */
struct hs_pin_strip {
	const char *name;
	int left, top, width;
};

/* Where each region's middle lies in the run, from 0 to 1; for g_free(). */
double *hs_page_region_positions(const struct hs_regions *regions);
int hs_page_pins_height(const struct hs_page *page, const struct hs_pin_strip *strip);
/* They point up at @xs[i], and link to the regions' rows. */
void hs_page_add_region_pins(struct hs_page *page, const struct hs_pin_strip *strip,
			     const double *xs);
