/* Traces every region that has a program, on all cores. */
#pragma once

#include "simulators/consumer.h"

#define HS_CHAMPSIM_TRACE_SUFFIX ".champsimtrace.xz"

int hs_champsim_write_traces(struct hs_export *export, struct hs_draft *draft, struct hs_err *err);
