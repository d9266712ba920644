#include "profile/interval.h"

void hs_interval_add(struct hs_interval *sum, const struct hs_interval *part)
{
	if (part->samples) {
		sum->start_ns = sum->samples ? MIN(sum->start_ns, part->start_ns) : part->start_ns;
		sum->end_ns = MAX(sum->end_ns, part->end_ns);
		sum->samples += part->samples;
		sum->periods += part->periods;
	}
	for (int i = 0; i < HS_TALLIES; i++)
		hs_u64map_add_all(&sum->tallies[i], &part->tallies[i]);
}

void hs_interval_clear(struct hs_interval *interval)
{
	interval->start_ns = interval->end_ns = interval->samples = 0;
	interval->periods = 0;
	for (int i = 0; i < HS_TALLIES; i++)
		hs_u64map_clear(&interval->tallies[i]);
}

void hs_interval_release(struct hs_interval *interval)
{
	for (int i = 0; i < HS_TALLIES; i++)
		hs_u64map_release(&interval->tallies[i]);
	*interval = (struct hs_interval){};
}
