#include "capture/verify/verify.h"

#include <math.h>

#include "capture/capture.h"
#include "capture/verify/runs.h"

/* Each interrupt adds one to some CPUs' counts. */
#define COUNT_TOLERANCE 0.005
#define INSTRUCTION_SAMPLES 200
#define LOAD_PERIODS_PER_INSTRUCTION_PERIOD 4
/* A period may be cut off at either end of the loop. */
#define SAMPLED_TOLERANCE (2.0 / INSTRUCTION_SAMPLES + COUNT_TOLERANCE)
/* Interrupts spoil a few branch stacks. */
#define LEAST_SHARE_RIGHT 0.95
#define LEAST_PERIOD 128 /* Golden Cove's floor for precise level 3 */

struct examination {
	GArray *findings;
	const struct hs_pmu *pmu;
	const char *source;
	u64 iterations;
};

/* Returns the detail, for the caller to fill in at once. */
static struct hs_err *find(struct examination *exam, const char *subject, enum hs_verdict verdict)
{
	struct hs_finding finding = { .pmu = g_intern_string(exam->pmu->name),
				      .source = exam->source,
				      .subject = subject,
				      .verdict = verdict };

	g_array_append_val(exam->findings, finding);
	return &g_array_index(exam->findings, struct hs_finding, exam->findings->len - 1).detail;
}

static void judge_count(struct examination *exam, const char *subject, u64 measured, u64 executed,
			double tolerance)
{
	bool is_right = fabs((double)measured - (double)executed) <= tolerance * (double)executed;

	hs_err_set(find(exam, subject, is_right ? HS_VERDICT_RIGHT : HS_VERDICT_WRONG), NULL,
		   "%" PRIu64 " for %" PRIu64 " executed", measured, executed);
}

static void judge_score(struct examination *exam, const char *subject, struct hs_score score)
{
	bool is_right =
		score.total && (double)score.right >= LEAST_SHARE_RIGHT * (double)score.total;

	hs_err_set(find(exam, subject, is_right ? HS_VERDICT_RIGHT : HS_VERDICT_WRONG), NULL,
		   "%" PRIu64 " of %" PRIu64 " as expected", score.right, score.total);
}

/* For what some CPUs do not give on this loop: IBS has latencies only for cache misses. */
static void judge_optional_score(struct examination *exam, const char *subject,
				 struct hs_score score)
{
	if (score.total)
		judge_score(exam, subject, score);
	else
		hs_err_set(find(exam, subject, HS_VERDICT_UNCHECKED), NULL, "no sample had one");
}

/* One with no factor in common with the loop, so that samples visit all of it. */
static u64 period_near(u64 wanted)
{
	u64 period = MAX(wanted, LEAST_PERIOD) | 1;

	return period % hs_known_loop().instructions ? period : period + 2;
}

static void judge_branch_stacks(struct examination *exam, const struct hs_sampled_run *run)
{
	bool is_offered = exam->pmu->branch_depth && !hs_pmu_has_brs(exam->pmu);

	if (run->evidence == HS_EVIDENCE_BRANCHES)
		judge_score(exam, "branch stacks", run->tally.branches);
	else
		hs_err_set(find(exam, "branch stacks",
				is_offered ? HS_VERDICT_WRONG : HS_VERDICT_UNCHECKED),
			   NULL, "%s", run->shortfalls[HS_EVIDENCE_BRANCHES]);
}

/*
 * Returns whether the source works at all. In both modes where allowed, as `record` samples:
 * each period that ends in the kernel may have taken the place of one in the loop.
 */
static bool examine_instruction_samples(struct examination *exam, struct hs_capture_config config,
					u64 executed)
{
	struct hs_sampled_run run;
	struct hs_err err;

	if (hs_run_sampled(exam->pmu, config, exam->iterations, &run, &err)) {
		*find(exam, "samples", HS_VERDICT_UNCHECKED) = err;
		return false;
	}
	if (run.evidence > HS_EVIDENCE_INSTRUCTIONS) {
		hs_err_set(find(exam, "samples", HS_VERDICT_WRONG), NULL, "%s",
			   run.shortfalls[HS_EVIDENCE_INSTRUCTIONS]);
		return false;
	}
	if (run.losses)
		hs_err_set(find(exam, "samples", HS_VERDICT_UNCHECKED),
			   "raise kernel.perf_event_max_sample_rate",
			   "some were throttled or lost");
	else
		judge_count(exam, "samples", run.tally.sampled_instructions, executed,
			    SAMPLED_TOLERANCE + (double)run.kernel_samples / INSTRUCTION_SAMPLES);
	judge_branch_stacks(exam, &run);
	return true;
}

static void examine_load_samples(struct examination *exam, struct hs_capture_config config)
{
	struct hs_sampled_run run;
	struct hs_err err;

	config.memory = config.only_user = true;
	config.best_evidence = HS_EVIDENCE_INSTRUCTIONS;
	config.period = period_near(config.period / LOAD_PERIODS_PER_INSTRUCTION_PERIOD);
	int ret = hs_run_sampled(exam->pmu, config, exam->iterations, &run, &err);

	if (ret) {
		*find(exam, "load addresses",
		      ret == -ENODATA ? HS_VERDICT_WRONG : HS_VERDICT_UNCHECKED) = err;
		return;
	}
	judge_optional_score(exam, "precise IPs", run.tally.load_ips);
	judge_score(exam, "load addresses", run.tally.load_addresses);
	judge_optional_score(exam, "load latencies", run.tally.latencies);
}

static void examine(GArray *findings, const struct hs_pmu *pmu)
{
	const struct hs_known_loop loop = hs_known_loop();
	struct examination exam = { .findings = findings, .pmu = pmu };
	struct hs_loop_counts run;
	struct hs_err err;

	if (hs_run_counted(pmu, &run, &err)) {
		*find(&exam, "instructions", HS_VERDICT_UNCHECKED) = err;
		return;
	}
	u64 executed = run.iterations * loop.instructions;

	exam.iterations = run.iterations;
	judge_count(&exam, "instructions", run.instructions, executed, COUNT_TOLERANCE);
	judge_count(&exam, "branches", run.branches, run.iterations * loop.branches,
		    COUNT_TOLERANCE);
	for (size_t i = 0; (exam.source = hs_capture_source_name(i)); i++) {
		struct hs_capture_config config = {
			.source = exam.source, .period = period_near(executed / INSTRUCTION_SAMPLES)
		};

		if (examine_instruction_samples(&exam, config, executed))
			examine_load_samples(&exam, config);
	}
}

GArray *hs_verify_hardware(void)
{
	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct hs_finding));
	g_autoptr(GPtrArray) cores = hs_pmu_list_cores(HS_PMU_DIRECTORY);

	for (u32 i = 0; i < cores->len; i++)
		examine(findings, cores->pdata[i]);
	return findings;
}
