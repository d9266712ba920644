/* Drill-down: keeps the counters on the children of what limits the busy tasks now. */
#pragma once

#include "aggregator/aggregator.h"
#include "tma/plan.h"

struct hs_steering;

/* Adds counters to the capture. Sets *@out even when it fails; that must outlive the capture. */
int hs_steering_open(struct hs_aggregator *aggregator, const struct hs_tma_request *request,
		     struct hs_steering **out, struct hs_err *err);
void hs_steering_free(struct hs_steering *steering);
