#include "simulators/estimate/statistics.h"

#include <fnmatch.h>
#include <math.h>

#include "simulators/estimate/results.h"

#define MOST_SHIFT 0.05 /* of a region's length */
#define FAILURE_LABEL "# hwsamp failed: "

static const struct hs_simulator *const simulators[] = { &hs_gem5_output, &hs_champsim_json,
							 &hs_champsim_text, &hs_sniper_output };

const struct hs_simulator *hs_simulator_of(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(simulators); i++)
		if (simulators[i]->wrote(text))
			return simulators[i];
	return NULL;
}

static void clear_statistic(void *statistic)
{
	g_free(((struct hs_statistic *)statistic)->name);
}

static void take_pattern(struct hs_results *results, const struct hs_simulator *simulator,
			 const struct hs_statistics *statistics, size_t region, const char *pattern)
{
	size_t matches;
	double sum = hs_statistics_match(statistics, pattern,
					 simulator->ignores_case ? FNM_CASEFOLD : 0, &matches);

	hs_results_column(results, pattern)[region] = !matches && simulator->omits_zeros ? 0 : sum;
	if (matches)
		g_hash_table_add(results->matched, g_strdup(pattern));
}

/* The line that an exported script left, or that Python's fault handler did for it. */
static int check_failure(const char *name, const char *text, struct hs_err *err)
{
	const char *cause = strstr(text, FAILURE_LABEL);

	if (cause)
		cause += strlen(FAILURE_LABEL);
	else if (strstr(text, "Fatal Python error: "))
		cause = "gem5 aborted, as it does when a program faults";
	if (!cause)
		return 0;
	return hs_fail(err, EINVAL, "simulate that region again, or remove this result",
		       "%s is of a simulation that failed: %.*s", name, (int)strcspn(cause, "\r\n"),
		       cause);
}

/* After another warm-up, as many instructions are another stretch of the program. */
static int check_warmup(const char *name, const struct hs_region *region, double warmup,
			struct hs_err *err)
{
	u64 start = region->program.start_instruction;
	u64 length = region->program.end_instruction - start;

	if (!region->program.path || !(fabs(warmup - start) > MOST_SHIFT * length))
		return 0;
	return hs_fail(err, EINVAL, "run the command that 'hwsamp export' prints",
		       "%s begins after %.0f instructions, and region %u after %" PRIu64, name,
		       warmup, region->id, start);
}

int hs_results_add_output(struct hs_results *results, const char *name, const char *text, u64 id,
			  char *const *patterns, struct hs_err *err)
{
	const struct hs_simulator *simulator = hs_simulator_of(text);
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct hs_statistic));
	struct hs_statistics statistics = { .seconds = NAN, .warmup = NAN, .list = list };
	size_t region;
	int ret =
		check_failure(name, text, err) ?: hs_results_claim(results, id, name, &region, err);

	if (ret)
		return ret;
	g_array_set_clear_func(list, clear_statistic);
	if (simulator)
		simulator->read(text, &statistics);
	if (!simulator || !statistics.is_finished) {
		hs_results_warn(results, "%s has no complete last dump: %s failed, or still runs",
				name, simulator ? simulator->name : "the simulator");
		return 0;
	}
	if (statistics.fault)
		return hs_fail(err, EINVAL, statistics.remedy, "%s %s", name, statistics.fault);
	if (!(statistics.instructions > 0) || !(statistics.cycles > 0))
		return hs_fail(err, EINVAL, "the last dump must be that of the region",
			       "the last dump of %s shows no %s", name,
			       statistics.instructions > 0 ? HS_CYCLES : HS_INSTRUCTIONS);
	ret = check_warmup(name, hs_region_at(results->regions, region), statistics.warmup, err);
	if (ret)
		return ret;
	if (statistics.doubt && !results->warnings->len)
		hs_results_warn(results, "%s %s", name, statistics.doubt);
	results->began_cold[region] |=
		simulator->runs_no_programs || strstr(text, HS_NO_PROGRAM_LABEL);
	hs_results_column(results, HS_INSTRUCTIONS)[region] = statistics.instructions;
	hs_results_column(results, HS_CYCLES)[region] = statistics.cycles;
	if (isfinite(statistics.seconds))
		hs_results_column(results, HS_SECONDS)[region] = statistics.seconds;
	for (; patterns && *patterns; patterns++)
		take_pattern(results, simulator, &statistics, region, *patterns);
	return 0;
}
