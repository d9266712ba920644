/* The markers at which something is to be done. */
#include "engine.h"

static struct engine_address *addresses;
static struct engine_stop *stops;
static struct site *sites;
static UInt stops_left;

static void arm(struct site *site)
{
	Bool has_stop =
		site->next_stop < job.stop_count && stops[site->next_stop].site == site - sites;

	site->due = has_stop ? stops[site->next_stop].count - 1 : ~0ULL;
}

void stops_read(Int fd)
{
	addresses = ALLOCATE(struct engine_address, job.address_count);
	stops = ALLOCATE(struct engine_stop, job.stop_count);
	sites = ALLOCATE(struct site, job.address_count + 1);
	stops_left = job.stop_count;
	tl_assert(read_fully(fd, addresses, job.address_count * sizeof(*addresses)));
	tl_assert(read_fully(fd, stops, job.stop_count * sizeof(*stops)));
	for (UInt site = 0, stop = 0; site <= job.address_count; site++) {
		while (stop < job.stop_count && stops[stop].site < site)
			stop++;
		sites[site].next_stop = stop;
		arm(&sites[site]);
	}
}

struct site *site_at(Addr address)
{
	UInt low = 0, high = job.address_count;

	while (low < high) {
		UInt middle = (low + high) / 2;

		if (addresses[middle].address == address)
			return &sites[addresses[middle].site];
		if (addresses[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

static void reach(VexGuestAMD64State *state, const struct engine_stop *stop)
{
	totals.first_site_executions = sites->executions;
	stops_left--;
	if (is_survey()) {
		survey_reach(stop);
		return;
	}
	if (is_replay()) {
		window_reach(state, stop);
		return;
	}
	struct output *output = output_open(job.report_fd);

	output_record(output,
		      (struct engine_record){ ENGINE_REACHED, sizeof(totals), stop->role, 0, 0 },
		      &totals);
	output_close(output);
}

void stops_check_done(void)
{
	if (!stops_left && !open_windows && !job.runs_to_exit)
		end_job(False);
}

void on_site_due(VexGuestAMD64State *state, struct site *site, Addr pc)
{
	state->guest_RIP = pc;
	while (site->due == site->executions) {
		reach(state, &stops[site->next_stop++]);
		arm(site);
	}
	stops_check_done();
}

void stops_begin(VexGuestAMD64State *state)
{
	for (UInt i = 0; i < job.stop_count; i++)
		if (stops[i].site == ENGINE_AT_BEGINNING)
			reach(state, &stops[i]);
}

void stops_count_from_here(Int window_fd, ULong counts[ENGINE_END + 1])
{
	for (const struct engine_stop *stop = stops; stop < stops + job.stop_count; stop++)
		if (stop->window_fd == window_fd && stop->site != ENGINE_AT_BEGINNING)
			counts[stop->role] = stop->count - sites[stop->site].executions;
}
