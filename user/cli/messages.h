/* Puts on stderr what the choice of regions has to tell. */
#pragma once

#include "regions/sampled/request.h"

extern const struct hs_messages hs_terminal_messages;
