/* Each task's phases along the clock, with the chosen regions pinned below their process. */
#include <math.h>

#include "aggregator/history.h"
#include "base/text.h"
#include "hotspots/summary.h"
#include "report/html/section.h"
#include "report/report_outline.h"

#define LEFT 170
#define WIDTH 810
#define ROW 26
#define BAR 20
#define LEAST_LETTER_WIDTH 12
#define NAME_COLUMNS 15

struct clock {
	u64 start_ns, length_ns;
};

static double x_of(const struct clock *clock, double time_ns)
{
	return LEFT + WIDTH * (time_ns - clock->start_ns) / clock->length_ns;
}

static const struct hs_span *span_at(const GArray *spans, u32 index)
{
	return &g_array_index(spans, struct hs_span, index);
}

static void add_axis(struct hs_page *page, const struct clock *clock, int y)
{
	double length_s = (double)clock->length_ns / HS_NS_PER_S,
	       step_s = hs_page_tick_step(length_s);

	for (int i = 0; i * step_s <= length_s; i++) {
		double x = LEFT + WIDTH * i * step_s / length_s;

		hs_page_add(
			page,
			"<path class=grid d='M%.1f 0V%d'/><text class=mid x='%.1f' y='%d'>%g s</text>\n",
			x, y, x, y + 14, i * step_s);
	}
	hs_page_add(page, "<text class=end x='%d' y='%d'>clock time</text>\n", LEFT - 24, y + 14);
}

static void add_task(struct hs_page *page, const struct clock *clock, u32 index, int y)
{
	const struct hs_task *task = page->tasks->pdata[index];
	g_autoptr(GArray) spans = hs_history_spans(task);
	double drawn_to = 0;

	hs_page_add(page, "<a href='#task%u'><text class=end x='%d' y='%d'>%s %d</text></a>\n",
		    index, LEFT - 8, y + 14,
		    hs_page_take(page, g_strchomp(hs_text_fit(hs_task_name(task), NAME_COLUMNS))),
		    (s32)task->key.tid);
	for (u32 i = 0; i < spans->len; i++) {
		const struct hs_span *span = span_at(spans, i);
		double x = x_of(clock, span->start_ns),
		       width = MAX(x_of(clock, span->end_ns) - x, 1);
		char label = span->phase->label;

		if (x + width < drawn_to + 0.5) /* too fine to see, and the page stays small */
			continue;
		drawn_to = x + width;
		hs_page_add(
			page,
			"<a href='#task%u%c'><rect class='c%d' x='%.1f' y='%d' width='%.1f' height='%d'>"
			"<title>Phase %c, %.3f s to %.3f s, %" PRIu64
			" samples</title></rect></a>\n",
			index, label, hs_page_phase_colour(label), x, y, width, BAR, label,
			(double)(span->start_ns - clock->start_ns) / HS_NS_PER_S,
			(double)(span->end_ns - clock->start_ns) / HS_NS_PER_S, span->samples);
		if (width >= LEAST_LETTER_WIDTH)
			hs_page_add(page, "<text class='mid letter' x='%.1f' y='%d'>%c</text>",
				    x + width / 2, y + 14, label);
	}
}

/* The busiest thread of the process that the regions are of, or NULL. */
static const struct hs_task *task_of_regions(const struct hs_page *page)
{
	const struct hs_regions *regions = page->subject->regions;
	g_autoptr(GPtrArray) tasks = hs_report_tasks(page->profile);

	for (u32 i = 0; regions && regions->provenance.pid && i < tasks->len; i++)
		if (((const struct hs_task *)tasks->pdata[i])->key.pid == regions->provenance.pid)
			return tasks->pdata[i];
	return NULL;
}

static bool share_a_process(const struct hs_task *a, const struct hs_task *b)
{
	return a->key.workload == b->key.workload && a->key.pid == b->key.pid;
}

/* The samples of the regions' process in each column of the timeline. */
static void spread_samples(const struct hs_page *page, const struct clock *clock,
			   const struct hs_task *chosen, double *samples)
{
	hs_for_each_linked(const struct hs_task, task, page->profile->tasks.all.head) {
		g_autoptr(GArray) spans =
			share_a_process(task, chosen) ? hs_history_spans(task) : NULL;

		for (u32 i = 0; spans && i < spans->len; i++) {
			const struct hs_span *span = span_at(spans, i);
			int first = CLAMP(x_of(clock, span->start_ns) - LEFT, 0, WIDTH - 1);
			int last = CLAMP(x_of(clock, span->end_ns) - LEFT, first, WIDTH - 1);

			for (int column = first; column <= last; column++)
				samples[column] += (double)span->samples / (last - first + 1);
		}
	}
}

/* Regions are placed in the process's own work, which its samples tie to the clock. */
static void add_regions(struct hs_page *page, const struct clock *clock,
			const struct hs_task *chosen, const struct hs_pin_strip *strip)
{
	g_autofree double *xs = hs_page_region_positions(page->subject->regions);
	double so_far[WIDTH] = {};

	spread_samples(page, clock, chosen, so_far);
	for (int column = 1; column < WIDTH; column++)
		so_far[column] += so_far[column - 1];
	for (u32 i = 0; i < page->subject->regions->regions->len; i++) {
		int column = 0;

		while (column < WIDTH - 1 && so_far[column] < xs[i] * so_far[WIDTH - 1])
			column++;
		xs[i] = LEFT + column + 0.5;
	}
	hs_page_add(page, "<text class=end x='%d' y='%d'>regions of %d</text>", LEFT - 20,
		    strip->top + 26, (s32)chosen->key.pid);
	hs_page_add_region_pins(page, strip, xs);
}

void hs_page_add_timeline(struct hs_page *page)
{
	u32 count = page->tasks->len, pinned = 0;

	if (!count)
		return;
	struct clock clock = { page->profile->start_ns,
			       MAX(page->profile->end_ns - page->profile->start_ns, 1) };

	const struct hs_task *chosen = task_of_regions(page);

	/* The pins go under that task, or at the end if it is not shown. */
	if (chosen)
		pinned = g_ptr_array_find(page->tasks, chosen, &pinned) ? pinned + 1 : count;
	struct hs_pin_strip strip = { "timeline", LEFT, 4 + (pinned - 1) * ROW + BAR, WIDTH };
	int pins_height = pinned ? hs_page_pins_height(page, &strip) : 0;
	int height = count * ROW + pins_height + 4;

	hs_page_heading(page, "timeline", "Timeline");
	hs_page_add(
		page,
		"<p class=soft>A letter is a phase: a stretch in which a task runs the same code. Each task has its own letters. A gap is time without samples, such as sleep. Click a phase for its code.%s</p>\n",
		pinned ? " Pins mark the regions, placed by their share of the process&#39;s samples."
		       : "");
	hs_page_add(
		page,
		"<div class=wide><svg viewBox='0 0 1000 %d' role=img aria-label='Phase timeline'>\n",
		height + 20);
	add_axis(page, &clock, height);
	for (u32 i = 0; i < count; i++)
		add_task(page, &clock, i, 4 + i * ROW + (i >= pinned ? pins_height : 0));
	if (pinned)
		add_regions(page, &clock, chosen, &strip);
	hs_page_add(page, "</svg></div>\n");
	if (page->omitted_tasks)
		hs_page_add(
			page,
			"<p class=soft>... and %u more tasks; <code>hwsamp report --rows</code> shows them.</p>\n",
			page->omitted_tasks);
}
