#include "simulators/estimate/estimate.h"

#include <math.h>

#include "simulators/estimate/spread.h"

#define LENGTH_TOLERANCE 0.05

static void free_column(void *item)
{
	struct hs_result_column *column = item;

	g_free(column->name);
	g_free(column->values);
	g_free(column);
}

struct hs_results *hs_results_new(const struct hs_regions *regions)
{
	struct hs_results *results = g_new0(struct hs_results, 1);

	results->regions = regions;
	results->columns = g_ptr_array_new_with_free_func(free_column);
	results->origins = g_new0(const char *, regions->regions->len);
	results->began_cold = g_new0(bool, regions->regions->len);
	results->matched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	results->warnings = g_ptr_array_new_with_free_func(g_free);
	results->texts = g_string_chunk_new(1024);
	return results;
}

void hs_results_free(struct hs_results *results)
{
	if (!results)
		return;
	g_ptr_array_unref(results->columns);
	g_free(results->origins);
	g_free(results->began_cold);
	g_hash_table_unref(results->matched);
	g_ptr_array_unref(results->warnings);
	g_string_chunk_free(results->texts);
	g_free(results);
}

static double *find_column(const struct hs_results *results, const char *name)
{
	hs_for_each(const struct hs_result_column, column, results->columns)
		if (!g_ascii_strcasecmp(column->name, name))
			return column->values;
	return NULL;
}

double *hs_results_column(struct hs_results *results, const char *name)
{
	size_t count = results->regions->regions->len;
	double *values = find_column(results, name);

	if (values)
		return values;
	struct hs_result_column column = { g_strdup(name), g_new(double, count) };

	for (size_t i = 0; i < count; i++)
		column.values[i] = NAN;
	g_ptr_array_add(results->columns, g_memdup2(&column, sizeof(column)));
	return column.values;
}

int hs_results_claim(struct hs_results *results, u64 id, const char *origin, size_t *index,
		     struct hs_err *err)
{
	const struct hs_regions *regions = results->regions;
	size_t count = regions->regions->len, at = 0;

	while (at < count && hs_region_at(regions, at)->id != id)
		at++;
	if (at == count)
		return hs_fail(err, EINVAL,
			       "use the ids of regions.json; SimPoint's cluster N is region N + 1",
			       "%s: there is no region %" PRIu64 "; they run from %u to %u", origin,
			       id, hs_region_at(regions, 0)->id,
			       hs_region_at(regions, count - 1)->id);
	if (results->origins[at])
		return hs_fail(err, EINVAL, "keep one result per region",
			       "%s: region %" PRIu64 " already has a result, from %s", origin, id,
			       results->origins[at]);
	results->origins[at] = g_string_chunk_insert(results->texts, origin);
	*index = at;
	return 0;
}

void hs_results_warn(struct hs_results *results, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(results->warnings, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static bool has_word(const char *name, const char *words)
{
	g_autofree char *pattern = g_strdup_printf("(^|[^a-z])(%s)($|[^a-z])", words);
	g_autoptr(GString) spaced = g_string_new("");

	/* So that "missRate" has the word "rate". */
	for (const char *at = name; *at; at++) {
		if (at > name && g_ascii_isupper(*at) && g_ascii_islower(at[-1]))
			g_string_append_c(spaced, ' ');
		g_string_append_c(spaced, g_ascii_tolower(*at));
	}
	return g_regex_match_simple(pattern, spaced->str, G_REGEX_RAW, 0);
}

bool hs_names_a_ratio(const char *name)
{
	return strpbrk(name, "%/") ||
	       has_word(name, "cpi|ipc|[a-z]*pki|rate|ratio|per|percent|pct|accuracy|avg|average|"
			      "mean|[gm]hz");
}

/* Of multiplier x value, over the regions that have both @values and @others. */
static double sum_where(const struct hs_regions *regions, const double *values,
			const double *others)
{
	double sum = 0;

	for (size_t i = 0; i < regions->regions->len; i++)
		if (!isnan(values[i]) && !isnan(others[i]))
			sum += hs_region_at(regions, i)->multiplier * values[i];
	return sum;
}

static double per_instruction(const struct hs_regions *regions, const double *values,
			      const double *instructions)
{
	if (!values || !instructions)
		return NAN;
	double divisor = sum_where(regions, instructions, values);

	return divisor > 0 ? sum_where(regions, values, instructions) / divisor : NAN;
}

/* IPC is averaged as CPI, because instructions weigh the regions, not cycles. */
static double mean_ratio(const struct hs_regions *regions, const struct hs_result_column *column,
			 const double *instructions)
{
	bool inverts = has_word(column->name, "ipc");
	double sum = 0, weights = 0;

	for (size_t i = 0; instructions && i < regions->regions->len; i++)
		if (!isnan(column->values[i]) && !(instructions[i] > 0))
			instructions = NULL;
	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		double weight =
			instructions ? region->multiplier * instructions[i] : region->weight;

		if (isnan(column->values[i]))
			continue;
		sum += weight * (inverts ? 1 / column->values[i] : column->values[i]);
		weights += weight;
	}
	return inverts ? weights / sum : sum / weights;
}

static double missing_share(const struct hs_regions *regions, const double *values)
{
	double missing = 0, all = 0;

	for (size_t i = 0; i < regions->regions->len; i++) {
		all += hs_region_at(regions, i)->weight;
		missing += isnan(values[i]) ? hs_region_at(regions, i)->weight : 0;
	}
	return all > 0 ? missing / all : 1;
}

static struct hs_figure figure_of(const struct hs_results *results,
				  const struct hs_result_column *column)
{
	const struct hs_regions *regions = results->regions;
	const double *values = column->values,
		     *instructions = find_column(results, HS_INSTRUCTIONS);
	struct hs_figure figure = { column->name, hs_names_a_ratio(column->name), NAN, NAN,
				    missing_share(regions, values) };

	if (figure.missing_weight >= 1)
		return figure;
	if (figure.is_ratio) {
		figure.value = mean_ratio(regions, column, instructions);
		return figure;
	}
	figure.value = sum_where(regions, values, values) / (1 - figure.missing_weight);
	if (values != instructions)
		figure.per_kilo_instruction = 1000 * per_instruction(regions, values, instructions);
	return figure;
}

static int check_lengths(const struct hs_results *results, const double *instructions,
			 struct hs_err *err)
{
	const struct hs_regions *regions = results->regions;

	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		u64 length = hs_region_instructions(regions, region);

		if (length && fabs(instructions[i] - length) > LENGTH_TOLERANCE * length)
			return hs_fail(err, ERANGE,
				       "simulate the whole region and count none of its warm-up; "
				       "or leave this result out",
				       "%s: region %u is %" PRIu64 " instructions long, but its "
				       "result has %.0f, which is more than 5%% off",
				       results->origins[i], region->id, length, instructions[i]);
	}
	return 0;
}

static bool has_result(const struct hs_results *results, size_t index)
{
	hs_for_each(const struct hs_result_column, column, results->columns)
		if (column->values && !isnan(column->values[index]))
			return true;
	return false;
}

static void find_missing(const struct hs_results *results, const double *instructions,
			 const double *cycles, struct hs_estimate *estimate)
{
	const struct hs_regions *regions = results->regions;
	g_autofree double *usable = g_new0(double, regions->regions->len);
	bool has_cpi = instructions && cycles && !isnan(estimate->cpi);

	for (size_t i = 0; i < regions->regions->len; i++) {
		if (has_cpi ? !isnan(instructions[i]) && !isnan(cycles[i]) : has_result(results, i))
			continue;
		usable[i] = NAN;
		g_array_append_val(estimate->missing, hs_region_at(regions, i)->id);
	}
	estimate->missing_weight = missing_share(regions, usable);
}

static void find_bound(const struct hs_results *results, const double *instructions,
		       const double *cycles, struct hs_estimate *estimate)
{
	const struct hs_regions *regions = results->regions;
	g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct hs_weighted_cpi));
	double all = sum_where(regions, instructions, cycles), cold_share = 0;

	for (size_t i = 0; i < regions->regions->len; i++) {
		const struct hs_region *region = hs_region_at(regions, i);
		struct hs_weighted_cpi item = { region->weight, NAN };

		if (!isnan(instructions[i] + cycles[i])) {
			double share = region->multiplier * instructions[i] / all;

			item.weight = share * (1 - estimate->missing_weight);
			item.cpi = share ? cycles[i] / instructions[i] : estimate->cpi;
			cold_share += results->began_cold[i] || !region->program.path ? share : 0;
		}
		g_array_append_val(list, item);
	}
	struct hs_spread spread = hs_spread_of((struct hs_weighted_cpi *)list->data, list->len);

	estimate->spread = spread.relative;
	estimate->bound = hs_error_bound_of(regions, MIN(cold_share, 1));
	estimate->bound.selection = hs_spread_bound(&spread, estimate->bound.selection);
}

int hs_estimate(struct hs_results *results, struct hs_estimate *estimate, struct hs_err *err)
{
	const double *instructions = find_column(results, HS_INSTRUCTIONS);
	const double *cycles = find_column(results, HS_CYCLES);

	*estimate = (struct hs_estimate){
		.cpi = per_instruction(results->regions, cycles, instructions),
		.bound = { NAN, NAN },
		.spread = NAN,
		.missing = g_array_new(FALSE, FALSE, sizeof(u32)),
		.figures = g_array_new(FALSE, FALSE, sizeof(struct hs_figure)),
	};
	find_missing(results, instructions, cycles, estimate);
	if (estimate->missing_weight >= 1)
		return hs_fail(err, ENODATA,
			       "give rows such as '3,10000000,7400000' under the header "
			       "'region,instructions,cycles'",
			       "no region has a result");
	if (instructions && cycles && estimate->cpi > 0)
		find_bound(results, instructions, cycles, estimate);
	for (size_t i = 0; i < results->columns->len; i++) {
		struct hs_figure figure = figure_of(results, results->columns->pdata[i]);

		g_array_append_val(estimate->figures, figure);
	}
	return instructions ? check_lengths(results, instructions, err) : 0;
}

void hs_estimate_release(struct hs_estimate *estimate)
{
	g_clear_pointer(&estimate->missing, g_array_unref);
	g_clear_pointer(&estimate->figures, g_array_unref);
}
