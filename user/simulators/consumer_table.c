/* All the consumers. A new one is added here. */
#include "simulators/consumer.h"

static const struct hs_consumer *const consumers[] = {
	&hs_simpoint_consumer, &hs_gem5_consumer,      &hs_looppoint_consumer,
	&hs_champsim_consumer, &hs_dynamorio_consumer, &hs_jobs_consumer,
};

const struct hs_consumer *hs_consumer_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(consumers); i++)
		if (!g_ascii_strcasecmp(name, consumers[i]->name))
			return consumers[i];
	return NULL;
}

const struct hs_consumer *hs_consumer_suggest(const struct hs_regions *regions)
{
	const struct hs_consumer *simulators[] = { &hs_gem5_consumer, &hs_looppoint_consumer };

	for (size_t i = 0; i < G_N_ELEMENTS(simulators); i++) {
		hs_auto(hs_export) struct hs_export *trial = NULL;
		struct hs_err refusal;

		if (!hs_export_make(simulators[i], regions, "/", NULL, &trial, &refusal))
			return simulators[i];
	}
	return &hs_simpoint_consumer;
}
