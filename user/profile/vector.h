/* Turns a sample into its part of the basic-block vector: see docs/internals/vectors.md. */
#pragma once

#include "profile/profile.h"

/* Sets the attribution's vector. Its task, stream and site are set, and its stack is counted. */
void hs_vector_estimate(struct hs_profile *profile, const struct hs_sample *sample,
			struct hs_attribution *attribution);

/* What the weights in the vectors of @stream stand for: instructions, or what its period counts. */
enum hs_unit hs_vector_unit(const struct hs_profile *profile, const struct hs_stream *stream);
