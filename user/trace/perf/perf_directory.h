/*
 * A perf.data that is a directory. Its file `data` is an ordinary perf.data; with --threads, the
 * records of each ring are in data.0, data.1 and so on (tools/perf/util/data.c in Linux).
 */
#pragma once

#include "base/types.h"

#define HS_PERF_DIRECTORY_HEADER "data"

bool hs_is_perf_directory(const char *path);

/* The paths of its rings' files, by number, for unref. @has_gap says whether one is missing. */
GPtrArray *hs_perf_directory_rings(const char *path, bool *has_gap);
