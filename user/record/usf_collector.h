/* Gathers an aggregator's finished reuse samples, to be written as USF. */
#pragma once

#include "aggregator/aggregator.h"
#include "reuse/usf.h"

struct hs_usf_collector;

/* Observes @aggregator from now on, and belongs to it. */
struct hs_usf_collector *hs_usf_collector_new(struct hs_aggregator *aggregator);

/* Once, after the last event. *@out borrows text from the aggregator. */
int hs_usf_collector_finish(struct hs_usf_collector *collector, struct hs_usf **out,
			    struct hs_err *err);
/* Of the weight that ended, what was unfinished: USF has no way to say that. */
double hs_usf_collector_unfinished_share(const struct hs_usf_collector *collector);
