#include <math.h>

#include "base/text.h"
#include "profile/main_event.h"
#include "report/diff.h"
#include "report/outline.h"

/* One for all rows, so that they can be compared at a glance. */
struct scale {
	double divisor;
	int decimals;
	const char *suffix;
};

static struct scale scale_of(const struct hs_comparison *comparison)
{
	double most = fmax(comparison->totals[HS_BEFORE], comparison->totals[HS_AFTER]);

	if (comparison->unit == HS_UNIT_NANOSECONDS)
		return most < 1e11 ? (struct scale){ 1e6, 1, " ms" }
				   : (struct scale){ 1e9, 2, " s" };
	if (most < 1e8)
		return (struct scale){ 1, 0, "" };
	return most < 1e11 ? (struct scale){ 1e6, 1, " M" } : (struct scale){ 1e9, 2, " G" };
}

struct figure {
	char text[48];
};

static struct figure amount_text(struct scale scale, double amount, bool has_sign)
{
	struct figure figure;

	g_snprintf(figure.text, sizeof(figure.text), has_sign ? "%+.*f%s" : "%.*f%s",
		   scale.decimals, amount / scale.divisor, scale.suffix);
	return figure;
}

static struct figure ratio_text(double before, double after)
{
	struct figure figure;

	if (!before || !after)
		g_strlcpy(figure.text, before ? "gone" : "new", sizeof(figure.text));
	else
		g_snprintf(figure.text, sizeof(figure.text), "%+.*f%%", after < 11 * before,
			   100 * (after / before - 1));
	return figure;
}

static void add_side(struct hs_outline *outline, const struct hs_comparison *comparison,
		     enum hs_side side)
{
	const struct hs_compared *compared = &comparison->sides[side];
	g_autofree char *event = hs_main_event_name(compared->profile);
	u32 runs = comparison->experiment.runs[side];
	g_autofree char *mean = g_strdup_printf(", the mean of %u runs", runs);

	hs_outline_fact(outline, side == HS_BEFORE ? "Before" : "After",
			"%s: %s of %s%s, from %" PRIu64 " samples", compared->path,
			amount_text(scale_of(comparison), comparison->totals[side], false).text,
			event ?: "its event", runs > 1 ? mean : "",
			compared->profile->portion.samples);
}

static void add_verdict(struct hs_outline *outline, const struct hs_comparison *comparison)
{
	const struct hs_experiment *experiment = &comparison->experiment;
	u32 significant = 0;

	hs_for_each(const struct hs_function_change, function, comparison->functions)
		significant += function->change.is_significant;
	if (fabs(comparison->drift) >= 0.005)
		hs_outline_fact(outline, "Drift",
				"%+.0f%% in most functions, which may be the machine's doing",
				100 * comparison->drift);
	if (significant)
		hs_outline_fact(outline, "Verdict", "%u of %u functions changed significantly (*)",
				significant, comparison->functions->len);
	else
		hs_outline_fact(outline, "Verdict", "no function changed significantly");
	hs_outline_fact(outline, "", "that is, by more than %s, and by over %g%%%s",
			hs_experiment_is_repeated(experiment) ? "the runs vary" : "sampling noise",
			100 * experiment->noise, experiment->most_drift ? " beyond drift" : "");
}

static char *function_text(const struct hs_function_change *function)
{
	g_autofree char *object =
		g_path_get_basename(function->objects[HS_AFTER] ?: function->objects[HS_BEFORE]);

	if (function->name)
		return g_strdup_printf("%s  (%s)", function->name, object);
	return function->has_start ? g_strdup_printf("%s+0x%" PRIx64, object, function->start)
				   : g_strdup_printf("unnamed code in %s", object);
}

/* Where the cost stayed, it is of no interest. */
static bool has_moved_stalls(const struct hs_change *change)
{
	return change->stall_shift &&
	       fabs(hs_change_amount(change)) > change->cost[HS_BEFORE].mean / 20;
}

static void print_function(FILE *out, struct scale scale, const struct hs_function_change *function)
{
	const struct hs_change *change = &function->change;
	double before = change->cost[HS_BEFORE].mean, after = change->cost[HS_AFTER].mean;
	g_autofree char *text = function_text(function), *name = hs_outline_shown_cell(text);

	hs_print_line(out, "%c %11s %8s %11s %11s  %s%s", change->is_significant ? '*' : ' ',
		      amount_text(scale, after - before, true).text, ratio_text(before, after).text,
		      amount_text(scale, before, false).text, amount_text(scale, after, false).text,
		      name, has_moved_stalls(change) ? " ~" : "");
}

void hs_diff_print(FILE *out, const struct hs_comparison *comparison, u32 rows)
{
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(0);
	struct scale scale = scale_of(comparison);
	const double *totals = comparison->totals;
	bool has_marks = false;
	u32 omitted = 0;

	add_side(outline, comparison, HS_BEFORE);
	add_side(outline, comparison, HS_AFTER);
	hs_outline_fact(outline, "Change", "%s (%s)",
			amount_text(scale, totals[HS_AFTER] - totals[HS_BEFORE], true).text,
			ratio_text(totals[HS_BEFORE], totals[HS_AFTER]).text);
	add_verdict(outline, comparison);
	hs_outline_print(out, outline);
	fprintf(out, "\n  %11s %8s %11s %11s  FUNCTION\n", "CHANGE", "", "BEFORE", "AFTER");
	hs_for_each(const struct hs_function_change, function, comparison->functions) {
		if (function_index >= rows && !function->change.is_significant) {
			omitted++;
			continue;
		}
		print_function(out, scale, function);
		has_marks |= has_moved_stalls(&function->change);
	}
	if (omitted)
		fprintf(out, "%46s  ... and %u more; --rows shows them\n", "", omitted);
	if (has_marks)
		fputs("\n~ The same code now stalls in other places: its data or the machine's load differs.\n",
		      out);
}
