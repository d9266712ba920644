#include "base/percent.h"
#include "hotspots/hotspots.h"
#include "hotspots/names.h"
#include "report/hotspots.h"

/* A table of code ends with the site and its source line. */
#define SITE_COLUMNS(title)            \
	{ title, 2, 0 }, { "", 2, 0 }, \
	{                              \
	}
#define CYCLES_COLUMN          \
	{                      \
		"CYCLES", 2, 8 \
	}

static void add_site_cells(struct hs_outline *outline, const struct hs_site *site)
{
	g_autofree char *label = hs_site_label(site), *source = hs_site_source(site);

	hs_outline_cell(outline, "%s", label);
	hs_outline_cell(outline, "%s", source ?: "");
}

static void add_blocks(struct hs_outline *outline, const struct hs_profile *profile,
		       const struct hs_interval *all)
{
	g_autoptr(GArray) blocks = hs_hot_blocks(profile, all, outline->most_rows);
	g_autofree char *title =
		g_strconcat("BLOCK, weighed by ",
			    hs_hotspots_weight_name(profile) ?: "each workload's event", NULL);
	const struct hs_column columns[] = { { "LENGTH", 1, 10 }, SITE_COLUMNS(title) };

	if (blocks->len)
		hs_outline_table(outline, columns, blocks->len);
	hs_for_each(const struct hs_hot_block, block, blocks) {
		hs_outline_row(outline, block->percent);
		if (block->site->block_instructions)
			hs_outline_cell(outline, "%u", block->site->block_instructions);
		else
			hs_outline_cell(outline, "-");
		add_site_cells(outline, block->site);
	}
}

static void add_rejects(struct hs_outline *outline, const struct hs_branch_totals *totals)
{
	static const char *const reasons[] = { "beside an unused entry",
					       "unmapped",
					       "across objects",
					       "backwards",
					       "too long",
					       "a repeated newest entry",
					       "impossible in the code",
					       "on the wrong path",
					       "stacks that show only the interrupt handler" };
	u64 counts[G_N_ELEMENTS(reasons)] = { [HS_PAIR_VALID] = totals->duplicates,
					      totals->impossible,
					      totals->wrong_path_entries,
					      totals->handler_stacks };
	g_autoptr(GString) text = g_string_new(NULL);

	memcpy(counts, totals->pairs, HS_PAIR_VALID * sizeof(*counts));
	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
		if (counts[i])
			g_string_append_printf(text, "%s%" PRIu64 " %s", text->len ? ", " : "",
					       counts[i], reasons[i]);
	if (text->len)
		hs_outline_fact(outline, "", "rejected: %s", text->str);
}

static void add_stacks(struct hs_outline *outline, const struct hs_branch_totals *totals)
{
	hs_outline_fact(outline, "Branches",
			"%" PRIu64 " in %" PRIu64 " stacks up to %" PRIu64 " deep; %" PRIu64
			" ranges used",
			totals->entries, totals->stacks, totals->max_depth, totals->used);
	add_rejects(outline, totals);
	if (totals->used || totals->handler_stacks)
		return;
	if (totals->entries == totals->zero_entries)
		hs_outline_warning(
			outline, "",
			"every stack is empty, as in many virtual machines; blocks come from IPs");
	else
		hs_outline_warning(
			outline, "",
			"ranges need every taken branch (perf record -b), not calls or a selection; blocks come from IPs");
}

static void add_mispredicts(struct hs_outline *outline, const struct hs_profile *profile)
{
	static const struct hs_column columns[] = { { "MISSES", 1, 10 },
						    { "OF TAKEN", 2, 8 },
						    SITE_COLUMNS("MISPREDICTED BRANCH") };
	g_autoptr(GArray) branches = hs_mispredicted_branches(profile, NULL, outline->most_rows);

	if (branches->len)
		hs_outline_table(outline, columns, branches->len);
	hs_for_each(const struct hs_branch_count, branch, branches) {
		hs_outline_row(outline, hs_percent(branch->mispredicts,
						   profile->branches.totals.mispredicts));
		hs_outline_cell(outline, "%" PRIu64, branch->mispredicts);
		hs_outline_cell(outline, "%.1f%%", hs_percent(branch->mispredicts, branch->taken));
		add_site_cells(outline, branch->site);
	}
}

static void add_load_row(struct hs_outline *outline, const struct hs_load_count *count,
			 double share)
{
	hs_outline_row(outline, share);
	hs_outline_cell(outline, "%" PRIu64, count->samples);
	if (count->timed_loads)
		hs_outline_cell(outline, "%.0f", hs_load_mean_cycles(count));
	else
		hs_outline_cell(outline, "-");
}

static void add_latency(struct hs_outline *outline, const char *label,
			const struct hs_load_summary *summary)
{
	if (summary->all.timed_loads)
		hs_outline_fact(outline, label,
				"%" PRIu64
				" sampled; cycles: mean %.0f, median %u, 99th percentile %u",
				summary->all.samples, hs_load_mean_cycles(&summary->all),
				summary->median_cycles, summary->p99_cycles);
	else
		hs_outline_fact(outline, label, "%" PRIu64 " sampled", summary->all.samples);
}

/* They are few, so --rows does not cut them. */
static void add_sources(struct hs_outline *outline, const struct hs_load_summary *summary)
{
	static const struct hs_column columns[] = {
		HS_SAMPLES_COLUMN, CYCLES_COLUMN, { "DATA SOURCE", 2, 0 }, {}
	};

	hs_outline_table(outline, columns, 0);
	for (int source = 0; source < HS_LOAD_SOURCES; source++) {
		const struct hs_load_count *count = &summary->by_source[source];

		if (!count->samples)
			continue;
		add_load_row(outline, count, hs_percent(count->loads, summary->all.loads));
		hs_outline_cell(outline, "%s", hs_load_source_name(source));
	}
}

static void add_loads(struct hs_outline *outline, const struct hs_profile *profile,
		      const struct hs_interval *all)
{
	g_autoptr(GArray) loads = hs_slow_loads(profile, all, outline->most_rows);
	struct hs_load_summary summary;

	if (!loads->len)
		return;
	hs_load_summary_of(all, &summary);
	const char *title = summary.all.cycles ? "LOAD, by its share of all latency" : "LOAD";
	const struct hs_column columns[] = { HS_SAMPLES_COLUMN, CYCLES_COLUMN,
					     SITE_COLUMNS(title) };

	add_latency(outline, "Loads", &summary);
	add_sources(outline, &summary);
	hs_outline_table(outline, columns, loads->len);
	hs_for_each(const struct hs_load_count, load, loads) {
		add_load_row(outline, load,
			     summary.all.cycles ? hs_percent(load->cycles, summary.all.cycles)
						: hs_percent(load->loads, summary.all.loads));
		add_site_cells(outline, load->site);
	}
}

void hs_outline_hotspots(struct hs_outline *outline, const struct hs_profile *profile)
{
	struct hs_interval all = {};

	hs_hotspots_sum_all(profile, &all);
	add_blocks(outline, profile, &all);
	if (profile->branches.totals.stacks)
		add_stacks(outline, &profile->branches.totals);
	add_mispredicts(outline, profile);
	add_loads(outline, profile, &all);
	hs_interval_release(&all);
}

static void add_phase_loads(struct hs_outline *outline, const struct hs_interval *phase)
{
	g_autoptr(GString) sources = g_string_new(NULL);
	struct hs_load_summary summary;

	hs_load_summary_of(phase, &summary);
	if (!summary.all.samples)
		return;
	add_latency(outline, "loads", &summary);
	for (int source = 0; source < HS_LOAD_SOURCES; source++)
		if (summary.by_source[source].samples)
			g_string_append_printf(
				sources, "%s%s %.0f%%", sources->len ? ", " : "",
				hs_load_source_name(source),
				hs_percent(summary.by_source[source].loads, summary.all.loads));
	hs_outline_fact(outline, "from", "%s", sources->str);
}

static char *site_text(const struct hs_site *site)
{
	g_autofree char *label = hs_site_label(site), *source = hs_site_source(site);
	g_autofree char *name = hs_short_name(label, HS_NAME_COLUMNS);

	return g_strjoin("  ", name, source, NULL);
}

void hs_outline_phase_hotspots(struct hs_outline *outline, const struct hs_profile *profile,
			       const struct hs_interval *phase)
{
	g_autoptr(GArray) blocks = hs_hot_blocks(profile, phase, 1);
	g_autoptr(GArray) branches = hs_mispredicted_branches(profile, phase, 1);
	struct hs_branch_count all = hs_branch_count_of(phase);

	if (blocks->len) {
		const struct hs_hot_block *block = &g_array_index(blocks, struct hs_hot_block, 0);
		g_autofree char *site = site_text(block->site);

		hs_outline_fact(outline, "hottest block", "%.0f%% at %s", block->percent, site);
	}
	if (branches->len) {
		g_autofree char *site =
			site_text(g_array_index(branches, struct hs_branch_count, 0).site);

		hs_outline_fact(outline, "mispredicted", "%.1f%% of taken branches, most at %s",
				hs_percent(all.mispredicts, all.taken), site);
	}
	add_phase_loads(outline, phase);
}
