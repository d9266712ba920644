/* The addresses whose executions are counted, and the stops at each. */
#include "engine.h"

static struct engine_address *addresses;
struct engine_stop *stops;

void site_arm(struct site *site)
{
	Bool has_stop =
		site->next_stop < job.stop_count && stops[site->next_stop].site == site - sites;

	site->due = has_stop ? stops[site->next_stop].count - 1 : ~0ULL;
}

void sites_read(Int fd)
{
	addresses = ALLOCATE(struct engine_address, job.address_count);
	stops = ALLOCATE(struct engine_stop, job.stop_count);
	sites = ALLOCATE(struct site, job.address_count + 1);
	tl_assert(read_fully(fd, addresses, job.address_count * sizeof(*addresses)));
	tl_assert(read_fully(fd, stops, job.stop_count * sizeof(*stops)));
	for (UInt site = 0, stop = 0; site <= job.address_count; site++) {
		while (stop < job.stop_count && stops[stop].site < site)
			stop++;
		sites[site].next_stop = stop;
		site_arm(&sites[site]);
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

void stops_count_from_here(Int window_fd, ULong counts[ENGINE_END + 1])
{
	for (const struct engine_stop *stop = stops; stop < stops + job.stop_count; stop++)
		if (stop->window_fd == window_fd && stop->site != ENGINE_AT_BEGINNING)
			counts[stop->role] = stop->count - sites[stop->site].executions;
}
