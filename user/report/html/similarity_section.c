/* The run against itself: the more code two stretches share, the stronger their cell. */
#include <math.h>

#include "regions/model/regions_table.h"
#include "regions/model/similarity.h"
#include "report/html/section.h"

#define LEFT 170
#define TOP 8
#define SIDE 480
#define SHADES 12

static int shade_at(const struct hs_similarity *similarity, u32 row, u32 column)
{
	return lround(similarity->overlap[row * similarity->cells + column] * SHADES);
}

/* One path holds every run of cells that have this shade. */
static void add_shade(struct hs_page *page, const struct hs_similarity *similarity, int shade)
{
	hs_page_add(page, "<path opacity='%.2f' d='", (double)shade / SHADES);
	for (u32 row = 0; row < similarity->cells; row++) {
		for (u32 column = 0, end; column < similarity->cells; column = end + 1) {
			for (end = column;
			     end < similarity->cells && shade_at(similarity, row, end) == shade;)
				end++;
			if (end > column)
				hs_page_add(page, "M%u %uh%u", column, row, end - column);
		}
	}
	hs_page_add(page, "'/>\n");
}

static void add_legend(struct hs_page *page)
{
	hs_page_add(
		page,
		"<g transform='translate(%d %d)'><text y='10'>Work in the same blocks</text><g class=map stroke-width='14'>",
		LEFT + SIDE + 28, TOP);
	for (int shade = 0; shade <= SHADES; shade++)
		hs_page_add(page, "<path opacity='%.2f' d='M%d 28h12'/>", (double)shade / SHADES,
			    12 * shade);
	hs_page_add(
		page,
		"</g><rect class=frame y='21' width='%d' height='14'/><text y='52'>none</text><text class=end x='%d' y='52'>all</text></g>\n",
		12 * (SHADES + 1), 12 * (SHADES + 1));
}

static void add_axis(struct hs_page *page, const struct hs_regions *regions)
{
	double length = hs_regions_run_length(regions), step = hs_page_tick_step(length);

	for (int i = 0; i * step <= length; i++) {
		double y = TOP + SIDE * i * step / length;

		hs_page_add(
			page,
			"<path class=grid d='M%d %.1fh-5'/><text class=end x='%d' y='%.1f'>%s</text>\n",
			LEFT, y, LEFT - 8, y + 4,
			i ? hs_page_take(page, hs_length_text(i * step, regions->unit)) : "start");
	}
}

void hs_page_add_similarity(struct hs_page *page)
{
	const struct hs_regions *regions = page->subject->regions;
	hs_auto(hs_similarity) struct hs_similarity *similarity =
		regions ? hs_similarity_of(regions) : NULL;

	if (!similarity)
		return;
	g_autofree double *xs = hs_page_region_positions(regions);
	struct hs_pin_strip strip = { "map", LEFT, TOP + SIDE, SIDE };

	hs_page_heading(page, "similarity", "Similarity");
	hs_page_add(
		page,
		"<p class=soft>The user-mode work of %s, summed over its threads, goes down and to the right, in %u stretches. A square on the diagonal is a phase; one off it is a phase that comes back. Few samples make a map paler.</p>\n",
		hs_page_text(page, regions->provenance.comm ?: "the program"), similarity->cells);
	hs_page_add(
		page,
		"<div class=wide><svg viewBox='0 0 1000 %d' role=img aria-label='Similarity map' shape-rendering='crispEdges'>\n"
		"<g class=map transform='translate(%d %d) scale(%g) translate(0 .5)'>\n",
		strip.top + hs_page_pins_height(page, &strip) + 4, LEFT, TOP,
		(double)SIDE / similarity->cells);
	for (int shade = 1; shade <= SHADES; shade++)
		add_shade(page, similarity, shade);
	hs_page_add(page, "</g><rect class=frame x='%d' y='%d' width='%d' height='%d'/>\n", LEFT,
		    TOP, SIDE, SIDE);
	add_axis(page, regions);
	add_legend(page);
	for (u32 i = 0; i < regions->regions->len; i++)
		xs[i] = LEFT + SIDE * xs[i];
	hs_page_add(page, "<text class=end x='%d' y='%d'>regions</text>", LEFT - 20,
		    strip.top + 26);
	hs_page_add_region_pins(page, &strip, xs);
	hs_page_add(page, "</svg></div>\n");
}
