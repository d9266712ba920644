/* Shell scripts that run a tool on one region, `NAME.sh REGION [COMMAND...]`, or on all. */
#pragma once

#include "simulators/consumer.h"

struct hs_script {
	const char *name;
	const char *purpose; /* comment lines for its top */
	const char *tool; /* shell text for the name of the program that it starts */
	/* Shell assignments for the region at @index, which belong to @export. NULL: no regions. */
	const char *(*settings)(struct hs_export *export, size_t index, const void *context);
	const void *context;
	bool runs_program; /* then "$@" is the program, and its directory and input are in place */
	bool has_results; /* then $results is a private folder, with no earlier result in it */
	/*
	 * `launch ARGUMENT...` runs the tool, with the program's variables. There are also $region,
	 * $here for the script's directory, $from for the caller's, and $fingerprint. With results,
	 * $label is the line that ties one to its region.
	 */
	const char *body;
};

void hs_export_script(struct hs_export *export, const struct hs_script *script);
