/* How a process was started: what a simulator needs to start it without its wrapper. */
#pragma once

#include "base/types.h"

enum hs_input_kind {
	HS_STDIN_NONE, /* closed, or a device such as /dev/null */
	HS_STDIN_FILE,
	HS_STDIN_UNNAMED, /* a file that has no name, or of which the start was already read */
	HS_STDIN_INHERITED, /* the pipe that the command was given */
	HS_STDIN_PIPED, /* from another process of the command */
};

/* Zeroed is empty. */
struct hs_process_start {
	char **argv, **environment;
	char *directory;
	bool is_forked; /* without exec: the above are then those of its program */
	enum hs_input_kind input;
	char *input_path;
	FILE *unnamed_input; /* at the offset where the process found it */
	char *root_input;
};

void hs_process_start_release(struct hs_process_start *start);

/* Both take a stopped process. First the command's own, which empties @start. */
void hs_process_start_note_root(struct hs_process_start *start, int pid);
void hs_process_start_read(struct hs_process_start *start, int pid, bool is_forked);
