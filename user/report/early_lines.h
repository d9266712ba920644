/* A large line table takes as long to open as a million samples to read, so do both at once. */
#pragma once

#include "aggregator/aggregator.h"

/* Has the line tables of images that are turning out hot opened in the background. */
void hs_open_lines_early(struct hs_aggregator *aggregator);
