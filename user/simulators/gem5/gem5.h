/* The parts of the export for gem5 24. */
#pragma once

#include "simulators/consumer.h"

/*
 * Writes what checkpoints are taken by: LoopPoint JSON or SimPoint files. Marker regions that gem5
 * can find are appended to @marked, as struct hs_region. The others make it fail, unless there
 * are programs.
 */
int hs_gem5_export_checkpoints(struct hs_export *export, GArray *marked, struct hs_err *err);

/* Writes simulate.py, and machine.py where there is none. */
void hs_gem5_export_configuration(struct hs_export *export, const GArray *marked);
