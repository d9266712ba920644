#pragma once

#include "profile/filter.h"

/* The options that make @filter, such as "--time 1-2.5 --pid 7". Untrusted text, for g_free(). */
char *hs_filter_text(const struct hs_filter *filter);
