/* Runs a region program in the engine, and follows it instruction by instruction. */
#pragma once

#include "base/instruction_trace.h"

hs_tracer hs_program_trace;
