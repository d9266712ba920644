#include "record/late_lines.h"

#include "code/lines.h"

#define LEAST_SAMPLES 20
#define LEAST_PERCENT 1
#define LEAST_PERCENT_IF_PACKAGED 25 /* few people edit their distribution's libraries */

static bool is_worth_reading(const struct hs_profile *profile, const struct hs_image *image)
{
	u64 percent =
		image->provider->has_packaged_lines ? LEAST_PERCENT_IF_PACKAGED : LEAST_PERCENT;

	return image->samples >= LEAST_SAMPLES &&
	       image->samples * 100 >= profile->samples * percent;
}

void hs_write_late_lines(const struct hs_profile *profile, const struct hs_event_sink *sink)
{
	for (u32 id = 0; id < profile->sites.by_id->len; id++) {
		const struct hs_site *site = hs_site_by_id(&profile->sites, id);
		struct hs_function *function =
			site->function_id == id ? hs_site_function(site) : NULL;

		if (!function || !function->times_written || function->lines_are_written)
			continue;
		if (function->lines_provider && is_worth_reading(profile, site->image))
			hs_function_fetch_lines(function);
		if (!function->lines.size)
			continue;

		/* A file without a build id belongs to one workload, and that is its scope. */
		struct hs_event cause = { .workload = site->image->key.scope,
					  .time_ns = profile->end_ns };
		struct hs_event event = hs_synthesize_function(&cause, site);

		event.code.bytes = (struct hs_bytes){};
		sink->add(sink->context, &event);
	}
}
