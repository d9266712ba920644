#include "report/calls.h"

struct hs_calls *hs_calls_of(struct hs_frames *frames, const struct hs_run_part *part,
			     enum hs_measure measure)
{
	struct hs_calls *calls = g_new(struct hs_calls, 1);

	calls->measure = measure;
	calls->tree = hs_call_tree_of(frames, part, measure, NULL);
	calls->graph = hs_call_graph_of(calls->tree);
	return calls;
}

void hs_calls_free(struct hs_calls *calls)
{
	if (!calls)
		return;
	hs_call_graph_free(calls->graph);
	hs_call_tree_free(calls->tree);
	g_free(calls);
}
