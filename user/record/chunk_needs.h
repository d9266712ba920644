/*
 * Writes events so that each chunk and each file stands alone. Before a sample it writes the
 * session, task, mappings and functions that the sample needs and that its chunk does not yet hold.
 */
#pragma once

#include "profile/profile.h"
#include "trace/hws/writer.h"

struct hs_chunk_needs {
	struct hs_profile *profile; /* whose epoch numbers the open chunk */
	struct hs_writer *writer;
	u32 first_epoch; /* of this file */
	u64 samples; /* in this file */
	struct hs_buffer inlines; /* rows that are about to be written */
	u64 room; /* code that is larger than this is written by name alone */
	bool wrote_code; /* for the last event, which may thus have been large */
};

/* Returns false if the event is one of those that are written only when a sample needs them. */
bool hs_write_with_needs(struct hs_chunk_needs *needs, const struct hs_event *event,
			 const struct hs_attribution *attribution);
/* What is worth having only now that the file is complete, or could not be read before. */
void hs_write_last_needs(struct hs_chunk_needs *needs);
