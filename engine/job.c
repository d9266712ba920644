#include "engine.h"

struct engine_job job;
struct engine_totals totals;
struct site *sites;
void (*before_report)(void);

void sites_report(enum engine_record_kind kind, ULong a)
{
	struct output *output = output_open(job.report_fd);
	struct engine_record record = { kind, sizeof(totals) + job.address_count * sizeof(ULong), a,
					0, 0 };

	output_bytes(output, &record, sizeof(record));
	output_bytes(output, &totals, sizeof(totals));
	for (UInt i = 0; i < job.address_count; i++)
		output_bytes(output, &sites[i].executions, sizeof(ULong));
	output_close(output);
}

void report_totals(Bool has_exited)
{
	if (before_report)
		before_report();
	sites_report(ENGINE_FINISHED, has_exited);
}

void end_job(Bool has_exited)
{
	report_totals(has_exited);
	VG_(exit)(0);
}
