/* JSON values that `report` and `top` both print. Each returns a new reference. */
#pragma once

#include "base/json.h"
#include "trace/event.h"

/* null if the input has told of no session. */
json_t *hs_export_evidence_json(const struct hs_session *session);
/* A stretch of a task's time in the phase @label. */
json_t *hs_export_span_json(char label, u64 start_ns, u64 end_ns, u64 samples);
