/* The miss-ratio curve of everything, and of the busiest task's phases. */
#include <math.h>

#include "report/html/section.h"
#include "report/reuse.h"

#define LEFT 60
#define TOP 10
#define WIDTH 680
#define HEIGHT 260
#define MOST_SIZE_LABELS 12

static double x_of(const struct hs_reuse_result *result, double bytes)
{
	return LEFT +
	       WIDTH * log2(bytes / result->line_bytes) / MAX(log2(hs_reuse_most_lines(result)), 1);
}

static void add_axes(struct hs_page *page, const struct hs_reuse_result *result)
{
	int octaves = log2(hs_reuse_most_lines(result));

	for (int percent = 0; percent <= 100; percent += 25) {
		int y = TOP + HEIGHT - HEIGHT * percent / 100;

		hs_page_add(
			page,
			"<path class=grid d='M%d %dh%d'/><text class=end x='%d' y='%d'>%d%%</text>\n",
			LEFT, y, WIDTH, LEFT - 8, y + 4, percent);
	}
	for (int octave = 0; octave <= octaves; octave += octaves / MOST_SIZE_LABELS + 1) {
		double bytes = ldexp(result->line_bytes, octave), x = x_of(result, bytes);

		hs_page_add(
			page,
			"<path class=grid d='M%.1f %dv%d'/><text class=mid x='%.1f' y='%d'>%sB</text>\n",
			x, TOP, HEIGHT, x, TOP + HEIGHT + 16,
			hs_page_take(page, hs_reuse_amount_text(bytes)));
	}
}

/* @name is markup. Returns whether there was a curve to draw. */
static bool add_curve(struct hs_page *page, const struct hs_reuse_result *result,
		      const struct hs_reuse_summary *summary, int colour, int slot,
		      const char *name)
{
	g_autoptr(GArray) curve = hs_reuse_curve(result, summary);
	int x = LEFT + WIDTH + 20, y = TOP + 8 + 20 * slot;

	if (!curve->len)
		return false;
	hs_page_add(page, "<g class='c%d'><polyline points='", colour);
	hs_for_each(const struct hs_curve_point, point, curve)
		hs_page_add(page, "%.1f,%.1f ", x_of(result, point->bytes),
			    TOP + HEIGHT * (1 - point->miss_ratio));
	hs_page_add(page,
		    "'/><polyline points='%d,%d %d,%d'/><text x='%d' y='%d'>%s, %" PRIu64
		    " samples</text></g>\n",
		    x, y, x + 20, y, x + 26, y + 4, name, hs_reuse_summary_samples(summary));
	return true;
}

void hs_page_add_reuse(struct hs_page *page)
{
	hs_auto(hs_reuse_result) struct hs_reuse_result *result =
		page->profile ? hs_reuse_of_profile(page->profile, 0) : NULL;

	if (!result)
		return;
	const struct hs_reuse_task *task = result->tasks->len ? result->tasks->pdata[0] : NULL;
	u32 phases = task && task->phases->len > 1 ? MIN(task->phases->len, HS_PAGE_COLOURS) : 0,
	    slot = 1;

	hs_page_heading(page, "reuse", "Miss ratio");
	hs_page_add(
		page,
		"<p class=soft>Misses per access, by size of a fully associative LRU cache%s.%s%s</p>\n",
		hs_reuse_is_upper_bound(result) ? ": an upper bound" : "",
		phases ? " The phases are those of " : "",
		phases ? hs_page_text(page, task->comm) : "");
	hs_page_add(
		page,
		"<div class=wide><svg viewBox='0 0 1000 %d' role=img aria-label='Miss-ratio curve'>\n",
		TOP + HEIGHT + 24);
	add_axes(page, result);
	for (u32 i = 0; i < phases; i++) {
		const struct hs_reuse_phase *phase = task->phases->pdata[i];

		slot += add_curve(page, result, &phase->summary, hs_page_phase_colour(phase->label),
				  slot,
				  hs_page_take(page, g_strdup_printf("phase %c", phase->label)));
	}
	add_curve(page, result, &result->whole, HS_PAGE_COLOURS, 0, "all tasks");
	hs_page_add(page, "</svg></div>\n");
	hs_reuse_print_figures(hs_page_begin_lines(page), result, page->report.rows, false);
	hs_page_end_lines(page, "pre");
	for (u32 i = 0; i < result->notes->len; i++)
		hs_page_add(page, "<p class=soft>Note: %s</p>\n",
			    hs_page_text(page, result->notes->pdata[i]));
}
