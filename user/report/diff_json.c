#include <math.h>

#include "base/json_stream.h"
#include "profile/main_event.h"
#include "report/diff.h"

static json_t *amount_json(double amount)
{
	return amount < (double)INT64_MAX ? json_integer(llround(amount)) : hs_json_real(amount);
}

static json_t *side_json(const struct hs_comparison *comparison, enum hs_side side)
{
	const struct hs_profile *profile = comparison->sides[side].profile;

	return json_pack("{so so so so so}", "path", hs_json_text(comparison->sides[side].path),
			 "total", amount_json(comparison->totals[side]), "runs",
			 hs_json_count(comparison->experiment.runs[side]), "samples",
			 hs_json_count(profile->portion.samples), "lost",
			 hs_json_count(hs_profile_lost(profile)));
}

static json_t *function_json(const struct hs_function_change *function)
{
	const struct hs_cost *cost = function->change.cost;

	return json_pack(
		"{so so so so so so so sb sb}", "name", hs_json_text(function->name), "object",
		hs_json_text(function->objects[HS_AFTER] ?: function->objects[HS_BEFORE]), "start",
		function->has_start ? hs_json_address(function->start) : json_null(), "before",
		amount_json(cost[HS_BEFORE].mean), "after", amount_json(cost[HS_AFTER].mean),
		"before_samples", hs_json_count(cost[HS_BEFORE].samples), "after_samples",
		hs_json_count(cost[HS_AFTER].samples), "significant",
		function->change.is_significant, "stalls_moved", function->change.stall_shift > 0);
}

void hs_diff_print_json(FILE *out, const struct hs_comparison *comparison)
{
	struct hs_json_stream *stream = &(struct hs_json_stream){ .out = out };
	g_autofree char *event = hs_main_event_name(comparison->sides[HS_AFTER].profile);

	hs_json_open_object(stream, NULL);
	hs_json_put(stream, "event", hs_json_text(event));
	hs_json_put(stream, "unit",
		    json_string(comparison->unit == HS_UNIT_NANOSECONDS ? "ns" : "events"));
	hs_json_put(stream, "before", side_json(comparison, HS_BEFORE));
	hs_json_put(stream, "after", side_json(comparison, HS_AFTER));
	hs_json_put(stream, "drift_percent", hs_json_real(100 * comparison->drift));
	hs_json_put(stream, "noise_percent", hs_json_real(100 * comparison->experiment.noise));
	hs_json_open_list(stream, "functions");
	hs_for_each(const struct hs_function_change, function, comparison->functions)
		hs_json_put(stream, NULL, function_json(function));
	hs_json_close(stream);
	hs_json_close(stream);
}
