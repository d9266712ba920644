#include "regions/sampled/sampled_regions.h"

#include <math.h>

#include "regions/sampled/interval_regions.h"

/* With fewer samples than this in an interval, k-means clusters their noise. */
#define FEWEST_SAMPLES 10
#define ENOUGH_SAMPLES 20
#define FEW_INTERVALS 200 /* 5% of them are ten regions */
#define ENOUGH_INTERVALS 2000
#define USUAL_MOST_INTERVALS 100000
#define MOST_INTERVALS 250000
/* In ns, cycles or instructions: about what a detailed simulator gets through in an hour. */
#define SIMULATABLE_LENGTH 1e8
/* Of an interval: how far a vector may lie from the instruction counts that name it. */
#define ALLOWED_DISPLACEMENT 0.1

/* The nearest of 1, 2, 5, 10, 20, ... */
static u64 round_length(double length)
{
	double decade = pow(10, floor(log10(MAX(length, 1)))), digits = length / decade;

	return decade * (digits < 1.5 ? 1 : digits < 3.5 ? 2 : digits < 7.5 ? 5 : 10);
}

static u64 usual_length(double work, double period)
{
	double for_short_runs =
		CLAMP(work / FEW_INTERVALS, FEWEST_SAMPLES * period, ENOUGH_SAMPLES * period);
	double for_long_runs =
		MAX(MIN(work / ENOUGH_INTERVALS, SIMULATABLE_LENGTH), work / USUAL_MOST_INTERVALS);

	return round_length(MAX(for_short_runs, for_long_runs));
}

int hs_sampled_interval_length(const struct hs_surveyed_process *process,
			       const struct hs_selection *selection, u64 *length,
			       struct hs_err *err)
{
	double period = (double)process->work / process->samples;
	const char *unit = process->unit == HS_UNIT_NANOSECONDS ? " ns" : "";

	if ((selection->interval_is_time || selection->warmup_is_time) &&
	    process->unit != HS_UNIT_NANOSECONDS)
		return hs_fail(err, EINVAL, "give --interval and --warmup as counts, such as 10M",
			       "the samples count hardware events, not time");
	*length = selection->interval ?: usual_length(process->work, period);
	if (*length < 0.9 * period)
		return hs_fail(err, EINVAL, "give a longer --interval, or sample faster",
			       "an interval of %" PRIu64
			       "%s is less than the %.0f%s between samples",
			       *length, unit, period, unit);
	if (process->work / *length > MOST_INTERVALS)
		return hs_fail(err, EFBIG, "give a longer --interval, or none",
			       "that makes %" PRIu64 " intervals, and the limit is %d",
			       process->work / *length, MOST_INTERVALS);
	return 0;
}

const char *hs_why_not_counted(const struct hs_surveyed_process *process,
			       const struct hs_recording_gaps *gaps, u64 interval_length)
{
	/* A period that spans a system call goes wholly to one mode; such errors add as noise. */
	double displacement =
		sqrt(process->kernel_samples) * process->work / process->samples / interval_length;

	if (process->unit != HS_UNIT_INSTRUCTIONS)
		return "the samples do not count instructions";
	if (!process->counts_per_task)
		return "the counters were shared with other processes";
	if (!process->programs)
		return "the recording does not hold the program's start";
	if (!process->has_fixed_period)
		return "the kernel varied the period to keep a frequency";
	if (displacement > ALLOWED_DISPLACEMENT)
		return "the counter also counted the kernel's instructions";
	if (gaps->is_filtered)
		return "a filter left samples out";
	if (gaps->lost || gaps->damaged_chunks)
		return "samples were lost";
	return gaps->throttlings ? "the kernel throttled the counter" : NULL;
}

static void name_functions(struct hs_regions *regions, const struct hs_interval_cutter *cutter)
{
	hs_for_each(struct hs_region, region, regions->regions) {
		const struct hs_site *site = hs_site_by_id(
			cutter->sites, g_array_index(cutter->functions, u32, region->interval));
		const struct hs_function *function = hs_site_function(site);
		g_autofree char *label = hs_site_label(site);

		region->function = hs_regions_text(
			regions, function && function->name ? function->name : label);
	}
}

static void note_limits(struct hs_regions *regions, const struct hs_interval_cutter *cutter,
			const struct hs_recording_gaps *gaps)
{
	double samples = (double)cutter->process->samples / cutter->intervals->len;

	if (gaps->lost || gaps->throttlings || gaps->damaged_chunks)
		hs_regions_note(regions,
				"the weights miss some work: %" PRIu64
				" records were lost, %" PRIu64
				" chunks damaged, and sampling was throttled %" PRIu64 " times",
				gaps->lost, gaps->damaged_chunks, gaps->throttlings);
	if (gaps->truncated)
		hs_regions_note(regions,
				"the recording is truncated: the regions stand for its part "
				"of the run only");
	if (samples < FEWEST_SAMPLES / 2.0)
		hs_regions_note(
			regions,
			"with %.1f samples in an interval the clusters are mostly noise; sample "
			"faster, or give a longer --interval",
			samples);
	if (cutter->shortened_lines)
		hs_regions_note(
			regions,
			"in %zu lines of vectors.bb all but the %zu hottest blocks are merged; "
			"the clustering used them all",
			cutter->shortened_lines, cutter->most_blocks);
}

struct hs_regions *hs_sampled_regions(struct hs_interval_cutter *cutter,
				      const struct hs_recording_gaps *gaps,
				      const struct hs_selection *selection)
{
	const struct hs_surveyed_process *process = cutter->process;
	const char *why_not = hs_why_not_counted(process, gaps, cutter->length);
	struct hs_regions *regions = hs_regions_new();

	regions->unit = process->unit;
	regions->interval_length = cutter->length;
	regions->vectors = g_string_free_to_bytes(g_steal_pointer(&cutter->text));
	regions->provenance = (struct hs_provenance){
		.comm = hs_regions_text(regions, process->comm),
		.pid = process->pid,
		.threads = process->threads,
		.evidence = hs_evidence_name(process->evidence),
		.counting =
			why_not ? NULL
				: "Retired user-mode instructions of all threads since the exec, "
				  "by the CPU's counter; a REP instruction counts once.",
	};
	hs_choose_interval_regions(regions, cutter->intervals, selection,
				   why_not ? HS_AT_ESTIMATE : HS_AT_INSTRUCTIONS);
	name_functions(regions, cutter);
	if (why_not)
		hs_regions_note(
			regions,
			"the boundaries are estimates, because %s; for a simulator, count them "
			"with 'hwsamp regions -o DIR [--for CONSUMER] -- COMMAND'",
			why_not);
	else if (process->was_sampled_by_bpf)
		hs_regions_note(
			regions,
			"the counts fall short if other BPF tools were running, as the kernel "
			"then skips samples unseen; to be sure, record without '--source bpf'");
	note_limits(regions, cutter, gaps);
	return regions;
}
