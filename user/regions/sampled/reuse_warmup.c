#include "regions/sampled/reuse_warmup.h"

#include <math.h>

#include "reuse/tally.h"

#define COVERED_SHARE 0.999
#define BIN_BITS 16
#define ACCESSES HS_REUSE_BINS /* in place of a bin */

struct cluster {
	struct hs_histogram distances;
	double accesses, instructions;
};

void hs_warmup_survey_release(struct hs_warmup_survey *survey)
{
	hs_u64map_release(&survey->sums);
}

/* A reuse counts where it ends, because that is the region that needs its use. */
void hs_warmup_survey_add(void *context, const struct hs_event *event,
			  const struct hs_attribution *attribution)
{
	struct hs_warmup_survey *survey = context;
	const struct hs_reuse *reuse = &event->reuse;

	if (event->type != HS_EVENT_REUSE ||
	    attribution->task->process->serial != survey->cutter->process->serial)
		return;
	u64 interval = (u64)survey->cutter->intervals->len << BIN_BITS;
	enum hwsamp_reuse_outcome outcome = hs_reuse_outcome(reuse);

	if (outcome != HWSAMP_REUSE_HEIR)
		*hs_u64map_at(&survey->sums, interval | ACCESSES) += reuse->period;
	if (outcome == HWSAMP_REUSE_REUSED)
		*hs_u64map_at(&survey->sums,
			      interval | hs_histogram_bin(hs_reuse_distance(reuse))) +=
			reuse->weight;
}

/* One region holds too few samples, so all the intervals that it stands for are taken. */
static struct cluster *sum_clusters(const struct hs_warmup_survey *survey,
				    const struct hs_regions *regions)
{
	struct cluster *clusters = g_new0(struct cluster, regions->regions->len);

	for (u32 i = 0; i < regions->intervals->len; i++)
		clusters[hs_region_interval_at(regions, i)->cluster].instructions +=
			hs_region_interval_at(regions, i)->length;
	hs_u64map_for_each(&survey->sums, sum) {
		u64 interval = MIN(sum->key >> BIN_BITS, regions->intervals->len - 1);
		struct cluster *cluster =
			&clusters[hs_region_interval_at(regions, interval)->cluster];
		u16 bin = sum->key;

		*(bin == ACCESSES ? &cluster->accesses : &cluster->distances.bins[bin]) +=
			sum->value;
	}
	return clusters;
}

/* A distance counts one thread's accesses, and a warm-up the instructions of all. */
static u64 warmup_of(const struct cluster *cluster, u32 threads)
{
	double accesses = hs_histogram_quantile(&cluster->distances, COVERED_SHARE);

	if (!cluster->accesses)
		return 0;
	return MIN(ceil(accesses * threads * cluster->instructions / cluster->accesses), 1e18);
}

static u64 instructions_before(const struct hs_regions *regions, const struct hs_region *region)
{
	u64 sum = 0;

	for (u64 i = 0; i < region->interval; i++)
		sum += hs_region_interval_at(regions, i)->length;
	return sum;
}

void hs_warmup_suggest(const struct hs_warmup_survey *survey, struct hs_regions *regions)
{
	u64 longest = 0;

	if (!survey->sums.count)
		return;
	if (regions->unit != HS_UNIT_INSTRUCTIONS) {
		hs_regions_note(regions,
				"no warm-up is suggested: the samples do not count instructions");
		return;
	}
	g_autofree struct cluster *clusters = sum_clusters(survey, regions);

	hs_for_each(struct hs_region, region, regions->regions) {
		u64 wanted = warmup_of(&clusters[region->id - 1],
				       MAX(survey->cutter->process->threads, 1));

		region->suggested_warmup = MIN(wanted, instructions_before(regions, region));
		longest = MAX(longest, region->suggested_warmup);
	}
	if (longest)
		hs_regions_note(
			regions,
			"a warm-up of %" PRIu64
			" instructions covers %g%% of the reuses in every region; regions.json has each one's suggested_warmup",
			longest, 100 * COVERED_SHARE);
}
