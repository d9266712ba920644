/* The optional sections of a perf.data. One that is damaged only leaves its facts unknown. */
#pragma once

#include "trace/perf/perf_header.h"

#define HS_PERF_FEATURE_DIRECTORY 24

void hs_perf_feature_read(struct hs_perf_header *header, u64 feature, struct hs_cursor in);
/* @in is the body of a struct perf_record_header_build_id. */
void hs_perf_build_id_read(struct hs_perf_header *header, u16 misc, struct hs_cursor in);
