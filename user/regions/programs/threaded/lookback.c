/*
 * Counters that different threads hit keep no order from run to run. So the region's own counter
 * marks the lookback, if it is being hit there. If not, another does, but the copy is made no later
 * than at the next hit of the region's own.
 */
#include "regions/programs/threaded/lookback.h"

#define SLACK 0.05 /* of the lookback */

void hs_lookback_fit_threads(struct hs_program_job *job, const struct hs_counted_run *run,
			     u32 interval, u64 lookback_ns)
{
	const struct hs_edge *after = hs_counted_interval_at(run, interval)->warmup,
			     *before = after;
	u64 wanted_ns = after->work_ns - MIN(lookback_ns, after->work_ns);
	u32 own = job->stops[ENGINE_START].counter;

	if (!job->lookback.execution || !job->stops[ENGINE_START].execution)
		return;
	while (interval && before->work_ns > wanted_ns) {
		const struct hs_edge *edge = hs_counted_interval_at(run, --interval)->start;

		if (edge->work_ns < before->work_ns) {
			after = before;
			before = edge;
		}
	}
	double span_ns = (double)MAX(after->work_ns - before->work_ns, 1);
	u64 hits = after->counters[own].hits - before->counters[own].hits;
	double share = (double)(wanted_ns - MIN(before->work_ns, wanted_ns)) / span_ns;
	struct hs_marker marker = { own,
				    before->counters[own].hits + 1 + (u64)(share * (double)hits) };

	*(hits ? &job->lookback : &job->latest) = marker;
	hits = after->counters[job->lookback.counter].hits -
	       before->counters[job->lookback.counter].hits;
	job->slack = (u64)(MIN(SLACK * (double)lookback_ns / span_ns, share) * (double)hits);
}
