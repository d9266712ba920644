/* Stacks as flamegraph.pl, inferno and speedscope read them: "outer;inner WEIGHT" a line. */
#pragma once

#include "hotspots/call_tree.h"

void hs_folded_print(FILE *out, const struct hs_call_tree *tree);
