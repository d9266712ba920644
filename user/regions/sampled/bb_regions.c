#include "regions/sampled/bb_regions.h"

#include <math.h>

#include "regions/model/bb.h"
#include "regions/sampled/interval_regions.h"
#include "regions/sampled/interval_warmup.h"

/* Profilers end an interval at the end of a block, so equal intervals differ a little. */
#define EQUAL_WITHIN 0.01
#define LONGEST_RUN 0x1p62

static void project_row(const struct hs_bb_row *row, void *item, void *selection)
{
	struct hs_interval_features features = { .length = row->sum };

	hs_interval_features_add(
		&features,
		&(struct hs_work_vector){ row->count, row->blocks, row->values, row->sum }, 1,
		false, selection);
	memcpy(item, &features, hs_interval_features_size(selection));
}

static double *length_at(const GArray *intervals, size_t index)
{
	return &hs_interval_features_at(intervals, index)->length;
}

struct lengths {
	double least, most, mean; /* of the intervals with work, but for a shorter last one */
	size_t empty;
};

static struct lengths survey(const GArray *intervals)
{
	struct lengths lengths = { .least = INFINITY };
	size_t count = 0;

	for (size_t i = 0; i < intervals->len; i++) {
		double length = *length_at(intervals, i);

		lengths.empty += !length;
		if (!length || (count && i + 1 == intervals->len && length < lengths.least))
			continue;
		lengths.least = MIN(lengths.least, length);
		lengths.most = MAX(lengths.most, length);
		lengths.mean += (length - lengths.mean) / ++count;
	}
	return lengths;
}

/*
 * The length that the profiler was asked for, or 0 if they vary: the roundest one that explains
 * the sums, and that leaves the end of the run in place to within a tenth of an interval.
 */
static double nominal_length(const struct lengths *lengths, size_t count)
{
	double spread = lengths->most - lengths->least;
	double slack = MAX(MIN(spread, lengths->mean / 10 / count), 0.5);
	double step = pow(10, floor(log10(lengths->mean)));

	if (spread > MAX(EQUAL_WITHIN * lengths->mean, 0.5))
		return 0;
	while (step > 1 && fabs(round(lengths->mean / step) * step - lengths->mean) > slack)
		step /= 10;
	return round(lengths->mean / step) * step;
}

/* Makes every length final, and returns their sum. With @nominal 0 they stay as they vary. */
static double settle_lengths(GArray *intervals, const struct lengths *lengths, double nominal)
{
	double sum = 0;

	for (size_t i = 0; i < intervals->len; i++) {
		double *length = length_at(intervals, i);
		bool is_cut_short = *length && *length < lengths->least * (1 - EQUAL_WITHIN);

		if (nominal)
			*length = is_cut_short ? *length / lengths->mean * nominal : nominal;
		else if (!*length)
			*length = lengths->mean;
		*length = MAX(round(*length), 1);
		sum += *length;
	}
	return sum;
}

static void explain_lengths(struct hs_regions *regions, const struct lengths *lengths)
{
	double nominal = regions->interval_length;

	if (lengths->empty)
		hs_regions_note(regions, "%zu intervals are empty; each was given the usual length",
				lengths->empty);
	if (!nominal)
		hs_regions_note(regions,
				"intervals vary from %.0f to %.0f instructions and are weighed so; "
				"if they were cut to one length, give it with --interval",
				lengths->least, lengths->most);
	else if (lengths->mean >= 2 && fabs(lengths->mean / nominal - 1) > EQUAL_WITHIN)
		hs_regions_note(regions,
				"the counts of an interval sum to about %.0f, not to the %.0f of "
				"--interval, which places the regions",
				lengths->mean, nominal);
}

static int find_lengths(struct hs_regions *regions, GArray *intervals, const char *name, u64 stated,
			struct hs_err *err)
{
	struct lengths lengths = survey(intervals);

	if (lengths.empty == intervals->len)
		return hs_fail(err, EINVAL, "check that the profiler ran the program",
			       "every interval of %s is empty", name);
	if (!stated && lengths.mean < 2)
		return hs_fail(err, EINVAL, "give the instructions per interval with --interval",
			       "%s holds shares, not instruction counts", name);
	double nominal = stated ? stated : nominal_length(&lengths, intervals->len);

	if (settle_lengths(intervals, &lengths, nominal) > LONGEST_RUN)
		return hs_fail(err, ERANGE, "check the file and --interval",
			       "the intervals of %s add up to more than 2^62 instructions", name);
	regions->interval_length = nominal;
	explain_lengths(regions, &lengths);
	return 0;
}

/* Makes the lengths those of the whole run, if the file gives one for each interval. */
static bool take_unfiltered_lengths(struct hs_regions *regions, GArray *intervals,
				    const GArray *ends)
{
	if (!ends || ends->len != intervals->len)
		return false;
	const u64 *end = (const u64 *)ends->data;

	for (size_t i = 0; i < ends->len; i++)
		if (end[i] <= (i ? end[i - 1] : 0) || end[i] > LONGEST_RUN)
			return false;
	regions->interval_length = end[0];
	for (size_t i = 0; i < ends->len; i++) {
		*length_at(intervals, i) = end[i] - (i ? end[i - 1] : 0);
		if (i + 1 < ends->len && *length_at(intervals, i) != end[0])
			regions->interval_length = 0;
	}
	return true;
}

/* Says what was counted, and returns whether the sums of the lengths are places in the run. */
static bool interpret_remarks(struct hs_regions *regions, GArray *intervals,
			      const struct hs_bb_remarks *remarks)
{
	const char **counting = &regions->provenance.counting;

	*counting = "Instructions as the tool that wrote the vectors counts them.";
	regions->provenance.sums_threads = remarks->sums_threads;
	if (remarks->is_one_of_threads && !remarks->sums_threads) {
		*counting = "They count the instructions of one thread among several.";
		hs_regions_note(regions,
				"these are the vectors of one thread among several: the "
				"regions stand for it alone, and no simulator can find them");
		return false;
	}
	if (remarks->is_filtered &&
	    !take_unfiltered_lengths(regions, intervals, remarks->unfiltered)) {
		*counting = "They count only the instructions that passed a filter.";
		hs_regions_note(regions, "the vectors were filtered, and the file lacks the true "
					 "counts, so no simulator can find these regions");
		return false;
	}
	if (remarks->is_filtered)
		hs_regions_note(regions,
				"the vectors were filtered; boundaries and lengths are the "
				"unfiltered counts in the file's comments");
	if (remarks->sums_threads)
		hs_regions_note(regions, "the counts are summed over threads, and repeat only if "
					 "there is one or the run is replayed");
	return true;
}

int hs_regions_from_bb(GBytes *contents, const char *name, const struct hs_selection *selection,
		       struct hs_regions **out, struct hs_err *err)
{
	hs_auto(hs_regions) struct hs_regions *regions = hs_regions_new();
	g_autoptr(GArray) intervals = NULL;
	__attribute__((cleanup(hs_bb_remarks_release))) struct hs_bb_remarks remarks = {
		.is_one_of_threads = hs_bb_has_second_thread(name)
	};
	struct hs_bb_reading reading = { name,
					 hs_interval_features_size(selection),
					 project_row,
					 (void *)selection,
					 selection->threads,
					 &remarks };

	if (selection->interval_is_time || selection->warmup_is_time)
		return hs_fail(err, EINVAL, "give --interval and --warmup as counts, such as 10M",
			       "%s counts instructions and holds no times", name);
	int ret = hs_bb_read(contents, &reading, &intervals, err)
			  ?: find_lengths(regions, intervals, name, selection->interval, err);

	if (ret)
		return ret;
	regions->unit = HS_UNIT_INSTRUCTIONS;
	regions->vectors = g_bytes_ref(contents);
	regions->provenance.evidence = "vectors";
	bool is_counted = interpret_remarks(regions, intervals, &remarks);

	hs_choose_interval_regions(regions, intervals, selection,
				   is_counted ? HS_AT_INSTRUCTIONS : HS_AT_ESTIMATE);
	hs_place_warmups(regions, selection);
	*out = g_steal_pointer(&regions);
	return 0;
}
