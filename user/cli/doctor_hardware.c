/* The doctor's questions about branch records and precise samples, and --verify. */
#include "base/json.h"
#include "base/text.h"
#include "capture/pmu/sampling.h"
#include "capture/verify/verify.h"
#include "cli/command.h"
#include "cli/doctor.h"

static const char *const verdict_names[] = {
	[HS_VERDICT_RIGHT] = "pass",
	[HS_VERDICT_WRONG] = "fail",
	[HS_VERDICT_UNCHECKED] = "unchecked",
};

#define HARDWARE_REMEDY "run as root on bare metal; hardware.md in the manual lists the CPUs"

static int choose(struct hs_capture_config config, struct hs_sampling *sampling, struct hs_err *err)
{
	g_autoptr(GArray) warnings = g_array_new(FALSE, FALSE, sizeof(struct hs_err));

	config.target.kind = HS_TARGET_ALL;
	return hs_sampling_choose(&config, sampling, warnings, err);
}

static void check_evidence(struct hs_check *check, enum hs_evidence wanted)
{
	__attribute__((cleanup(hs_sampling_release))) struct hs_sampling sampling = {};
	const struct hs_sampled_event *event = &sampling.events[0];

	if (choose((struct hs_capture_config){ .best_evidence = wanted }, &sampling,
		   &check->detail))
		return;
	check->is_available = sampling.evidence == wanted;
	if (!check->is_available)
		hs_err_set(&check->detail, HARDWARE_REMEDY, "%s", sampling.shortfalls[wanted]);
	else if (wanted == HS_EVIDENCE_BRANCHES)
		hs_err_set(&check->detail, NULL, "up to %u branches a sample",
			   event->pmu->branch_depth);
	else
		hs_err_set(&check->detail, NULL, "level %" PRIu64, event->stream.precise_ip);
}

static void check_loads(struct hs_check *check)
{
	__attribute__((cleanup(hs_sampling_release))) struct hs_sampling sampling = {};
	struct hs_capture_config config = { .memory = true, .best_evidence = HS_EVIDENCE_TIMER };

	check->is_available = !choose(config, &sampling, &check->detail);
	if (check->is_available)
		hs_err_set(&check->detail, NULL, "from %s", sampling.events[1].stream.name);
	else
		check->detail.remedy = HARDWARE_REMEDY; /* its own speaks of record's options */
}

void hs_check_hardware_sampling(GArray *checks)
{
	check_evidence(hs_check_add(checks, "branch_stacks", "branch stacks"),
		       HS_EVIDENCE_BRANCHES);
	check_evidence(hs_check_add(checks, "precise", "precise samples"), HS_EVIDENCE_PRECISE);
	check_loads(hs_check_add(checks, "memory", "load samples"));
}

#define FINDING(findings, index) (&g_array_index(findings, struct hs_finding, index))

static void print_json(const GArray *findings, enum hs_verdict overall)
{
	json_t *list = json_array();

	for (u32 i = 0; i < findings->len; i++) {
		const struct hs_finding *finding = FINDING(findings, i);

		json_array_append_new(list, json_pack("{so ss? ss ss so ss?}", "pmu",
						      hs_json_text(finding->pmu), "source",
						      finding->source, "subject", finding->subject,
						      "verdict", verdict_names[finding->verdict],
						      "detail", hs_json_text(finding->detail.cause),
						      "remedy", finding->detail.remedy));
	}
	json_auto_t *json =
		json_pack("{ss so}", "verdict", verdict_names[overall], "findings", list);

	hs_json_print(stdout, json, false);
}

static void print_text(const GArray *findings)
{
	for (u32 i = 0; i < findings->len; i++) {
		const struct hs_finding *finding = FINDING(findings, i);
		g_autofree char *detail = hs_text_safe(finding->detail.cause);

		if (!i || finding->pmu != FINDING(findings, i - 1)->pmu)
			printf("%sPMU %s\n", i ? "\n" : "", finding->pmu);
		printf("  %-9s %-8s %-15s %s\n", verdict_names[finding->verdict],
		       finding->source ?: "counting", finding->subject, detail);
		if (finding->detail.remedy)
			printf("%37stry: %s\n", "", finding->detail.remedy);
	}
}

static u32 count_of(const GArray *findings, enum hs_verdict verdict)
{
	u32 count = 0;

	for (u32 i = 0; i < findings->len; i++)
		count += FINDING(findings, i)->verdict == verdict;
	return count;
}

int hs_doctor_verify(bool json)
{
	g_autoptr(GArray) findings = hs_verify_hardware();
	u32 right = count_of(findings, HS_VERDICT_RIGHT),
	    wrong = count_of(findings, HS_VERDICT_WRONG);
	struct hs_err err;

	if (json)
		print_json(findings, wrong   ? HS_VERDICT_WRONG
				     : right ? HS_VERDICT_RIGHT
					     : HS_VERDICT_UNCHECKED);
	else
		print_text(findings);
	fflush(stdout);
	if (right && !wrong) {
		hs_say("all %u checks that could be made passed", right);
		return HS_EXIT_DONE;
	}
	if (wrong)
		hs_err_set(&err,
			   "avoid what failed with --source or --evidence, and report this output",
			   "%u of %u checks gave wrong answers", wrong, right + wrong);
	else
		hs_err_set(&err, "'hwsamp doctor' says how to get hardware counters",
			   "nothing was verified: this %s",
			   findings->len ? "user cannot use the counters"
					 : "machine has no hardware counters");
	return hs_report_failure(&err);
}
