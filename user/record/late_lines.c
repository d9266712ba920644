#include "record/late_lines.h"

#include "code/lines.h"
#include "record/synthesize.h"

#define LEAST_SAMPLES 20
#define LEAST_PERCENT 1
#define LEAST_PERCENT_IF_PACKAGED 25 /* few people edit their distribution's libraries */

static bool is_worth_reading(const struct hs_profile *profile, const struct hs_image *image)
{
	/* It may only call others, and its inlined functions are frames. */
	if (hs_wants_inlines(profile) && !image->provider->has_packaged_lines)
		return true;
	u64 percent =
		image->provider->has_packaged_lines ? LEAST_PERCENT_IF_PACKAGED : LEAST_PERCENT;

	return image->samples >= LEAST_SAMPLES &&
	       image->samples * 100 >= profile->samples * percent;
}

void hs_fetch_late_lines(const struct hs_profile *profile, const struct hs_image *image,
			 struct hs_function *function)
{
	if (function->lines_provider && is_worth_reading(profile, image))
		hs_function_fetch_lines(function);
}
