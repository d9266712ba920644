/* Drill-down: keeps the counters on the children of what limits the busy tasks now. */
#pragma once

#include "aggregator/aggregator.h"
#include "tma/plan.h"

/*
 * Makes *@out, which takes @capture, and attaches Top-down. With a @request, it also counts on the
 * capture's target, and then finds phases whatever @analysis says. If it cannot count, it fails
 * but still makes *@out: the cause is recorded, and sampling can go on.
 */
int hs_top_down_of_capture(struct hs_capture *capture, const struct hs_tma_request *request,
			   const struct hs_aggregator_options *analysis, struct hs_aggregator **out,
			   struct hs_err *err);
