/* The named values in one output of a simulator. */
#include <fnmatch.h>
#include <math.h>

#include "simulators/estimate/statistics.h"

#define LONGEST_NAME 1024

void hs_statistics_add(struct hs_statistics *statistics, char *name, double value)
{
	struct hs_statistic statistic = { name, isfinite(value) ? value : NAN };

	if (strlen(name) > LONGEST_NAME)
		g_free(name);
	else
		g_array_append_val(statistics->list, statistic);
}

double hs_statistics_match(const struct hs_statistics *statistics, const char *pattern, int flags,
			   size_t *matches)
{
	double sum = NAN;

	*matches = 0;
	for (size_t i = 0; i < statistics->list->len; i++) {
		const struct hs_statistic *statistic =
			&g_array_index(statistics->list, struct hs_statistic, i);

		if (fnmatch(pattern, statistic->name, flags))
			continue;
		++*matches;
		if (!isnan(statistic->value))
			sum = statistic->value + (isnan(sum) ? 0 : sum);
	}
	return sum;
}

double hs_statistics_sum(const struct hs_statistics *statistics, const char *pattern, int flags)
{
	size_t matches;

	return hs_statistics_match(statistics, pattern, flags, &matches);
}
