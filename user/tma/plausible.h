/*
 * Counts that no CPU can have given. Their usual cause is a hypervisor that filters events: the
 * counter then runs and stays 0, and the node that takes the remainder gets all the slots.
 */
#pragma once

#include "tma/event.h"
#include "tma/tree.h"

/* After so many cycles or instructions, any program has raised @event. Infinite for most. */
double hs_tma_event_sure_after(const struct hs_tma_event *event);

/* Why level 1 of @tree, whose nodes have their values, cannot be true; or NULL. */
const char *hs_tma_contradiction(const struct hs_tma_tree *tree);
