/* A table made ready for one machine: formulas parsed, constants folded, and trees in order. */
#pragma once

#include "tma/event.h"
#include "tma/expr.h"
#include "tma/table.h"
#include "tma/tree.h"

#define HS_TMA_MAX_NODES 1000 /* in one tree */

/* What the user said about the model. Zeroed leaves all to this machine. */
struct hs_tma_choice {
	const char *tables; /* for hs_table_load() */
	const char *cpuid;
	json_t *constants; /* for hs_tma_model_new() */
};

/* A node, its threshold, or a formula that those use. Text is static or interned. */
struct hs_tma_metric {
	int index; /* within its unit */
	const char *name;
	const char *fault; /* why it cannot be evaluated, or NULL */
	struct hs_expr *formula; /* its names are bound to metrics and events */
	GPtrArray *events; /* of the formula and its helpers: best counted together */
	GPtrArray *nodes; /* that they name: each is counted in its own right */

	/* Of nodes only: */
	int level;
	struct hs_tma_metric *parent, *threshold; /* may be NULL */
	double scale; /* from the formula's value to percent */
	const char *basis, *sample_with;
};

/* One kind of core. */
struct hs_tma_unit {
	const char *pmu;
	GPtrArray *metrics, *events;
	GPtrArray *nodes; /* depth first */
	struct hs_tma_metric *ipc;
	int general_counters; /* on hardware that hides none */
};

struct hs_tma_model {
	const char *cpuid, *cpu, *origin;
	bool built_in;
	struct hs_tma_unit units[HS_TMA_MAX_TREES];
	int unit_count;
	const char *caveats[HS_TMA_MAX_CAVEATS + 1];
	json_t *constants;
	json_t *entries; /* the few of the table that it rests on, without their prose */
};

/*
 * @constants maps literals, in lower case and without '#', to numbers; it may be NULL.
 * A formula that cannot be used spoils only its own node and those that name it.
 */
int hs_tma_model_new(const struct hs_table *table, const json_t *constants,
		     struct hs_tma_model **out, struct hs_err *err);
void hs_tma_model_free(struct hs_tma_model *model);
HS_DEFINE_AUTO(hs_tma_model, hs_tma_model_free)

/* Adds a static or interned sentence to every result of @model. */
void hs_tma_model_caveat(struct hs_tma_model *model, const char *caveat);

/* The event with this hs_tma_event_name_key(), or NULL. */
static inline const struct hs_tma_event *hs_tma_unit_event(const struct hs_tma_unit *unit,
							   const char *key)
{
	for (guint i = 0; i < unit->events->len; i++) {
		const struct hs_tma_event *event = unit->events->pdata[i];

		if (!strcmp(event->key, key))
			return event;
	}
	return NULL;
}
