/*
 * The selection's error has two halves. One is normal, with a deviation in proportion to the spread
 * of the program's CPI. That spread has a scaled inverse chi-squared prior, each result adds a
 * degree of freedom to it, and the error then follows Student's t (Gelman and others, "Bayesian
 * Data Analysis", 3rd edition, section 3.3). The other half is behaviour that every region missed.
 * Results say nothing of it, so it keeps the prior. Under the judge, errors grow about as the root
 * of the spread, which this follows better than either half alone.
 */
#include "simulators/estimate/spread.h"

#include <math.h>

#define SEEN_SHARE 0.5 /* of the variance */
#define NORMAL_QUANTILE 1.644854 /* nine values in ten are nearer to 0 */

/* Fisher's expansion (Abramowitz and Stegun, 26.7.5), good to 0.1% from four degrees on. */
static double student_quantile(double degrees)
{
	const double z = NORMAL_QUANTILE, square = z * z;
	double first = (square + 1) / 4, second = ((5 * square + 16) * square + 3) / 96;
	double third = (((3 * square + 19) * square + 17) * square - 15) / 384;

	return z * (1 + (first + (second + third / degrees) / degrees) / degrees);
}

struct hs_spread hs_spread_of(const struct hs_weighted_cpi *regions, size_t count)
{
	double known = 0, known_squares = 0, missing = 0, missing_squares = 0, mean = 0,
	       scatter = 0;

	for (const struct hs_weighted_cpi *at = regions; at < regions + count; at++) {
		*(isnan(at->cpi) ? &missing : &known) += at->weight;
		*(isnan(at->cpi) ? &missing_squares : &known_squares) += at->weight * at->weight;
		mean += isnan(at->cpi) ? 0 : at->weight * at->cpi;
	}
	mean /= known;
	for (const struct hs_weighted_cpi *at = regions; at < regions + count; at++)
		scatter += isnan(at->cpi) ? 0 : at->weight / known * pow(at->cpi / mean - 1, 2);
	double results = known * known / known_squares; /* Kish's effective sample size */

	/* A missing region differs from the true mean, and so does the mean that stands in for it.
	 */
	return (struct hs_spread){
		.relative = results > 1 + 1e-9 ? sqrt(scatter * results / (results - 1)) : NAN,
		.results = results,
		.missing_variance = missing_squares + missing * missing / results,
	};
}

double hs_spread_bound(const struct hs_spread *spread, double prior_percent)
{
	double gained = isnan(spread->relative) ? 0 : spread->results - 1;
	double squares = HS_PRIOR_REGIONS * HS_USUAL_SPREAD * HS_USUAL_SPREAD +
			 (gained ? gained * spread->relative * spread->relative : 0);
	double degrees = HS_PRIOR_REGIONS + gained;
	double quantile = student_quantile(degrees) * sqrt(squares / degrees);
	double ratio = quantile / (student_quantile(HS_PRIOR_REGIONS) * HS_USUAL_SPREAD);

	return hypot(prior_percent * sqrt(1 - SEEN_SHARE + SEEN_SHARE * ratio * ratio),
		     100 * quantile * sqrt(spread->missing_variance));
}
