/* Whole-program figures from what a simulator measured in each region. */
#pragma once

#include "base/error.h"
#include "regions/model/error_bound.h"

#define HS_INSTRUCTIONS "instructions"
#define HS_CYCLES "cycles"
#define HS_SECONDS "seconds" /* elapsed, whereas cycles are work, summed over cores */

struct hs_result_column {
	char *name;
	double *values; /* one per region, in their order; NaN where there is none */
};

struct hs_results {
	const struct hs_regions *regions;
	GPtrArray *columns; /* of struct hs_result_column */
	const char **origins; /* per region: where its result came from, or NULL */
	bool *began_cold; /* per region: it was simulated without its program */
	GHashTable *matched; /* the patterns that some simulator's output had a statistic for */
	GPtrArray *warnings; /* of text */
	GStringChunk *texts;
};

struct hs_results *hs_results_new(const struct hs_regions *regions);
void hs_results_free(struct hs_results *results);
HS_DEFINE_AUTO(hs_results, hs_results_free)

/* The values of the column called @name, in any letter case. It is added if it is new. */
double *hs_results_column(struct hs_results *results, const char *name);
/* Notes that @origin gives region @id, and finds its index. Each region may be given once. */
int hs_results_claim(struct hs_results *results, u64 id, const char *origin, size_t *index,
		     struct hs_err *err);
__attribute__((format(printf, 2, 3))) void hs_results_warn(struct hs_results *results,
							   const char *format, ...);

struct hs_figure {
	const char *name; /* borrowed from the results */
	bool is_ratio; /* by its name: then @value is a mean over instructions, not a total */
	double value; /* regions with no result are taken to be like the average of the rest */
	double per_kilo_instruction; /* NaN where unknown or meaningless */
	double missing_weight;
};

struct hs_estimate {
	double cpi; /* NaN without both instructions and cycles */
	struct hs_error_bound bound; /* of @cpi, given these results */
	double spread; /* of the regions' CPI: its standard deviation over its mean; or NaN */
	double missing_weight; /* of the regions that have no result, or no part in @cpi */
	GArray *missing; /* their ids, as u32 */
	GArray *figures; /* of struct hs_figure */
};

/* Whether a column or statistic of this name is to be averaged, not summed. */
bool hs_names_a_ratio(const char *name);

/* Fails if a count of instructions is more than 5% from its region's length. */
int hs_estimate(struct hs_results *results, struct hs_estimate *estimate, struct hs_err *err);
void hs_estimate_release(struct hs_estimate *estimate);
