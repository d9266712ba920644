/* What is done at a marker. */
#include "engine.h"

static UInt stops_passed;

static void reach(VexGuestAMD64State *state, const struct engine_stop *stop)
{
	totals.first_site_executions = sites->executions;
	stops_passed++;
	if (is_survey()) {
		survey_reach(stop);
		return;
	}
	if (is_replay()) {
		window_reach(state, stop);
		return;
	}
	if (job.counts_rounds)
		rounds_stop(stop);
	else
		sites_report(ENGINE_REACHED, stop->role);
}

void stops_check_done(void)
{
	if (stops_passed == job.stop_count && !open_windows && !job.runs_to_exit)
		end_job(False);
}

void on_stage(void)
{
	windows_pass_stage();
	stops_check_done();
}

void on_site_due(VexGuestAMD64State *state, struct site *site, Addr pc)
{
	state->guest_RIP = pc;
	if (job.counts_rounds && site == sites)
		rounds_pass();
	while (site->due == site->executions) {
		reach(state, &stops[site->next_stop++]);
		site_arm(site);
	}
	stops_check_done();
}

void stops_begin(VexGuestAMD64State *state)
{
	for (UInt i = 0; i < job.stop_count; i++)
		if (stops[i].site == ENGINE_AT_BEGINNING)
			reach(state, &stops[i]);
}
