#include <math.h>

#include "base/text.h"
#include "report/reuse.h"

#define PLOT_ROWS 10
#define PLOT_OCTAVES 16
#define COLUMNS_PER_OCTAVE 4
#define OCTAVES_PER_LABEL 2
#define BAR_COLUMNS 50
#define KNEES_SHOWN 2
#define NOTE_COLUMNS 78

static const u64 table_bytes[] = { 32 << 10, 256 << 10, 2 << 20, 32 << 20 };

char *hs_reuse_amount_text(double amount)
{
	static const char *const prefixes[] = { "", "K", "M", "G", "T", "P" };
	u32 power = 0;

	for (; amount >= 1024 && power + 1 < G_N_ELEMENTS(prefixes); power++)
		amount /= 1024;
	return amount < 10 ? g_strdup_printf("%.2g%s", amount, prefixes[power])
			   : g_strdup_printf("%.0f%s", amount, prefixes[power]);
}

static void print_header(FILE *out, const struct hs_reuse_result *result)
{
	const u64 *counts = result->whole.counts;

	fprintf(out, "Reuse of %u-byte %s, from %s\n", result->sampled_bytes,
		result->sampled_bytes > HWSAMP_WORD_BYTES ? "lines" : "words",
		result->is_usf ? "a USF file" : "watchpoints");
	fprintf(out,
		"%" PRIu64 " samples: %" PRIu64 " reused, %" PRIu64 " never reused, %" PRIu64
		" evicted, %" PRIu64 " unfinished\n",
		hs_reuse_summary_samples(&result->whole), counts[HWSAMP_REUSE_REUSED],
		counts[HWSAMP_REUSE_NEVER], counts[HWSAMP_REUSE_EVICTED],
		counts[HWSAMP_REUSE_UNFINISHED]);
}

/* The least of 1, 2, 5, 10 ... percent that is not below @ratio. */
static double top_percent(double ratio)
{
	static const double tops[] = { 1, 2, 5, 10, 20, 50 };

	for (size_t i = 0; i < G_N_ELEMENTS(tops); i++)
		if (100 * ratio <= tops[i])
			return tops[i];
	return 100;
}

static void print_size_axis(FILE *out, u64 first_bytes)
{
	fprintf(out, "%6s ", "0%");
	for (int column = 0; column <= PLOT_OCTAVES * COLUMNS_PER_OCTAVE; column++)
		fputc(column % (OCTAVES_PER_LABEL * COLUMNS_PER_OCTAVE) ? '-' : '+', out);
	fprintf(out, "\n%7s", "");
	for (int octave = 0; octave <= PLOT_OCTAVES; octave += OCTAVES_PER_LABEL) {
		g_autofree char *size = hs_reuse_amount_text(first_bytes << octave);

		fprintf(out, "%-*s",
			octave < PLOT_OCTAVES ? OCTAVES_PER_LABEL * COLUMNS_PER_OCTAVE : 0, size);
	}
	fputc('\n', out);
}

static void print_plot(FILE *out, const struct hs_reuse_result *result)
{
	u64 first = MAX(hs_reuse_most_lines(result) >> PLOT_OCTAVES, 1);
	double top = top_percent(hs_reuse_miss_ratio(&result->whole, first));
	double heights[PLOT_OCTAVES * COLUMNS_PER_OCTAVE + 1];

	for (size_t column = 0; column < G_N_ELEMENTS(heights); column++)
		heights[column] =
			PLOT_ROWS * 100 / top *
			hs_reuse_miss_ratio(&result->whole,
					    first * exp2((double)column / COLUMNS_PER_OCTAVE));
	fprintf(out, "\nMiss ratio of an LRU cache, by its size in bytes%s\n",
		hs_reuse_is_upper_bound(result) ? " (upper bound)" : "");
	for (int row = PLOT_ROWS; row > 0; row--) {
		char cells[G_N_ELEMENTS(heights) + 1] = "";

		for (size_t column = 0; column < G_N_ELEMENTS(heights); column++)
			cells[column] =
				" .:#"[(int)CLAMP(round(3 * (heights[column] - row + 1)), 0, 3)];
		fprintf(out, "%5.3g%%|%s\n", top * row / PLOT_ROWS, g_strchomp(cells));
	}
	print_size_axis(out, first * result->line_bytes);
}

static void print_bar(FILE *out, const char *label, double share)
{
	fprintf(out, "%14s %5.1f%%", label, 100 * share);
	for (int i = 0; i < lround(share * BAR_COLUMNS); i++)
		fputs(i ? "#" : " #", out);
	fputc('\n', out);
}

/* A row for each power of four. */
static void print_histogram(FILE *out, const struct hs_histogram *distances)
{
	u64 limit = hs_histogram_quantile(distances, 1);
	double total = hs_histogram_total(distances);

	fputs("\nAccesses between a use and its reuse\n", out);
	for (u64 from = 0, to = 4; from < limit; from = to, to *= 4) {
		double later = to < limit ? hs_histogram_from(distances, to) : distances->beyond;
		g_autofree char *bound = hs_reuse_amount_text(to);
		g_autofree char *label = g_strconcat("under ", bound, NULL);

		print_bar(out, label, (hs_histogram_from(distances, from) - later) / total);
	}
	print_bar(out, "not reused", distances->beyond / total);
}

static void print_row(FILE *out, const struct hs_reuse_result *result,
		      const struct hs_reuse_summary *summary, const char *name)
{
	g_autoptr(GArray) knees = hs_reuse_knees(result, summary);
	g_autoptr(GString) sizes = g_string_new(knees->len ? "" : "-");
	g_autofree char *safe = hs_text_safe(name);

	if (!hs_reuse_summary_samples(summary))
		return;
	fprintf(out, "%8" PRIu64, hs_reuse_summary_samples(summary));
	for (size_t i = 0; i < G_N_ELEMENTS(table_bytes); i++)
		fprintf(out, " %5.1f%%",
			100 * hs_reuse_miss_ratio(summary, table_bytes[i] / result->line_bytes));
	for (u32 i = 0; i < MIN(knees->len, KNEES_SHOWN); i++) {
		g_autofree char *size =
			hs_reuse_amount_text(g_array_index(knees, struct hs_knee, i).bytes);

		g_string_append_printf(sizes, "%s%s", i ? " " : "", size);
	}
	fprintf(out, "  %-10s  %s\n", sizes->str, safe);
}

static void print_task(FILE *out, const struct hs_reuse_result *result,
		       const struct hs_reuse_task *task)
{
	g_autofree char *name = g_strdup_printf("%s (tid %d)", task->comm ?: "-", (s32)task->tid);

	print_row(out, result, &task->summary, name);
	for (u32 i = 0; task->phases->len > 1 && i < task->phases->len; i++) {
		const struct hs_reuse_phase *phase = task->phases->pdata[i];
		g_autofree char *title =
			g_strdup_printf("  %c %s", phase->label, phase->function ?: "-");

		print_row(out, result, &phase->summary, title);
	}
}

static void print_table(FILE *out, const struct hs_reuse_result *result, u32 rows)
{
	u32 shown = MIN(result->tasks->len, rows);

	fprintf(out, "\n%8s  MISS RATIO AT\n%8s", "", "SAMPLES");
	for (size_t i = 0; i < G_N_ELEMENTS(table_bytes); i++) {
		g_autofree char *size = hs_reuse_amount_text(table_bytes[i]);

		fprintf(out, " %6s", size);
	}
	fprintf(out, "  %-10s  %s\n", "KNEES", "TASK AND PHASE");
	if (result->tasks->len > 1)
		print_row(out, result, &result->whole, "all");
	for (u32 i = 0; i < shown; i++)
		print_task(out, result, result->tasks->pdata[i]);
	if (result->tasks->len + result->omitted_tasks > shown)
		fprintf(out, "%50s... and %u more\n", "",
			result->tasks->len + result->omitted_tasks - shown);
}

static char *place_text(const char *name, const char *source)
{
	g_autofree char *text = source ? g_strdup_printf("%s (%s)", name, source) : NULL;

	return hs_text_safe(text ?: name);
}

static void print_pairs(FILE *out, const GArray *pairs, u32 rows)
{
	if (pairs->len)
		fprintf(out, "\n%8s %9s  %s\n", "SHARE", "DISTANCE", "USE -> REUSE");
	for (u32 i = 0; i < MIN(pairs->len, rows); i++) {
		const struct hs_reuse_pair *pair = &g_array_index(pairs, struct hs_reuse_pair, i);
		g_autofree char *use = place_text(pair->use, pair->use_source);
		g_autofree char *reuse = place_text(pair->reuse, pair->reuse_source);
		g_autofree char *distance = hs_reuse_amount_text(pair->distance);

		fprintf(out, "%7.1f%% %9s  %s -> %s\n", 100 * pair->share, distance, use, reuse);
	}
}

static void print_note(FILE *out, const char *note)
{
	g_auto(GStrv) words = g_strsplit(note, " ", -1);
	int column = 0;

	for (char **word = words; *word; word++) {
		if (column + strlen(*word) >= NOTE_COLUMNS) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%s%s", column ? " " : "", *word);
	}
	fputc('\n', out);
}

void hs_reuse_print_figures(FILE *out, const struct hs_reuse_result *result, u32 rows,
			    bool with_plot)
{
	print_header(out, result);
	if (hs_histogram_total(&result->whole.stack) > 0) {
		if (with_plot)
			print_plot(out, result);
		print_histogram(out, &result->whole.distances);
		print_table(out, result, rows);
		print_pairs(out, result->whole.pairs, rows);
	}
}

void hs_reuse_print(FILE *out, const struct hs_reuse_result *result, u32 rows)
{
	hs_reuse_print_figures(out, result, rows, true);
	if (result->notes->len)
		fputc('\n', out);
	for (u32 i = 0; i < result->notes->len; i++)
		print_note(out, result->notes->pdata[i]);
}

void hs_reuse_print_section(FILE *out, const struct hs_profile *profile, u32 rows)
{
	hs_auto(hs_reuse_result) struct hs_reuse_result *result = hs_reuse_of_profile(profile, 0);

	if (!result)
		return;
	fputc('\n', out);
	hs_reuse_print(out, result, rows);
}
