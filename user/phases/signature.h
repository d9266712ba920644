/*
 * Tells whether two stretches of a task ran different code, from few samples.
 *
 * A signature counts samples by block, by function and by 64 KiB of code. Two signatures differ
 * by the share of samples that one has in excess of the other, taking only those places where
 * the excess is too large to be chance. So a flat profile is not split by its own noise.
 */
#pragma once

#include "profile/interval.h"
#include "profile/sites.h"

#define HS_SIGNATURE_MAX_HEAVY 128
#define HS_INTERVALS_OF_A_PHASE 2
#define HS_INTERVALS_OF_A_KERNEL_PHASE 5

struct hs_signature {
	struct hs_u64map counts;
	u64 total, kernel_total;
	u64 heavy[HS_SIGNATURE_MAX_HEAVY]; /* keys of the places with a notable share */
	u32 heavy_count;
};

/* Overwrites @signature, reusing its memory. */
void hs_signature_of(struct hs_signature *signature, const struct hs_interval *interval,
		     const struct hs_sites *sites);
/* The same with less say for the kernel's code. @kernel_total still gives its true share. */
void hs_signature_weighing_kernel(struct hs_signature *signature,
				  const struct hs_interval *interval, const struct hs_sites *sites,
				  double kernel_weight);
void hs_signature_add(struct hs_signature *sum, const struct hs_signature *part);
void hs_signature_release(struct hs_signature *signature);

/* How many intervals in a row it takes to make a phase of such code. */
u32 hs_intervals_of_a_phase(const struct hs_signature *signature);

/* From 0, for no difference that the samples can show, to 1, for no code in common. */
double hs_signature_distance(const struct hs_signature *a, const struct hs_signature *b);

/* How well the place of a sample tells which of two signatures it is from. */
struct hs_contrast {
	double share; /* at least this share of the samples gives itself away; may be below 0 */
	double deviations; /* how far that is beyond chance */
};

struct hs_contrast hs_signature_contrast(const struct hs_signature *a,
					 const struct hs_signature *b);

/*
 * The log-likelihood of @part's samples if they were drawn like those of @sum, without @part's own
 * if it @is_in_sum. Both are parts of @whole, which stands in for places that @sum has not seen.
 */
double hs_signature_likelihood(const struct hs_signature *part, const struct hs_signature *sum,
			       bool is_in_sum, const struct hs_signature *whole);
