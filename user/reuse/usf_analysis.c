#include "reuse/statstack.h"
#include "reuse/windows.h"

#define LINE_SHIFTS 16

struct analysis {
	struct hs_reuse_result *result;
	struct hs_u64map places; /* instruction address: 1 + its index in @addresses */
	GArray *addresses;
	struct hs_u64map task_numbers; /* thread: 1 + its index in the result */
	struct hs_u64map whole, tasks[HS_REUSE_MAX_TASKS]; /* tallies */
};

static int refuse_line_size(const char *name, u32 line_bytes, const u64 *counts, struct hs_err *err)
{
	g_autoptr(GString) sizes = g_string_new(NULL);

	for (u32 shift = 0; shift < LINE_SHIFTS; shift++)
		if (counts[shift])
			g_string_append_printf(sizes, "%s%u", sizes->len ? ", " : "", 1U << shift);
	return hs_fail(err, EINVAL, "give one of those to --line-size, or leave it out",
		       "%s has no samples for lines of %u bytes, only for %s", name, line_bytes,
		       sizes->str);
}

/* Returns the log2 of the line size to take, or an error. Words can stand in for any. */
static int choose_line_shift(const char *name, const struct hs_usf *usf, u32 line_bytes,
			     struct hs_err *err)
{
	u32 wanted = g_bit_storage(line_bytes ?: HS_REUSE_USUAL_LINE_BYTES) - 1, commonest = 0;
	u64 counts[LINE_SHIFTS] = {};

	for (u32 i = 0; i < usf->samples->len; i++)
		counts[hs_usf_sample(usf, i)->line_shift]++;
	if (counts[wanted])
		return wanted;
	for (u32 shift = 0; shift < LINE_SHIFTS; shift++)
		commonest = counts[shift] > counts[commonest] ? shift : commonest;
	if (line_bytes && 1U << commonest > HWSAMP_WORD_BYTES)
		return refuse_line_size(name, line_bytes, counts, err);
	return commonest;
}

static u32 place_of(struct analysis *analysis, u64 address)
{
	u64 *number = hs_u64map_at(&analysis->places, MIN(address, HS_U64MAP_NO_KEY - 1));

	if (!*number)
		*number = g_array_append_val(analysis->addresses, address)->len;
	return *number - 1;
}

static char *name_place(const void *addresses, u32 place, char **source)
{
	*source = NULL;
	return g_strdup_printf("0x%" PRIx64, g_array_index((const GArray *)addresses, u64, place));
}

static void add_tasks(struct analysis *analysis, const GPtrArray *samples)
{
	struct hs_u64map counts = {};

	hs_for_each(const struct hs_usf_sample, sample, samples)
		*hs_u64map_at(&counts, sample->thread) += sample->copies;
	g_autofree struct hs_pair *threads = hs_u64map_by_falling_value(&counts);

	for (u32 i = 0; i < MIN(counts.count, HS_REUSE_MAX_TASKS); i++) {
		hs_reuse_result_add_task(analysis->result)->tid = threads[i].key;
		*hs_u64map_at(&analysis->task_numbers, threads[i].key) = i + 1;
	}
	analysis->result->omitted_tasks = counts.count - analysis->result->tasks->len;
	hs_u64map_release(&counts);
}

static struct hs_reuse reuse_of(const struct hs_usf_sample *sample)
{
	return (struct hs_reuse){
		.outcome = sample->dangles ? HWSAMP_REUSE_NEVER : HWSAMP_REUSE_REUSED,
		.period = sample->copies,
		.weight = sample->copies,
		.use_clock = sample->use_clock,
		.end_clock = sample->end_clock,
	};
}

static void add_to_stack(struct hs_histogram *stack, const struct hs_usf_sample *sample, u32 bin)
{
	*(sample->dangles ? &stack->beyond : &stack->bins[bin]) += sample->copies;
}

static void add_sample(struct analysis *analysis, const struct hs_windows *windows,
		       const struct hs_usf_sample *sample)
{
	u64 number = hs_u64map_get(&analysis->task_numbers, sample->thread);
	struct hs_reuse reuse = reuse_of(sample);
	struct hs_reuse_places places = {};
	u32 bin = 0;

	if (!sample->dangles) {
		places.use = place_of(analysis, sample->use_ip);
		places.reuse = place_of(analysis, sample->reuse_ip);
		bin = hs_statstack_bin(hs_windows_stack_distance(windows, sample));
	}
	hs_reuse_tally(&analysis->whole, &reuse, places);
	add_to_stack(&analysis->result->whole.stack, sample, bin);
	if (!number)
		return;
	struct hs_reuse_task *task = analysis->result->tasks->pdata[number - 1];

	hs_reuse_tally(&analysis->tasks[number - 1], &reuse, places);
	add_to_stack(&task->summary.stack, sample, bin);
}

/* Those of the right size that end after they begin. The others of that size are counted. */
static GPtrArray *usable_samples(struct analysis *analysis, const struct hs_usf *usf, u8 shift)
{
	GPtrArray *usable = g_ptr_array_new();

	for (u32 i = 0; i < usf->samples->len; i++) {
		struct hs_usf_sample *sample = hs_usf_sample(usf, i);
		struct hs_reuse reuse = reuse_of(sample);

		if (sample->line_shift != shift)
			continue;
		if (hs_reuse_outcome(&reuse) == HWSAMP_REUSE_DISORDERED)
			hs_reuse_tally(&analysis->whole, &reuse, (struct hs_reuse_places){});
		else
			g_ptr_array_add(usable, sample);
	}
	return usable;
}

/* Releases @tally. */
static void complete(const struct analysis *analysis, struct hs_reuse_summary *summary,
		     struct hs_u64map *tally)
{
	hs_reuse_tally_distances(tally, &summary->distances);
	hs_reuse_summary_describe(summary, tally,
				  &(struct hs_place_namer){ name_place, analysis->addresses });
	hs_u64map_release(tally);
}

static void analyse(struct hs_reuse_result *result, const struct hs_usf *usf, u8 shift)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(u64));
	struct analysis analysis = { .result = result, .addresses = addresses };
	g_autoptr(GPtrArray) samples = usable_samples(&analysis, usf, shift);
	hs_auto(hs_windows) struct hs_windows *windows =
		samples->len ? hs_windows_new(samples) : NULL;

	add_tasks(&analysis, samples);
	for (u32 i = 0; i < samples->len; i++)
		add_sample(&analysis, windows, samples->pdata[i]);
	complete(&analysis, &result->whole, &analysis.whole);
	for (u32 i = 0; i < result->tasks->len; i++)
		complete(&analysis, &((struct hs_reuse_task *)result->tasks->pdata[i])->summary,
			 &analysis.tasks[i]);
	hs_u64map_release(&analysis.places);
	hs_u64map_release(&analysis.task_numbers);
}

int hs_usf_analyse(const char *name, const struct hs_usf *usf, u32 line_bytes,
		   struct hs_reuse_result **out, struct hs_err *err)
{
	if (!usf->samples->len)
		return hs_fail(err, ENODATA, "sample for longer, or more often",
			       "%s holds no samples of data accesses%s", name,
			       usf->truncated ? ", and is truncated" : "");
	int shift = choose_line_shift(name, usf, line_bytes, err);

	if (shift < 0)
		return shift;
	*out = hs_reuse_result_new(1U << shift, line_bytes);
	(*out)->is_usf = true;
	analyse(*out, usf, shift);
	if (usf->truncated)
		g_ptr_array_add(
			(*out)->notes,
			g_strdup(
				"The file is truncated. Dangling samples often come last, so miss ratios may be too low."));
	hs_reuse_result_add_notes(*out);
	return 0;
}
