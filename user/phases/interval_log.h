/* Copies of a task's intervals, packed, up to a size that bounds memory and hindsight's time. */
#pragma once

#include "profile/interval.h"

#define HS_MAX_LOGGED_INTERVALS 512
#define HS_MAX_LOGGED_PAIRS 32768

struct hs_interval_log;

struct hs_interval_log *hs_interval_log_new(void);
void hs_interval_log_free(struct hs_interval_log *log);

/* False if the log is full. */
bool hs_interval_log_append(struct hs_interval_log *log, const struct hs_interval *interval);
u32 hs_interval_log_length(const struct hs_interval_log *log);
/* Overwrites @interval. */
void hs_interval_log_read(const struct hs_interval_log *log, u32 index,
			  struct hs_interval *interval);
/* Takes more tallies for the first interval that had not ended at @time_ns, or the last. */
struct hs_interval *hs_interval_log_additions(struct hs_interval_log *log, u64 time_ns);
