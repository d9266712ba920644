/*
 * The build ids in a perf.data's header. perf reads them by path when the recording ends, so one
 * does not hold for a file that had the path earlier in the recording.
 */
#pragma once

#include "trace/event.h"

struct hs_perf_build_ids;

struct hs_perf_build_ids *hs_perf_build_ids_new(void);
void hs_perf_build_ids_free(struct hs_perf_build_ids *ids);
void hs_perf_build_ids_add(struct hs_perf_build_ids *ids, const char *path,
			   const struct hs_build_id *id);

/* Is shown every mapping of the recording, in any order, before one is asked about. */
void hs_perf_build_ids_survey(struct hs_perf_build_ids *ids, const struct hs_event *map);
/* Of size 0 if it is unknown. */
struct hs_build_id hs_perf_build_id_of(const struct hs_perf_build_ids *ids,
				       const struct hs_map *map);
