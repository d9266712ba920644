/* What the Top-down tests share. */
#pragma once

#include <math.h>

#include "tma/plan.h"
#include "unit.h"

#define SHARED_TABLES "../shared/tma/pmu-events"

/* A CPU of each built-in model and of each shared table. Ends with NULL. */
extern const char *const modelled_cpus[];

/* @scope: 0 is SMT off, 1 whole cores with SMT on, and 2 single threads with SMT on. */
#define SCOPES 3
struct hs_tma_model *load_model(const char *tables, const char *cpuid, int scope);

/* A model of these pmu-events entries, in which ' stands for ". */
struct hs_tma_model *model_of(const char *entries);
