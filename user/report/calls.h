/* What reports say of call stacks and of time off the CPU. */
#pragma once

#include "base/json_stream.h"
#include "hotspots/call_graph.h"
#include "report/outline.h"

/* Some stacks, in each form that reports need. */
struct hs_calls {
	enum hs_measure measure;
	struct hs_call_tree *tree;
	struct hs_call_graph *graph;
};

/* It borrows @frames. */
struct hs_calls *hs_calls_of(struct hs_frames *frames, const struct hs_run_part *part,
			     enum hs_measure measure);
void hs_calls_free(struct hs_calls *calls);
HS_DEFINE_AUTO(hs_calls, hs_calls_free)

/* Tables of functions, by their own share and by that with all that they call. */
void hs_outline_self_shares(struct hs_outline *outline, const struct hs_calls *calls);
void hs_outline_total_shares(struct hs_outline *outline, const struct hs_calls *calls);
void hs_outline_callers(struct hs_outline *outline, const struct hs_calls *calls,
			const struct hs_callee *function);
/* The heaviest whole stacks, innermost frame first. */
void hs_outline_stacks(struct hs_outline *outline, const struct hs_calls *calls);
/* How each thread's wall clock divides. */
void hs_outline_wall_times(struct hs_outline *outline, const struct hs_profile *profile);

/* Each adds to the open object. The first two add `calls` and `off_cpu`, or null. */
void hs_report_put_calls(struct hs_json_stream *stream, struct hs_frames *frames,
			 const struct hs_run_part *part);
void hs_report_put_off_cpu(struct hs_json_stream *stream, struct hs_frames *frames,
			   const struct hs_run_part *part);
void hs_report_put_callers(struct hs_json_stream *stream, const struct hs_calls *calls,
			   const struct hs_callee *function);
