/* The compressed trace of one region's program. */
#pragma once

#include "base/instruction_trace.h"
#include "regions/model/regions.h"

/* ChampSim reads ahead by its window and its buffers, and at the end of a trace starts it again. */
#define HS_CHAMPSIM_MARGIN 10000

struct hs_champsim_trace {
	const struct hs_region_program *span;
	const char *program, *path;
	const char *final_path; /* for messages */
	hs_tracer *tracer;
	u32 threads; /* that compress */
	/* Is told of each batch of records. False gives the trace up, with no error. */
	bool (*advance)(void *context, u64 records);
	void *context;
	u64 unplaced_lines; /* a result: of the region's string instructions, those with no record
			     */
};

/* Record N is the program's instruction N, up to the region's end. The margin follows. */
int hs_champsim_trace_write(struct hs_champsim_trace *trace, struct hs_err *err);
