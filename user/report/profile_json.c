#include "report/profile_json.h"

json_t *hs_export_evidence_json(const struct hs_session *session)
{
	return hs_json_text(*session->source ? hs_evidence_name(session->evidence) : NULL);
}

json_t *hs_export_span_json(char label, u64 start_ns, u64 end_ns, u64 samples)
{
	return json_pack("{ss# so so so}", "label", &label, 1, "start_ns", hs_json_count(start_ns),
			 "end_ns", hs_json_count(end_ns), "samples", hs_json_count(samples));
}
