#include "aggregator/hotspots.h"
#include "base/percent.h"
#include "base/text.h"
#include "export/hotspots.h"

#define UNDER_PHASE "            "

/* Ends the line. */
static void print_site(FILE *out, const struct hs_site *site)
{
	g_autofree char *label = hs_site_label(site), *source = hs_site_source(site);

	hs_print_line(out, "%s  %s", label, source ?: "");
}

static void print_blocks(FILE *out, const struct hs_profile *profile, const struct hs_interval *all,
			 u32 rows)
{
	g_autoptr(GArray) blocks = hs_hot_blocks(profile, all, rows);
	g_autofree char *weight =
		hs_text_safe(hs_hotspots_weight_name(profile) ?: "each workload's event");

	if (blocks->len)
		fprintf(out, "\n%6s %10s  BLOCK, weighed by %s\n", "SHARE", "LENGTH", weight);
	for (u32 i = 0; i < blocks->len; i++) {
		const struct hs_hot_block *block = &g_array_index(blocks, struct hs_hot_block, i);

		if (block->site->block_instructions)
			fprintf(out, "%5.1f%% %10u  ", block->percent,
				block->site->block_instructions);
		else
			fprintf(out, "%5.1f%% %10s  ", block->percent, "-");
		print_site(out, block->site);
	}
}

static void print_rejects(FILE *out, const struct hs_branch_totals *totals)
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
	const char *lead = "           rejected: ";

	memcpy(counts, totals->pairs, HS_PAIR_VALID * sizeof(*counts));
	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
		if (counts[i]) {
			fprintf(out, "%s%" PRIu64 " %s", lead, counts[i], reasons[i]);
			lead = ", ";
		}
	}
	if (*lead == ',')
		fputc('\n', out);
}

static void print_stacks(FILE *out, const struct hs_branch_totals *totals)
{
	fprintf(out,
		"\nBranches   %" PRIu64 " in %" PRIu64 " stacks up to %" PRIu64 " deep; %" PRIu64
		" ranges used\n",
		totals->entries, totals->stacks, totals->max_depth, totals->used);
	print_rejects(out, totals);
	if (totals->used || totals->handler_stacks)
		return;
	if (totals->entries == totals->zero_entries)
		fputs("           every stack is empty, as in many virtual machines; blocks come from IPs\n",
		      out);
	else
		fputs("           ranges need every taken branch (perf record -b), not calls or a selection; blocks come from IPs\n",
		      out);
}

static void print_mispredicts(FILE *out, const struct hs_profile *profile, u32 rows)
{
	g_autoptr(GArray) branches = hs_mispredicted_branches(profile, NULL, rows);

	if (branches->len)
		fprintf(out, "\n%6s %10s  %8s  MISPREDICTED BRANCH\n", "SHARE", "MISSES",
			"OF TAKEN");
	for (u32 i = 0; i < branches->len; i++) {
		const struct hs_branch_count *branch =
			&g_array_index(branches, struct hs_branch_count, i);

		fprintf(out, "%5.1f%% %10" PRIu64 "  %7.1f%%  ",
			hs_percent(branch->mispredicts, profile->branches.totals.mispredicts),
			branch->mispredicts, hs_percent(branch->mispredicts, branch->taken));
		print_site(out, branch->site);
	}
}

static void print_load_count(FILE *out, const struct hs_load_count *count, double share)
{
	fprintf(out, "%5.1f%% %10" PRIu64 "  ", share, count->samples);
	if (count->timed_loads)
		fprintf(out, "%8.0f  ", hs_load_mean_cycles(count));
	else
		fprintf(out, "%8s  ", "-");
}

static void print_latency(FILE *out, const struct hs_load_summary *summary)
{
	fprintf(out, "%" PRIu64 " sampled", summary->all.samples);
	if (summary->all.timed_loads)
		fprintf(out, "; cycles: mean %.0f, median %u, 99th percentile %u",
			hs_load_mean_cycles(&summary->all), summary->median_cycles,
			summary->p99_cycles);
	fputc('\n', out);
}

static void print_loads(FILE *out, const struct hs_profile *profile, const struct hs_interval *all,
			u32 rows)
{
	g_autoptr(GArray) loads = hs_slow_loads(profile, all, rows);
	struct hs_load_summary summary;

	if (!loads->len)
		return;
	hs_load_summary_of(all, &summary);
	fputs("\nLoads      ", out);
	print_latency(out, &summary);
	fprintf(out, "\n%6s %10s  %8s  DATA SOURCE\n", "SHARE", "SAMPLES", "CYCLES");
	for (int source = 0; source < HS_LOAD_SOURCES; source++) {
		const struct hs_load_count *count = &summary.by_source[source];

		if (!count->samples)
			continue;
		print_load_count(out, count, hs_percent(count->loads, summary.all.loads));
		fprintf(out, "%s\n", hs_load_source_name(source));
	}
	fprintf(out, "\n%6s %10s  %8s  LOAD%s\n", "SHARE", "SAMPLES", "CYCLES",
		summary.all.cycles ? ", by its share of all latency" : "");
	for (u32 i = 0; i < loads->len; i++) {
		const struct hs_load_count *load = &g_array_index(loads, struct hs_load_count, i);

		print_load_count(out, load,
				 summary.all.cycles ? hs_percent(load->cycles, summary.all.cycles)
						    : hs_percent(load->loads, summary.all.loads));
		print_site(out, load->site);
	}
}

void hs_export_hotspots_text(FILE *out, const struct hs_profile *profile, u32 rows)
{
	struct hs_interval all = {};

	hs_hotspots_sum_all(profile, &all);
	print_blocks(out, profile, &all, rows);
	if (profile->branches.totals.stacks)
		print_stacks(out, &profile->branches.totals);
	print_mispredicts(out, profile, rows);
	print_loads(out, profile, &all, rows);
	hs_interval_release(&all);
}

static void print_phase_loads(FILE *out, const struct hs_interval *phase)
{
	const char *lead = UNDER_PHASE "from: ";
	struct hs_load_summary summary;

	hs_load_summary_of(phase, &summary);
	if (!summary.all.samples)
		return;
	fputs(UNDER_PHASE "loads: ", out);
	print_latency(out, &summary);
	for (int source = 0; source < HS_LOAD_SOURCES; source++) {
		if (summary.by_source[source].samples) {
			fprintf(out, "%s%s %.0f%%", lead, hs_load_source_name(source),
				hs_percent(summary.by_source[source].loads, summary.all.loads));
			lead = ", ";
		}
	}
	fputc('\n', out);
}

void hs_export_phase_hotspots_text(FILE *out, const struct hs_profile *profile,
				   const struct hs_interval *phase)
{
	g_autoptr(GArray) blocks = hs_hot_blocks(profile, phase, 1);
	g_autoptr(GArray) branches = hs_mispredicted_branches(profile, phase, 1);
	struct hs_branch_count all = hs_branch_count_of(phase);

	if (blocks->len) {
		const struct hs_hot_block *block = &g_array_index(blocks, struct hs_hot_block, 0);

		fprintf(out, UNDER_PHASE "hottest block: %.0f%% at ", block->percent);
		print_site(out, block->site);
	}
	if (branches->len) {
		fprintf(out, UNDER_PHASE "mispredicted: %.1f%% of taken branches, most at ",
			hs_percent(all.mispredicts, all.taken));
		print_site(out, g_array_index(branches, struct hs_branch_count, 0).site);
	}
	print_phase_loads(out, phase);
}
