/* Pins mark where the regions lie. Their tags move aside from each other, so each can be clicked.
 */
#include "report/html/section.h"

#define TAG_WIDTH 24
#define TAG_HEIGHT 15
#define TAG_STEP (TAG_WIDTH + 2)
#define ROW_STEP (TAG_HEIGHT + 2)
#define NEEDLE 14

struct pin {
	const struct hs_region *region;
	double x, tag_x;
};

double *hs_page_region_positions(const struct hs_regions *regions)
{
	g_autofree double *starts = g_new0(double, regions->intervals->len + 1);
	double *positions = g_new0(double, regions->regions->len);
	u32 count = regions->intervals->len;

	for (u32 i = 0; i < count; i++)
		starts[i + 1] = starts[i] + hs_region_interval_at(regions, i)->length;
	for (u32 i = 0; i < regions->regions->len; i++) {
		u64 interval = hs_region_at(regions, i)->interval;

		if (interval < count && starts[count] > 0)
			positions[i] =
				(starts[interval] + starts[interval + 1]) / 2 / starts[count];
	}
	return positions;
}

static u32 rows_of(const struct hs_page *page, const struct hs_pin_strip *strip)
{
	u32 in_a_row = strip->width / TAG_STEP;

	return MAX((page->subject->regions->regions->len + in_a_row - 1) / in_a_row, 1);
}

int hs_page_pins_height(const struct hs_page *page, const struct hs_pin_strip *strip)
{
	return NEEDLE + rows_of(page, strip) * ROW_STEP;
}

/* Each is the mean of two places: where pushing to the right puts it, and where to the left. */
static void spread_row(struct pin *pins, u32 count, u32 stride, const struct hs_pin_strip *strip)
{
	double first = strip->left, last = strip->left + strip->width, edge = first - TAG_STEP;
	u32 tags = (count + stride - 1) / stride;

	for (size_t i = 0; i < tags; i++) {
		edge = MIN(MAX(pins[i * stride].x, edge + TAG_STEP),
			   last - (tags - 1 - i) * TAG_STEP);
		pins[i * stride].tag_x = edge / 2;
	}
	edge = last + TAG_STEP;
	for (size_t i = tags; i-- > 0;) {
		edge = MAX(MIN(pins[i * stride].x, edge - TAG_STEP), first + i * TAG_STEP);
		pins[i * stride].tag_x += edge / 2;
	}
}

HS_DEFINE_ORDER(compare_pins, struct pin,
		HS_COMPARE(a->x, b->x) ?: HS_COMPARE(a->region->interval, b->region->interval))

void hs_page_add_region_pins(struct hs_page *page, const struct hs_pin_strip *strip,
			     const double *xs)
{
	const struct hs_regions *regions = page->subject->regions;
	u32 count = regions->regions->len, rows = rows_of(page, strip);
	g_autofree struct pin *pins = g_new(struct pin, count + 1);

	for (u32 i = 0; i < count; i++)
		pins[i] = (struct pin){ hs_region_at(regions, i), xs[i], 0 };
	qsort(pins, count, sizeof(*pins), compare_pins);
	for (u32 row = 0; row < MIN(rows, count); row++)
		spread_row(pins + row, count - row, rows, strip);
	/* From the last row up, so that no needle crosses in front of a tag. */
	for (u32 row = rows; row-- > 0;) {
		int y = strip->top + NEEDLE + row * ROW_STEP;

		for (const struct pin *pin = pins + row; pin < pins + count; pin += rows)
			hs_page_add(
				page,
				"<a class=pin id='%s%u' href='#region%u'><title>Region %u, weight %.2f%%</title>"
				"<path d='M%.1f %dv5L%.1f %d'/><rect x='%.1f' y='%d' width='%d' height='%d' rx='3'/>"
				"<text class=mid x='%.1f' y='%d'>%u</text></a>\n",
				strip->name, pin->region->id, pin->region->id, pin->region->id,
				100 * pin->region->weight, pin->x, strip->top, pin->tag_x, y,
				pin->tag_x - TAG_WIDTH / 2.0, y, TAG_WIDTH, TAG_HEIGHT, pin->tag_x,
				y + TAG_HEIGHT - 3, pin->region->id);
	}
	g_ptr_array_add(page->pin_strips, (char *)strip->name);
}
