#include "engine.h"

struct engine_job job;
struct engine_totals totals;
void (*before_report)(void);

void report_totals(Bool has_exited)
{
	if (before_report)
		before_report();
	struct output *output = output_open(job.report_fd);

	output_record(output,
		      (struct engine_record){ ENGINE_FINISHED, sizeof(totals), has_exited, 0, 0 },
		      &totals);
	output_close(output);
}

void end_job(Bool has_exited)
{
	report_totals(has_exited);
	VG_(exit)(0);
}
