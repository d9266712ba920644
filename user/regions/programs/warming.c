#include "regions/programs/warming.h"

#include <math.h>

#include "base/u64map.h"
#include "tracee/program_code.h"

/* Within a layer the order is by address, which packs well. Each is this much of its depth. */
#define LAYER_FRACTION 32
#define THINNEST_LAYER 256
#define SWEEP_STEP 4
#define RUN_SPAN ((UINT16_MAX + 1) * ENGINE_LINE)
#define MUCH_DIRT 0.25

struct encoder {
	const struct hs_warming *warming;
	struct hs_buffer *out;
	u64 swept_bytes;
};

HS_DEFINE_ORDER(by_falling_depth, struct hs_window_line, HS_COMPARE(b->depth, a->depth))

HS_DEFINE_ORDER(by_dirt_and_address, struct hs_window_line,
		HS_COMPARE(a->is_dirty, b->is_dirty) ?: HS_COMPARE(a->address, b->address))

static u64 sweep(struct encoder *encoder, u64 lines, u32 flags)
{
	struct hs_warming_run run = { encoder->warming->spare + encoder->swept_bytes,
				      lines / SWEEP_STEP * SWEEP_STEP, HS_WARM_SWEEP | flags };

	if (run.lines)
		hs_buffer_bytes(encoder->out, &run, sizeof(run));
	encoder->swept_bytes += run.lines * ENGINE_LINE;
	return run.lines;
}

static void touch(struct encoder *encoder, struct hs_window_line *lines, size_t count)
{
	qsort(lines, count, sizeof(*lines), by_dirt_and_address);
	for (size_t first = 0, end = 0; first < count; first = end) {
		u64 base = lines[first].address;

		while (end < count && lines[end].is_dirty == lines[first].is_dirty &&
		       lines[end].address - base < RUN_SPAN)
			end++;
		hs_buffer_bytes(encoder->out,
				&(struct hs_warming_run){ base, end - first,
							  lines[first].is_dirty * HS_WARM_DIRTY },
				sizeof(struct hs_warming_run));
		for (size_t i = first; i < end; i++)
			hs_buffer_integer(encoder->out, (lines[i].address - base) / ENGINE_LINE,
					  sizeof(u16));
		hs_buffer_integer(encoder->out, 0, -encoder->out->size % sizeof(u64));
	}
}

/* Clean lines below the oldest that is needed would change nothing but the time that it takes. */
static u64 deepest_needed(const struct hs_warming *warming, const struct hs_window_line *oldest)
{
	if (warming->evicts_all)
		return warming->reach_lines;
	return MAX(warming->dirty_share > MUCH_DIRT
			   ? MIN(warming->known_lines, warming->reach_lines)
			   : 0,
		   oldest ? oldest->depth + 1 : 0);
}

u64 hs_warming_encode(const struct hs_warming *warming, struct hs_buffer *out)
{
	struct encoder encoder = { warming, out, 0 };

	g_array_sort(warming->lines, by_falling_depth);
	struct hs_window_line *lines = (struct hs_window_line *)warming->lines->data;
	size_t next = 0, count = warming->lines->len;
	s64 owed = 0; /* stand-ins that rounding, or a crowded layer, has left over or short */

	while (next < count && lines[next].depth >= warming->reach_lines)
		next++;
	for (u64 bottom = deepest_needed(warming, next < count ? &lines[next] : NULL), top; bottom;
	     bottom = top) {
		size_t first = next, listed = out->size;

		top = bottom - MIN(bottom, MAX(bottom / LAYER_FRACTION, THINNEST_LAYER));
		while (next < count && lines[next].depth >= top)
			next++;
		touch(&encoder, lines + first, next - first);
		/* The list goes through the caches too. */
		owed += (s64)(bottom - top) -
			(s64)(next - first + (out->size - listed) / ENGINE_LINE);
		owed = MAX(owed, -(s64)THINNEST_LAYER);
		owed -= sweep(&encoder, MAX(owed, 0) * warming->dirty_share, HS_WARM_DIRTY);
		owed -= sweep(&encoder, MAX(owed, 0), 0);
	}
	hs_buffer_bytes(out, &(struct hs_warming_run){}, sizeof(struct hs_warming_run));
	return encoder.swept_bytes;
}

/*
 * Each doubling of the depth is taken to hold as many of the window's lines as the last that was
 * seen. A loop over a large array has none there, and its lines are then among the process's
 * oldest.
 */
u64 hs_guess_depth(const struct hs_unseen_lines *unseen, u64 address)
{
	double chance = ldexp((double)hs_mix64(address), -64), seen = (double)unseen->seen;
	double rest = (double)MAX(unseen->all, unseen->seen) - seen;
	double oldest = seen + rest * (1 + chance) / 2;

	if (!unseen->in_older_half)
		return (u64)oldest;
	return (u64)fmin(
		seen * exp2(chance * (double)unseen->count / (double)unseen->in_older_half),
		oldest);
}
