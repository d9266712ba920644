#include "reuse/windows.h"

#include "reuse/statstack.h"

#define LEAST_WINDOW_SAMPLES 500
#define MOST_WINDOWS 128

struct window {
	u64 start;
	struct hs_footprint footprint;
};

struct hs_windows {
	u32 count;
	struct window all[];
};

static int compare_use_times(const void *a, const void *b)
{
	const struct hs_usf_sample *const *first = a, *const *second = b;

	return HS_COMPARE((*first)->use_clock, (*second)->use_clock);
}

static void model_window(struct window *window, struct hs_usf_sample *const *samples, u32 count)
{
	struct hs_histogram distances = {};

	for (u32 i = 0; i < count; i++) {
		const struct hs_usf_sample *sample = samples[i];

		if (sample->dangles)
			distances.beyond += sample->copies;
		else
			distances.bins[hs_histogram_bin(sample->end_clock - sample->use_clock -
							1)] += sample->copies;
	}
	window->start = samples[0]->use_clock;
	hs_footprint_init(&window->footprint, &distances);
}

struct hs_windows *hs_windows_new(GPtrArray *samples)
{
	u32 count = CLAMP(samples->len / LEAST_WINDOW_SAMPLES, 1, MOST_WINDOWS);
	struct hs_windows *windows = g_malloc(sizeof(*windows) + count * sizeof(struct window));

	g_ptr_array_sort(samples, compare_use_times);
	windows->count = count;
	for (u64 i = 0; i < count; i++) {
		u32 first = i * samples->len / count, end = (i + 1) * samples->len / count;

		model_window(&windows->all[i], (struct hs_usf_sample **)samples->pdata + first,
			     end - first);
	}
	return windows;
}

void hs_windows_free(struct hs_windows *windows)
{
	g_free(windows);
}

static u32 count_windows_before(const struct hs_windows *windows, u64 time)
{
	return hs_bisect(i, 0, windows->count, windows->all[i].start >= time);
}

/* An access adds a line if its own reuse comes after the end, so this works back from there. */
double hs_windows_stack_distance(const struct hs_windows *windows,
				 const struct hs_usf_sample *sample)
{
	u64 first = sample->use_clock + 1, end = sample->end_clock, until = end;
	double lines = 0;

	for (u32 i = count_windows_before(windows, end); i-- > 0 && until > first;) {
		const struct window *window = &windows->all[i];
		u64 from = MAX(window->start, first);

		lines += hs_footprint_lines(&window->footprint, end - from) -
			 hs_footprint_lines(&window->footprint, end - until);
		until = from;
	}
	return lines;
}
