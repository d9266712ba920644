#include "engine.h"

struct engine_job job;
struct engine_totals totals;
void (*before_report)(void);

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
